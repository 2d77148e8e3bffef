"""Give a wheel the name, version and requirements under which it is published."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from ... import KitError
from ...description import Description
from .archive import Unpacked
from .libraries import Provider
from .options import options_of
from .torch_abi import TorchUse, site_packages

_NAME = re.compile(r"[\w.-]+")  # at the start of a requirement


def complete(wheel: Unpacked, description: Description, providers: Iterable[Provider], torch: TorchUse | None) -> None:
    options, is_stable = options_of(description), bool(torch and torch.is_stable)
    if torch and options["stable_abi"] and not is_stable:
        found = f"use {torch.unstable[0]}, which is not in it" if torch.unstable else "call none of its functions"
        raise KitError(f"wheels.stable_abi promises torch's stable ABI, but the binaries {found}; remove the key")
    project = wheel.values("METADATA", "Name")[0]
    name = options["wheel_name"] or project
    # An extra may require other extras of the same project.
    declared = wheel.values("METADATA", "Requires-Dist")
    declared = [_NAME.sub(name, text, 1) if _is_for(text, project) else text for text in declared]
    for_torch, oldest_torch = torch_requirement(torch, [*declared, *options["requires"]]) if torch else ([], "")
    # torch pins the NVIDIA packages that it brings, perhaps to an earlier minor release than the cell's.
    for_nvidia = {one.requirement(bool(torch) and _is_installed(one.package)) for one in providers if one.version}
    requires = [*declared, *for_torch, *sorted(for_nvidia), *options["requires"]]
    wheel.replace("METADATA", "Requires-Dist", list(dict.fromkeys(requires)))

    upstream = wheel.version.partition("+")[0]
    if not upstream.strip("0."):  # what back ends give a project whose version they cannot find
        upstream = python_version(description.version) or upstream
    local = options["stable_local_version"] if is_stable else options["local_version"]
    wheel.replace("WHEEL", "Build", [])
    wheel.rename(name, full_version(upstream, options["release"], local))
    record = {  # formats/wheel.py reads it
        "project": project,
        "version": upstream,
        "release": options["release"],
        "cuda": description.cuda,
        "archs": " ".join(map(str, description.archs)),
        "torch": oldest_torch,
        "torch abi": "stable" * is_stable,
        "torch index": options["torch_index"],
    }
    text = json.dumps({key: value for key, value in record.items() if value}, indent=1)
    (wheel.info / "cukiln.json").write_text(f"{text}\n", encoding="utf-8")


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _is_for(requirement: str, project: str) -> bool:
    return bool((name := _NAME.match(requirement)) and _normal(name[0]) == _normal(project))


def _is_installed(package: str) -> bool:
    return any(site_packages().glob(f"{_normal(package)}-*.dist-info"))


def torch_requirement(torch: TorchUse, declared: Iterable[str]) -> tuple[list[str], str]:
    """What to add to the `declared` requirements, and the oldest torch release that the wheel then takes."""
    release = ".".join(torch.version.split(".")[:2])
    if not torch.is_stable:
        # Only the local part tells torch's builds for different CUDA releases apart, and it takes no wildcard.
        return [f"torch=={torch.version}" if "+" in torch.version else f"torch=={release}.*"], release
    always = [text for text in declared if _is_for(text, "torch") and ";" not in text]
    floors = re.findall(r"(?:>=?|~=|==)\s*(\d+)\.(\d+)", " ".join(always))
    if floors:
        return [], "{}.{}".format(*max((int(major), int(minor)) for major, minor in floors))
    return [f"torch>={release}"], release


def python_version(version: str) -> str | None:
    """A matrix's version in PEP 440's form, for one that differs from it only by RPM's tilde."""
    plain = version.replace("~", "").partition("+")[0]
    return plain if re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?", plain) else None


def full_version(upstream: str, release: str, local: str) -> str:
    """The wheel's version. pip and uv upgrade only to a higher version, so a release above 1 is made part of it."""
    if release != "1" and not re.search(r"\.(post|dev)\d", upstream):
        upstream += f".post{release}"
    elif release != "1" and local:
        local += f".release.{release}"
    elif release != "1":
        raise KitError(
            f"package.release cannot be added to the version {upstream} without a local part; raise the project's "
            "own version"
        )
    return f"{upstream}+{local}" if local else upstream
