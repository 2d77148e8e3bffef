import io
import subprocess
import sys
import tarfile
import zipfile

import pytest

from cukiln.kit import KitError
from cukiln.kit.sources import unpack


@pytest.mark.parametrize("recipe", ["cutlass", "cmake", "make", "meson"])
def test_a_source_package_holds_its_own_recipe_which_imports_with_the_standard_library_alone(rendered, recipe):
    package = f"package: {{name: x, version: 1, source: {{pypi: x==1}}, recipe: {recipe}}}"
    kit = rendered(f"{package}\ncuda: 13.0\narchs: 80\ndistros: el9") / "kit.pyz"
    with zipfile.ZipFile(kit) as archive:
        sources = [name for name in archive.namelist() if name.startswith("kit/") and name.endswith(".py")]
    assert {name.split("/")[2] for name in sources if name.endswith("/recipe.py")} == {recipe}
    assert not [name for name in sources if name.startswith(("kit/probe", "kit/spec"))]
    modules = [name[:-3].replace("/", ".") for name in sources]
    code = f"import sys; sys.path.insert(0, {str(kit)!r}); import {', '.join(modules)}"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)
    assert "install" in subprocess.check_output([sys.executable, "-I", "-S", kit, "--help"], text=True)


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "root").mkdir()
    monkeypatch.chdir(tmp_path / "root")
    return tmp_path / "root"


def write_tar(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = (tarfile.SYMTYPE, link) if link else (tarfile.REGTYPE, "")
            tar.addfile(info, io.BytesIO())
    return path


def test_a_single_top_directory_is_dropped(root):
    unpack(write_tar(root.parent / "a.tar.gz", ("lib-1.0/src/a.cu", None), ("lib-1.0/LICENSE", None)))
    assert sorted(path.name for path in root.iterdir()) == ["LICENSE", "src"]


@pytest.mark.parametrize("members", [[("../../escaped", None)], [("link", "../.."), ("link/escaped", None)]])
def test_a_tar_cannot_write_outside(root, members):
    with pytest.raises(KitError):
        unpack(write_tar(root.parent / "a.tar.gz", *members))
    assert not (root.parent / "escaped").exists()


def test_a_zip_cannot_write_outside(root):
    with zipfile.ZipFile(root.parent / "a.zip", "w") as archive:
        archive.writestr("../../escaped", "")
    unpack(root.parent / "a.zip")
    assert (root / "escaped").exists()
    assert not (root.parent / "escaped").exists()


def test_the_kits_bytecode_is_kept_and_never_trusted_when_damaged(rendered, tmp_path):
    def modules_compiled():
        code = f"import sys; sys.path.insert(0, {str(kit)!r}); import kit; seen = []\n"
        code += "sys.addaudithook(lambda event, values: event == 'compile' and seen.append(values[1]))\n"
        code += "import kit.engine.call; print(sum('kit.pyz' in str(name) for name in seen))"
        return int(subprocess.check_output([sys.executable, "-ISBc", code], env={"KIT_CACHE": str(tmp_path)}))

    kit = rendered() / "kit.pyz"
    counts, entries = (modules_compiled(), modules_compiled()), list(tmp_path.glob("bytecode/*"))
    assert counts == (len(entries), 0)
    entries[0].write_bytes(entries[0].read_bytes()[:-1])
    entries[1].write_bytes(entries[2].read_bytes())
    assert (modules_compiled(), modules_compiled()) == (2, 0)
