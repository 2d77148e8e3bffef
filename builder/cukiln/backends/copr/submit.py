"""Submit a source package to Copr, at most once.

The upload's name contains a hash of its content and of the repositories to build it with. Copr keeps that name, so a
build can be found again from any machine. A note in the cache marks a submission whose outcome has not been reported
yet; while it exists, even a failed build is picked up instead of submitted again.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from cukiln.backends.copr import server as transport
from cukiln.backends.copr.project import Project
from cukiln.backends.copr.server import Deadline, Fault, Refused, Server
from cukiln.common.cache import cache_dir
from cukiln.common.files import digest, file_sha256, replacing

PAGE = 100
MAX_BUILDS = 2000  # how far back a project's builds are searched
UPLOAD_TRIES = 3

HOUR = 3600
USUAL_TIMEOUT, LONGEST_TIMEOUT = 5 * HOUR, 30 * HOUR  # a Copr server's default, and its default limit


def fitting_timeout(cpu_seconds: float | None) -> int:
    """A time-out that allows for compiling on one core at half the expected speed, plus an hour."""
    if cpu_seconds is None:
        return LONGEST_TIMEOUT
    return max(USUAL_TIMEOUT, (math.ceil(2 * cpu_seconds / HOUR) + 1) * HOUR)


class Submission:
    def __init__(self, server: Server, project: Project, chroot: str, srpm: Path) -> None:
        self.server, self.project, self.chroot = server, project, chroot
        self.package = srpm.name.rsplit("-", 2)[0]
        self.upload = srpm.with_name(f"cukiln-{digest(file_sha256(srpm), project.repositories)[:32]}.src.rpm")
        self.upload.hardlink_to(srpm)
        identity = digest(server.account.url, project.owner, project.name, chroot, self.upload.name)
        self._note = cache_dir("copr") / identity
        self._uploads: dict[int, str | None] = {}  # build -> the name of its upload
        self.timeout = 0

    def start(self, timeout: int, *, lower: bool, reuse: bool) -> tuple[int, bool]:
        """Submit or find the build. Return its id, and whether it already existed.

        With `lower`, the time-out is reduced to the server's limit. With `reuse`, an earlier successful build is
        accepted.
        """
        self.timeout = timeout
        with FileLock(self._note.with_suffix(".lock")):
            noted = self._note.read_text() if self._note.exists() else ""
            after = int(noted) if noted.isdecimal() else None
            if found := self._find(after, reuse):
                return found, True
            after = next((build.id for build in self._builds()), 0)
            with replacing(self._note) as partial:
                partial.write_text(str(after))
            try:
                return self._submit(after), False
            except Refused as error:
                limit = re.search(r"timeout\W+Number must be between \d+ and (\d+)", error.message)
                if not (limit and lower):
                    raise
                self.timeout = int(limit[1])
                self.server.progress.note(f"Copr allows only {self.timeout / HOUR:g} h for {self.package}")
                return self._submit(after), False

    def close(self) -> None:
        """Record that the build's outcome has been reported."""
        self._note.unlink(missing_ok=True)

    def _submit(self, after: int) -> int:
        tries = UPLOAD_TRIES
        while True:
            try:
                return self.server.once(self._send)
            except Fault as fault:
                # The server may have the upload, and may still be working on it.
                for pause in transport.PAUSES[:4]:
                    self.server.pause(fault, pause)
                    if found := self._find(after, reuse=False):
                        return found
                if not (tries := tries - 1):
                    raise

    def _send(self, deadline: Deadline) -> int:
        options = {"chroots": [self.chroot], "timeout": self.timeout, "enable_net": False}
        build = self.server.client.build_proxy.create_from_file(
            self.project.owner, self.project.name, str(self.upload), {**options, "progress_callback": deadline.extend}
        )
        build.__response__.raise_for_status()
        return int(build.id)

    def _find(self, after: int | None, reuse: bool) -> int | None:
        """The newest build of this upload that is still running, is newer than the build `after`, or can be reused."""
        useless = {"failed", "skipped", *(() if reuse else ("succeeded", "forked"))}
        for build in self._builds():
            ours = after is not None and build.id > after
            if build.state == "canceled" or (build.state in useless and not ours):
                continue
            name = build.source_package.get("name")  # none until the upload is imported
            if (
                self.chroot in (build.chroots or [self.chroot])
                and name in (None, self.package)
                and self._is_ours(build)
            ):
                return int(build.id)
        return None

    def _is_ours(self, build: Any) -> bool:
        if build.id not in self._uploads:
            config = self.server.call(self.server.client.build_proxy.get_source_build_config, build.id)
            self._uploads[build.id] = (config.source_dict or {}).get("pkg")
        return self._uploads[build.id] == self.upload.name

    def _builds(self) -> Iterator[Any]:
        """The project's builds, newest first."""
        offset = 0
        while offset < MAX_BUILDS:
            paging = {"limit": PAGE, "offset": offset, "order": "id", "order_type": "DESC"}
            page = self.server.call(
                self.server.client.build_proxy.get_list, self.project.owner, self.project.name, pagination=paging
            )
            yield from page
            if len(page) < (page.meta.limit or math.inf):
                return
            offset += len(page)
