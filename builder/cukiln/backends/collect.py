"""Write a cell's result directory from a back end's output: packages, logs, audit, attestations and result.json."""

import shutil
import stat
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from cukiln.audit import audit
from cukiln.audit.loader import Loader
from cukiln.audit.waivers import waive
from cukiln.backends.base import Done, Session
from cukiln.backends.empty import drop_empty_packages
from cukiln.backends.installed import try_installed
from cukiln.backends.trial import try_packages
from cukiln.common.files import file_sha256
from cukiln.common.findings import TRIAL, Finding
from cukiln.errors import BuildError, CukilnError, MachineError
from cukiln.formats.packages import SUFFIXES, open_package
from cukiln.formats.payload import Contents
from cukiln.logs import analyze, split_by_arch
from cukiln.recipes import recipe_for
from cukiln.render.attest import attestations
from cukiln.render.spec_lines import renumber_log
from cukiln.results.directory import INSTALL_LOG, LOG, CellDirectory
from cukiln.results.model import Audit, PackageFile, Result


def collect(done: Done, pending: Result, directory: CellDirectory, session: Session) -> Result:
    task = done.task
    problem = done.error or _stray_output(task.packages)
    if not problem and not session.matrix.package.spec:
        drop_empty_packages(task.packages)
    packages = [] if problem else sorted(task.packages.iterdir())
    report, error = (None, problem) if problem else _audit(packages, done, pending, session)
    built = _installable(packages) if report else []
    pending = _as_built(pending, [one.headers for one in built]) if built else pending
    if done.error:
        renumber_log(session.matrix, task.inputs, task.log)
    analysis = analyze(task.log, failed=bool(done.error), recipe=pending.recipe)
    result = replace(
        pending,
        status="failed" if error else "ok",
        exit_code=error.exit_code if error else 0,
        error=str(error) if error else None,
        build_root=done.build_root,
        packages=tuple(PackageFile(path.name, path.stat().st_size, file_sha256(path)) for path in packages),
        plan=done.plan,
        timings=done.timings,
        headers=done.headers,
        cause=analysis.cause and replace(analysis.cause, file=LOG),
        findings=tuple(replace(finding, file=LOG) for finding in analysis.findings),
        audit=report,
    )
    files: dict[str, bytes | Path] = {**{path.name: path for path in packages}, **_arch_logs(done, session.scratch)}
    if (install_log := _install_log(done, session)).exists():
        files[INSTALL_LOG] = install_log
    if packages:
        requires = [name for one in built for name in one.requires]
        files |= attestations(result, task.cell, task.inputs, session.lock, requires)
    # `render` may have written these.
    directory.finish(result, files, keep=[path.name for path in task.inputs.iterdir()])
    shutil.rmtree(task.packages, ignore_errors=True)
    return result


def _stray_output(directory: Path) -> BuildError | None:
    """Find anything but plain packages in the build's output.

    The build is untrusted: a link there could lead to any of the user's files, and reading a FIFO would never end.
    """
    for path in sorted(directory.iterdir()):
        if not stat.S_ISREG(path.lstat().st_mode):
            return BuildError(f"the build left {path.name!r} among its packages, which is not a plain file")
        if path.suffix not in SUFFIXES or not path.name.isprintable():
            return BuildError(f"the build left {path.name!r} among its packages, which is not a package")
    return None


def _installable(packages: list[Path]) -> list[Contents]:
    """The headers of the binary packages."""
    found = []
    for path in packages:
        with open_package(path) as contents:
            found += [] if contents.is_source else [contents]
    return found


def _as_built(pending: Result, built: list[Mapping[str, str]]) -> Result:
    """Take the name, version and release from the main package, because a user's spec or template may change them."""
    main = min(built, key=lambda headers: (headers["name"] != pending.name, len(headers["name"])))
    version, release = main.get("version", ""), main.get("release")
    if release is None:  # a deb has both in one field
        version = version.rpartition(":")[2]  # drop the epoch
        version, _, release = version.rpartition("-") if "-" in version else (version, "", "")
    return replace(pending, name=main["name"], version=version, release=release)


def _audit(
    packages: list[Path], done: Done, pending: Result, session: Session
) -> tuple[Audit | None, CukilnError | None]:
    cell, package = done.task.cell, session.matrix.package
    try:
        report = audit(
            packages,
            archs=[str(arch) for arch in cell.archs],
            distro=cell.target,
            dead_kernels=recipe_for(package).dead_kernels,
            cuda=cell.cuda,
            whole=True,
            waivers=package.waivers,
            own_spec=bool(package.spec) and cell.target.format == "rpm",
            further=partial(_try, session, done, pending),
        )
    except MachineError as error:
        return None, MachineError(
            f"the packages could not be checked by loading and linking them: {error.message}", error.hint
        )
    except CukilnError as unreadable:
        return None, BuildError(f"the audit failed: {unreadable.message}")
    if report.passed:
        return report, None
    return report, BuildError(f"the audit failed: {report.findings[0].text}", report.findings[0].hint)


def _try(session: Session, done: Done, pending: Result, loader: Loader, known: Sequence[Finding]) -> list[Finding]:
    """Load and link the packages, and install them where the back end has a real root. Return the findings."""
    task = done.task
    found = list(try_packages(session, task, pending.backend, loader, known))
    waivers = session.matrix.package.waivers
    if not done.open_root or any(waive(one, waivers).severity == "error" for one in (*known, *found)):
        return found
    session.progress.note(f"Installing {task.cell.id}")
    with done.open_root(_install_log(done, session)) as root:
        failures = try_installed(root, list(task.packages.iterdir()), loader, pending.cell, task.cell.target)
        return [*found, *(replace(failure, phases=(TRIAL,)) for failure in failures)]


def _install_log(done: Done, session: Session) -> Path:
    return session.scratch / f"{done.task.cell.id}.install"


def _arch_logs(done: Done, scratch: Path) -> dict[str, Path]:
    cell = done.task.cell
    logs = scratch / "logs" / cell.id
    promoted = [change.to for change in done.plan.promoted if change.to] if done.plan else []
    split_by_arch(done.task.log, logs, [*(arch.name for arch in cell.archs), *promoted])
    return {f"logs/{path.name}": path for path in logs.iterdir()}
