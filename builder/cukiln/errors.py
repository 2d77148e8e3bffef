"""The errors that cukiln raises on purpose. Each class carries the process exit code."""

import os
import re

# A user name and password. The second form matches a password with an unescaped / ? or #, which cannot be a port.
_USER = r"(?<=://)(?:[^/?#\s]*@|[^/?#\s:\[]*:(?!\d*(?:[/?#\s]|\Z))\S*@)"
_TOKEN = r"(://[^/\s]+)/t/[\w-]{20,}(?=/)"  # how anaconda.org takes one
# In a mirror's address, whatever follows /t/ is a token, of any length and at any depth.
_MIRRORS = ("CUKILN_CONDA_CHANNEL", "PIP_INDEX_URL")
_MIRROR_TOKEN = r"(?<!/)/t/[^/?#]+(?=/)"
# HTTP libraries also quote the path alone. The punctuation after a query belongs to the sentence.
_QUERY = r"((?:://|url: /)[^?\s]*)\?\S*?(?=[.,:;)'\"]*(?:\s|\Z))"


def without_logins(text: str) -> str:
    """The text without the user name, password and token of any URL in it."""
    text = re.sub(_TOKEN, r"\1", re.sub(_USER, "", text))
    for address in (os.environ.get(name, "") for name in _MIRRORS):
        for token in re.findall(_MIRROR_TOKEN, address) if address.startswith(("http://", "https://")) else ():
            text = text.replace(f"{token}/", "/")
    return text


def public_text(text: str) -> str:
    """The text without the user name, password, token and query of any URL in it."""
    return re.sub(_QUERY, r"\1", without_logins(text))


class CukilnError(Exception):
    """A failure with a cause and, where one is known, a fix. Secrets in URLs are removed from both."""

    exit_code = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        self.message = public_text(message)
        self.hint = hint and public_text(hint)
        super().__init__(self.message)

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
