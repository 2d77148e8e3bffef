"""Ask apt which packages in its repositories contain some paths."""

import os
import shlex
from collections import defaultdict
from pathlib import Path

from cukiln.backends.container.system import ContainerSystem
from cukiln.errors import MachineError
from cukiln.testing.subject import Subject

# What apt-file asks of apt: fetch each repository's Contents files, and check them against its signed index.
_CONTENTS = """Acquire::IndexTargets::deb::Contents-deb {
  MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)"; ShortDescription "Contents-$(ARCHITECTURE)";
  Description "$(RELEASE)/$(COMPONENT) $(ARCHITECTURE) Contents"; KeepCompressed "true"; Optional "true";
  flatMetaKey "Contents-$(ARCHITECTURE)"; flatDescription "$(RELEASE) Contents";
};
Acquire::IndexTargets::deb::Contents-deb-legacy {
  MetaKey "Contents-$(ARCHITECTURE)"; ShortDescription "Contents-$(ARCHITECTURE)";
  Description "$(RELEASE) $(ARCHITECTURE) Contents"; KeepCompressed "true"; Optional "true";
  Fallback-Of "Contents-deb"; Identifier "Contents-deb";
};
"""


def owners_of(root: ContainerSystem, paths: set[str], scratch: Path) -> dict[str, set[str]]:
    config = root.share("contents.conf", _CONTENTS.encode())
    wanted = root.share("paths", os.fsencode("".join(f"{path} \n{path}\t\n" for path in paths if "\n" not in path)))
    root.ask(f"apt-get -c {config} update -q --error-on=any", "fetch the file index")
    listing = f"apt-get -c {config} indextargets --format '$(FILENAME)' 'Identifier: Contents-deb'"
    if not (indexes := root.ask(listing, "find the file index").split()):
        raise MachineError("the repositories have no index of their files", "mirror their Contents files too")
    read = (
        f"/usr/lib/apt/apt-helper cat-file {shlex.join(indexes)} | {{ LC_ALL=C grep -aF -f {wanted}; [ $? -le 1 ]; }}"
    )
    owners: dict[str, set[str]] = defaultdict(set)
    for line in root.ask(f"bash -o pipefail -c {shlex.quote(read)}", "read the file index").splitlines():
        # A path, which may hold spaces, and then a list such as libs/libzfp1,devel/libzfp-dev.
        if len(fields := line.rsplit(maxsplit=1)) == 2 and fields[0] in paths:
            for package in fields[1].split(","):
                owners[package.rpartition("/")[2]].add(fields[0])
    return owners


def declared(root: ContainerSystem, subject: Subject, owners: list[str]) -> set[str]:
    """The owners that the cell declares that it replaces or conflicts with. apt evaluates the conflicts."""

    def relations(*fields: str) -> list[str]:
        lists = (package.headers.get(field, "") for package in subject.loader.found.packages for field in fields)
        return [" ".join(one.split()) for text in lists for one in text.split(",") if one.strip()]

    excluded = {relation.split()[0] for relation in relations("replaces")}
    if conflicts := relations("conflicts", "breaks"):
        satisfy = ["apt-get", "satisfy", "--simulate", "--no-install-recommends"]
        asks = [[*satisfy, owner, *more] for owner in owners for more in ([], [f"Conflicts: {', '.join(conflicts)}"])]
        codes = [outcome.code for outcome in root.run_each(asks, "ask apt which packages the conflicts keep out")]
        excluded |= {
            owner for owner, alone, beside in zip(owners, codes[::2], codes[1::2], strict=True) if beside and not alone
        }
    return excluded
