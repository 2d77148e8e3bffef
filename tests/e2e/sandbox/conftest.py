from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.toolchain import environments, landlock, sandbox_choice
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox


@pytest.fixture(scope="session")
def tools():
    matrix = load_matrix(Path(__file__).parents[3] / "matrix.yaml")
    return environments.install_tools(Lock(matrix).environment(environments.TOOLS))


@pytest.fixture
def use(monkeypatch):
    """Choose a sandbox. `landlock 2` uses no more of Landlock than Linux 5.19 has."""
    newest = landlock.abi()

    def choose(name):
        kind, _, abi = name.replace("unconfined", "landlock 0").partition(" ")
        monkeypatch.setattr(sandbox_choice, "_choices", {})
        monkeypatch.setattr(landlock, "abi", lambda: int(abi or newest))
        monkeypatch.setenv("CUKILN_SANDBOX", kind)
        monkeypatch.setenv(sandbox_choice.ALLOW_UNCONFINED, "1" if name == "unconfined" else "")

    return choose


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, use, tools):
    use(request.param)
    return Sandbox(tools)
