"""Find which packages in dnf's or zypper's repositories contain some paths."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from cukiln.backends.container.system import ContainerSystem
from cukiln.backends.installed.root import last_line
from cukiln.common.downloads import url_chunks
from cukiln.errors import InputError, MachineError
from cukiln.formats.repodata import file_owners, metadata_location
from cukiln.testing.subject import Subject, package_files


def owners_of(root: ContainerSystem, paths: set[str], scratch: Path) -> dict[str, set[str]]:
    owners: dict[str, set[str]] = defaultdict(set)
    has_index = False
    for index in (_zypper_indexes if root.distro.family == "suse" else _dnf_indexes)(root, scratch):
        has_index = True
        try:
            for package, path in file_owners(index, {f"/{path}" for path in paths}, root.distro.cpu):
                owners[package].add(path[1:])
        except InputError as error:
            raise MachineError(error.message) from None
        index.unlink()
    if not has_index:
        raise MachineError("the repositories have no index of their files", "mirror their filelists too")
    return owners


def _dnf_indexes(root: ContainerSystem, scratch: Path) -> Iterator[Path]:
    """Have dnf fetch and check the file indexes. They are read here, because dnf's query rescans them for each path."""
    cache = "/var/cache/cukiln-index"
    options = f"--setopt=cachedir={cache} --setopt=system_cachedir={cache} --setopt=zchunk=0 {root.dnf_options}"
    root.ask(f"dnf makecache -y --setopt=optional_metadata_types=filelists {options}", "fetch the file index")
    # dnf reads a repository on a local path in place, so only its solver's cache would be here.
    listing = f'for file in {cache}/*/repodata/*filelists.xml*; do [ ! -e "$file" ] || echo "$file"; done'
    for file in root.ask(listing, "find the file index").splitlines():
        root.copy_out(file, copy := scratch / posixpath.basename(file))
        yield copy


def _zypper_indexes(root: ContainerSystem, scratch: Path) -> Iterator[Path]:
    """Download the file indexes. zypper never does, but its copy of each repomd.xml says where they are."""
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


def declared(root: ContainerSystem, subject: Subject, owners: list[str]) -> set[str]:
    """The packages that provide something which the cell conflicts with or obsoletes."""
    files = [root.inside(str(file)) for file in package_files(subject.directory)]
    asks = (f"rpm -qp --{tag} {shlex.join(files)} 2>/dev/null" for tag in ("conflicts", "obsoletes"))
    excluded: set[str] = set()
    for relation in set(filter(None, root.ask(" && ".join(asks), "read an RPM").splitlines())):
        if root.distro.family == "suse":
            answer = _zypper(root, f"search --provides --match-exact {shlex.quote(relation)}")
            excluded |= {one.get("name", "") for one in answer.iter("solvable")}
        else:
            query = rf"dnf repoquery -qy {root.dnf_options} --qf '%{{name}}\n' --whatprovides {shlex.quote(relation)}"
            excluded.update(root.ask(query, "query the repositories").split())
    return excluded.intersection(owners)
