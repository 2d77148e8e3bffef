"""Record what a cell's packages are made of and how: a CycloneDX SBOM and an in-toto statement of SLSA provenance.

Neither contains a time, host or path of the build, so a rebuild gives the same files.
"""

import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import msgspec
from packaging.utils import canonicalize_name, parse_wheel_filename

from cukiln.common.files import digest, file_sha256, json_bytes
from cukiln.common.versions import package_version
from cukiln.matrix.model import Cell, Source
from cukiln.render.upstream import carried_sources
from cukiln.render.variant import build_description, make_variant
from cukiln.results.model import Result
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox_choice import is_unconfined
from cukiln.toolchain.sources import PinnedSource

SBOM = "sbom.cdx.json"
PROVENANCE = "provenance.intoto.json"
BUILD_TYPE = "urn:cukiln:build:1"

Json = dict[str, object]


class _Part(NamedTuple):
    name: str
    sha256: str | None = None
    uri: str | None = None

    def descriptor(self) -> Json:
        hashed = {"digest": {"sha256": self.sha256}} if self.sha256 else {}
        # SLSA requires a URI or a digest.
        uri = self.uri or (None if self.sha256 else f"urn:cukiln:build-root:{quote(self.name)}")
        return {"name": self.name, **hashed, **({"uri": uri} if uri else {})}

    def component(self, kind: str) -> Json:
        found: Json = {"type": kind, "name": self.name, "bom-ref": f"{kind}:{self.name}"}
        if self.sha256:
            found["hashes"] = [{"alg": "SHA-256", "content": self.sha256}]
        if self.uri and self.uri.startswith("pkg:"):
            found["purl"] = self.uri
        elif self.uri:
            found["externalReferences"] = [{"type": "distribution", "url": self.uri}]
        return found


def attestations(result: Result, cell: Cell, rendered: Path, lock: Lock, requires: Iterable[str]) -> dict[str, bytes]:
    """Make the SBOM and the provenance.

    `requires` is what the packages require, since a project may link the shared runtime whatever the cell asks for.
    """
    shared = any(re.match(r"libcudart\.so|cuda-cudart-\d|nvidia-cuda-runtime|torch==", name) for name in requires)
    package = lock.matrix.package
    sources = [_Part(result.source.name, result.source.sha256, _pinned_uri(package.source, lock.pin_of()))]
    for carried, entry in zip(carried_sources(lock), package.sources, strict=True):
        sources.append(_Part(carried.name, carried.for_kit.sha256, _pinned_uri(entry.origin, lock.pin_of(entry))))
    inputs = [
        _Part(str(path.relative_to(rendered)), file_sha256(path))
        for path in sorted(rendered.rglob("*"))
        if path.is_file() and path not in [rendered / source.name for source in sources]
    ]
    tools = list(_build_root(result, lock))
    return {
        SBOM: json_bytes(_sbom(result, cell, lock, sources, inputs, tools, "shared" if shared else "static")),
        PROVENANCE: json_bytes(_provenance(result, build_description(package, cell), [*sources, *inputs, *tools])),
    }


def _pinned_uri(source: Source, pin: PinnedSource | None) -> str | None:
    """A source's URI. For a git tag it names the commit, because the tag may move."""
    return source_uri(msgspec.structs.replace(source, commit=source.commit or (pin.commit if pin else None)))


def source_uri(source: Source) -> str | None:
    """Where anyone can get the source. A user name, password or query may be a secret, and is left out."""
    if source.pypi:
        project, version = source.pypi.split("==")
        return f"pkg:pypi/{canonicalize_name(project)}@{quote(version)}"
    parts = urlsplit(source.url or source.git or "")
    if not parts.netloc or parts.scheme == "file":
        return None
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{quote(parts.path, safe='/%+')}"
    return f"git+{url}@{source.commit}" if source.git else url


def _build_root(result: Result, lock: Lock) -> Iterator[_Part]:
    """The build root's packages.

    The lock gives hashes for conda-forge's and for wheels; a distro's have only versions.
    """
    platforms = lock.platform, lock.platform_of(result.target_cpu)  # a cross build takes packages of both
    environments = (pins for platform in platforms for pins in platform.environments.values())
    pins = {Path(file).name: (file, sha256) for pins in environments for file, sha256 in pins.items()}
    wheels = {file: sha for one in platforms for pins in (one.wheels or {}).values() for file, sha in pins.items()}
    for entry in sorted(set(result.build_root)):
        if entry in wheels:
            project, release, *_ = parse_wheel_filename(entry)
            yield _Part(entry, wheels[entry], f"pkg:pypi/{project}@{quote(str(release))}?file_name={quote(entry)}")
            continue
        if entry not in pins:
            yield _Part(entry)
            continue
        file, sha256 = pins[entry]
        name, version, build = entry.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        qualifiers = f"build={quote(build)}&channel=conda-forge&subdir={Path(file).parent}"
        yield _Part(entry, sha256, f"pkg:conda/{name}@{quote(version)}?{qualifiers}")


def _sbom(
    result: Result, cell: Cell, lock: Lock, sources: list[_Part], inputs: list[_Part], tools: list[_Part], linkage: str
) -> Json:
    package, (source, *further) = lock.matrix.package, sources
    vendored = [part.component("library") for part in further]
    upstream = source.component("library") | {
        "name": package.name,
        "version": package.version if result.version == package_version(package.version) else result.version,
        "licenses": [{"expression": make_variant(package, cell).license}],
    }
    runtime = {
        "type": "library",
        "bom-ref": "cudart",
        "name": "cuda-cudart",
        "version": cell.cuda,
        "supplier": {"name": "NVIDIA"},
        "licenses": [{"expression": "LicenseRef-NVIDIA-CUDA-EULA"}],
        "properties": [{"name": "cukiln:linkage", "value": linkage}],
    }
    facts = {"cell": cell.id, "archs": " ".join(result.cell.archs), "distro": cell.distro, "backend": result.backend}
    product = {
        "type": "library",
        "bom-ref": "product",
        "name": result.name,
        "version": f"{result.version}-{result.release}",
        "components": [_Part(file.name, file.sha256).component("file") for file in result.packages],
        "properties": [{"name": f"cukiln:{name}", "value": value} for name, value in facts.items()],
    }
    means = [*(part.component("file") for part in inputs), *(part.component("application") for part in tools)]
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, BUILD_TYPE + digest(result.inputs, result.packages)).urn,
        "version": 1,
        "metadata": {
            "timestamp": f"{result.date}T00:00:00Z",
            "lifecycles": [{"phase": "build"}],
            "tools": {"components": [{"type": "application", "name": "cukiln", "version": result.cukiln}]},
            "component": product,
        },
        "components": [upstream, *vendored, runtime],
        "dependencies": [
            {"ref": "product", "dependsOn": [*(one["bom-ref"] for one in (upstream, *vendored)), "cudart"]}
        ],
        "formulation": [{"components": means}],
    }


def _provenance(result: Result, description: Json, dependencies: list[_Part]) -> Json:
    unconfined = {"unconfined": True} if is_unconfined() else {}  # both sandboxes give the same statement
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [_Part(file.name, file.sha256).descriptor() for file in result.packages],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": BUILD_TYPE,
                "externalParameters": {
                    "cell": msgspec.to_builtins(result.cell),
                    "backend": result.backend,
                    "recipe": result.recipe,
                    "options": description["options"],
                    "date": result.date,
                    **unconfined,
                },
                "internalParameters": {"inputs": result.inputs, "cpu": result.cpu},
                "resolvedDependencies": [part.descriptor() for part in dependencies],
            },
            "runDetails": {
                "builder": {"id": f"urn:cukiln:backend:{result.backend}", "version": {"cukiln": result.cukiln}}
            },
        },
    }
