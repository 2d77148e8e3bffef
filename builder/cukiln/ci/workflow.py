"""Render a ready workflow, and write it without touching one that a person wrote or edited."""

import json
import re
import shlex
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cukiln.ci.jobs import SERVICES, ServiceName, ci_jobs, job_matrix
from cukiln.ci.parts import part_matrix
from cukiln.common.cache import STORE
from cukiln.common.files import MAX_RECORD, digest, replacing
from cukiln.errors import InputError
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BUILDER, BackendName, refusal
from cukiln.recipes import recipe_for
from cukiln.render.templates import Templates

_UV = "uv>=0.9"  # for trusted publishing, from either service
_STAMP = "# Written by `cukiln ci`, which replaces it only while it is unedited: {}\n"


def repository_root(matrix: Matrix) -> Path:
    """The git checkout that holds the matrix or, outside one, the matrix's directory."""
    start = matrix.root.resolve()
    return next((path for path in (start, *start.parents) if (path / ".git").exists()), start)


def own_requirement(root: Path) -> str:
    """What a runner must pass to `pip install` to get this cukiln. pip recorded where it came from (PEP 610)."""
    origin = json.loads(distribution("cukiln").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme == "file" and (path := Path(unquote(url.path)).resolve()).is_relative_to(root):
        return "." if path == root else f"./{path.relative_to(root)}"
    if url.scheme in ("", "file"):
        raise InputError(
            "the workflow must install cukiln, but this copy was installed from a place that a CI runner cannot reach",
            "pass --install git+https://HOST/PATH/cukiln@COMMIT, a wheel's URL, or a ./path in your repository",
        )
    vcs, inside = origin.get("vcs_info"), origin.get("subdirectory")
    address = f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}" if vcs else url.geturl()
    return address + (f"#subdirectory={inside}" if inside else "")


def render_workflow(
    matrix: Matrix,
    cells: Sequence[str] = (),
    *,
    service: ServiceName = "github",
    backend: BackendName = "local",
    max_jobs: int | None = None,
    install: str | None = None,
    release: bool = False,
) -> str:
    """Render the workflow. With `release`, the build of a tag is also tested, signed and published."""
    if backend not in (able := SERVICES[service].backends):
        raise InputError(
            f"a {service} workflow builds with {' or '.join(able)}",
            "print the job list with plain `cukiln ci`, and write your own workflow",
        )
    if refused := [f"{cell.id}: {why}" for cell in select_cells(matrix, cells) if (why := refusal(cell, backend))]:
        raise InputError("\n".join([f"a workflow on the {backend} back end would fail", *refused]))
    if backend == "container" and (other := next((c for c in select_cells(matrix, cells) if c.cpu != BUILDER), None)):
        raise InputError(
            f"the workflow's runners are {BUILDER}, where the container back end cannot build {other.id}",
            f"use the local back end, or choose the cells with '*-{BUILDER}'",
        )
    root = repository_root(matrix)
    file = (matrix.root.resolve() / matrix.path.name).relative_to(root)
    install = install or own_requirement(root)
    for text in (str(file), install, *cells):
        # Both services expand their own expressions before the shell sees any quotes.
        if not text.isprintable() or re.search(r"\$\{\{|\}\}|\$\[\[", text):
            raise InputError(f"{text!r} cannot go into a workflow, where it would not be read as plain text")
    if release and _is_in_checkout(install):
        raise InputError(
            f"the release job has the signing key, so it runs nothing from your repository, and {install} is "
            "in your repository",
            "pass --install git+https://HOST/PATH/cukiln@COMMIT, or a wheel's URL",
        )
    file_options = ["-f", str(file), *(["--allow-outside"] if matrix.allow_outside else [])]
    selection = [*cells, *file_options]
    # A local source is pinned anew at every commit, which --locked forbids.
    is_local = any(source.path for source in (matrix.package.source, *matrix.package.sources))
    build = [*selection, "--backend", backend, *([] if is_local else ["--locked"])]
    jobs = ci_jobs(matrix, cells, service=service, max_jobs=max_jobs)
    has_parts = backend == "local" and (max_jobs or 0) > len(jobs)
    context: dict[str, object] = {
        "install": install,
        "selection": shlex.join(selection),
        "build": shlex.join(build),
        "file": shlex.join(file_options),
        "backend": backend,
        "release": release,
        "signs_rpms": any(cell.target.format == "rpm" for cell in select_cells(matrix, cells)),
        "pypi": is_for_pypi(matrix),
        "uv": _UV,
        "max_jobs": max_jobs,
        "lock": str(file.with_suffix(".lock")),
        "store": STORE,
        "parallel": job_matrix(jobs, service),
        "parts": part_matrix(matrix, jobs, max_jobs, service) if max_jobs and has_parts else None,
    }
    templates = Templates(matrix.templates)
    templates.environment.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    workflow = templates.render(f"{service}-ci.yml.j2", context)
    if release and not has_release_job(workflow):
        raise InputError(f"your own {service}-ci.yml.j2 has no release job", "copy it from cukiln's template")
    return workflow


def _is_in_checkout(requirement: str) -> bool:
    """Whether pip would read a requirement as a relative path."""
    is_path = requirement.startswith((".", "file:.")) or "/" in requirement or requirement.endswith((".whl", ".tar.gz"))
    return is_path and "://" not in requirement and not requirement.startswith("/")


def is_for_pypi(matrix: Matrix) -> bool:
    return recipe_for(matrix.package).makes_wheels and not matrix.file.wheels.local_version


def has_release_job(workflow: str) -> bool:
    return "cukiln release " in workflow


def _stamped(workflow: str) -> str:
    return _STAMP.format(digest(workflow)[:16]) + workflow


def write_workflow(matrix: Matrix, service: ServiceName, workflow: str) -> Path:
    path = repository_root(matrix) / SERVICES[service].workflow
    if path.exists() or path.is_symlink():
        is_readable = path.is_file() and path.stat().st_size <= MAX_RECORD
        present = path.read_text(encoding="utf-8", errors="replace") if is_readable else ""
        if present != _stamped(present.partition("\n")[2]):
            raise InputError(
                f"{path} was written or edited by hand, so it was not overwritten",
                "move it, or print the workflow with --workflow",
            )
        if has_release_job(present) and not has_release_job(workflow):
            raise InputError(f"{path} has release jobs, which this would remove", "pass --release, or delete the file")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(_stamped(workflow), encoding="utf-8")
    return path
