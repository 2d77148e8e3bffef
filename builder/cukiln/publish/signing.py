"""Sign packages and metadata with a key from the user's GnuPG keyring."""

import shutil
import subprocess
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal

from cukiln.errors import BuildError, InputError, MachineError

_INSTALL = "sudo dnf install rpm-sign gnupg2, or sudo apt-get install rpm gnupg"
_UNLOCK = "a key with a passphrase needs gpg-agent to hold it, or `export GPG_TTY=$(tty)` to ask for it"


def check(programs: Sequence[str] = ("gpg", "rpmsign")) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise MachineError(f"signing needs {' and '.join(missing)}", _INSTALL)


def _run(*command: object) -> bytes:
    done = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    if done.returncode:
        raise BuildError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()}", _UNLOCK)
    return done.stdout


class Signer:
    def __init__(self, key: str) -> None:
        """`key` is anything that gpg takes for one: a fingerprint, a key id or part of a user id."""
        check(["gpg"])
        try:
            listing = _run("gpg", "--batch", "--with-colons", "--list-secret-keys", "--", key).decode(errors="replace")
        except BuildError:
            listing = ""
        rows = [line.split(":") for line in listing.splitlines()]
        # A key's fingerprint is on the row after it. S marks a key that can sign now, itself or with a subkey.
        found = [index for index, row in enumerate(rows) if row[0] == "sec" and "S" in row[11]]
        if len(found) != 1:
            raise InputError(
                f"--key {key!r} matches {len(found)} secret keys that can sign, and must match one",
                "give a fingerprint from `gpg --list-secret-keys`; GNUPGHOME chooses the keyring",
            )
        self.fingerprint = rows[found[0] + 1][9]
        subkeys = takewhile(lambda row: row[0] != "sec", rows[found[0] + 1 :])
        signing = [row for row in subkeys if row[0] == "ssb" and "s" in row[11] and row[1] not in ("e", "r")]
        self.is_rsa = all(row[3] == "1" for row in (rows[found[0]], *signing))

    def public_key(self) -> bytes:
        return _run("gpg", "--batch", "--armor", "--export-options", "export-minimal", "--export", self.fingerprint)

    def sign_rpm(self, path: Path) -> None:
        """Sign an RPM in place. A signature that it already has, such as Copr's, is replaced."""
        check(["rpmsign"])
        macros = {"_gpg_name": self.fingerprint, "_gpg_digest_algo": "sha256", "__gpg": shutil.which("gpg")}
        _run("rpmsign", "--delsign", path)
        _run("rpmsign", *(f"--define={name} {value}" for name, value in macros.items()), "--addsign", path)

    def has_signed(self, data: bytes, signature: str, scratch: Path) -> bool:
        """Whether a detached signature is this key's, and is for this data."""
        (file := scratch / "signature.asc").write_text(signature, encoding="utf-8")
        command = ["gpg", "--batch", "--status-fd=1", "--verify", str(file), "-"]
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        # The last field of a VALIDSIG line is the fingerprint of the primary key.
        rows = [line.split() for line in done.stdout.decode(errors="replace").splitlines()]
        return not done.returncode and any(row[1] == "VALIDSIG" and row[-1] == self.fingerprint for row in rows)

    def signature(self, path: Path, form: Literal["--detach-sign", "--clearsign"]) -> bytes:
        options = ("--armor", "--digest-algo", "sha256", "--local-user", self.fingerprint, "--output", "-")
        return _run("gpg", *options, form, path)
