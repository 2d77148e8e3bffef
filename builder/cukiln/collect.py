"""Turn what a back end left into a cell's directory: packages, logs per arch, audit, attestations and result.json."""

import shutil
from pathlib import Path

import msgspec

from cukiln.attest import attestations
from cukiln.audit import audit
from cukiln.audit.cell import dead_kernel_severity
from cukiln.backends.base import Done, Session
from cukiln.bench.model import BENCH
from cukiln.errors import BuildError, CukilnError
from cukiln.files import file_sha256, write_json
from cukiln.logs import analyze, split_by_arch
from cukiln.outdir import OutDir
from cukiln.result import RESULT, PackageFile, Result


def collect(done: Done, pending: Result, out: OutDir, session: Session) -> Result:
    """result.json comes last: a directory without it holds no result."""
    task, cell, error = done.task, done.task.cell, done.error
    packages = [] if error else sorted(task.packages.iterdir())
    report = None
    if not error:
        try:
            report = audit(
                packages,
                archs=[str(arch) for arch in cell.archs],
                distro=cell.distro,
                dead_kernels=dead_kernel_severity(pending.recipe),
                cuda=cell.cuda,
            )
            if not report.passed:
                error = BuildError(f"the audit failed: {report.findings[0].text}", report.findings[0].hint)
        except CukilnError as unreadable:
            error = BuildError(f"the audit failed: {unreadable.message}")
    analysis = analyze(task.log, failed=bool(done.error))

    logs = session.scratch / "logs" / cell.id
    promoted = [change.to for change in done.plan.promoted if change.to] if done.plan else []
    split_by_arch(task.log, logs, [*(arch.name for arch in cell.archs), *promoted])
    files: dict[str, bytes | Path] = {path.name: path for path in packages}
    files |= {f"logs/{path.name}": path for path in logs.iterdir()}
    # What an earlier build made goes. What `render` and `bench` wrote stays.
    out.remove(out.owned - {*files, task.log.name, BENCH, *(path.name for path in task.inputs.iterdir())})
    out.write(files)
    result = msgspec.structs.replace(
        pending,
        status="failed" if error else "ok",
        exit_code=error.exit_code if error else 0,
        error=str(error) if error else None,
        build_root=done.build_root,
        packages=tuple(PackageFile(path.name, path.stat().st_size, file_sha256(path)) for path in packages),
        plan=done.plan,
        timings=done.timings,
        cause=analysis.cause and msgspec.structs.replace(analysis.cause, file=task.log.name),
        findings=tuple(msgspec.structs.replace(finding, file=task.log.name) for finding in analysis.findings),
        audit=report,
    )
    if packages:
        out.write({**attestations(result, task, session.lock)})
    out.claim([RESULT])
    write_json(out.path / RESULT, result)
    shutil.rmtree(task.packages)
    return result
