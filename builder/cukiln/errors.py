"""The errors that cukiln raises on purpose. Each class carries the process exit code."""


class CukilnError(Exception):
    """A failure with a cause and, where one is known, a fix."""

    exit_code = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  fix: {self.hint}" if self.hint else self.message


class BuildError(CukilnError):
    """A build or a check failed."""


class InputError(CukilnError):
    """The user's files or arguments are wrong."""

    exit_code = 2


class MachineError(CukilnError):
    """Something is missing on this machine: a program, a permission, a network, a GPU."""

    exit_code = 3
