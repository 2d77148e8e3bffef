"""The data on distros, toolkits and NVIDIA's packages agrees with itself and with the real repositories."""

import pytest
from packaging.version import Version

from cukiln.kit.arch import Arch
from cukiln.matrix.facts import distros, find_distro, find_toolkit, known_dependencies, libstdcxx_of, toolkits
from cukiln.matrix.support import arch_refusal


@pytest.mark.parametrize("distro", [one for one in distros().values() if one.image], ids=lambda one: one.id)
def test_the_audit_accepts_what_the_chosen_compiler_makes(distro):
    chosen = {distro.gcc_for(toolkit) for toolkit in toolkits().values()} - {None}
    assert chosen
    for gcc in chosen:
        if "gcc-toolset" not in distro.compat_package:  # a toolset links the newer parts statically
            glibcxx, cxxabi = map(Version, libstdcxx_of(gcc))
            assert glibcxx <= Version(distro.glibcxx) and cxxabi <= Version(distro.cxxabi)


@pytest.mark.parametrize(
    ("distro", "cuda", "gcc"),
    [("el8", "11.8", 11), ("el8", "12.6", 13), ("el8", "13.0", 15), ("leap-15.6", "13.0", 13), ("f44", "13.3", 15)],
)
def test_the_compiler(distro, cuda, gcc):
    assert find_distro(distro).gcc_for(find_toolkit(cuda)) == gcc


@pytest.mark.parametrize(
    ("name", "distro", "cuda", "expected"),
    [
        ("ninja", "leap-15.6", "13.0", ["ninja"]),
        ("ninja", "leap-16.0", "13.2", ["ninja"]),
        ("ninja", "el9", "13.0", ["ninja-build"]),
        ("cccl", "el9", "13.2", ["cuda-cccl-13-2"]),
        ("cccl", "el9", "13.3", ["cccl-13-3"]),
        ("cccl", "noble", "13.10", ["cccl-13-10"]),
        ("nccl", "el9", "12.9", ["libnccl-devel = 2.27.3-1+cuda12.9"]),
        ("nccl", "noble", "13.0", ["libnccl-dev=2.28.3-1+cuda13.0", "libnccl2=2.28.3-1+cuda13.0"]),
    ],
)
def test_package_names(name, distro, cuda, expected):
    assert known_dependencies()[name].requirements(find_distro(distro), cuda) == expected


@pytest.mark.parametrize("cuda", toolkits())
def test_nccl_is_built_for_the_same_major_release(cuda):
    (requirement,) = known_dependencies()["nccl"].requirements(find_distro("el9"), cuda)
    assert f"+cuda{cuda.partition('.')[0]}." in requirement


@pytest.mark.parametrize(
    ("cuda", "arch", "says"),
    [("13.0", "101", "became sm_110;"), ("13.2", "101a", "became sm_110a;"), ("12.9", "110f", "was still sm_101f;")],
)
def test_a_renumbered_gpu_is_named(cuda, arch, says):
    assert says in arch_refusal(find_toolkit(cuda), Arch.of(arch))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("f45", "fedora-45"),
        ("Rawhide", "fedora-rawhide"),
        ("fedora:rawhide", "fedora-rawhide"),
        ("resolute", "ubuntu-26.04"),
        ("rocky9.site", "el9.site"),
    ],
)
def test_spellings(text, name):
    assert find_distro(text).id == name
