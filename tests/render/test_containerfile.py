import json
import subprocess

import pytest

from cukiln.errors import InputError
from cukiln.matrix.facts import distros
from cukiln.matrix.load import load_matrix
from cukiln.matrix.support import refusal
from cukiln.render import Renderer
from cukiln.toolchain.lockfile import Lock

DIGEST = "sha256:" + "a" * 64
PACKAGE = "package: {name: x, version: 1, source: {pypi: x==1}, recipe: cutlass}\narchs: {a: [80], b: [90]}\n"


@pytest.fixture
def render(tmp_path):
    def each_cell(distro, more="", cuda="13.0", pins=None):
        (tmp_path / "matrix.yaml").write_text(f"{PACKAGE}cuda: [{cuda}]\ndistros: [{distro}]\n{more}")
        (tmp_path / "matrix.lock").write_text(
            json.dumps({"format": 1, "platforms": {"x86_64": {"images": pins or {}}}})
        )
        matrix = load_matrix(tmp_path / "matrix.yaml")
        renderer = Renderer(matrix, Lock(matrix, write=False))
        return [renderer.render(cell) for cell in matrix.cells if not refusal(cell, "container")]

    return each_cell


def containerfile(rendered):
    return rendered[0].files["Containerfile"].decode()


@pytest.mark.parametrize("distro", [name for name, distro in distros().items() if distro.image])
def test_every_distro_gets_sound_commands_and_a_key(render, distro):
    rendered = render(distro, cuda="12.6, 12.9, 13.0, 13.2, 13.4")
    text = containerfile(rendered)
    assert text == containerfile(rendered[1:]), "arch sets share an image"
    assert f"/{distros()[distro].cuda_repo}/x86_64/{distros()[distro].cuda_key}.pub" in text
    assert "ccache" not in text
    assert "signed-by=" in text or "gpgcheck=1" in text
    for line in text.replace("\\\n", "").splitlines():
        assert line.partition(" ")[0] in ("", "#", "FROM", "USER", "RUN", "ENV")
        if line.startswith("RUN "):
            subprocess.run(["sh", "-n", "-c", line[4:]], check=True)


def test_a_debian_cell_has_no_spec(render):
    files, left_out = render("debian-12")[0]
    assert set(files) == {"control", "changelog", "build-deb.sh", "Containerfile", "build.json", "kit.pyz"}
    assert "no chroot for debian-12" in left_out["mock.cfg"]


def test_mirrors_replace_every_outside_address(render):
    more = """container:
  registry: mirror.test:5000/hub
  cuda_mirror: http://mirror.test/cuda/
  distros:
    bookworm:
      repositories: [{url: http://mirror.test/debian, key: "file:///keys/a.gpg", suite: bookworm}]
"""
    text = containerfile(render("debian-12", more))
    assert "FROM mirror.test:5000/hub/library/debian:12\n" in text
    assert "mirror-1.gpg] http://mirror.test/debian bookworm main'" in text
    assert "http://mirror.test/cuda/debian12/x86_64 ./'" in text
    assert "nvidia.com" not in text


def test_the_lock_pins_the_base_image(render):
    name = "docker.io/library/almalinux:9"
    assert f"FROM docker.io/library/almalinux@{DIGEST}\n" in containerfile(render("el9", pins={name: DIGEST}))
    assert f"FROM {name}\n" in containerfile(render("el9", pins={name: f"id:{DIGEST}"}))
    with pytest.raises(InputError, match="is not a digest"):
        render("el9", pins={name: f"{DIGEST}\nRUN true"})


@pytest.mark.parametrize(
    "section",
    [
        r'{distros: {el9: {image: "a\nRUN true"}}}',
        '{registry: "https://mirror.test"}',
        '{cuda_mirror: "http://mirror.test/$(id)"}',
        '{cuda_mirror: "https://me:secret@mirror.test"}',
        "{distros: {el9: {cuda: {url: http://mirror.test}}}}",
    ],
)
def test_bad_settings_are_refused(render, section):
    with pytest.raises(InputError, match=r"matrix.yaml:5: container\."):
        render("el9", f"container: {section}")
