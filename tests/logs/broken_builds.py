"""Break real builds and score the root causes: python tests/logs/broken_builds.py LOG_DIR [CASES.yaml]

A case is right when the cause is the first line that matches its `expect`; one without `expect` succeeds, and must get
no cause. The reader is not told the exit status. Logs are kept in LOG_DIR, and a case that has one is not run again.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from cukiln.logs import analyze

SPEC = """Name: tiny
Version: 1
Release: 1
Summary: Tiny
License: MIT
%global debug_package %{{nil}}
{head}
%description
Tiny.
%prep
cp -r %{{_sourcedir}}/src/. .
{prep}
%build
{build}
%install
mkdir -p %{{buildroot}}
{install}
%check
{check}
%files
{files}
"""
CASES = Path(__file__).with_suffix(".yaml")
SECTIONS = ("head", "prep", "build", "install", "check", "files")


def run(case: dict, log: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)
        for name, text in case.get("write", {}).items():
            path = top / "SOURCES" / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        source = top / "SOURCES" / "src"
        source.mkdir(parents=True, exist_ok=True)
        (top / "tiny.spec").write_text(SPEC.format(**{name: case.get(name, "") for name in SECTIONS}))
        command = case.get("run", f"rpmbuild -bb -D '_topdir {top}' -D '_buildshell /bin/bash' {top}/tiny.spec")
        path = f"{Path(sys.executable).parent}:/usr/local/cuda/bin:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=source,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    if bool(done.returncode) != ("expect" in case):
        print(f"{log.stem}: exit status {done.returncode} does not fit the case")
    log.write_bytes(done.stdout)


def main(log_dir: Path, cases_file: Path = CASES) -> None:
    log_dir.mkdir(parents=True, exist_ok=True)
    scores: dict[str, list[bool]] = {}
    for group, cases in yaml.safe_load(cases_file.read_text()).items():
        for name, case in cases.items():
            log = log_dir / f"{name}.log"
            if not log.exists():
                run(case, log)
            lines = log.read_bytes().decode(errors="replace").split("\n")
            expected = None
            if "expect" in case:
                expected = next((n for n, line in enumerate(lines, 1) if re.search(case["expect"], line)), 0)
            cause = analyze(log).cause
            right = (cause and cause.line) == expected
            scores.setdefault(f"{group}, {'failed' if 'expect' in case else 'successful'} builds", []).append(right)
            if not right:
                print(f"{name}: expected line {expected}, got {cause and (cause.kind, cause.line, cause.text[:120])}")
    for title, rights in scores.items():
        print(f"{title}: {sum(rights)} of {len(rights)} right")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
