"""Give the matrix's version to a project that takes its own from git. A source archive has no repository."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from ...description import WORK, Description
from ...process import check
from .metadata import python_version

# The variables with which setuptools-scm and its users (hatch-vcs, scikit-build-core), PDM, pbr and the dunamai
# plug-ins skip git.
_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "PBR_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
)


def supply_version(description: Description, project: Path) -> dict[str, str]:
    """Returns variables for the build. If the cell has git, the source becomes a repository with the version's tag.

    That serves versioneer and a project's own `git describe`. A source distribution states its version itself.
    """
    if (project / "PKG-INFO").is_file():
        return {}
    version = python_version(description.version) or description.version.replace("~", "")
    if shutil.which("git") and not os.path.lexists(".git"):
        _make_repository(f"v{version}")
    return dict.fromkeys(_VARIABLES, version)


def _make_repository(tag: str) -> None:
    """Make the source a git repository. The commit's hash may end up in the wheel, so all its inputs are fixed."""
    author = {"NAME": "cukiln", "EMAIL": "cukiln@localhost", "DATE": f"@{os.environ.get('SOURCE_DATE_EPOCH', 0)} +0000"}
    env = os.environ | {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in author.items()}
    check(["git", "init", "--quiet", "--initial-branch=main", "--template="], env=env)
    Path(".git/info").mkdir()
    Path(".git/info/exclude").write_text(f"/{WORK}\n", encoding="utf-8")
    for words in (["add", "--all"], ["commit", "--quiet", "--message", tag], ["tag", "--message", tag, tag]):
        check(["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *words], env=env)
