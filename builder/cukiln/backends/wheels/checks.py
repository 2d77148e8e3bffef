"""Check a wheel's file: that its tag is true, that it uses CUDA, and that PyPI would accept it."""

import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import abi3info  # type: ignore[import-untyped]
from packaging.metadata import Metadata, parse_email
from packaging.utils import parse_wheel_filename
from trove_classifiers import classifiers

from cukiln.audit.loader import Loader
from cukiln.common.findings import MAX_SOURCES, Finding, and_more
from cukiln.formats.limits import MIB
from cukiln.matrix.model import Cell
from cukiln.matrix.wheel_names import settings

# PyPI's limits, from Warehouse's source.
PYPI_MAX_SIZE = 100 * MIB
_MAX_SUMMARY, _MAX_URL_LABEL = 512, 32
_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5")


def wheel_findings(wheel: Path, cell: Cell, loader: Loader) -> Iterator[Finding]:
    yield from _abi3_findings(wheel, loader)
    yield from _copy_findings(loader)
    found = loader.found
    # A package that compiles at run time may hold only sources.
    if not (found.modules or any(one.uses_cuda for one in found.binaries) or settings(cell).needs_toolkit):
        yield Finding(
            kind="no-cuda",
            severity="error",
            file=wheel.name,
            text=f"{wheel.name} has no kernels, and nothing in it calls CUDA",
            hint="turn on the project's CUDA option under options.config_settings or options.env; if it compiles "
            "its kernels at run time, set `wheels.needs_toolkit: true`",
        )
    if not settings(cell).local_version:
        for problem, hint in pypi_problems(wheel):
            text = f"PyPI will refuse {wheel.name}: {problem}"
            yield Finding(kind="pypi", severity="warning", file=wheel.name, text=text, hint=hint)
        for text in (text for text in found.requires or () if text.startswith("torch==") and "+" in text):
            problem = f"{wheel.name} requires {text}, which is not on PyPI, so its users must add torch's index"
            hint = "build for the CUDA release of PyPI's torch, without wheels.torch_index"
            yield Finding(kind="pypi", severity="warning", file=wheel.name, text=problem, hint=hint)


def _abi3_findings(wheel: Path, loader: Loader) -> Iterator[Finding]:
    """Check an abi3 tag, which promises that only the stable ABI of the named Python is used."""
    minors = [int(tag.interpreter[3:]) for tag in parse_wheel_filename(wheel.name)[3] if tag.abi == "abi3"]
    if not minors:
        return
    added = {
        one.name: entry.added.minor for table in (abi3info.FUNCTIONS, abi3info.DATAS) for one, entry in table.items()
    }
    defined = {name for binary in loader.binaries.values() for name in binary.defined}
    for binary in loader.binaries.values():
        used = [name for name in binary.unversioned - defined if name.startswith(("Py", "_Py"))]
        if outside := sorted(name for name in used if name not in added):
            problem = "which is not in Python's stable ABI"
            hint = "compile it with Py_LIMITED_API, or patch the project not to ask for the abi3 tag"
        elif outside := sorted((name for name in used if added[name] > min(minors)), key=lambda n: (-added[n], n)):
            problem = f"which the stable ABI has only from Python 3.{added[outside[0]]}"
            hint = f"set Py_LIMITED_API to the tag's Python, or raise the tag to cp3{added[outside[0]]}"
        else:
            continue
        yield Finding(
            kind="wheel-tag",
            severity="error",
            file=binary.file,
            count=len(outside),
            text=f"the tag is cp3{min(minors)}-abi3, but {binary.file} uses {outside[0]}{and_more(outside)}, {problem}",
            hint=hint,
            sources=tuple(outside[:MAX_SOURCES]),
        )


def _copy_findings(loader: Loader) -> Iterator[Finding]:
    """Report duplicate libraries that the build could not drop.

    A process that loads both has two copies of its state.
    """
    by_soname = defaultdict(list)
    for binary in loader.binaries.values():
        if binary.has_soname:
            by_soname[binary.soname, binary.defined, binary.span].append(binary.file)
    for (soname, *_), files in by_soname.items():
        if len(files) > 1:
            yield Finding(
                kind="library-twice",
                severity="warning",
                file=files[0],
                count=len(files),
                text=f"the wheel contains {posixpath.basename(soname)} {len(files)} times: {', '.join(files[:5])}",
                hint="patch the project to install it once",
            )


def pypi_problems(wheel: Path) -> Iterator[tuple[str, str]]:
    """The reasons why PyPI would refuse a wheel, each with its fix.

    The name, the version and the tags are not checked, because cukiln writes them.
    """
    if (size := wheel.stat().st_size) > PYPI_MAX_SIZE:
        fix = (
            "build for fewer archs, add `-Xfatbin=-compress-all` to options.nvcc_flags, or ask PyPI for a higher limit"
        )
        yield f"it has {size / MIB:,.0f} MiB, and the size limit is {PYPI_MAX_SIZE // MIB} MiB", fix
    info = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    with zipfile.ZipFile(wheel) as archive, archive.open(f"{info}/METADATA") as stream:
        licences = {name.removeprefix(f"{info}/licenses/") for name in archive.namelist()}
        problems = list(_metadata_problems(stream.read(16 * MIB), licences))
    yield from ((problem, "patch the project's metadata") for problem in problems)


def _metadata_problems(text: bytes, licences: set[str]) -> Iterator[str]:
    raw, _ = parse_email(text)
    if (version := raw.get("metadata_version", "")) not in _METADATA_VERSIONS:
        yield f"it does not know Metadata-Version {version}"
        return
    if version < "2.4":  # setuptools wrote the field before it was defined, and twine leaves it out
        raw.pop("license_files", None)
    try:
        metadata = Metadata.from_raw(raw)
    except ExceptionGroup as group:
        yield from map(str, group.exceptions)
        return
    if len(metadata.summary or "") > _MAX_SUMMARY:
        yield f"its summary is longer than {_MAX_SUMMARY} characters"
    yield from (f"it requires {one.name} from a URL" for one in metadata.requires_dist or () if one.url)
    yield from (f"{one!r} is not a known classifier" for one in metadata.classifiers or () if one not in classifiers)
    yield from (
        f"its License-File {one} is not in the wheel" for one in metadata.license_files or () if one not in licences
    )
    for label, url in (metadata.project_urls or {}).items():
        if not 0 < len(label) <= _MAX_URL_LABEL or not url.startswith(("http://", "https://")):
            yield f"its Project-URL {label!r} needs a label of up to {_MAX_URL_LABEL} characters and an http(s) URL"
    for url in filter(None, (metadata.home_page, metadata.download_url)):
        if url != "UNKNOWN" and not url.startswith(("http://", "https://")):
            yield f"{url!r} is not an http(s) URL"
