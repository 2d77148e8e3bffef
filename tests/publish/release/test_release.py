"""`cukiln release`: what it keeps, what it refuses, and how it goes on after a failure."""

import json
import shutil
from pathlib import Path

import pytest

DEB = "demo-cuda13.0-fat_{}-1.deb12_amd64.deb"


@pytest.fixture
def release(cukiln, cell, services, secrets):
    """Release a version of a deb, and deploy the site if that works."""

    def run(version, tag=None, *words, **changed):
        if not Path(version).exists():
            cell(version, version=version, distro="debian-12")
        env = {"GITHUB_ACTIONS": None, "GITLAB_CI": None, "GITHUB_TOKEN": "job-token"}
        env |= services.variables(tag or f"v{version}") | secrets | changed
        done = cukiln("release", version, *words, env=env)
        assert Path("public").exists() == (done.exit_code == 0), done.output
        if done.exit_code == 0:
            services.deploy("public")
            shutil.rmtree("public")
        return done

    return run


def offered():
    lines = Path("pages/debian-12/dists/stable/main/binary-amd64/Packages").read_text().splitlines()
    versions = [line.split()[1].partition("-")[0] for line in lines if line.startswith("Version:")]
    assert len(versions) == len(list(Path("pages/debian-12/pool").iterdir()))
    return versions


def test_a_job_can_run_again_wherever_it_stopped(release, services):
    assert release("1.0").exit_code == 0
    services.releases |= {f"old{n}": {"id": -n, "files": {}, "draft": False} for n in range(100)}  # a page of them
    services.fail_at = "cukiln-site-2"
    assert (release("1.1", "demo/v1.1").exit_code, offered()) == (3, ["1.0"])
    assert (release("1.1", "demo/v1.1").exit_code, offered()) == (0, ["1.0", "1.1"])
    made = services.releases["demo/v1.1"]
    assert (set(made["files"]), made["draft"]) == ({DEB.format("1.1"), "cukiln-site-2.json"}, False)
    assert f"{services.site}/debian-12/demo.sources" in str(made)
    assert ("0 files attached" in release("1.0").output, offered()) == (True, ["1.0", "1.1"])


@pytest.mark.parametrize("services", ["gitlab"], indirect=True)
def test_only_what_a_release_job_made_is_restored(release, services):
    release("1.0")
    snapshot = services.file("v1.0", "cukiln-site-1.json")
    unsigned = json.dumps(json.loads(snapshot) | {"signature": None}).encode()
    for name, data, says in (
        ("cukiln-site-1.json", snapshot.replace(b'"size":', b'"size":1'), "is not signed with"),
        ("cukiln-site-1.json", unsigned, "is not signed with"),
        (DEB.format("1.0"), b"other", "has changed since it was published"),
    ):
        services.replace_file("v1.0", name, data)
        assert (says in release("1.1").output, list(services.releases)) == (True, ["v1.0"])
        services.replace_file("v1.0", "cukiln-site-1.json", snapshot)
    del services.releases["v1.0"]["files"][DEB.format("1.0")]
    assert (release("1.1").exit_code, offered()) == (0, ["1.1"])


@pytest.mark.parametrize("services", ["github"], indirect=True)
def test_a_site_that_cannot_be_restored_is_not_replaced(release, services):
    services.pages.mkdir()
    (services.pages / "index.html").write_text("The manual")
    assert ("would remove it" in release("1.0").output, services.releases) == (True, {})
    assert release("1.0", CUKILN_REPLACE_SITE="true").exit_code == 0
    services.releases.clear()
    assert "published.json exists" in release("1.1").output


@pytest.mark.parametrize("services", ["github"], indirect=True)
def test_refusals_come_before_any_upload(release, services):
    for tag in ("v1.1", "v1.0.1", "v11.0", "v1.0-rc1", "v1.0-2", "nightly"):
        assert f"the tag is {tag}, but" in release("1.0", tag).output
    for changed, says in (
        ({"CUKILN_SIGNING_KEY": ""}, "CUKILN_SIGNING_KEY is not set"),
        ({"CUKILN_SIGNING_KEY": "secret words"}, "holds 0 secret keys"),
        ({"CUKILN_SIGNING_PASSPHRASE": "secret words"}, "cannot sign"),
        ({"GITHUB_TOKEN": "secret words"}, "Bad credentials"),
        ({"GITHUB_REF_TYPE": "branch"}, "does not run for a tag"),
        ({"GITHUB_ACTIONS": None}, "use `cukiln publish`"),
    ):
        said = release("1.0", **changed).output
        assert (says in said, "secret words" in said) == (True, False), said
    assert "no wheel that PyPI takes" in release("1.0", None, "--pypi", "pypi").output
    assert not services.releases
