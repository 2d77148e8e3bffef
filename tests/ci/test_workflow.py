import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from cukiln.ci.workflow import own_requirement
from cukiln.cli.build import command as build_command
from cukiln.cli.test import command as cukiln_test
from cukiln.errors import InputError

INSTALL = ["--install", "git+https://example.org/cukiln@v1"]
ODD = "it's: a $(dir) #1"
WHEELS = """package: {name: demo, version: 1.0, source: {pypi: demo==1.0}, recipe: python}
cuda: [13.0]
archs: [90]
distros: [manylinux_2_28]
python: [3.12]
wheels: {name: "demo-cu{cuda_major}", local_version: false}
"""


def workflow(cukiln, *words):
    done = cukiln("ci", "--workflow", *INSTALL, *words)
    assert done.exit_code == 0, done.output
    return yaml.safe_load(done.output)


def move_to(directory, matrix_file):
    (matrix_file.parent / directory).mkdir()
    return matrix_file.rename(matrix_file.parent / directory / matrix_file.name)


def test_gitlabs_schema_accepts_it(cukiln, matrix_file):
    Path("wheels.yaml").write_text(WHEELS)
    kinds = {"plain.yml": [], "release.yml": ["--release"], "pypi.yml": ["--release", "-f", "wheels.yaml"]}
    kinds["parts.yml"] = ["--release", "--max-jobs", 8]
    for name, words in kinds.items():
        Path(name).write_text(cukiln("ci", "--workflow", "--for", "gitlab", *INSTALL, *words).output)
    subprocess.run(
        [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.gitlab-ci", *kinds], check=True
    )


def test_the_plan_step_runs_from_the_root_of_the_checkout(cukiln, matrix_file, tmp_path):
    step = workflow(cukiln, "cu13*", "-f", move_to(ODD, matrix_file))["jobs"]["plan"]["steps"][-1]
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "GITHUB_OUTPUT": "output"}
    subprocess.run(["bash", "-ec", step["run"]], env=env, check=True)
    (line,) = Path("output").read_text().splitlines()
    assert [job["shard"] for job in json.loads(line.removeprefix("matrix="))["include"]] == ["1/2", "2/2"]


@pytest.mark.parametrize("local_source", [False, True])
def test_both_services_run_a_valid_build_command(cukiln, matrix_file, local_source):
    if local_source:
        matrix_file.write_text(matrix_file.read_text().replace("pypi: nvidia-cutlass==4.2.0.0", "path: ."))
    file = move_to(ODD, matrix_file)
    steps = workflow(cukiln, "-f", file)["jobs"]["build"]["steps"]
    gitlab = workflow(cukiln, "-f", file, "--for", "gitlab")["cukiln-build"]["script"]
    for line in (next(step["run"] for step in steps if step.get("id") == "build"), gitlab[0]):
        given = build_command.make_context("build", shlex.split(line.partition("cukiln build")[2])).params
        assert (given["file"], given["shard"]) == (Path(ODD, "matrix.yaml"), "$SHARD")
        assert given["locked"] is not local_source
    for line in (next(step["run"] for step in steps if step.get("name") == "Test"), gitlab[1]):
        given = cukiln_test.make_context("test", shlex.split(line)[2:]).params
        assert (given["file"], given["out"]) == (Path(ODD, "matrix.yaml"), Path("out"))


def build_options(line):
    return build_command.make_context("build", shlex.split(line.partition("cukiln build")[2])).params


def test_more_jobs_than_shards_become_parts(cukiln, matrix_file):
    jobs = workflow(cukiln, "cu13*", "--max-jobs", 8)["jobs"]
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "GITHUB_OUTPUT": "output"}
    subprocess.run(["bash", "-ec", jobs["plan"]["steps"][-1]["run"]], env=env, check=True)
    listed = json.loads(dict(line.split("=", 1) for line in Path("output").read_text().splitlines())["parts"])[
        "include"
    ]
    # One shard has three archs, and the other one.
    expected = [("1/2", f"{number}/6") for number in range(1, 7)] + [("2/2", "1/2"), ("2/2", "2/2")]
    assert [(job["shard"], job["part"]) for job in listed] == expected
    part, last = (
        next(step["run"] for step in jobs[job]["steps"] if step.get("id") == job) for job in ("part", "build")
    )
    assert (build_options(part)["part"], build_options(last)["parts"]) == ("$PART", Path("$RUNNER_TEMP/parts"))
    assert jobs["part"]["continue-on-error"] and "cache/save" not in str(jobs["part"])

    gitlab = workflow(cukiln, "cu13*", "--max-jobs", 8, "--for", "gitlab")
    assert [(job["SHARD"], job["PART"]) for job in gitlab["cukiln-part"]["parallel"]["matrix"]] == expected
    part, last = (build_options(gitlab[job]["script"][0]) for job in ("cukiln-part", "cukiln-build"))
    assert (part["out"], part["shard"], part["cells"]) == (last["parts"], last["shard"], last["cells"])
    assert gitlab["cukiln-part"]["allow_failure"]
    assert {cache["policy"] for cache in gitlab["cukiln-part"]["cache"]} == {"pull"}


@pytest.mark.parametrize("words", [[], ["--max-jobs", 2], ["cu13*-el9", "--max-jobs", 8, "--backend", "container"]])
def test_otherwise_there_are_no_parts(cukiln, matrix_file, words):
    assert "--part" not in str(workflow(cukiln, *words))


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_no_job_needs_a_setting_of_the_host(cukiln, matrix_file, service):
    assert not re.search("sysctl|privileged|unconfined", str(workflow(cukiln, "--release", "--for", service)))


def test_submodules_are_checked_out(cukiln, matrix_file):
    steps = [step for job in workflow(cukiln, "--release")["jobs"].values() for step in job["steps"]]
    assert {step["with"]["submodules"] for step in steps if "/checkout@" in step.get("uses", "")} == {"recursive"}
    assert workflow(cukiln, "--for", "gitlab")[".cukiln"]["variables"]["GIT_SUBMODULE_STRATEGY"] == "recursive"


def test_on_github_only_a_tags_last_job_has_secrets(cukiln, matrix_file):
    whole = workflow(cukiln, "--release")
    release = whole["jobs"].pop("release")
    assert not re.search(r"secrets|write'|environment':|pull_request_target", str(whole).replace("overwrite", ""))
    assert release["if"] == "github.event_name != 'pull_request' && github.ref_type == 'tag'"
    assert (release["needs"], "secrets." in str(release)) == ("test", True)
    assert not re.search(r"actions/checkout|actions/cache|cukiln (build|test)|uv publish", str(release))
    assert whole["jobs"]["test"]["steps"][-1]["with"]["path"] == "out/*/test-*"


def test_on_gitlab_only_a_protected_tags_last_job_has_secrets(cukiln, matrix_file):
    matrix_file.write_text(WHEELS)
    whole = workflow(cukiln, "--release", "--for", "gitlab")
    release = whole.pop("cukiln-release")
    assert not any({"environment", "id_tokens"} & job.keys() for job in whole.values())
    assert release["rules"] == [{"if": '$CI_COMMIT_TAG && $CI_COMMIT_REF_PROTECTED == "true"'}]
    assert (release["variables"], {"cache", "extends"} & release.keys()) == ({"GIT_STRATEGY": "empty"}, set())
    guard = ["/bin/bash", "-ec", whole[".cukiln"]["before_script"][0]]
    assert [subprocess.call(guard, env=env) for env in ({}, {"CUKILN_SIGNING_KEY": "k"})] == [0, 1]


def test_release_jobs_are_not_dropped_by_accident(cukiln, matrix_file):
    assert "CUKILN_SIGNING_KEY" in cukiln("ci", "--write", "--release", *INSTALL).output
    assert "pass --release" in cukiln("ci", "--write", *INSTALL).output


def test_gitlab_stops_the_build_in_time_to_save_the_compiles_and_goes_on(cukiln, matrix_file, tmp_path):
    job = workflow(cukiln, "--for", "gitlab")["cukiln-build"]
    (tmp_path / "cukiln").write_text("#!/bin/sh\nexec sleep 30\n")
    (tmp_path / "cukiln").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CI_JOB_TIMEOUT": "3"}
    stopped = subprocess.run(["bash", "-ec", job["script"][0]], env=env, check=False)
    assert stopped.returncode == job["retry"]["exit_codes"]
    assert job["timeout"] == "3h" and all(cache["when"] == "always" for cache in job["cache"])


def test_no_action_needs_node_20_which_runners_no_longer_have(cukiln, matrix_file):
    first_on_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6, "download-artifact": 7}
    first_on_24 |= {"upload-pages-artifact": 5, "deploy-pages": 5}
    used = [
        step["uses"]
        for job in workflow(cukiln, "--release")["jobs"].values()
        for step in job["steps"]
        if "uses" in step
    ]
    assert all(int(name.partition("@v")[2]) >= first_on_24[re.split("[/@]", name)[1]] for name in used)


def test_pull_requests_only_read_the_caches(cukiln, matrix_file):
    steps = workflow(cukiln)["jobs"]["build"]["steps"]
    caches = [step for step in steps if "actions/cache" in step.get("uses", "")]
    savers = [step for step in caches if "/restore@" not in step["uses"]]
    assert [Path(step["with"]["path"]).name for step in caches] == ["downloads", "compiles"] * 2
    assert len(savers) == 2 and all("github.event_name != 'pull_request' &&" in step["if"] for step in savers)

    job = workflow(cukiln, "--for", "gitlab")["cukiln-build"]
    writer, others = job["rules"]
    assert '!= "merge_request_event" &&' in writer["if"] and others["variables"] == {"CACHE_POLICY": "pull"}
    assert all(cache["policy"] == "$CACHE_POLICY" and "unprotect" not in cache for cache in job["cache"])


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--install", "${{ secrets.X }}"], "plain text"),
        (["--install", "a\nb"], "plain text"),
        (["--release", "--install", "."], "runs nothing from your repository"),
        (["--release", "--install", "tools/cukiln"], "runs nothing from your repository"),
        ([*INSTALL, "--backend", "copr"], "builds with local or container"),
        ([*INSTALL, "--backend", "container"], "cu12.9-fat-fedora-43"),
    ],
)
def test_refusals(cukiln, matrix_file, words, says):
    done = cukiln("ci", "--write", *words)
    assert (done.exit_code, says in done.output, Path(".github").exists()) == (2, True, False)


def test_only_an_unedited_workflow_is_replaced(cukiln, matrix_file):
    path, write = Path(".gitlab-ci.yml"), ["ci", "--write", "--for", "gitlab", "--install"]
    assert [cukiln(*write, source).exit_code for source in ("./one", "./two")] == [0, 0]
    assert "./two" in path.read_text()
    for text in (path.read_text() + "# mine\n", "stages: [mine]\n", ""):
        path.write_text(text)
        assert (cukiln(*write, "./one").exit_code, path.read_text()) == (2, text)


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (
            {"url": "https://example.org/c", "vcs_info": {"vcs": "git", "commit_id": "ab"}},
            "git+https://example.org/c@ab",
        ),
        ({"url": "https://example.org/c.whl", "archive_info": {}}, "https://example.org/c.whl"),
        ({"url": "file:///project/tools/cu%20kiln", "dir_info": {}}, "./tools/cu kiln"),
        ({"url": "file:///elsewhere", "dir_info": {}}, None),
        (None, None),
    ],
)
def test_cukiln_is_installed_as_this_copy_was(monkeypatch, origin, expected):
    record = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr("cukiln.ci.workflow.distribution", lambda _: record)
    if expected:
        assert own_requirement(Path("/project")) == expected
    else:
        with pytest.raises(InputError, match="--install"):
            own_requirement(Path("/project"))
