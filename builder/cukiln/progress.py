"""What a run reports as it goes. This class ignores it all; the command line and nox show it."""

from cukiln.result import Result, Timing


class Progress:
    def note(self, text: str) -> None:
        """A new phase has begun."""

    def expect(self, jobs: int) -> None:
        """This many more jobs will run."""

    def advance(self, timing: Timing) -> None:
        """A job has ended."""

    def cell_done(self, result: Result, reused: bool) -> None:
        """A cell has ended, or was up to date."""
