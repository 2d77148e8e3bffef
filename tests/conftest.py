from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from cukiln.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cukiln():
    """Run the command line in this process."""
    return lambda *args, **kwargs: CliRunner().invoke(main, [str(a) for a in args], catch_exceptions=False, **kwargs)


@pytest.fixture
def shared_logs():
    logs = ROOT.parent / "shared" / "logs"
    if not logs.is_dir():
        pytest.skip("the reference logs are not at ../shared/logs")
    return logs
