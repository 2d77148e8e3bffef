"""Libraries that projects often vendor and install by accident, over the files of the distro's own copy."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ..cpu import MULTIARCH
from ..description import Description
from . import findings
from .deb.depends import linkage
from .includes import named_includes
from .tree import STAGE, is_linked_elf, remove, settings, staged_files


class Library(NamedTuple):
    rpm: str  # the distros' development packages
    deb: str
    headers: str  # a regular expression of its entries in /usr/include
    stems: str  # and one of the names of its libraries, CMake packages and pkg-config files

    def holds(self, path: str) -> bool:
        lib = f"lib(64|/(?:{MULTIARCH}))?"
        pattern = rf"usr/(include/({self.headers})(/.*)?|{lib}/lib({self.stems})\.(a|so[.\d]*)"
        pattern += (
            rf"|({lib}|share)/(pkgconfig/(lib)?({self.stems})\.pc|(?i:(cmake/({self.stems})|({self.stems})/cmake))/.*))"
        )
        return bool(re.fullmatch(pattern, path))


LIBRARIES = {
    "abseil": Library("abseil-cpp-devel", "libabsl-dev", "absl", r"absl\w*"),
    "benchmark": Library(
        "google-benchmark-devel", "libbenchmark-dev", r"benchmark/(benchmark|export)\.h", "benchmark(_main)?"
    ),
    "catch2": Library("catch-devel", "libcatch2-dev", "catch2", "Catch2(Main)?|catch2(-with-main)?"),
    "cereal": Library("cereal-devel", "libcereal-dev", "cereal", "cereal"),
    "cli11": Library("cli11-devel", "libcli11-dev", "CLI", "CLI11"),
    "cub": Library("", "libcub-dev", "cub", "cub"),
    "cutlass": Library("", "libcutlass-dev", "cutlass|cute", "NvidiaCutlass"),
    "cxxopts": Library("cxxopts-devel", "libcxxopts-dev", r"cxxopts\.hpp", "cxxopts"),
    "dlpack": Library("dlpack-devel", "libdlpack-dev", "dlpack", "dlpack"),
    "doctest": Library("doctest-devel", "doctest-dev", "doctest", "doctest"),
    "eigen": Library("eigen3-devel", "libeigen3-dev", "eigen3", "eigen3"),
    "fmt": Library("fmt-devel", "libfmt-dev", "fmt", "fmt"),
    "gflags": Library("gflags-devel", "libgflags-dev", "gflags", "gflags(_nothreads)?"),
    "glm": Library("glm-devel", "libglm-dev", "glm", "glm"),
    "glog": Library("glog-devel", "libgoogle-glog-dev", "glog", "glog"),
    "googletest": Library("gtest-devel", "libgtest-dev", "gtest|gmock", "(gtest|gmock)(_main)?"),
    "jsoncpp": Library("jsoncpp-devel", "libjsoncpp-dev", "jsoncpp", "jsoncpp"),
    "lz4": Library("lz4-devel", "liblz4-dev", r"lz4(hc|frame|frame_static|file)?\.h", "lz4"),
    "nanoflann": Library("nanoflann-devel", "libnanoflann-dev", r"nanoflann\.hpp", "nanoflann"),
    "nlohmann": Library("json-devel", "nlohmann-json3-dev", "nlohmann", "nlohmann_json"),
    "png": Library("libpng-devel", "libpng-dev", r"png(conf|libconf)?\.h|libpng16", "png(16)?"),
    "protobuf": Library("protobuf-devel", "libprotobuf-dev", "google/protobuf", "protobuf(-lite)?|protoc"),
    "pugixml": Library("pugixml-devel", "libpugixml-dev", r"pugi(xml|config)\.hpp", "pugixml"),
    "pybind11": Library("pybind11-devel", "pybind11-dev", "pybind11", "pybind11"),
    "rapidjson": Library("rapidjson-devel", "rapidjson-dev", "rapidjson", "RapidJSON"),
    "snappy": Library("snappy-devel", "libsnappy-dev", r"snappy(-[\w-]+)?\.h", "snappy"),
    "spdlog": Library("spdlog-devel", "libspdlog-dev", "spdlog", "spdlog"),
    "tbb": Library("tbb-devel", "libtbb-dev", "tbb|oneapi/tbb(.h)?", "tbb(malloc(_proxy)?)?"),
    "thrust": Library("", "libthrust-dev", "thrust", "thrust"),
    "tinyxml2": Library("tinyxml2-devel", "libtinyxml2-dev", r"tinyxml2\.h", "tinyxml2"),
    "xxhash": Library("xxhash-devel", "libxxhash-dev", r"xxh(ash|3)\.h", "xxhash"),
    "yaml-cpp": Library("yaml-cpp-devel", "libyaml-cpp-dev", "yaml-cpp", "yaml-cpp"),
    "zlib": Library("zlib-devel", "zlib1g-dev", r"z(lib|conf)\.h", "z|zlib"),
    "zstd": Library("libzstd-devel", "libzstd-dev", r"z(std|std_errors|dict)\.h", "zstd"),
}
_ANY = Library("", "", *("|".join(one[column] for one in LIBRARIES.values()) for column in (2, 3)))


def find(paths: Iterable[str], package: str, conflicts: Collection[str], kind: str) -> dict[str, list[str]]:
    """The installed files of each library that the distro has too, unless this package is that library."""
    candidates = sorted(filter(_ANY.holds, paths))
    words = f"-{re.sub(r'[^a-z0-9]+', '-', package.lower())}-"
    found = {}
    for name, library in LIBRARIES.items() if candidates else ():
        owner = getattr(library, kind, "")
        is_itself = re.search(rf"-(lib)?({name}|{library.stems})\d*-", words, re.IGNORECASE) or "-cccl-" in words
        if owner and owner not in conflicts and not is_itself and (files := list(filter(library.holds, candidates))):
            found[name] = files
    return found


def leave_out_unused(description: Description) -> None:
    """Drop a vendored library that nothing else in the packages uses. The audit reports those that are used."""
    options, staged = settings(description), {str(path): file for path, file in staged_files().items()}
    found = find(staged, options.get("stem", ""), options.get("conflicts", ()), options.get("format", ""))
    waived = [
        one["file"].lstrip("/") for one in description.options.get("waivers", ()) if one["finding"] == "vendored-files"
    ]
    unused = {name: files for name, files in found.items() if not files[0].endswith(tuple(waived))}
    while True:  # one that stays may use another
        going = {path for files in unused.values() for path in files}
        staying = [file for path, file in staged.items() if path not in going and file.is_file()] if unused else []
        if not (used := [name for name, files in unused.items() if _is_used(LIBRARIES[name], files, staying)]):
            break
        unused = {name: files for name, files in unused.items() if name not in used}
    for name, files in unused.items():
        for path in files:
            remove(staged[path], STAGE / staged[path].relative_to(STAGE).parts[0])
        owner = getattr(LIBRARIES[name], options["format"])
        text = (
            f"the vendored {name} is left out, because nothing uses it and the distro's {owner} has "
            f"{findings.first_of(files)}"
        )
        hint = (
            f"turn off its install rules, or exclude it under package.files; to keep it, add {owner} to "
            "package.conflicts"
        )
        findings.report("vendored-files", "warning", files[0], text, hint, files)


def _is_used(library: Library, files: list[str], others: Iterable[Path]) -> bool:
    names = {Path(path).name for path in files}
    has_code = any(re.search(r"\.(a|so)\b", name) for name in names)
    for file in others:
        if is_linked_elf(file):
            uses = has_code and not names.isdisjoint(linkage(file).needed)
        elif file.suffix == ".a":  # its users may have to link the vendored one too
            uses = has_code
        elif file.suffix in (".cmake", ".pc"):
            uses = bool(
                re.search(rf"(\b|-l)(lib)?({library.stems})\b", file.read_text(encoding="latin-1"), re.IGNORECASE)
            )
        else:
            included = named_includes(file) if "include" in file.parts else []
            uses = any(path.endswith(f"/{name.rpartition('../')[2]}") for name in included for path in files)
        if uses:
            return True
    return False
