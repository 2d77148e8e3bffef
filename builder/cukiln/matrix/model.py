"""The keys of matrix.yaml, each declared once, and the cells that they expand to."""

import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

from msgspec import Struct, structs

from cukiln.common.downloads import public_url
from cukiln.common.findings import Waivable
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.kit.cpu import CPUS, X86_64, Cpu
from cukiln.kit.places import place_of
from cukiln.matrix import values as v
from cukiln.matrix.convert import DefaultKey, Split
from cukiln.matrix.facts import Distro, Toolkit, find_distro, find_toolkit
from cukiln.matrix.sections import packaging as p
from cukiln.matrix.sections.bench import Bench
from cukiln.matrix.sections.chroots import Copr, Mock
from cukiln.matrix.sections.container import Container
from cukiln.matrix.sections.own_distros import OwnDistro, OwnDistroId
from cukiln.matrix.sections.test import Test
from cukiln.matrix.sections.wheels import Wheels
from cukiln.matrix.values import doc

Operation = Literal["gemm", "conv2d", "conv3d", "rank_k", "trmm", "symm"]


class Only(NamedTuple):
    """Marks a key that only some recipes read."""

    recipes: tuple[str, ...]


RecipeName = Literal["cutlass", "cmake", "make", "meson", "python"]
CUTLASS, CMAKE, MAKE, MESON, PYTHON = (Only((name,)) for name in ("cutlass", "cmake", "make", "meson", "python"))
PROJECTS = Only(("cmake", "make", "meson"))
FOREIGN = Only((*PROJECTS.recipes, "python"))  # the recipes that run the project's own build system
NATIVE = Only(("cutlass", *PROJECTS.recipes))  # the recipes that make RPMs and debs
TOLD = Only(("cmake", "python"))  # the recipes that pass the archs in a variable
LibraryNames = Annotated[
    tuple[Annotated[str, v.shaped(r"\w[\w.+-]*", "give a library's name without lib or -l, like pthread")], ...],
    Split(),
]
HeaderNames = Annotated[
    tuple[Annotated[str, v.shaped(r"\w[\w./+-]*", "give a header's name without < and >, like cstdint")], ...], Split()
]
MacroName = Annotated[str, v.shaped(r"[A-Za-z_]\w{2,}", "give a macro's name of three or more characters, without %")]
MacroBody = Annotated[str, v.shaped(r"([^\n]*[^\n\\])?", "write one line that does not end in a backslash")]
Bconds = Annotated[tuple[Annotated[str, v.shaped(r"\w+", "give the name after %bcond, like cuda")], ...], Split()]


class Source(Struct, frozen=True, omit_defaults=True):
    pypi: Annotated[v.PypiPin | None, doc("A PyPI release, as name==version")] = None
    url: Annotated[v.Url | None, doc("A tar or zip archive; needs sha256")] = None
    sha256: Annotated[v.Sha256 | None, doc("The archive's hash")] = None
    git: Annotated[v.GitUrl | None, doc("A git repository; needs commit or tag")] = None
    commit: Annotated[v.Commit | None, doc("The full commit hash")] = None
    path: Annotated[v.OneLine | None, doc("A directory or an archive, relative to the matrix file")] = None
    tag: Annotated[v.Tag | None, doc("A tag or a branch; the lock pins its commit")] = None
    without: Annotated[tuple[v.Inside, ...], doc("Submodules of a git source to leave out")] = ()


class FurtherSource(Source, frozen=True, omit_defaults=True):
    """An entry of `package.sources`: where something comes from, and where the build expects it."""

    into: Annotated[v.Inside | None, doc("The directory of the source to unpack it into")] = None
    fetch: Annotated[v.ContentName | None, doc("The name under which FetchContent, CPM or ExternalProject asks")] = None
    file: Annotated[v.Inside | None, doc("The path to copy it to, without unpacking it")] = None
    download: Annotated[v.WebUrl | None, doc("The URL that CMake's file(DOWNLOAD) asks for")] = None
    subdirectory: Annotated[v.Inside | None, doc("The one directory of the archive to take")] = None

    @property
    def origin(self) -> Source:
        """Where it comes from. A download that names no other place comes from its own URL."""
        source = Source(**{name: getattr(self, name) for name in Source.__struct_fields__})
        is_named = source.pypi or source.url or source.git or source.path
        return source if is_named else structs.replace(source, url=self.download)

    @property
    def place(self) -> str:
        """Its path in the unpacked source, which also names it in the lock."""
        return str(place_of(self.into, self.fetch, self.file, self.download and public_url(self.download)))

    @property
    def is_tree(self) -> bool:
        return not (self.file or self.download)


class ExtraDependency(Struct, frozen=True):
    conda: Annotated[v.CondaSpec | None, doc("The conda-forge package, for the local back end")] = None
    rpm: Annotated[v.DistroPackage | None, doc("The package on RPM distros")] = None
    deb: Annotated[v.DistroPackage | None, doc("The package on Debian and Ubuntu")] = None


class Waiver(Struct, frozen=True):
    finding: Annotated[Waivable, doc("The kind of finding, as the audit prints it in brackets")]
    file: Annotated[v.OneLine, doc("The file's path in the package, or the end of that path")]
    reason: Annotated[v.OneLine, doc("Why the finding is acceptable; the report shows it")]


class Change(Struct, frozen=True):
    version: Annotated[v.VersionText, doc("The version that it was released in")]
    date: Annotated[v.Date, doc("The day, like 2026-01-31")]
    changes: Annotated[tuple[v.OneLine, ...], doc("What changed, a line each")]
    release: Annotated[v.VersionText, doc("The package release")] = "1"
    packager: Annotated[v.OneLine | None, doc("Name <email>; default package.packager")] = None


class Package(Struct, frozen=True):
    name: Annotated[v.Name, doc("The start of every package's name")]
    version: Annotated[v.VersionText, doc("The upstream version")]
    source: Annotated[Source, doc("Where the source comes from")]
    recipe: Annotated[RecipeName, doc("How the source is built")]
    release: Annotated[v.VersionText, doc("The package release, before the distro's tag")] = "1"
    epoch: Annotated[
        p.Epoch | None, doc("The package's epoch; raise it if the version ever has to go down"), NATIVE
    ] = None
    summary: Annotated[v.OneLine | None, doc("A one-line summary of the package")] = None
    description: Annotated[str | None, doc("A paragraph that describes the package")] = None
    license: Annotated[v.OneLine | None, doc("An SPDX expression")] = None
    url: Annotated[v.Url | None, doc("The project's home page")] = None
    packager: Annotated[v.OneLine, doc("Name <email>, for the changelog")] = "cukiln <cukiln@localhost>"
    changelog: Annotated[tuple[Change, ...], doc("The entries of the spec's changelog"), NATIVE] = ()
    sources: Annotated[
        tuple[FurtherSource, ...], doc("Further sources: vendored trees, and what the build would download")
    ] = ()
    patches: Annotated[tuple[v.OneLine, ...], doc("Patch files, applied in order with -p1 and no fuzz")] = ()
    spec: Annotated[v.OneLine | None, doc("Your own spec, as the template in place of cukiln's"), NATIVE] = None
    dependencies: Annotated[v.Dependencies, doc("What the build needs beyond nvcc, such as cublas")] = ()
    extra_dependencies: Annotated[
        tuple[ExtraDependency, ...], doc("Other build dependencies, each with its conda, rpm and deb name")
    ] = ()
    waivers: Annotated[tuple[Waiver, ...], doc("Findings of the audit to accept, each for one file")] = ()
    subdirectory: Annotated[v.Subdirectory | None, doc("Where in the source the top build file is"), FOREIGN] = None
    targets: Annotated[v.Targets, doc("The targets to build; omitted, the project's default"), PROJECTS] = ()
    install: Annotated[
        dict[p.PackagePath, v.Globs],
        doc("Files to package that the project does not install, by destination"),
        PROJECTS,
    ] = {}
    files: Annotated[tuple[p.FileRule, ...], doc("Rules for the installed files, applied in order"), NATIVE] = ()
    subpackages: Annotated[dict[p.Component, p.Subpackage], doc("Summaries and relations of subpackages"), NATIVE] = {}
    provides: Annotated[p.Provides | None, doc("Other names that the runtime package provides"), NATIVE] = None
    conflicts: Annotated[p.Relations | None, doc("Packages that cannot be installed beside it"), NATIVE] = None
    obsoletes: Annotated[p.Relations | None, doc("Packages that it replaces"), NATIVE] = None
    sonames: Annotated[v.Sonames, doc("The libraries that %files names, like libx.so.1"), PROJECTS] = ()
    kernels: Annotated[v.Filters, doc("CUTLASS's include filters; omitted, its default set"), CUTLASS] = ()
    ignore_kernels: Annotated[v.Filters, doc("CUTLASS's ignore filters"), CUTLASS] = ()
    operations: Annotated[tuple[Operation, ...], Split(), doc("Kinds of operation; omitted, all"), CUTLASS] = ()

    def __post_init__(self) -> None:
        if {"openmpi", "mpich"} <= set(self.dependencies if isinstance(self.dependencies, tuple) else ()):
            raise ValueError("dependencies: a build takes one MPI; keep openmpi or mpich")
        if "runtime" in self.subpackages:
            raise ValueError("subpackages: runtime is the main package; its keys go directly under `package`")
        filled = {*p.BUILT_IN, *(rule.package for rule in self.files)}
        if unused := [name for name in self.subpackages if name not in filled]:
            raise ValueError(
                f"subpackages: -{unused[0]} gets no files; add a rule with `package: {unused[0]}` to `files`"
            )


class Options(Struct, frozen=True):
    """How a cell is built. None means not set here: later entries of the matrix override earlier ones."""

    static: Annotated[bool | None, doc("Also build a -static package"), NATIVE] = None
    debuginfo: Annotated[bool | None, doc("Whether to build -debuginfo; omitted, as the distro does"), NATIVE] = None
    reference: Annotated[bool | None, doc("Also build CUTLASS's reference operations, as -reference"), CUTLASS] = None
    profiler: Annotated[bool | None, doc("Also build cutlass_profiler, as -profiler"), CUTLASS] = None
    checker: Annotated[bool | None, doc("Also build cutlass_checker for bench, as -checker"), CUTLASS] = None
    cudart: Annotated[Literal["static", "shared"] | None, doc("How the CUDA runtime is linked; default static")] = None
    auto_provides: Annotated[bool | None, doc("Let dnf pick this variant to satisfy another package"), NATIVE] = None
    gcc: Annotated[v.Gcc | None, doc("The oldest GCC that builds the project, like 13")] = None
    nvcc_flags: Annotated[v.Flags | None, doc("More flags for nvcc")] = None
    keep_native: Annotated[bool | None, doc("Keep -march=native; the package then needs this machine's CPU")] = None
    link_libraries: Annotated[LibraryNames | None, doc("Libraries to add to every link, like pthread"), PROJECTS] = None
    include_headers: Annotated[HeaderNames | None, doc("Headers to include in every C++ or CUDA file"), PROJECTS] = None
    kernels: Annotated[v.Filters | None, doc("Replaces package.kernels"), CUTLASS] = None
    ignore_kernels: Annotated[v.Filters | None, doc("Replaces package.ignore_kernels"), CUTLASS] = None
    cmake: Annotated[dict[v.CMakeName, v.Setting] | None, doc("CMake variables; overrides add to them"), CMAKE] = None
    tests: Annotated[bool | None, doc("Build the project's tests and run them"), PROJECTS] = None
    skip_tests: Annotated[v.OneLine | None, doc("A regular expression of the tests to leave out"), CMAKE] = None
    replace_archs: Annotated[bool | None, doc("Replace the project's own arch flags with the cell's archs"), TOLD] = (
        None
    )
    make: Annotated[dict[v.MakeName, v.Setting] | None, doc("Variables for make's command line"), MAKE] = None
    configure: Annotated[tuple[v.OneLine, ...] | None, doc("Arguments for the configure script"), MAKE] = None
    meson: Annotated[dict[v.MesonName, v.Setting] | None, doc("Meson options"), MESON] = None
    config_settings: Annotated[
        dict[v.MesonName, v.Setting] | None,
        doc("Settings for the Python build back end, as pip's -C gives them"),
        PYTHON,
    ] = None
    env: Annotated[dict[v.Variable, v.Setting] | None, doc("Environment variables of the build"), FOREIGN] = None
    rpm_define: Annotated[dict[MacroName, MacroBody] | None, doc("rpmbuild's --define, for your spec"), NATIVE] = None
    rpm_with: Annotated[Bconds | None, doc("Switches of your own spec to turn on, as --with"), NATIVE] = None
    rpm_without: Annotated[Bconds | None, doc("Switches of your own spec to turn off, as --without"), NATIVE] = None
    requires: Annotated[v.Requires | None, DefaultKey("all"), doc("Extra requirements of the runtime package")] = None
    devel_requires: Annotated[v.Requires | None, DefaultKey("all"), doc("More that -devel requires"), NATIVE] = None
    provides: Annotated[p.Provides | None, doc("Replaces package.provides"), NATIVE] = None
    conflicts: Annotated[p.Relations | None, doc("Replaces package.conflicts"), NATIVE] = None
    obsoletes: Annotated[p.Relations | None, doc("Replaces package.obsoletes"), NATIVE] = None
    prefix: Annotated[p.Prefix | None, doc("Where to install, like /opt/{name}; default /usr"), NATIVE] = None
    carry: Annotated[
        p.Carried | None, doc("Libraries from conda-forge to bundle with the package, like libfmt"), PROJECTS
    ] = None


def key_owners() -> dict[str, tuple[str, ...]]:
    """The keys of `package` and `options` that only some recipes read, with those recipes."""
    keys = (*structs.fields(Package), *structs.fields(Options))
    return {key.name: mark.recipes for key in keys for mark in get_args(key.type) if isinstance(mark, Only)}


class Selector(Struct, frozen=True):
    cuda: Annotated[v.CudaMatches, doc("Releases or version specifiers")] = ()
    archs: Annotated[v.SetMatches, doc("Names of arch sets, or globs")] = ()
    distro: Annotated[v.DistroMatches, doc("Distros, or globs")] = ()
    python: Annotated[v.ReleaseMatches, doc("Python releases or version specifiers")] = ()
    torch: Annotated[v.ReleaseMatches, doc("torch releases or version specifiers")] = ()
    cpu: Annotated[v.CpuList, doc("CPUs")] = ()


class Override(Selector, frozen=True):
    options: Annotated[Options, doc("Options for the cells that match")] = Options()


class MatrixFile(Struct, frozen=True):
    package: Annotated[Package, doc("What is built")]
    cuda: Annotated[v.CudaList, doc("CUDA releases")]
    archs: Annotated[dict[v.SetName, v.ArchList], DefaultKey("default"), doc("Named arch sets, or one list")]
    distros: Annotated[v.DistroList, doc("Target distros")]
    python: Annotated[v.PythonList, doc("The CPython releases to build wheels for")] = ()
    torch: Annotated[v.TorchList, doc("The torch releases to build wheels against")] = ()
    cpus: Annotated[v.CpuList, doc("The CPUs to build for, of x86_64 and aarch64; omitted, x86_64")] = ()
    own_distros: Annotated[dict[OwnDistroId, OwnDistro], doc("Distros that derive from known ones, like el9.site")] = {}
    options: Annotated[Options, doc("Options for every cell")] = Options()
    exclude: Annotated[tuple[Selector, ...], doc("Cells to leave out")] = ()
    include: Annotated[tuple[Override, ...], doc("Cells to add, after exclude")] = ()
    overrides: Annotated[tuple[Override, ...], doc("Options for some cells")] = ()
    templates: Annotated[v.OneLine | None, doc("A directory of templates that override cukiln's")] = None
    container: Annotated[Container, doc("Settings of the container back end")] = Container()
    mock: Annotated[Mock, doc("Settings of the mock back end")] = Mock()
    copr: Annotated[Copr, doc("Settings of the copr back end")] = Copr()
    wheels: Annotated[Wheels, doc("Settings of the python recipe")] = Wheels()
    bench: Annotated[Bench, doc("What `cukiln bench` runs")] = Bench()
    test: Annotated[Test, doc("What `cukiln test` runs")] = Test()


class Cell(Struct, frozen=True):
    cuda: str
    arch_set: str
    distro: str
    archs: tuple[Arch, ...]
    options: Options
    own_distro: Distro | None = None  # set for a distro that the matrix defines under own_distros
    python: str | None = None
    torch: str | None = None
    wheels: Wheels | None = None  # the matrix's `wheels` section, in a cell of the python recipe
    named_cpu: str | None = None  # None in a matrix without `cpus`
    static_toolkit: tuple[str, ...] = ()  # the toolkit's static libraries among the dependencies

    @property
    def tags(self) -> list[str]:
        """Its value on each axis that the matrix has."""
        further = [f"{axis}{value}" for axis, value in (("py", self.python), ("torch", self.torch)) if value]
        return [f"cu{self.cuda}", self.arch_set, self.distro, *further, *filter(None, [self.named_cpu])]

    @property
    def id(self) -> str:
        return "-".join(self.tags)

    @property
    def toolkit(self) -> Toolkit:
        return find_toolkit(self.cuda)

    @property
    def cpu(self) -> Cpu:
        return CPUS[self.named_cpu] if self.named_cpu else X86_64

    @property
    def target(self) -> Distro:
        """The distro, on the cell's CPU."""
        distro = self.own_distro or find_distro(self.distro)
        return distro.on(self.cpu) if self.named_cpu else distro


class Matrix(Struct, frozen=True):
    path: Path
    file: MatrixFile
    cells: tuple[Cell, ...]
    allow_outside: bool = False  # whether the user lets the file name paths outside its directory

    @property
    def package(self) -> Package:
        return self.file.package

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def templates(self) -> Path | None:
        return self.locate(self.file.templates) if self.file.templates else None

    def locate(self, name: str | Path) -> Path:
        """Resolve a path that the matrix names.

        A matrix may be untrusted, so the path must stay inside its directory.
        """
        path = self.root / name
        real = Path(os.path.realpath(path))
        if any(map(Path.is_symlink, (real, *real.parents))):  # realpath stops at a link that it cannot resolve
            raise InputError(f"{self.path}: {name} leads into a loop of symbolic links", "repair or remove the link")
        if not self.allow_outside and not real.is_relative_to(os.path.realpath(self.root)):
            raise InputError(f"{self.path}: {name} is outside {self.root}", "if you trust it, pass --allow-outside")
        return path
