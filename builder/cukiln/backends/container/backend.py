"""Pin the base images, make the builder images, and build the cells in them."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from docker import DockerClient
from filelock import FileLock

from cukiln.backends.base import Done, Session, Task
from cukiln.backends.container import images, runtime
from cukiln.backends.container.cell import Builder, build_cell, build_command, cell_box, inspect_builder
from cukiln.backends.container.engine import connect
from cukiln.backends.container.runner import Runner
from cukiln.backends.container.system import BuilderSystem
from cukiln.backends.shell import kept
from cukiln.backends.shell.base import OpenRoot
from cukiln.common.cache import cache_dir
from cukiln.common.files import digest
from cukiln.errors import CukilnError, InputError
from cukiln.kit.process import Outcome
from cukiln.matrix.model import Cell
from cukiln.render.files import CONTAINERFILE, lay_out
from cukiln.render.root import base_image, unpinned_root
from cukiln.results.directory import read_result

BUILDER = "localhost/cukiln-builder"
# Cells run in parallel only if each still gets this much.
_CORES_PER_CELL, _MEMORY_PER_CELL = 4, 8192


class Containers:
    def __init__(self, session: Session, image: str | None, push: bool) -> None:
        self.session, self.image, self.push = session, image, push
        self.reuses_results = not image  # a runtime image is made only when its cell is built
        if image:
            runtime.check_name(image)
        elif push:
            raise InputError("--push needs --image")

    def pin(self, cell: Cell) -> str:
        name = base_image(self.session.matrix, cell)

        def resolve() -> str:
            with closing(connect()) as client:
                self.session.progress.note(f"Pinning {name}")
                return images.resolve(client, name, self.session.progress.note)

        return self.session.lock.image(name, resolve)

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        session = self.session
        with closing(connect()) as client:
            runner = Runner(client, session.scratch / "containers")
            kept.discard(session.matrix, [task.cell for task in tasks])
            try:
                groups: dict[str, list[Task]] = defaultdict(list)
                for task in tasks:
                    groups[self._tag(task)].append(task)
                ready: dict[Builder, list[Task]] = defaultdict(list)
                for tag, group in groups.items():
                    try:
                        image = self._builder_image(client, tag, group[0])
                        ready[inspect_builder(session, runner, group[0], image)] += group
                    except CukilnError as error:
                        for task in group[1:]:
                            task.log.write_bytes(group[0].log.read_bytes())
                        yield from (Done(task, error) for task in group)
                yield from self._build_cells(runner, ready)
            finally:
                runner.stop()
            # By now each cell has been audited: only what passed goes into an image.
            for task in tasks:
                if self.image and (result := read_result(task.log.parent)).status == "ok":
                    images.obtain_pinned(client, session.lock, base_image(session.matrix, task.cell))
                    runtime.make_runtime_image(session, client, task, result, self.image, self.push)

    @contextmanager
    def enter(self, task: Task, top: Path, read: Mapping[str, Path]) -> Iterator[OpenRoot]:
        session = self.session
        with closing(connect()) as client:
            image = self._builder_image(client, self._tag(task), task)
            box = cell_box(session, task, image, top, session.cores, session.memory)
            runner = Runner(client, session.scratch / "containers")

            def run(argv: Sequence[str]) -> Outcome:
                outcome = runner.run(replace(box, read={**box.read, **read}), argv, task.log)
                return outcome._replace(output=task.log.read_text(errors="replace"))

            try:
                yield OpenRoot(run, box.python, build_command(session, task))
            finally:
                runner.stop()

    @contextmanager
    def _open_root(self, client: DockerClient, task: Task, image: str, log: Path) -> Iterator[BuilderSystem]:
        mirrored = bool(unpinned_root(self.session.matrix.file.container, task.cell.target).repositories)
        root = BuilderSystem(client, task.cell.target, self.session.scratch / "install" / task.cell.id, log, mirrored)
        with closing(root):
            root.start(image, online=False)
            yield root

    def _tag(self, task: Task) -> str:
        """The builder image's tag. It depends on the lock's date, so `lock --update` also picks up newer packages."""
        text = (task.inputs / CONTAINERFILE).read_text(encoding="utf-8")
        return f"{BUILDER}:{digest(text, self.pin(task.cell), self.session.lock.epoch)[:24]}"

    def _builder_image(self, client: DockerClient, tag: str, task: Task) -> str:
        """Build or find the builder image, and return its id. Its build log stays in build.log only on failure."""
        session, cell = self.session, task.cell
        with FileLock(cache_dir("locks") / digest(tag)):
            if not (image := images.find(client, tag)):
                session.progress.note(f"Building the image for CUDA {cell.cuda} on {cell.distro}")
                images.obtain_pinned(client, session.lock, base_image(session.matrix, cell))
                context = lay_out(
                    {CONTAINERFILE: task.inputs / CONTAINERFILE},
                    session.scratch / "images" / cell.id,
                    session.lock.epoch,
                )
                with task.log.open("w", encoding="utf-8", errors="replace") as log:
                    image = images.build(client, context, tag, log)
                task.log.write_bytes(b"")
        return str(image.id)

    def _build_cells(self, runner: Runner, ready: dict[Builder, list[Task]]) -> Generator[Done, None, None]:
        """Build the cells. Those of one image run one after another, so that later ones hit the compile cache."""
        session = self.session
        slots = max(1, min(len(ready), session.cores // _CORES_PER_CELL, session.memory // _MEMORY_PER_CELL))
        cores, memory = session.cores // slots, session.memory // slots
        session.progress.expect(sum(map(len, ready.values())))
        running: dict[Future[Done], Builder] = {}
        with ThreadPoolExecutor(slots) as pool:

            def start_next(builder: Builder) -> None:
                if ready[builder]:
                    task = ready[builder].pop(0)
                    running[pool.submit(build_cell, session, runner, task, builder, cores, memory)] = builder

            try:
                for builder in ready:
                    start_next(builder)
                while running:
                    future = next(as_completed(running))
                    start_next(builder := running.pop(future))
                    done = future.result()
                    for timing in done.timings:
                        session.progress.advance(timing)
                    yield replace(done, open_root=partial(self._open_root, runner.client, done.task, builder.id))
            except BaseException:
                runner.stop()
                raise
