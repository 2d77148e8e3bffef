"""Plan many cells at once, each distinct plan once."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from cukiln.files import digest
from cukiln.matrix.model import Cell
from cukiln.render.files import patch_files
from cukiln.schedule.workspace import KitFailure, PlannedSteps, Workspace
from cukiln.toolchain.lock import Lock
from cukiln.toolchain.sandbox import Sandbox


def plan_cells(
    workspace: Workspace, lock: Lock, cells: list[Cell], sandboxes: Mapping[str, Sandbox], cores: int
) -> dict[str, PlannedSteps | KitFailure]:
    """Prepare the workspace, and return each cell's plan, or why it has none, by id."""
    try:
        workspace.prepare(sandboxes[cells[0].id], lock.source().name, list(patch_files(lock)))
    except KitFailure as failure:
        return {cell.id: failure for cell in cells}
    plans: dict[str, PlannedSteps | KitFailure] = {}

    def plan_group(group: list[Cell]) -> None:
        known: dict[str, PlannedSteps | KitFailure] = {}
        for cell in group:
            sandbox = sandboxes[cell.id]
            if (key := digest(cell.archs, cell.options, sandbox.env)) not in known:
                try:
                    known[key] = workspace.plan(sandbox)
                except KitFailure as failure:
                    known[key] = failure
            plans[cell.id] = known[key]

    # Cells that may share a run of the generator take turns, so that the later ones find it in the cache.
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.cuda, frozenset(arch.capability for arch in cell.archs)].append(cell)
    with ThreadPoolExecutor(cores) as pool:
        try:
            list(pool.map(plan_group, groups.values()))
        except BaseException:
            workspace.processes.stop()
            raise
    return plans
