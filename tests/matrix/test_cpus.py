"""The `cpus` axis: its cells, its refusals, and the names in what is rendered for Arm."""

import json
import platform

import pytest

from cukiln import load_matrix
from cukiln.errors import InputError, MachineError
from cukiln.matrix.support import able_backends, refusal, require_machine
from cukiln.render import Renderer
from cukiln.toolchain import landlock
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.shards import sharing_groups

BOTH = ["x86_64", "aarch64"]


def ids(matrix):
    return [cell.id for cell in matrix.cells]


def test_only_a_matrix_with_the_axis_has_the_cpu_in_its_ids(write_matrix):
    assert ids(load_matrix(write_matrix())) == ["cu13.0-default-el9"]
    matrix = load_matrix(write_matrix(cpus="amd64, ARM64"))
    assert ids(matrix) == ["cu13.0-default-el9-x86_64", "cu13.0-default-el9-aarch64"]
    assert matrix.cells[1].tags[-1] == "aarch64"
    assert len(sharing_groups(matrix, matrix.cells)) == 2


def test_selectors_take_a_cpu(write_matrix):
    keys = {"cpus": ["x86_64"], "distros": ["el9", "el10"], "include": [{"cpu": "sbsa", "distro": "el10"}]}
    keys |= {"exclude": [{"cpu": "x86_64", "distro": "el10"}]}
    matrix = load_matrix(write_matrix(overrides=[{"cpu": "aarch64", "options": {"static": True}}], **keys))
    assert [(cell.distro, cell.cpu.name, cell.options.static) for cell in matrix.cells] == [
        ("el9", "x86_64", None),
        ("el10", "aarch64", True),
    ]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"cpus": ["ppc64le"]}, "'ppc64le' is not a CPU that cukiln builds for; choose from x86_64, aarch64"),
        ({"cpus": ["aarch64", "arm64"]}, "aarch64 is listed twice"),
        ({"exclude": [{"cpu": "aarch64"}]}, "the matrix has no `cpus` axis"),
        ({"cpus": BOTH, "archs": ["90", "110"]}, "sm_110 exists only in machines with an aarch64 CPU"),
        ({"cpus": ["aarch64"], "archs": ["87"], "cuda": ["12.9"]}, "sm_87 is a Jetson GPU"),
        ({"cpus": ["aarch64"], "cuda": ["12.6"], "distros": ["fedora-39"]}, "has no CUDA for aarch64"),
        ({"cpus": BOTH, "distros": ["fedora-42"], "options": {"cudart": "shared"}}, "for fedora-42 on aarch64"),
    ],
)
def test_what_cannot_be_built_is_refused(write_matrix, keys, said):
    with pytest.raises(InputError, match=said):
        load_matrix(write_matrix(**keys))


def test_a_gpu_of_arm_machines_is_allowed_for_arm_and_without_the_axis(write_matrix):
    assert load_matrix(write_matrix(archs=["110"])).cells
    keys = {"archs": {"all": ["90"], "thor": ["110"]}, "exclude": [{"archs": "thor", "cpu": "x86_64"}]}
    assert len(load_matrix(write_matrix(cpus=BOTH, **keys)).cells) == 3


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"cuda": ["12.6"]}, "use 12.8 or later"),
        ({"options": {"keep_native": True}}, "means this machine's CPU"),
        ({"package": {"dependencies": ["cublas-static"]}}, "have no cublas-static; depend on cublas,"),
    ],
)
def test_what_only_a_native_build_can_do(write_matrix, keys, said):
    x86, arm = load_matrix(write_matrix(cpus=BOTH, **keys)).cells
    assert "local" in able_backends(x86)
    assert able_backends(arm) == ["container", "mock", "copr"]
    assert said in refusal(arm, "local")


def test_each_back_end_names_the_machine_that_it_needs(write_matrix, monkeypatch):
    x86, arm = load_matrix(write_matrix(cpus=BOTH)).cells
    for backend in ("local", "copr"):
        require_machine(backend, [x86, arm])
    with pytest.raises(MachineError, match="builds only for this machine's CPU, x86_64"):
        require_machine("mock", [x86, arm])
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    require_machine("container", [arm])
    with pytest.raises(MachineError, match="the local back end needs Linux on x86_64"):
        require_machine("local", [arm])


def test_the_landlock_sandbox_refuses_an_arm_machine(write_matrix, monkeypatch):
    monkeypatch.setattr(landlock, "this_cpu", lambda: load_matrix(write_matrix(cpus=BOTH)).cells[1].cpu)
    assert "knows only the system calls of x86_64" in landlock.fault()
    with pytest.raises(MachineError, match="knows only"):
        landlock.install()


def test_the_rendered_files_have_the_arm_names(write_matrix):
    keys = {"distros": ["el9", "debian-12"], "mock": {"chroots": {"el9": "rocky+epel-9-x86_64"}}}
    matrix = load_matrix(write_matrix(cpus=["aarch64"], **keys))
    lock = Lock(matrix, write=False)
    rpm, deb = (
        {name: data.decode() for name, data in Renderer(matrix, lock).render(cell).files.items() if name != "kit.pyz"}
        for cell in matrix.cells
    )
    assert "ExclusiveArch:  aarch64" in rpm["cutlass.spec"]
    assert "include('rocky+epel-9-aarch64.cfg')" in rpm["mock.cfg"]
    assert "/repos/rhel9/sbsa\n" in rpm["mock.cfg"]
    assert "/repos/debian12/sbsa " in deb["Containerfile"]
    assert "Architecture: arm64" in deb["control"]
    assert "--libdir /usr/lib/aarch64-linux-gnu" in deb["build-deb.sh"]
    assert "-mbranch-protection" in deb["build-deb.sh"]
    assert not [word for word in ("x86", "amd64", "cf-protection") if word in json.dumps([rpm, deb])]
