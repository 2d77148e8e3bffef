"""Submit a Copr build for each cell, and follow them all until they end."""

import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cukiln.backends import srpm
from cukiln.backends.base import Done, Session, Task
from cukiln.backends.copr import fetch
from cukiln.backends.copr.account import read_account
from cukiln.backends.copr.build_root import build_root
from cukiln.backends.copr.project import Project, chroot_choices, refuse_unusable, set_up
from cukiln.backends.copr.server import Server
from cukiln.backends.copr.submit import HOUR, Submission, fitting_timeout
from cukiln.common.text import printable
from cukiln.errors import BuildError, CukilnError, MachineError
from cukiln.matrix.model import Cell
from cukiln.results.model import Timing

# Copr's StatusEnum. Its last state, `unknown`, is treated like one that a later Copr may add.
GOING = ("importing", "waiting", "pending", "starting", "running")
BUILT = ("succeeded", "forked", "skipped")
ENDED = (*BUILT, "failed", "canceled")

FIRST_POLL, LONGEST_POLL = 1.0, 30.0  # seconds
QUEUE_LIMIT = 24 * HOUR  # how long a build may take beyond its time-out
UNKNOWN_POLLS = 20
PUBLISHING_POLLS = 20  # how long a new build's packages may take to reach the servers that cache them


@dataclass(eq=False)
class Build:
    id: int
    source: srpm.SourcePackage
    submission: Submission
    reattached: bool  # it was submitted before this run
    since: float = field(default_factory=time.time)
    state: str = ""
    seen_going: bool = False
    unknown: int = 0  # polls in a row that gave no known state
    unpublished: int = 0  # polls since it ended at which Copr did not serve its packages


class Copr:
    reuses_results = True

    def __init__(self, session: Session) -> None:
        refuse_unusable(session.matrix.file.copr)
        self.session = session

    def pin(self, cell: Cell) -> object:
        settings, owner = self.session.matrix.file.copr, None
        with suppress(MachineError):  # locking needs no account; `build` reports a missing one later
            account = read_account()
            owner = account.url, account.user
        where = settings.project, chroot_choices(settings, cell.target), settings.cuda_mirror, settings.repositories
        return srpm.pin(self.session), owner, where

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        session = self.session
        server = Server(read_account(), session.progress)
        sources = yield from srpm.prepare(session, tasks)
        if not sources:
            return
        session.progress.note(f"Setting up the project on {server.account.url}")
        project = set_up(server, session.matrix, {source.task.cell.target for source in sources})
        builds: list[Build] = []
        try:
            for source in sources:
                try:
                    submission = Submission(server, project, project.chroots[source.task.cell.target], source.path)
                    builds.append(self._start(source, submission, reuse=session.cache))
                except BuildError as error:
                    yield Done(source.task, error)
            session.progress.expect(len(builds))
            pause = FIRST_POLL
            while builds:
                for build in list(builds):
                    if isinstance(done := self._poll(server, project, build), Build):
                        builds[builds.index(build)] = done
                    elif done:
                        yield done
                        builds.remove(build)
                        if build.state in ENDED:
                            build.submission.close()
                time.sleep(pause if builds else 0)
                pause = min(pause * 1.5, LONGEST_POLL)
        except KeyboardInterrupt:
            if builds:
                ids = " ".join(str(build.id) for build in builds)
                session.progress.note(
                    f"Copr is still building {ids}: run again to re-attach, or `copr-cli cancel` each"
                )
            raise

    def _start(self, source: srpm.SourcePackage, submission: Submission, *, reuse: bool) -> Build:
        asked = self.session.matrix.file.copr.timeout
        timeout = asked or fitting_timeout(source.cpu_seconds)
        number, found = submission.start(timeout, lower=not asked, reuse=reuse)
        address = f"{submission.server.account.url}/coprs/build/{number}"
        self._say(source.task, f"{'re-attached to' if found else 'submitted'} {address}")
        return Build(number, source, submission, found)

    def _poll(self, server: Server, project: Project, build: Build) -> Done | Build | None:
        """Poll once. Return the cell's outcome, or a resubmitted build, or None while the build is still running."""
        task = build.source.task
        try:
            reply = server.call(server.client.build_proxy.get, build.id)
            if (state := printable(str(reply.state))[:40]) != build.state:
                build.state = state
                self._say(task, f"Copr build {build.id}: {state}")
            if state in ENDED:
                return self._finish(server, project, build, reply)
        except BuildError as error:
            return Done(task, error)
        build.seen_going |= state in GOING
        build.unknown = 0 if state in GOING else build.unknown + 1
        if build.unknown >= UNKNOWN_POLLS or time.time() > build.since + build.submission.timeout + QUEUE_LIMIT:
            fix = f"run again to keep waiting, or run `copr-cli cancel {build.id}`"
            return Done(task, MachineError(f"Copr build {build.id} is stuck in the state {state}", fix))
        return None

    def _finish(self, server: Server, project: Project, build: Build, reply: Any) -> Done | Build | None:
        task, chroot, scratch = build.source.task, build.submission.chroot, self.session.scratch
        url = fetch.result_url(server, build.id, chroot) if chroot in reply.chroots else None
        error: CukilnError | None = None
        if build.state not in BUILT:
            verb = "failed" if build.state == "failed" else "was canceled"
            error = BuildError(f"Copr build {build.id} {verb}" + (f" in {chroot}" if url else " before it was built"))
        elif url:
            try:
                fetch.fetch_packages(server, project, build.id, chroot, url, task)
            except fetch.Gone as gone:
                for package in task.packages.iterdir():
                    package.unlink()
                build.unpublished += 1
                if (build.seen_going or not build.reattached) and build.unpublished < PUBLISHING_POLLS:
                    return None
                if build.reattached:
                    self._say(task, gone.message)
                    build.submission.close()
                    return self._start(build.source, build.submission, reuse=False)
                error = gone
            except BuildError as failure:
                error = failure
        else:
            error = BuildError(f"Copr build {build.id} is {build.state}, and has no results for {chroot}")
        fetch.fetch_log(server, build.id, url, task, scratch)
        started = reply.started_on or build.since
        timing = Timing(f"PACKAGE {task.cell.id}", started, (reply.ended_on or started) - started, 0, 0)
        self.session.progress.advance(timing)
        return Done(task, error, build_root(task.log), build.source.plan, (timing,))

    def _say(self, task: Task, text: str) -> None:
        self.session.progress.note(f"{task.cell.id}: {text}")
        with task.log.open("a", encoding="utf-8") as log:
            print(text, file=log)


def create(session: Session) -> Copr:
    return Copr(session)
