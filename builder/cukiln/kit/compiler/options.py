"""The arity and the role of each option of nvcc and GCC.

In the tables, `a|b` gives one option two names, and a last character says how it takes a value:

    (none)  it takes no value
    :       as the next word; nvcc and GCC's long options also take `option=value`
    +       the same, or joined to its name, as in `-Idir`
    *       only joined, so the name is a prefix, as in `-O2`; the longest prefix that matches counts
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    INPUT = auto()  # a file, not an option
    MODE = auto()  # says what the call makes
    QUERY = auto()  # asks about the compiler, and compiles nothing
    OUTPUT = auto()
    LANGUAGE = auto()
    RESPONSE_FILE = auto()  # names files that hold more arguments
    ARCH = auto()
    CPU = auto()
    MACRO = auto()
    INCLUDE_DIRECTORY = auto()
    FORCED_INCLUDE = auto()
    DEPENDENCIES = auto()  # shapes the dependency file
    DEBUG = auto()
    PREFIX_MAP = auto()
    HOST_COMPILER = auto()
    HOST_FLAGS = auto()
    LINKER = auto()
    SCHEDULING = auto()  # how nvcc runs its stages and where their files go, which the engine decides itself
    HIDES_PATHS = auto()  # may put a path into the output where a search for it would not find it
    PLAIN = auto()  # its effect depends only on its own text
    UNCACHEABLE = auto()  # reads or writes files that the engine cannot list, or prints its result
    UNKNOWN = auto()


class Option(NamedTuple):
    name: str  # the first of its names
    arity: str  # "", ":", "+" or "*"
    role: Role


# nvcc spells each option as -short|--long. From `nvcc --help` of CUDA 12.0 to 13.2.
_NVCC = {
    Role.MODE: """
        -c|--compile -dc|--device-c -dw|--device-w -dlink|--device-link -link|--link -lib|--lib -run|--run
        -cuda|--cuda -cubin|--cubin -fatbin|--fatbin -ptx|--ptx -optix-ir|--optix-ir -ltoir|--ltoir
        -E|--preprocess -M|--generate-dependencies -MM|--generate-nonsystem-dependencies""",
    Role.QUERY: "-h|--help -V|--version -dryrun|--dryrun -code-ls|--list-gpu-code -arch-ls|--list-gpu-arch",
    Role.OUTPUT: "-o|--output-file: -odir|--output-directory:",
    Role.LANGUAGE: "-x|--x:",
    Role.RESPONSE_FILE: "-optf|--options-file:",
    Role.ARCH: "-arch|--gpu-architecture: -code|--gpu-code: -gencode|--generate-code:",
    Role.MACRO: "-D|--define-macro+ -U|--undefine-macro+",
    Role.INCLUDE_DIRECTORY: "-I|--include-path+ -isystem|--system-include:",
    Role.FORCED_INCLUDE: "-include|--pre-include:",
    Role.DEPENDENCIES: """
        -MD|--generate-dependencies-with-compile -MMD|--generate-nonsystem-dependencies-with-compile
        -MF|--dependency-output: -MP|--generate-dependency-targets -MT|--dependency-target-name:""",
    Role.DEBUG: "-g|--debug -G|--device-debug -lineinfo|--generate-line-info",
    Role.HOST_COMPILER: "-ccbin|--compiler-bindir:",
    Role.HOST_FLAGS: "-Xcompiler|--compiler-options:",
    Role.LINKER: """
        -l|--library+ -L|--library-path+ -Xlinker|--linker-options: -Xnvlink|--nvlink-options:
        -Xarchive|--archive-options: -arbin|--archiver-binary: -shared|--shared -cudart|--cudart:
        -cudadevrt|--cudadevrt: -nodlink|--no-device-link -r|--relocatable-link|--host-relocatable-link""",
    Role.SCHEDULING: "-t|--threads+ -objtemp|--objdir-as-tempdir",
    Role.PLAIN: """
        -O|--optimize+ -Ofc|--Ofast-compile: -dopt|--dopt: -std|--std: -m|--machine+ -m64|--m64 -pg|--profile
        -dlto|--dlink-time-opt -lto|--lto -gen-opt-lto|--gen-opt-lto -rdc|--relocatable-device-code:
        -ewp|--extensible-whole-program -reloc-ptx|--relocatable-ptx -e|--entries: -v|--verbose
        -jobserver|--jobserver
        -Xptxas|--ptxas-options: -Xcicc|--cicc-options: -Xcudafe|--cudafe-options: -Xfatbin|--fatbin-options:
        -maxrregcount|--maxrregcount: -use_fast_math|--use_fast_math -ftz|--ftz: -prec-div|--prec-div:
        -prec-sqrt|--prec-sqrt: -fmad|--fmad: -extra-device-vectorization|--extra-device-vectorization
        -default-stream|--default-stream: -restrict|--restrict -jtd|--jump-table-density:
        -keep-device-functions|--keep-device-functions -device-stack-protector|--device-stack-protector:
        -split-compile|--split-compile: -split-compile-extended|--split-compile-extended:
        -no-compress|--no-compress -compress-mode|--compress-mode: -frandom-seed|--frandom-seed:
        -sanitize|--sanitize: -astoolspatch|--compile-as-tools-patch --no-align-double -noeh|--no-exceptions
        -ftemplate-depth|--ftemplate-depth: -ftemplate-backtrace-limit|--ftemplate-backtrace-limit:
        -nohdinitlist|--no-host-device-initializer-list -nohdmoveforward|--no-host-device-move-forward
        -expt-relaxed-constexpr|--expt-relaxed-constexpr -extended-lambda|--extended-lambda
        -expt-extended-lambda|--expt-extended-lambda -static-global-template-stub|--static-global-template-stub:
        -device-entity-has-hidden-visibility|--device-entity-has-hidden-visibility:
        -allow-unsupported-compiler|--allow-unsupported-compiler -forward-unknown-opts|--forward-unknown-opts
        -forward-unknown-to-host-compiler|--forward-unknown-to-host-compiler
        -forward-unknown-to-host-linker|--forward-unknown-to-host-linker
        -w|--disable-warnings -Werror|--Werror: -Wreorder|--Wreorder -Wdefault-stream-launch|--Wdefault-stream-launch
        -Wmissing-launch-bounds|--Wmissing-launch-bounds -Wext-lambda-captures-this|--Wext-lambda-captures-this
        -Wno-deprecated-declarations|--Wno-deprecated-declarations
        -Wno-deprecated-gpu-targets|--Wno-deprecated-gpu-targets -res-usage|--resource-usage
        -opt-info|--optimization-info: -err-no|--display-error-number -no-err-no|--no-display-error-number
        -diag-error|--diag-error: -diag-suppress|--diag-suppress: -diag-warn|--diag-warn:
        -brief-diag|--brief-diagnostics:""",
    Role.UNCACHEABLE: """
        -keep|--keep -keep-dir|--keep-dir: -save-temps|--save-temps -clean|--clean-targets -time|--time:
        -fdevice-time-trace|--fdevice-time-trace: -fdevice-syntax-only|--fdevice-syntax-only
        -src-in-ptx|--source-in-ptx -ldir|--libdevice-directory: -target-dir|--target-directory:
        -noprof|--dont-use-profile -run-args|--run-args: -hls|--host-linker-script:
        -aug-hls|--augment-host-linker-script -idp|--input-drive-prefix: -ddp|--dependency-drive-prefix:
        -dp|--drive-prefix: -qpp-config|--qpp-config -use-local-env|--use-local-env
        -force-cl-env-setup|--force-cl-env-setup""",
}

_GCC = {
    Role.MODE: "-c|--compile -S|--assemble -E|--preprocess -M|--dependencies -MM|--user-dependencies -fsyntax-only",
    Role.QUERY: """
        --version --help* --target-help -dumpversion -dumpfullversion -dumpmachine -dumpspecs
        -print-* --print-* -###""",
    Role.OUTPUT: "-o|--output+",
    Role.LANGUAGE: "-x|--language+",
    Role.CPU: "-march=* -mtune=* -mcpu=*",
    Role.MACRO: "-D|--define-macro+ -U|--undefine-macro+ -Wp,-D* -Wp,-U*",
    Role.INCLUDE_DIRECTORY: "-I|--include-directory+ -isystem+ -iquote+ -idirafter+",
    Role.FORCED_INCLUDE: "-include|--include+ -imacros|--imacros+",
    Role.DEPENDENCIES: "-MD|--write-dependencies -MMD|--write-user-dependencies -MF+ -MP -MT+ -MQ+",
    Role.DEBUG: "-g*",
    Role.PREFIX_MAP: "-ffile-prefix-map=* -fdebug-prefix-map=* -fmacro-prefix-map=* -fprofile-prefix-map=*",
    Role.LINKER: """
        -l+ -L+ -Wl,* -Xlinker: -T+ -u: -z: -e: -r -s -shared* -static* -pie -no-pie -rdynamic -nostdlib*
        -nostartfiles -nodefaultlibs -nolibc -symbolic""",
    Role.HIDES_PATHS: "-flto* -gz* -Wa,* -Xassembler: -frecord-gcc-switches -fsanitize=* -fcanon-prefix-map",
    Role.PLAIN: """
        -O* -f* -m* -W* -std=* --std: -ansi -pedantic* -w -v -pipe -pthread -p -pg -P -C -CC -undef -trigraphs
        -nostdinc* --param: --sysroot: -isysroot+ -specs=* --specs: -no-canonical-prefixes""",
    Role.UNCACHEABLE: """
        -B+ -wrapper: -H -Q -time* -d* -dumpbase: -dumpbase-ext: -dumpdir: -aux-info: -save-temps* --save-temps*
        -Wp,* -Xpreprocessor: -Wa,-a* -Wa,--MD* -I- -iprefix+ -iwithprefix+ -iwithprefixbefore+ -imultilib: -A+ -MG
        --coverage -coverage -ftest-coverage -fprofile* -fauto-profile* -fbranch-probabilities -gsplit-dwarf -gtoggle
        -fdump-* -fstack-usage -fcallgraph-info* -fopt-info* -fsave-optimization-record -ftime-report* -fmem-report*
        -fmodule* -fdeps-* -fplugin* -fcompare-debug* -fdiagnostics-format=* -fdiagnostics-add-output=*
        -fdiagnostics-set-output=* -fpch-* -fdirectives-only""",
}


def _by_name(table: dict[Role, str]) -> dict[str, Option]:
    options = {}
    for role, entries in table.items():
        for entry in entries.split():
            arity = entry[-1] if entry[-1] in ":+*" else ""
            names = entry.removesuffix(arity).split("|")
            options.update(dict.fromkeys(names, Option(names[0], arity, role)))
    return options


NVCC, GCC = _by_name(_NVCC), _by_name(_GCC)

# The language of a source, by its suffix. Any other input goes to the linker.
LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "cu": "cu",
        "c": "c",
        "c++": "cc cp cpp cxx c++ C CPP",
        "cpp-output": "i",
        "c++-cpp-output": "ii",
        "assembler": "s",
        "assembler-with-cpp": "S sx",
        "c-header": "h",
        "c++-header": "hh hp hpp hxx h++ H HPP tcc",
        "ptx": "ptx",
        "f95": "f for ftn F FOR f90 f95 f03 f08 F90 F95 F03 F08",
    }.items()
    for suffix in suffixes.split()
}
