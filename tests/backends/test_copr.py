import sys

import pytest

from cukiln.backends.copr import check
from cukiln.backends.copr.account import read_account
from cukiln.backends.copr.submit import HOUR, fitting_timeout
from cukiln.errors import InputError, MachineError
from cukiln.matrix.load import load_matrix

KEYS = "login = someone\ntoken = s3cret\n"


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CUKILN_COPR_CONFIG", raising=False)
    (tmp_path / ".config").mkdir()
    return tmp_path / ".config/copr"


def test_the_server_is_the_configured_one(config):
    with pytest.raises(MachineError, match="no Copr configuration"):
        check()
    config.write_text(f"[copr-cli]\ncopr_url = https://copr.example.org/\n{KEYS}")
    assert read_account().url == "https://copr.example.org"
    assert "s3cret" not in repr(read_account())


@pytest.mark.parametrize(
    "text",
    [
        "",
        KEYS,
        f"[copr-cli]\n{KEYS}",
        f"[copr-cli]\n{KEYS}encrypted = no\n",
        f"[copr-cli]\n{KEYS}copr_url = http://copr.example.org\n",
        f"[copr-cli]\n{KEYS}copr_url = https://me:s3cret@copr.example.org\n",
        "[copr-cli]\ncopr_url = https://copr.example.org\ntoken = s3cret\n",
        "[copr-cli]\ncopr_url = https://copr.example.org\ntoken s3cret\n",
        "[copr-cli]\ncopr_url = https://copr.example.org\nlogin = a\ntoken = %s3cret\n",
    ],
)
def test_an_unusable_configuration_is_refused_without_quoting_it(config, text):
    config.write_text(text)
    with pytest.raises(MachineError, match=r"needs a \[copr-cli\] section") as caught:
        check()
    assert "s3cret" not in str(caught.value) and caught.value.__context__ is None


def test_a_missing_client(config, monkeypatch):
    monkeypatch.setitem(sys.modules, "copr.v3", None)
    with pytest.raises(MachineError, match=r"cukiln\[copr\]"):
        check()


@pytest.mark.parametrize("settings", [{"url": "https://example.org"}, {"token": "x"}, {"project": "a/../b"}])
def test_a_matrix_names_no_server_token_or_path(write_matrix, settings):
    with pytest.raises(InputError, match="copr"):
        load_matrix(write_matrix(copr=settings))


def test_the_timeout_grows_with_the_work():
    assert [fitting_timeout(seconds) / HOUR for seconds in (60, 407 * 60, None)] == [5, 15, 30]
