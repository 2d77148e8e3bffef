"""Map the names of libraries, packages, headers and symbols to the dependencies that provide them."""

import re
from collections.abc import Iterable

from cukiln.logs.missing import missing_thing
from cukiln.matrix.facts import known_dependencies
from cukiln.matrix.providers import Provider, provider_of

# Regular expressions for what build systems call a dependency, in lower case, besides its own name.
_SPELLINGS = {
    "cublas": r"cublaslt",
    "cublas-static": r"cublaslt-static",
    "cufft": r"cufftw",
    "cufft-static": r"cufftw?-static.*",
    "eigen": r"eigen3(::eigen)?",
    "fftw": r"fftw3[fl]?(-omp|-threads)?",
    "fmt": r"fmt::.*",
    "npp": r"npp(c|s|i[a-z]*)",
    "nvml": r"nvidia-ml",
    "nvtx": r"nvtoolsext|nvtx3",
    "pkg-config": r"pkgconfig",
    "zlib": r"z|zlib::zlib",
}
HEADERS = {
    "cublas": r"cublas(_v2|_api|Lt|Xt)?\.h",
    "cudnn": r"cudnn\.h",
    "cufft": r"cufft(w|Xt)?\.h",
    "cufile": r"cufile\.h",
    "cupti": r"cupti\w*\.h",
    "curand": r"curand\w*\.h",
    "cusolver": r"cusolver(Dn|Sp|Rf|Mg|_common)\.h",
    "cusparse": r"cusparse(_v2)?\.h",
    "cutlass": r"cutlass/cutlass\.h|cute/tensor\.hpp",
    "fftw": r"fftw3\.h",
    "fmt": r"fmt/(core|format|base)\.h",
    "nccl": r"nccl\.h",
    "npp": r"npp(core|defs|s|i)?(_\w+)?\.h",
    "nvjitlink": r"nvJitLink\.h",
    "nvjpeg": r"nvjpeg\.h",
    "nvml": r"nvml\.h",
    "nvrtc": r"nvrtc\.h",
    "nvtx": r"(nvtx3/)?nvToolsExt\w*\.h|nvtx3/nvtx3\.hpp",
    "openmp": r"omp\.h",
    "profiler-api": r"cuda_profiler_api\.h|cudaProfiler\.h",
    "zlib": r"zlib\.h",
}
# Symbol prefixes of the libraries that projects forget to link. pthread, dl and rt are part of glibc only from 2.34.
_SYMBOLS = {
    "cublasLt": r"cublasLt[A-Z]",
    **{
        name: rf"{name}[A-Z]"
        for name in ("cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl", "nvrtc")
    },
    "cudart": r"cuda[A-Z]|__cuda(?!RegisterLinkedBinary)[A-Z]",
    "cuda": r"cu(Init|Ctx|Device|Driver|Event|Func|Get|Launch|Link|Mem|Module|Pointer|Stream|TensorMap)",
    "gomp": r"GOMP_|omp_",
    "pthread": r"pthread_|sem_(init|open|post|wait|timedwait|trywait|destroy)\b",
    "dl": r"dl(open|close|sym|error|addr)\b",
    "rt": r"shm_(open|unlink)\b|timer_(create|settime|delete)\b|aio_|mq_",
    "m": r"(a?(sin|cos|tan)h?|atan2|sincos|sqrt|cbrt|exp2?|log(2|10)?|pow|floor|ceil|l?round|fmod|erfc?)f?\b",
    "stdc++": r"__gxx_personality|__cxa_(guard|throw|begin_catch)|_Zn[wa]m|_Zd[la]Pv|_ZNSt8ios_base",
}
# Where conda-forge is a major release ahead of most distros, and projects do not build with the new one.
_ON_DISTROS = {"eigen": "eigen=3.4"}
_IN_EVERY_ROOT = {"cccl", "cmake", "make", "meson", "ninja", "openmp"}


def _known_name(word: str) -> str | None:
    name = word.lower().removeprefix("cuda::").replace("_", "-")
    for stem in (name, re.sub(r"-static.*", "", name)):
        spelled = (known for known, pattern in _SPELLINGS.items() if re.fullmatch(pattern, stem))
        if found := stem if stem in known_dependencies() else next(spelled, None):
            return found
    return None


def known_names(used: Iterable[str], own: str) -> list[str]:
    """Map library or package names to entries of `package.dependencies`.

    The project's `own` name is left out, since its tests link to it as to any other library.
    """
    names = set(filter(None, map(_known_name, used)))
    return sorted(
        (names | {name.removesuffix("-static") for name in names})
        - _IN_EVERY_ROOT
        - {_known_name(own.removeprefix("lib"))}
    )


def owners(headers: Iterable[str]) -> list[str]:
    return [name for header in headers for name, pattern in HEADERS.items() if re.fullmatch(pattern, header)]


def named_as_missing(error: str) -> list[str]:
    """Return the words of an error that may name a dependency, if the error says that one is missing."""
    is_missing = re.search(r"(?i)not ?(be )?(found|find|locate)|requires|cannot find|missing|no such file", error)
    prose = re.sub(r"\S*/\S*|https?:\S*", " ", error)
    words = [word.removeprefix("lib").removeprefix("-l") for word in re.findall(r"[\w-]{3,}", prose)]
    words += re.findall(r"\b(?:CUDA_)?(\w+?)_(?:LIBRARY|INCLUDE_DIR)", prose)  # CMake's variables that are not found
    return [*words, *owners(re.findall(r"[\w/]+\.h\w*", error))] if is_missing else []


def providers_for(error: str) -> dict[Provider, str]:
    """Return the packages that an error asks for, each with the name that the build looked for."""
    things = [thing] if (thing := missing_thing(error)) else []
    for parts in re.findall(r"\(missing: ([^)]*)", error):
        things += [("library", name) for name in re.findall(r"\b[^\W_]+_(\w+)_LIBRARY\b", parts)]
    return {provider: name for sort, name in things if (provider := provider_of(sort, name))}


def extra_dependencies(providers: Iterable[Provider]) -> list[dict[str, str]]:
    """Return `package.extra_dependencies` entries for the providers that `dependencies` cannot name."""
    entries = []
    for provider in providers:
        own = {key: name for key in ("conda", "rpm", "deb") if (name := getattr(provider, key))}
        entries += [*[own] * (not provider.known), *({"conda": name} for name in provider.brings)]
    return entries


def releases_of_distros(dependencies: Iterable[str], error: str) -> list[dict[str, str]]:
    """Return `extra_dependencies` entries that pin a dependency named in the error to distros' release."""
    return [{"conda": _ON_DISTROS[name]} for name in dependencies if name in _ON_DISTROS and name in error.lower()]


def library_of(symbol: str) -> str | None:
    """Return the library that defines a symbol, as it is named after -l."""
    return next((library for library, pattern in _SYMBOLS.items() if re.match(pattern, symbol)), None)
