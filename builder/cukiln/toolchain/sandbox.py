"""The sandbox of a local build: fixed paths, no network, and nothing of the user's files or environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cukiln.errors import MachineError
from cukiln.kit.process import Processes
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import landlock
from cukiln.toolchain.cross import emulator
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.sandbox_choice import NAMESPACES, choose, host_libraries

# With the compilers, every program runs on their sysroot's C library, and nothing comes from the host.
_OWN_LIBRARIES = {
    "/lib": f"{COMPILERS_MOUNT}/{BUILDER.sysroot}/lib64",
    "/lib64": f"{COMPILERS_MOUNT}/{BUILDER.sysroot}/lib64",
    "/usr/lib64": f"{COMPILERS_MOUNT}/lib",
    "/usr/lib/locale": f"{COMPILERS_MOUNT}/{BUILDER.sysroot}/usr/lib64/locale",
}
_ENVIRONMENT = {"PATH": f"{COMPILERS_MOUNT}/bin:{TOOLS_MOUNT}/bin", "HOME": "/tmp", "LC_ALL": "C.UTF-8", "TZ": "UTC"}


@dataclass(frozen=True)
class Sandbox:
    tools: Path
    read: Mapping[str, Path] = field(default_factory=dict)  # mount point -> directory
    write: Mapping[str, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = "/"

    def plus(
        self,
        read: Mapping[str, Path] | None = None,
        write: Mapping[str, Path] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
    ) -> "Sandbox":
        return replace(
            self,
            read={**self.read, **(read or {})},
            write={**self.write, **(write or {})},
            env={**self.env, **(env or {})},
            cwd=cwd or self.cwd,
        )

    def command(self, argv: Sequence[object]) -> list[object]:
        """The command that runs `argv` in the sandbox. Pass it to `Processes.run`, which detaches it and can kill it.

        All its children end with it, and their CPU time and memory are counted.
        """
        links, read = {"/bin": "/usr/bin", "/usr/bin": f"{TOOLS_MOUNT}/bin"}, {TOOLS_MOUNT: self.tools}
        if COMPILERS_MOUNT in self.read:
            links |= _OWN_LIBRARIES  # a mount of /usr covers those in it
            if (self.read[COMPILERS_MOUNT] / emulator.PRELOADS).exists():
                links["/etc/ld.so.preload"] = f"{COMPILERS_MOUNT}/{emulator.PRELOADS}"
        else:
            read |= host_libraries()
        read |= self.read
        env, choice = {**_ENVIRONMENT, **self.env}, choose(self.tools)
        if choice.programs:
            shell = landlock.command(choice.programs, choice.abi, read, self.write, links, env, self.cwd)
        else:
            shell = self._bubblewrap(read, links, env)
        return [*shell, "-c", 'umask 022; "$@"; exit', "sh", *argv]

    def _bubblewrap(self, read: Mapping[str, Path], links: Mapping[str, str], env: Mapping[str, str]) -> list[object]:
        """The start of a command that runs `sh` as process 1 of new namespaces."""
        line: list[object] = [self.tools / "bin/bwrap", *NAMESPACES, "--die-with-parent", "--as-pid-1"]
        line += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--clearenv"]
        for link, target in links.items():
            line += ["--symlink", target, link]
        for mount, directory in sorted({**read, **self.write}.items()):
            line += ["--bind" if mount in self.write else "--ro-bind", directory, mount]
        for name, value in env.items():
            line += ["--setenv", name, value]
        return [*line, "--remount-ro", "/", "--chdir", self.cwd, "sh"]

    def check(self) -> None:
        outcome = Processes().run(self.command(["true"]))
        if outcome.code:
            raise MachineError(
                f"the {choose(self.tools).name} sandbox cannot start: {outcome.output.strip()}",
                "check that the cache has free space, and that programs may run from it",
            )
