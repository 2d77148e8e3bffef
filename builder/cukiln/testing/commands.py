"""Run the `run` and `gpu` commands of a cell's suite in a root that has its packages."""

import shlex
import zipfile
from pathlib import Path

from cukiln.backends.installed.root import Root, last_line, last_lines
from cukiln.common.text import clip, counted, duration
from cukiln.results.suite import suite_files
from cukiln.results.verdict import StepName
from cukiln.testing.subject import Subject

_NOT_FOUND = 127  # a shell's exit status for a program that is not there


def wanted_steps(subject: Subject) -> list[StepName]:
    """The steps whose commands can run on this machine. If the GPU's cannot, the reason is recorded."""
    if subject.suite.gpu and (obstacle := subject.gpu.obstacle(subject.result)):
        subject.leave_out(["gpu"], obstacle)
    names: list[StepName] = ["run", "gpu"]
    return [name for name in names if subject.suite.commands(name) and name not in subject.steps]


def run_commands(subject: Subject, root: Root, steps: list[StepName], has_requirements: bool = True) -> None:
    """Each step starts in a new copy of `test.files`, and stops at the first command that fails."""
    _share_files(subject, root)
    for step in steps:
        subject.note(f"Running the {step} commands of {subject.result.cell.id}")
        copy = root.run(f"cp -RP {shlex.quote(root.mount)}/files {step} && chmod -R u+w {step}", title=f"cd {step}")
        if copy.code:
            subject.record(step, "left out", f"cannot copy test.files: {last_line(copy.output)}")
        else:
            _run_step(subject, root, step, has_requirements)


def _share_files(subject: Subject, root: Root) -> None:
    (root.shared / "files").mkdir()
    if archive := suite_files(subject.directory.path, subject.suite):
        with zipfile.ZipFile(archive) as packed:
            for entry in packed.infolist():
                # Zipfile keeps every name inside the directory.
                path = Path(packed.extract(entry, root.shared / "files"))
                path.chmod(0o755 if entry.external_attr >> 16 & 0o100 else 0o644)
    for directory in (root.shared / "files", *(root.shared / "files").rglob("*")):
        if directory.is_dir():
            directory.chmod(0o755)


def _run_step(subject: Subject, root: Root, step: StepName, has_requirements: bool) -> None:
    suite = subject.suite
    for command in suite.commands(step):
        # With -e, a command of several lines fails at the first line that does.
        done = root.run(f"cd {step} && exec sh -ec {shlex.quote(command)}", suite.timeout, command)
        if not done.code:
            continue
        shown, output, hint = clip(" ".join(command.split()), 120), last_lines(done.output), None
        text = f"`{shown}` ended with exit status {done.code}{_on(subject, step)}"
        if done.seconds >= suite.timeout:
            text, hint = f"`{shown}` ran for more than {duration(suite.timeout)}", "raise `test.timeout`"
        elif suite.requires and not has_requirements:
            hint = (
                f"if it needs one of {', '.join(suite.requires)}, install that on this machine; cukiln installs "
                "them only in a container"
            )
            if done.code == _NOT_FOUND and last_line(done.output).endswith("not found"):
                subject.record(step, "left out", f"`{shown}` cannot start: {last_line(done.output)}", hint)
                return
        subject.record(step, "failed", text, hint, output=output)
        return
    subject.record(step, "passed", counted(len(suite.commands(step)), "command") + _on(subject, step))


def _on(subject: Subject, step: StepName) -> str:
    return f" on the {subject.gpu.name}" if step == "gpu" else ""
