"""Check that the kernels were packaged, that each uses its own runtime, and who must device-link them."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..description import Description, tool
from ..process import measured
from . import findings, symbols
from .deb.depends import linkage
from .tree import DOCUMENTS, HEADER_SUFFIXES, STAGE, entries, is_file, is_linked_elf, place, staged_files

_STUB = re.compile(rb"__device_stub__\w+")  # nvcc writes one host function of this name for each kernel
_PROBE = b"EmptyKernel"  # CUB's, in every source that includes it
# A directory, a target or a file of the project's tests and examples, or of a build system's compiler checks.
_NOT_THE_PRODUCT = re.compile(
    r"(?i)(?<![a-z])((unit|g|conf|py)?test(s|ing|suite|er)?|examples?|samples?|demos?|bench(es|marks?|marking)?|tutorials?"
    r"|CompilerId\w+|CMake(Scratch|Tmp|DetermineCompiler\w+)|cmTC|meson-private|sanitycheck\w*)(?![a-z])"
)
_DEVICE_LINK = """\
These static libraries hold relocatable device code:

{names}

A program that uses one needs a device link. Without it, the link fails on __cudaRegisterLinkedBinary.
Link with nvcc, for the same archs ({archs}), or set the property CUDA_RESOLVE_DEVICE_SYMBOLS on the
program's CMake target.
"""


def keep_launches_apart() -> None:
    """Where two binaries export the same kernel, bind each to its own copy of the functions that they share.

    A launch stores its configuration in the caller's CUDA runtime, and the kernel's host function reads it from its
    own. The loader would give both binaries the first one's function, and with static runtimes the launch would then
    fail.
    """
    binaries = [file for file in staged_files().values() if is_linked_elf(file)]
    found = {file: exports for file in binaries if len(binaries) > 1 and (exports := symbols.cuda_exports(file))}
    for one, other in itertools.permutations([file for file, exports in found.items() if exports.registered], 2):
        shared_runtime = (
            any(name.startswith("libcudart.so") for name in linkage(file).needed) for file in (one, other)
        )
        if found[one].registered & found[other].registered and not all(shared_runtime):
            both = found[one].functions.keys() & found[other].functions.keys()
            symbols.protect(one, [found[one].functions[name] for name in both])


def explain_device_links(description: Description) -> None:
    """Put a note beside the documents of a package whose static library needs a device link. The audit warns of it."""
    for tree in sorted(STAGE.iterdir()):
        if names := [file.name for file in entries(tree) if file.suffix == ".a" and _needs_device_link(file)]:
            archs = ", ".join(arch.name for arch in description.archs)
            note = place(tree.name, DOCUMENTS / description.name / f"device-link-{tree.name}.txt")
            note.write_text(_DEVICE_LINK.format(names="\n".join(f"  {name}" for name in names), archs=archs), "utf-8")


def _needs_device_link(archive: Path) -> bool:
    if not is_file(archive) or not archive.stat().st_size:
        return False
    with symbols.mapped(archive) as data:
        if data.find(b"__cudaRegisterLinkedBinary") < 0:
            return False
    listing = measured([tool("NM", "nm"), "--portability", "--extern-only", archive]).output
    rows = re.findall(r"(?m)^(__cudaRegisterLinkedBinary\S*) (\w)", listing)
    return bool({name for name, kind in rows if kind == "U"} - {name for name, kind in rows if kind != "U"})


def _kernels_in(file: Path) -> set[bytes]:
    """The host stubs of a binary's kernels. A cubin or PTX file is represented by its own name."""
    if file.name.endswith(HEADER_SUFFIXES) or not is_file(file) or file.stat().st_size < 20:
        return set()
    with symbols.mapped(file) as data:
        if file.suffix in (".ptx", ".cubin", ".fatbin"):
            sign = {".ptx": b".entry ", ".cubin": b".nv.constant0.", ".fatbin": b"\x50\xed\x55\xba"}[file.suffix]
            return {os.fsencode(file)} if data.find(sign) >= 0 and data.find(_PROBE) < 0 else set()
        is_code = data[:4] in (b"\x7fELF", b"!<ar")
        return {stub for stub in _STUB.findall(data) if _PROBE not in stub} if is_code else set()


def _built_since(start: int) -> Iterator[Path]:
    for directory, subdirectories, files in os.walk("."):
        subdirectories[:] = sorted(one for one in subdirectories if Path(directory, one) != STAGE)
        paths = (Path(directory, name) for name in sorted(files))
        yield from (path for path in paths if path.lstat().st_mtime_ns >= start)


def report_unpackaged(installed: Iterable[Path], start: int, stem: str) -> None:
    """Report the kernels that the build made since `start`. The audit ignores this if it finds any in the packages."""
    if any(map(_kernels_in, installed)):
        return
    built = list(_built_since(start))
    own_name = re.compile(
        rf"(?i)(?:(?<![a-z])|(?<=lib)){re.escape(stem)}(?![a-z])"
    )  # the project's own name does not count: it may be called gpu-bench
    found = {path: stubs for path in built if (stubs := _kernels_in(path))}
    listed = "".join(
        path.read_text(encoding="latin-1") for path in built if path.name in ("CTestTestfile.cmake", "intro-tests.json")
    )
    programs = [path for path in found if is_linked_elf(path) and ".so" not in path.name]
    aside = [path for path in found if _NOT_THE_PRODUCT.search(own_name.sub("", str(path)))]
    aside += [path for path in programs if f'/{path}"' in listed]
    # An object is judged by what it is linked into.
    linked = {stub for path in found if path.suffix != ".o" for stub in found[path]}
    left = [path for path in found if path not in aside and (path.suffix != ".o" or found[path] - linked)]
    if left:
        left.sort(key=lambda path: path in programs)
        severity = "warning" if left[0] in programs else "error"  # a program may be a test by any name
        text = f"the build compiled kernels into {findings.first_of(left)}, but the packages contain no kernel"
        hint = "turn on the project's install rule for it, or list it under package.install"
        findings.report("kernels-not-packaged", severity, left[0], text, hint, left)
