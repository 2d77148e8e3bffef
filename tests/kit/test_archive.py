import ast
import io
import subprocess
import sys
import tarfile
import zipfile

import pytest

from cukiln.kit import KitError
from cukiln.kit.unpack import unpack
from cukiln.render.kit import kit_archive


def test_the_kit_needs_only_python_3_9_and_its_standard_library(tmp_path):
    with zipfile.ZipFile(io.BytesIO(kit_archive())) as kit:
        for name in (name for name in kit.namelist() if name.endswith(".py")):
            for node in ast.walk(ast.parse(kit.read(name), feature_version=(3, 9))):
                modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                modules += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
                assert {module.split(".")[0] for module in modules} <= {*sys.stdlib_module_names, "kit"}, name
    (tmp_path / "kit.pyz").write_bytes(kit_archive())
    assert "install" in subprocess.check_output([sys.executable, "-I", "-S", tmp_path / "kit.pyz", "--help"], text=True)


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
