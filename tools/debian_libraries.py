"""Write a Debian release's list of shared libraries, for builder/cukiln/matrix/data.

    python tools/debian_libraries.py debian-12 Packages --contents Contents-amd64
    python tools/debian_libraries.py debian-13 Packages --like debian-12

The inputs are the release's own indexes of `main`, uncompressed. Without its Contents, the list follows from an earlier
release's and from the names of its packages, and is marked as partial.
"""

import argparse
import gzip
import re
from collections import defaultdict
from pathlib import Path

from cukiln.kit.packaging.deb.depends import policy_name
from cukiln.matrix.facts import DATA
from cukiln.matrix.libraries import listing

_LIBRARY = re.compile(r"(?:usr/)?lib/(?:x86_64-linux-gnu/)?([\w.+-]+\.so(?:\.[\w.+-]+)?)\s+(\S+)")


def from_contents(contents: Path) -> dict[str, str]:
    """The links for the linker are left out, and so is a library's full name where its soname is the start of it."""
    found: dict[str, str] = {}
    with contents.open(encoding="utf-8", errors="replace") as lines:
        for match in filter(None, map(_LIBRARY.match, lines)):
            packages = sorted(one.rpartition("/")[2] for one in match[2].split(","))
            if runtime := [name for name in packages if not (match[1].endswith(".so") and name.endswith("-dev"))]:
                found[match[1]] = " | ".join(runtime)

    def is_full_name(name: str) -> bool:
        starts = (name[: dot.start()] for dot in re.finditer(r"\.", name) if ".so." in name[: dot.start()])
        return any(found.get(start) == found[name] for start in starts) and policy_name(name) != found[name]

    return {name: package for name, package in found.items() if not is_full_name(name)}


def from_earlier(earlier: dict[str, str], packages: set[str]) -> dict[str, str]:
    """A library's package is named after its soname, and changes its name when the soname changes."""
    successors = defaultdict(list)  # "libfmt" -> ("10", "libfmt10")
    for package in sorted(packages):
        if match := re.fullmatch(r"(.*?)-?(\d+(?:\.\d+)*)(?:t64)?", package):
            successors[match[1]].append((match[2], package))
    found = {}
    for soname, package in earlier.items():
        stem, _, version = soname.partition(".so.")
        kept = next((name for name in (package, f"{package}t64") if name in packages), None)
        if kept and version and re.search(r"\d", package):
            found[soname] = kept
        if version and policy_name(soname) == package:
            for new, successor in successors[package.removesuffix(version).rstrip("-")]:
                if new.count(".") == version.count("."):
                    found[f"{stem}.so.{new}"] = successor
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("distro")
    parser.add_argument("packages", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--contents", type=Path)
    source.add_argument("--like")
    args = parser.parse_args()
    names = set(re.findall(r"(?m)^Package: (\S+)", args.packages.read_text(encoding="utf-8")))
    found = from_contents(args.contents) if args.contents else from_earlier(listing(args.like).packages, names)
    lines = ["# complete" if args.contents else "# partial", *(f"{name} {found[name]}" for name in sorted(found))]
    (DATA / f"{args.distro}.libraries.gz").write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))


if __name__ == "__main__":
    main()
