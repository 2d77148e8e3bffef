import textwrap

import pytest

from cukiln.logs import analyze


@pytest.fixture
def write(tmp_path):
    """Write a log from bytes, or from text that is dedented first."""

    def write(content, name="build.log"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: analyze(write(content), **options)
