"""Stands in for mock: leaves a recorded result directory, and exits as mock did."""

import argparse
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
for option in ("--root", "--resultdir", "--rebuild"):
    parser.add_argument(option, type=Path, required=option != "--rebuild")
parser.add_argument("--uniqueext")
for option in ("--install", "--chroot", "--clean", "--quiet", "--unpriv"):
    parser.add_argument(option, action="store_true")
parser.add_argument("words", nargs="*")
args = parser.parse_args()
script = json.loads(Path(os.environ["REPLAY"]).read_text())
calls = Path(script["calls"])
if not args.rebuild:
    # The chroot in which the packages are tried. No command runs: each gets the answer that the test has arranged.
    mode = "install" if args.install else "chroot" if args.chroot else "clean"
    with (calls / "trial").open("a") as file:
        print(mode, *(Path(word).name for word in args.words if args.install), file=file)
    code, output = script["answers"].get(mode, (0, ""))
    shared = Path(re.findall(r"\['dirs'\] \+= \[\('(.*?)'", args.root.read_text())[-1])
    if args.chroot and "each.sh" in (shared / "script.sh").read_text():
        for mark in re.findall(r"=== \w+", (shared / "each.sh").read_text()):
            print(f"{output}\n{mark} 0")
    elif args.install:
        print(output)
    sys.exit(code)

assert args.rebuild.read_bytes().startswith(b"\xed\xab\xee\xdb")
shutil.copy(args.root, calls / f"{os.getpid()}.cfg")

# mock keeps a bootstrap chroot for each name, and a root cache for as long as no config is newer than it.
root = re.findall(r"config_opts\['root'\] = '(.*)'", args.root.read_text())[-1]
(calls / f"{root}-bootstrap-{args.uniqueext}").mkdir(exist_ok=True)
cache = calls / f"{root}.tar"
if not cache.exists() or args.root.stat().st_mtime > cache.stat().st_mtime:
    with cache.open("a") as file:
        file.write("made\n")

for file in map(Path, script["files"]):
    if file.name == "console.txt":
        sys.stderr.write(file.read_text())
    else:
        shutil.copyfile(file, args.resultdir / file.name)
if script["code"] is None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    with (args.resultdir / "build.log").open("a") as log:
        log.write("compiling\n")
    if signal.sigtimedwait([signal.SIGHUP], 60):
        (calls / "hung-up").touch()
sys.exit(script["code"])
