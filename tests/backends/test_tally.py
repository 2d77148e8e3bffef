import re
import time

import pytest

from cukiln.backends.base import Progress
from cukiln.backends.local.tally import Tally
from cukiln.cli import display
from cukiln.kit.process import INTERRUPTED, Outcome


def test_a_cells_warning_is_shown_at_once_and_cannot_steer_the_terminal(caplog):
    Tally(Progress(), 1).listen("one", "warning", ["a.cu is compiled for sm_70\x1b[2J"])
    (shown,) = caplog.messages
    assert shown.startswith("one: warning: a.cu is compiled for sm_70")
    assert shown.isprintable()


@pytest.mark.parametrize(("code", "last"), [(0, "[4/4] PACKAGE one"), (INTERRUPTED, "[1/4] CXX b.c")])
def test_only_a_finished_cell_counts_as_done(capsys, code, last):
    tally = Tally(display.PlainProgress(), 1)
    for event, *values in [("expect", 3, 0), ("done", 0), ("part", "CXX b.c", 1, 1, 1, False)]:
        tally.listen("one", event, values)
    tally.close("one", Outcome(code))
    assert capsys.readouterr().err.splitlines()[-1].startswith(last)


def test_a_long_silence_is_broken_with_what_is_running(capsys, monkeypatch):
    assert display.QUIET * 1.1 < 30
    monkeypatch.setattr(display, "QUIET", 0.05)
    said, deadline = "", time.monotonic() + 20
    with display.live_progress() as progress:
        Tally(progress, 1).listen("one", "running", ["big.cu", 70])
        while said.count("big.cu") < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
            said += capsys.readouterr().err
    assert len(re.findall(r"(?m)^\[0/1\] still running after .*: big.cu \(1 min \d+ s\)$", said)) >= 2
