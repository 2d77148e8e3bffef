import json
import shutil
import subprocess
import sys
from pathlib import Path

import createrepo_c
import pytest

from cukiln.common.files import file_sha256
from cukiln.results.model import PackageFile
from cukiln.verify.originals import Tree

FAT, HOPPER = (f"demo-cuda13.0-{variant}-1.0-1.el9.x86_64" for variant in ("fat", "hopper"))


def listed(repository="repo/el9"):
    """What a client would see, having checked every hash on the way."""
    top = Path(repository)
    for record in createrepo_c.Repomd(str(top / "repodata/repomd.xml")).records:
        assert file_sha256(top / record.location_href) == record.checksum
    packages = list(createrepo_c.RepositoryReader.from_path(top).iter_packages())
    assert all(file_sha256(top / package.location_href) == package.pkgId for package in packages)
    return sorted(package.nvra() for package in packages)


def snapshot(top="repo"):
    return {path: path.read_bytes() for path in Path(top).rglob("*") if path.is_file()}


def test_a_repository_per_distro(cukiln, cell):
    cell(), cell(variant="hopper"), cell(distro="fedora-43"), cell(distro="debian-12")
    done = cukiln("publish", "--url", "https://example.org/rpm/")
    assert done.exit_code == 0
    assert listed() == [FAT, HOPPER]
    assert listed("repo/fedora-43") == [FAT.replace("el9", "fc43")]
    assert "URIs: https://example.org/rpm/debian-12\n" in Path("repo/debian-12/demo.sources").read_text()
    assert {"baseurl=https://example.org/rpm/el9", "gpgcheck=0"} < set(Path("repo/el9/demo.repo").read_text().split())
    before = snapshot()
    assert [r["added"] for r in json.loads(cukiln("publish", "--json").output)["repositories"]] == [[], [], []]
    assert snapshot() == before


def test_one_repository_has_both_cpus_with_the_source_package_of_each(cukiln, cell):
    cells = [cell(cpu="x86_64"), cell(cpu="aarch64")]
    assert cukiln("publish").exit_code == 0
    assert listed() == [FAT.replace("x86_64", arch) for arch in ("aarch64", "src", "src", "x86_64")]
    for directory in cells:
        (source,) = directory.glob("*.src.rpm")
        assert list(map(file_sha256, Tree(Path("repo")).copies(directory.name, source.name))) == [file_sha256(source)]


def test_one_version_has_one_source(cukiln, cell):
    first, other = cell("a"), cell("b", distro="debian-12", source="edited")
    done = cukiln("publish", first, other)
    assert (done.exit_code, "different sources" in done.output, Path("repo").exists()) == (1, True, False)
    assert cukiln("publish", first).exit_code == 0
    before = snapshot()
    assert "`release: 2`" in cukiln("publish", other).output
    assert snapshot() == before
    assert cukiln("publish", first, cell("c", distro="debian-12", source="edited", release="2")).exit_code == 0


def test_a_copy_without_hidden_files_goes_on(cukiln, cell):
    cukiln("publish", cell("a"))
    shutil.copytree("repo", "copy", ignore=shutil.ignore_patterns(".*"))
    assert cukiln("publish", cell("b", variant="hopper"), "--out", "copy").exit_code == 0
    assert listed("copy/el9") == [FAT, HOPPER]


def test_a_login_is_not_published(cukiln, cell):
    cell(), cell(distro="debian-12")
    assert "SECRET" not in cukiln("publish", "--url", "https://example.org/rpm?token=SECRET").output
    done = cukiln("publish", "--json", "--url", "https://bob:SECRET@example.org/rpm")
    assert "https://example.org/rpm/el9" in done.output
    assert not [path for path, data in snapshot().items() if b"SECRET" in data]


def test_other_bytes_under_a_published_name_are_refused(cukiln, cell):
    assert cukiln("publish", cell("a"), cell("b", release="9", distro="fedora-43")).exit_code == 0
    before = snapshot()
    changed = cell("c", text="Changed")
    done = cukiln("publish", cell("c", variant="hopper", distro="fedora-43"), changed)
    assert (done.exit_code, FAT in done.output, "`release: 10`" in done.output) == (1, True, True)
    assert snapshot() == before
    assert cukiln("publish", cell("d", text="Changed", release="10")).exit_code == 0
    assert len(listed()) == 2

    Path(f"repo/el9/Packages/{FAT}.rpm").unlink()  # withdrawn, but clients may hold it
    assert cukiln("publish", "d").exit_code == 0
    assert FAT not in listed()
    assert cukiln("publish", changed).exit_code == 1


def test_two_inputs_may_not_disagree(cukiln, cell):
    done = cukiln("publish", cell("a"), cell("b", text="Changed"))
    assert (done.exit_code, "`release: 2`" in done.output, Path("repo").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("changes", "damage", "code", "says"),
    [
        ({"status": "failed", "error": "a dead kernel"}, None, 1, "the build failed: a dead kernel"),
        ({}, lambda d: (d / "result.json").unlink(), 1, "did not finish"),
        ({}, lambda d: next(d.glob("*.rpm")).write_bytes(b"x"), 1, "does not have the sha256"),
        ({}, lambda d: next(d.glob("*.rpm")).unlink(), 1, "is missing"),
        ({"packages": (PackageFile("../a.rpm", 0, ""),)}, None, 2, "outside its directory"),
        ({}, lambda d: (d / "result.json").write_text("{"), 2, "cannot read"),
    ],
)
def test_one_bad_cell_stops_everything(cukiln, cell, changes, damage, code, says):
    cell()
    bad = cell(variant="hopper", **changes)
    if damage:
        damage(bad)
    done = cukiln("publish")
    assert (done.exit_code, says in done.output, Path("repo").exists()) == (code, True, False)


@pytest.mark.parametrize("name", ["repodata/repomd.xml", "demo.repo", "published.json", f"Packages/{FAT}.rpm"])
def test_foreign_files_stay(cukiln, cell, name):
    theirs = Path("repo/el9", name)
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    done = cukiln("publish", cell(distro="debian-12"), cell())
    assert (done.exit_code, "not written by cukiln" in done.output, snapshot()) == (2, True, {theirs: b"theirs"})


def test_a_damaged_package_is_noticed_and_restored(cukiln, cell):
    fat = cell()
    cukiln("publish")
    with Path(f"repo/el9/Packages/{FAT}.rpm").open("ab") as file:
        file.write(b"x")
    assert "has changed since it was published" in cukiln("publish", cell(variant="hopper")).output
    assert cukiln("publish", fat).exit_code == 0
    assert listed() == [FAT]


DIE_AT_RENAME = """
import os, sys
from cukiln.publish import publish_cells
left, replace = int(sys.argv[1]), os.replace
def counted(*paths):
    global left
    replace(*paths)
    if (left := left - 1) == 0:
        os.kill(os.getpid(), 9)
os.replace = counted
publish_cells(["new"], out=sys.argv[2])
"""


def test_a_kill_after_any_write_leaves_a_whole_repository(cukiln, cell):
    cell("old"), cell("new", variant="hopper")
    seen = set()
    for count in range(1, 20):
        cukiln("publish", "old", "--out", count)
        code = subprocess.call([sys.executable, "-c", DIE_AT_RENAME, str(count), str(count)])
        if code == 0:
            break
        assert code == -9
        seen.add(tuple(listed(f"{count}/el9")))
        assert cukiln("publish", "new", "--out", count).exit_code == 0
        assert listed(f"{count}/el9") == [FAT, HOPPER]
    assert seen == {(FAT,), (FAT, HOPPER)}


def test_the_next_publication_removes_what_a_killed_one_began(cukiln, cell):
    cell("new"), cell("other", distro="debian-12")
    before_the_rename = DIE_AT_RENAME.replace("    replace(*paths)\n", "    left == 1 or replace(*paths)\n")
    for count, then in (("1", "other"), ("2", "other"), ("2", "new")):  # in the manifest, and in the package
        out = Path(f"{count}-{then}")
        assert subprocess.call([sys.executable, "-c", before_the_rename, count, out]) == -9
        assert list(out.rglob("*.part"))
        (theirs := out / "el9.part").touch()
        (out / f".cukiln-{'0' * 32}.part").touch()
        assert cukiln("publish", then, "--out", out).exit_code == 0
        assert list(out.rglob("*.part")) == [theirs]


def test_older_metadata_stays_for_a_while(cukiln, cell, monkeypatch):
    monkeypatch.setattr("cukiln.publish.repository.KEPT_GENERATIONS", 2)
    tables = []
    for release in "123":
        cukiln("publish", cell(release, release=release))
        tables.append(set(Path("repo/el9/repodata").glob("*.gz")))
    assert tables[0] < tables[1] and tables[2] & tables[1] == tables[1] - tables[0]


def test_a_directory_with_no_cell(cukiln, tmp_path):
    assert [cukiln("publish", path).exit_code for path in (tmp_path, "absent")] == [2, 2]


def test_a_url_cannot_add_settings(cukiln, cell):
    done = cukiln("publish", cell(), "--url", "https://example.org\ngpgcheck=0")
    assert (done.exit_code, "must be an http" in done.output, Path("repo").exists()) == (2, True, False)


def test_a_matrixs_own_distro_is_published_like_its_base(cukiln, cell):
    result = cell(distro="leap-15.6") / "result.json"
    result.write_text(result.read_text().replace('"leap-15.6"', '"leap-15.6.site"'))
    assert cukiln("publish").exit_code == 0
    assert "autorefresh=1" in Path("repo/leap-15.6.site/demo.repo").read_text()
    assert "different sources" in cukiln("publish", cell("other", source="edited")).output
