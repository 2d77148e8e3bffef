"""The names, versions and requirements that a wheel is published with, and PyPI's rules for them."""

import zipfile

import pytest
from packaging.version import Version

from cukiln.backends.wheels import checks
from cukiln.formats.packages import open_package
from cukiln.kit import KitError
from cukiln.kit.arch import Arch
from cukiln.kit.description import Description
from cukiln.kit.recipes.python.archive import Unpacked
from cukiln.kit.recipes.python.libraries import nvidia_provider
from cukiln.kit.recipes.python.metadata import complete, full_version
from cukiln.kit.recipes.python.torch_abi import TorchUse

OPTIONS = {"wheel_name": None, "local_version": "cu130torch2.11", "stable_local_version": "cu130", "release": "1"}
OPTIONS |= {"stable_abi": False, "torch_index": None, "requires": []}
CUDART = nvidia_provider("libcudart.so.13", "libcudart.so.13.2.51", "13.2")
NPP = nvidia_provider("libnppc.so.13", "libnppc.so.13.1.0.44", "13.2")


@pytest.fixture
def finished(tmp_path, monkeypatch):
    """A back end's wheel with these lines of metadata, completed. The build had the CUDA runtime that torch brings."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path))
    (tmp_path / "site/nvidia_cuda_runtime-13.0.96.dist-info").mkdir(parents=True)

    def finish(*lines, version="1.0", torch=None, providers=(), **options):
        with zipfile.ZipFile(built := tmp_path / "built.whl", "w") as archive:
            head = ["Metadata-Version: 2.4", "Name: My.Ext", f"Version: {version}"]
            archive.writestr(f"My.Ext-{version}.dist-info/METADATA", "\n".join([*head, *lines, ""]))
            archive.writestr(f"My.Ext-{version}.dist-info/WHEEL", "Tag: py3-none-any\n")
            archive.writestr(f"My.Ext-{version}.data/scripts/run", "")
        wheel = Unpacked(built, tmp_path / "tree")
        description = Description("python", "x", "2.5~rc1", "13.2", [Arch(90)], {}, OPTIONS | options)
        complete(wheel, description, providers, torch)
        return wheel.pack(tmp_path / "out")

    return finish


def requires(wheel):
    with open_package(wheel) as contents:
        return contents.requires


def test_a_renamed_wheel_is_consistent(finished):
    wheel = finished('Requires-Dist: my_ext[a]; extra == "all"', wheel_name="Ext-cu13", local_version="", release="3")
    assert wheel.name == "ext_cu13-1.0.post3-py3-none-any.whl"
    assert {name.partition("/")[0].rpartition(".")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "ext_cu13-1.0.post3"
    }
    with open_package(wheel) as contents:
        assert contents.requires == ('Ext-cu13[a]; extra == "all"',)
        assert [contents.headers[key] for key in ("name", "version", "release")] == ["Ext-cu13", "1.0", "3"]
    assert list(checks.pypi_problems(wheel)) == []


def test_a_project_that_finds_no_version_gets_the_matrixs(finished):
    assert finished(version="0+unknown").name == "my_ext-2.5rc1+cu130torch2.11-py3-none-any.whl"


@pytest.mark.parametrize(
    ("upstream", "later"), [("1.0", "1.0.1"), ("1rc1", "1"), ("1.post1", "1.post2"), ("1.dev4", "1")]
)
def test_each_release_is_an_upgrade_until_the_next_version(upstream, later):
    versions = [*(full_version(upstream, release, "cu130") for release in ("1", "2", "10")), f"{later}+cu130"]
    assert list(map(Version, versions)) == sorted(set(map(Version, versions)))


def test_a_release_that_pypi_cannot_order_is_refused():
    with pytest.raises(KitError, match="raise the project's own version"):
        full_version("1.0.post1", "2", "")


@pytest.mark.parametrize(
    ("torch", "declared", "added", "local"),
    [
        (TorchUse("2.11.0", False, ["x"]), "torch>=2", ["torch==2.11.*"], "cu130torch2.11"),
        (TorchUse("2.11.0+cu132", False, ["x"]), "torch", ["torch==2.11.0+cu132"], "cu130torch2.11"),
        (TorchUse("2.11.0+cu132", True, []), "torch>=2.10", [], "cu130"),
        (TorchUse("2.11.0", True, []), "torch", ["torch>=2.11"], "cu130"),
    ],
)
def test_the_requirements_of_a_torch_extension(finished, torch, declared, added, local):
    wheel = finished(f"Requires-Dist: {declared}", torch=torch, providers=[CUDART, NPP])
    assert requires(wheel) == (declared, *added, "nvidia-cuda-runtime==13.*", "nvidia-npp~=13.1")
    assert f"+{local}-" in wheel.name


def test_a_broken_promise_of_the_stable_abi_fails(finished):
    with pytest.raises(KitError, match="use _ZN3c10Bad, which is not in it"):
        finished(torch=TorchUse("2.11.0", False, ["_ZN3c10Bad"]), stable_abi=True)


@pytest.mark.parametrize(
    ("file", "cuda", "requirement", "directory"),
    [
        ("libcufile.so.1.15.1", "13.0", "nvidia-cufile~=1.15", "nvidia/cu13/lib"),
        ("libcufile.so.1.14.1", "12.9", "nvidia-cufile-cu12~=1.14", "nvidia/cufile/lib"),
        ("libcupti.so.2025.3.1", "13.0", "nvidia-cuda-cupti~=13.0", "nvidia/cu13/lib"),
        ("libnccl.so.2.28.3", "13.0", "nvidia-nccl-cu13~=2.28", "nvidia/nccl/lib"),
    ],
)
def test_nvidias_packages_go_by_their_own_versions(file, cuda, requirement, directory):
    provider = nvidia_provider(file.partition(".so")[0] + ".so.0", file, cuda)
    assert (provider.requirement(any_minor=False), provider.directory) == (requirement, directory)


def test_nvtoolsext_is_left_to_no_package():
    assert nvidia_provider("libnvToolsExt.so.1", "libnvToolsExt.so.1.0.0", "12.9") is None


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("Requires-Dist: x @ https://example.org/x.whl", "it requires x from a URL"),
        ("Classifier: Private :: Do Not Upload", "is not a known classifier"),
        ("License-File: COPYING", "License-File COPYING is not in the wheel"),
        (f"Summary: {'a' * 513}", "longer than 512"),
        ("Requires-Python: three", "requires-python"),
    ],
)
def test_what_pypi_refuses_is_named(finished, line, problem):
    ((found, _),) = checks.pypi_problems(finished(line, local_version=""))
    assert problem in found


def test_pypis_size_limit(finished, monkeypatch):
    wheel = finished(local_version="")
    monkeypatch.setattr(checks, "PYPI_MAX_SIZE", wheel.stat().st_size - 1)
    assert ["the size limit is" in problem for problem, _ in checks.pypi_problems(wheel)] == [True]
