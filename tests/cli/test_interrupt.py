import signal
import time

import pytest

from cukiln.cli.interrupt import interruptible


class Swallows:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_lost_in_a_finaliser_comes_again_and_spares_the_clean_up():
    cleaned = []
    with pytest.raises(KeyboardInterrupt), interruptible():
        try:
            Swallows()
            time.sleep(30)
        finally:
            time.sleep(0.7)
            cleaned.append(True)
    assert cleaned
