"""The server and the token, from the user's own Copr configuration."""

import base64
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from cukiln.errors import MachineError

VARIABLE = "CUKILN_COPR_CONFIG"


@dataclass(frozen=True)
class Account:
    url: str
    user: str | None  # the user name in the configuration
    path: Path
    login: str = field(repr=False)
    token: str = field(repr=False)

    def scrub(self, text: str) -> str:
        """Remove the token from a text. A server or a proxy may quote the request in an error."""
        header = base64.b64encode(f"{self.login}:{self.token}".encode()).decode()
        return text.replace(header, "***").replace(self.token, "***").replace(self.login, "***")


def read_account() -> Account:
    try:
        from copr.v3 import CoprException, config_from_file  # type: ignore[import-untyped]
    except ImportError:
        raise MachineError("the Copr client is not installed", "pip install 'copr>=2.7'") from None
    path = Path(os.environ.get(VARIABLE) or "~/.config/copr").expanduser()
    fix = f"save the text of your Copr server's /api page as {path}"
    if not path.is_file():
        raise MachineError(f"there is no Copr configuration at {path}", fix)
    try:
        config = config_from_file(str(path))  # without a path, the client would fall back on the public server
        url = urlsplit(config["copr_url"] or "")
        usable = url.scheme in ("http", "https") and url.hostname and "@" not in url.netloc and not url.query
    except (CoprException, AttributeError, KeyError, ValueError):
        usable = False  # the client's own message may quote the token's line
    if not (usable and config["login"] and config["token"]):
        raise MachineError(f"{path} needs a [copr-cli] section with an https copr_url, a login and a token", fix)
    return Account(config["copr_url"].rstrip("/"), config["username"], path, config["login"], config["token"])


def check() -> None:
    read_account()
