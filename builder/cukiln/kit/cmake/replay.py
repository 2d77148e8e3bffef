"""Run the stages of one nvcc command as `nvcc --dryrun` lists them.

That way each message is known to belong to its arch, and no build path or process id gets into the object.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

from ..nvcc import SOURCE_ROOT
from ..process import Outcome, Processes
from ..steps import sha256

_LINE_MARKER = re.compile(rb'^# \d+ "([^<"][^"]*(?<!/))"', re.MULTILINE)
_TOOLS_WITH_AN_ARCH = ("cicc", "ptxas")


def _after(words: list[str], *options: str) -> str | None:
    return next((value for word, value in zip(words, words[1:]) if word in options), None)


def stage_arch(words: list[str]) -> str | None:
    """The one arch that a stage works for, as in sm_90a. The host's stages have none."""
    line = " ".join(words)
    if Path(words[0]).name in _TOOLS_WITH_AN_ARCH:
        found = re.findall(r" -arch[= ](?:sm|compute)_(\d+[af]?)", line)
        return f"sm_{found[-1]}" if found else None
    if "-E" in words and (number := re.search(r" -D__CUDA_ARCH__=(\d+)0\b", line)):
        specific = re.search(r" -D__CUDA_ARCH_(FEAT_SM\d+_ALL|SPECIFIC__)", line)
        return f"sm_{number[1]}{'a' if specific else 'f' if ' -D__CUDA_ARCH_FAMILY_SPECIFIC__' in line else ''}"
    return None


def without_threads(command: list[str]) -> list[str]:
    """With --threads, nvcc lists its stages with redirections. Ninja fills the cores anyway."""
    return re.sub(r"\0(-t|--threads)[\0=]?\d+(?=\0|$)", "", "\0".join(command)).split("\0")


def module_id(source: Path, output: str) -> str:
    """The name of a source's anonymous namespace. nvcc's own hashes the absolute path, and at times a process id."""
    name = re.sub(r"\W", "_", source.name, flags=re.ASCII)
    digest = sha256(os.fsencode(output) + source.read_bytes())
    return f"_{digest[:8]}_{len(name)}_{name}_{digest[8:16]}"


def _write_dependencies(file: str, target: str, preprocessed: list[Path]) -> None:
    """What nvcc does for -MD: list every file that any of the preprocessor's runs read."""
    names = {os.fsdecode(name) for path in preprocessed for name in _LINE_MARKER.findall(path.read_bytes())}
    escaped = [re.sub(r"([ #])", r"\\\1", name).replace("$", "$$") for name in sorted(filter(os.path.isfile, names))]
    Path(file).write_text(f"{target}: " + " \\\n ".join(escaped) + "\n", errors="surrogateescape")


def run(command: list[str], root: Path) -> Outcome:
    """`root` is the top of the source, which the object will know as SOURCE_ROOT."""
    processes, output = Processes(), _after(command, "-o")
    if not output or not {"-c", "-dc"} & set(command):
        return processes.run(command)
    directory = Path(f"{output}.stages")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    try:
        listing = processes.run([*without_threads(command), "--dryrun", "--keep", "--keep-dir", directory])
        return listing if listing.code else _Replay(command, output, root).run(listing.output)
    finally:
        shutil.rmtree(directory)


class _Replay:
    def __init__(self, command: list[str], output: str, root: Path) -> None:
        self.command, self.output, self.root = command, output, root
        self.environment = dict(os.environ)
        self.preprocessed: list[Path] = []

    def run(self, listing: str) -> Outcome:
        messages, memory, code = [], 0, 0
        for line in listing.splitlines():
            if not line.startswith("#$ "):
                messages.append(line)
            elif setting := re.match(r"#\$ (\w+)=(.*)", line):
                self.environment[setting[1]] = setting[2].strip()
            elif not line.startswith(("#$ rm ", "#$ -- ")):
                words = shlex.split(line[3:].replace("$CICC_PATH", self.environment.get("CICC_PATH", "")))
                outcome = self._stage(words)
                said = outcome.output.splitlines()
                memory, code = max(memory, outcome.memory), outcome.code
                if 128 < code < 160:
                    said.append(f"nvcc error   : '{Path(words[0]).name}' died due to signal {code - 128}")
                arch = stage_arch(words)
                messages += [f"[{arch}] {text}" if arch else text for text in said]
                if code:
                    break
        if not code and (file := _after(self.command, "-MF")):
            _write_dependencies(file, _after(self.command, "-MT") or self.output, self.preprocessed)
        return Outcome(code, "".join(f"{text}\n" for text in messages), memory=memory)

    def _stage(self, words: list[str]) -> Outcome:
        if source := _after(words, "--orig_src_path_name"):
            if "--gen_module_id_file" in words:
                Path(str(_after(words, "--module_id_file_name"))).write_text(module_id(Path(source), self.output))
            fixed = source.replace(str(self.root), SOURCE_ROOT, 1)
            words = [word for word in words if word != "--gen_module_id_file"]
            words[words.index("--orig_src_path_name") + 1] = fixed
        outcome = Processes().run(words, env=self.environment)
        made = Path(_after(words, "-o") or "")
        if not outcome.code and "-E" in words:
            self.preprocessed.append(made)
        if not outcome.code and made.suffix == ".ptx":  # -lineinfo names its sources
            made.write_bytes(made.read_bytes().replace(bytes(self.root) + b"/", f"{SOURCE_ROOT}/".encode()))
        return outcome
