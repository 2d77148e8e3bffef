"""Look up every packaged path in the file index of the container's repositories.

A package manager notices a clash only with what is installed, which on a user's machine may be any package.
"""

import os
import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from cukiln.audit.package import Package
from cukiln.backends.container.system import ContainerSystem, first_error
from cukiln.backends.installed.root import last_line
from cukiln.common.downloads import url_chunks
from cukiln.common.findings import MAX_SOURCES, Finding, and_more
from cukiln.errors import InputError, MachineError
from cukiln.formats.repodata import file_owners, metadata_location
from cukiln.testing.subject import Subject, package_files

Owners = dict[str, set[str]]  # a package of the distro -> the paths that it has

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
_MERGED = ("bin/", "sbin/", "lib/", "lib64/")  # links into /usr, under which older packages still list their files
_NO_INDEX = "the repositories have no index of their files"


def clash_findings(subject: Subject, root: ContainerSystem) -> Iterator[Finding]:
    """One for each package that has a path of the cell's, unless the two are declared to exclude each other."""
    found = subject.loader.found
    paths = {path for path in (*found.files, *found.links) if not path.startswith("usr/lib/.build-id/")}
    spellings = {other: path for path in paths for other in _spellings(path)}
    is_deb = root.distro.format == "deb"
    owners = _apt_owners(root, set(spellings)) if is_deb else _rpm_owners(root, set(spellings), subject.scratch)
    for package in found.packages:  # a site's repository may hold an earlier release
        owners.pop(package.headers["name"], None)
    if not owners:
        return
    declared = _apt_declared(root, found.packages, sorted(owners)) if is_deb else _rpm_declared(root, subject)
    for owner in sorted(owners.keys() - declared):
        shared = sorted({spellings[path] for path in owners[owner]})
        yield Finding(
            kind="file-conflict",
            severity="error",
            file=shared[0],
            count=len(shared),
            text=f"/{shared[0]}{and_more(shared)} already belongs to {root.distro.id}'s package {owner}",
            hint=f"install under a prefix of its own, leave that file out, or name {owner} under `package.conflicts`",
            sources=tuple(shared[:MAX_SOURCES]),
        )


def _spellings(path: str) -> list[str]:
    short = path.removeprefix("usr/")
    return [short, f"usr/{short}"] if short.startswith(_MERGED) else [path]


def _ask(root: ContainerSystem, script: str, what: str) -> str:
    if (done := root.administer(script)).code:
        raise MachineError(f"cannot {what}: {first_error(done.output)}")
    return done.output


def _apt_owners(root: ContainerSystem, paths: set[str]) -> Owners:
    config = root.share("contents.conf", _CONTENTS.encode())
    wanted = root.share("paths", os.fsencode("".join(f"{path} \n{path}\t\n" for path in paths if "\n" not in path)))
    _ask(root, f"apt-get -c {config} update -q --error-on=any", "fetch the file index")
    listing = f"apt-get -c {config} indextargets --format '$(FILENAME)' 'Identifier: Contents-deb'"
    if not (indexes := _ask(root, listing, "find the file index").split()):
        raise MachineError(_NO_INDEX, "mirror their Contents files too")
    read = (
        f"/usr/lib/apt/apt-helper cat-file {shlex.join(indexes)} | {{ LC_ALL=C grep -aF -f {wanted}; [ $? -le 1 ]; }}"
    )
    owners: Owners = defaultdict(set)
    for line in _ask(root, f"bash -o pipefail -c {shlex.quote(read)}", "read the file index").splitlines():
        # A path, which may hold spaces, and then a list such as libs/libzfp1,devel/libzfp-dev.
        if len(fields := line.rsplit(maxsplit=1)) == 2 and fields[0] in paths:
            for package in fields[1].split(","):
                owners[package.rpartition("/")[2]].add(fields[0])
    return owners


def _apt_declared(root: ContainerSystem, packages: list[Package], owners: list[str]) -> set[str]:
    """The owners that the cell replaces, or that its conflicts keep out, which apt decides."""

    def relations(*fields: str) -> list[str]:
        lists = (package.headers.get(field, "") for package in packages for field in fields)
        return [" ".join(one.split()) for text in lists for one in text.split(",") if one.strip()]

    declared = {relation.split()[0] for relation in relations("replaces")}
    if conflicts := relations("conflicts", "breaks"):
        satisfy = ["apt-get", "satisfy", "--simulate", "--no-install-recommends"]
        asks = [[*satisfy, owner, *more] for owner in owners for more in ([], [f"Conflicts: {', '.join(conflicts)}"])]
        codes = [outcome.code for outcome in root.run_each(asks, "ask apt which packages the conflicts keep out")]
        declared |= {
            owner for owner, alone, beside in zip(owners, codes[::2], codes[1::2], strict=True) if beside and not alone
        }
    return declared


def _rpm_owners(root: ContainerSystem, paths: set[str], scratch: Path) -> Owners:
    owners: Owners = defaultdict(set)
    has_index = False
    for index in (_zypper_indexes if root.distro.family == "suse" else _dnf_indexes)(root, scratch):
        has_index = True
        try:
            for package, path in file_owners(index, {f"/{path}" for path in paths}):
                owners[package].add(path[1:])
        except InputError as error:
            raise MachineError(error.message) from None
        index.unlink()
    if not has_index:
        raise MachineError(_NO_INDEX, "mirror their filelists too")
    return owners


def _dnf_indexes(root: ContainerSystem, scratch: Path) -> Iterator[Path]:
    """dnf fetches and checks them. Its own query takes a pass over them for each path, so they are read here."""
    cache = "/var/cache/cukiln-index"
    options = f"--setopt=cachedir={cache} --setopt=system_cachedir={cache} --setopt=zchunk=0 {root.dnf_options}"
    _ask(root, f"dnf makecache -y --setopt=optional_metadata_types=filelists {options}", "fetch the file index")
    # dnf reads a repository on a local path in place, so only its solver's cache would be here.
    listing = f'for file in {cache}/*/repodata/*filelists.xml*; do [ ! -e "$file" ] || echo "$file"; done'
    for file in _ask(root, listing, "find the file index").splitlines():
        root.copy_out(file, copy := scratch / posixpath.basename(file))
        yield copy


def _zypper_indexes(root: ContainerSystem, scratch: Path) -> Iterator[Path]:
    """zypper never fetches them, but its copy of each repository's repomd.xml says where they are."""
    for repository in _zypper(root, "repos").iter("repo"):
        if repository.get("enabled") != "1":
            continue
        root.copy_out(f"/var/cache/zypp/raw/{repository.get('alias')}/repodata/repomd.xml", scratch / "repomd.xml")
        if not (location := metadata_location(scratch / "repomd.xml", "filelists")):
            continue
        url = f"{repository.findtext('url', '').partition('?')[0].rstrip('/')}/{location}"
        copy = scratch / f"filelists{posixpath.splitext(location)[1]}"
        if url.startswith(("file:", "dir:")):
            root.copy_out(url.partition(":")[2], copy)
        else:
            try:
                with copy.open("wb") as file:
                    file.writelines(url_chunks(url))
            except InputError as error:
                raise MachineError(error.message) from None
        yield copy


def _zypper(root: ContainerSystem, words: str) -> ElementTree.Element:
    answer = root.administer(f"zypper --non-interactive --xmlout {words} 2>/dev/null").output
    try:
        return ElementTree.fromstring(answer)
    except ElementTree.ParseError:
        raise MachineError(f"cannot read zypper's answer to `{words}`: {last_line(answer)}") from None


def _rpm_declared(root: ContainerSystem, subject: Subject) -> set[str]:
    """The packages that provide something which the cell conflicts with or obsoletes."""
    files = [root.inside(str(file)) for file in package_files(subject.directory)]
    asks = (f"rpm -qp --{tag} {shlex.join(files)} 2>/dev/null" for tag in ("conflicts", "obsoletes"))
    declared: set[str] = set()
    for relation in set(filter(None, _ask(root, " && ".join(asks), "read an RPM").splitlines())):
        if root.distro.family == "suse":
            answer = _zypper(root, f"search --provides --match-exact {shlex.quote(relation)}")
            declared |= {one.get("name", "") for one in answer.iter("solvable")}
        else:
            query = rf"dnf repoquery -qy {root.dnf_options} --qf '%{{name}}\n' --whatprovides {shlex.quote(relation)}"
            declared.update(_ask(root, query, "query the repositories").split())
    return declared
