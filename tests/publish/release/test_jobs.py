"""The release job's own shell steps, for two versions in a row, and the package managers that then upgrade."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.e2e
NAME = "demo-cuda13.0-fat"
WHEELS = {"distros": ["manylinux_2_28"], "python": ["3.12"], "wheels": {"name": "demo-cu13", "local_version": False}}


def output(*words, **env):
    return subprocess.check_output([str(word) for word in words], text=True, env={**os.environ, **env})


def workflow(cukiln, services, matrix):
    done = cukiln("ci", "--release", "--for", services.name, "--install", "cukiln", "-f", matrix)
    assert done.exit_code == 0, done.output
    return yaml.safe_load(done.output)


def dnf(top, *words):
    """Return the installed version."""
    (top / "dnf.conf").write_text(f"[main]\nreposdir={top}/pages/el9\nplugins=0\n")
    shutil.rmtree(top / "el9/var/cache", ignore_errors=True)
    output("dnf", "-y", "-c", top / "dnf.conf", "--installroot", top / "el9", "--releasever=9", *words)
    return output("rpm", "--root", top / "el9", "-q", "--qf", "%{VERSION}", NAME)


def apt(top, *words):
    root = top / "debian"
    for name in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/dpkg", "var/log/apt", "var/cache/apt"):
        (root / name).mkdir(parents=True, exist_ok=True)
    (root / "var/lib/apt/lists/partial").mkdir(parents=True, exist_ok=True)
    (root / "var/lib/dpkg/status").touch()
    settings = {"Dir": root, "Dir::Etc::SourceParts": top / "pages/debian-12", "APT::Sandbox::User": "root"}
    settings |= {"Acquire::http::Proxy": "DIRECT", "APT::Update::Error-Mode": "any"}
    lines = [f'{name} "{value}";' for name, value in settings.items()]
    (root / "conf").write_text("\n".join([*lines, f'DPkg::Options {{"--root={root}"; "--log=/dev/null";}};', ""]))
    for command in (["update"], ["--yes", *words]):
        output("apt-get", *command, APT_CONFIG=str(root / "conf"))
    return output("dpkg-query", f"--root={root}", "--show", "--showformat=${Version}", NAME)


@pytest.mark.skipif(not shutil.which("dnf") or os.geteuid(), reason="needs dnf, and root for its --installroot")
@pytest.mark.parametrize("services", ["github"], indirect=True)
def test_dnf_and_apt_upgrade(cukiln, cell, services, secrets, write_matrix, tmp_path):
    jobs = workflow(cukiln, services, write_matrix(distros=["el9", "debian-12"]))
    for version, action in (("1.9", ["install", NAME]), ("1.10", ["upgrade"])):
        cell(version, version=version), cell(version, version=version, distro="debian-12")
        services.run_release_job(jobs, f"v{version}", version, secrets)
        assert (dnf(tmp_path, *action), apt(tmp_path, *action)) == (version, f"{version}-1~deb12")
    assert {"gpgcheck=1", "repo_gpgcheck=1"} < set(Path("pages/el9/demo.repo").read_text().split())
    assert "Signed-By" in Path("pages/debian-12/demo.sources").read_text()
    assert dnf(tmp_path, "downgrade", NAME) == "1.9"
    assert apt(tmp_path, "install", "--allow-downgrades", f"{NAME}=1.9-1~deb12") == "1.9-1~deb12"


@pytest.mark.parametrize("services", ["gitlab"], indirect=True)
def test_pip_upgrades_and_pypi_gets_each_wheel(cukiln, cell, services, write_matrix, tmp_path):
    jobs = workflow(cukiln, services, write_matrix(package={"recipe": "python"}, **WHEELS))
    output(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", "venv", "--disable-pip-version-check", "install"]
    for version in ("1.9", "1.10"):
        wheel = next(cell(version, "cu13", "manylinux_2_28", version=version).glob("*.whl"))
        services.run_release_job(jobs, version, version, {})
        assert services.pypi.popitem() == (wheel.name, wheel.read_bytes())
        said = output(
            *pip, "--upgrade", "demo-cu13", "--no-cache-dir", "--index-url", f"{services.site}/wheels/simple/"
        )
        assert said.split()[-1].replace("_", "-") == f"demo-cu13-{version}"
    assert (services.pypi, len(list(tmp_path.glob("pages/wheels/wheels/*.whl")))) == ({}, 2)
