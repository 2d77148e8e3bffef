"""Make sure that a single Ctrl-C or SIGTERM stops cukiln."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def _interrupt(number: int, _frame: object) -> None:
    """Raise KeyboardInterrupt repeatedly until it propagates. Python drops an exception that lands in a finaliser."""
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if not error or number != signal.SIGALRM:
        raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[None]:
    before = {number: signal.signal(number, _interrupt) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)}
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)
