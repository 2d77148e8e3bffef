"""A keyring that lasts for one job, from the service's secrets."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cukiln.errors import InputError
from cukiln.publish.signing import Signer, check

KEY, PASSPHRASE = "CUKILN_SIGNING_KEY", "CUKILN_SIGNING_PASSPHRASE"
MAKE_SECRET = f"put what `gpg --armor --export-secret-keys KEY` prints into the secret {KEY}"


@contextmanager
def job_signer() -> Iterator[Signer | None]:
    """Yield a signer for the job's key, or None if there is no key.

    The variable contains the key's text or, for a GitLab variable of type File, its path.
    """
    if not (key := os.environ.get(KEY, "").strip()):
        yield None
        return
    check(["gpg", "gpgconf"])
    former = os.environ.get("GNUPGHOME")
    with tempfile.TemporaryDirectory(prefix="cukiln-") as home:  # a short path, since gpg-agent's socket is in it
        Path(home, "passphrase").write_text(os.environ.get(PASSPHRASE, ""), encoding="utf-8")
        settings = f"batch\npinentry-mode loopback\npassphrase-file {home}/passphrase\nno-auto-key-retrieve\n"
        Path(home, "gpg.conf").write_text(settings, encoding="utf-8")
        os.environ["GNUPGHOME"] = home  # rpmsign starts gpg itself
        try:
            yield _imported(Path(key).read_bytes() if os.path.isfile(key) else key.encode())  # noqa: PTH113
        finally:
            subprocess.run(["gpgconf", "--kill", "all"], capture_output=True, check=False)
            del os.environ["GNUPGHOME"]
            os.environ.update({"GNUPGHOME": former} if former else {})


def _imported(key: bytes) -> Signer:
    done = subprocess.run(["gpg", "--status-fd=1", "--import"], input=key, capture_output=True, check=False)
    # The status line is `IMPORT_OK flags fingerprint`, and 16 is the flag of a secret key.
    rows = [line.split()[2:] for line in done.stdout.decode(errors="replace").splitlines() if " IMPORT_OK " in line]
    if len(secret := {fingerprint for flags, fingerprint in rows if int(flags) & 16}) != 1:
        raise InputError(f"{KEY} holds {len(secret)} secret keys, and must hold one", MAKE_SECRET)
    signer = Signer(secret.pop())
    if subprocess.run(["gpg", "--detach-sign"], input=b"", capture_output=True, check=False).returncode:
        raise InputError(f"the key in {KEY} cannot sign", f"if it has a passphrase, put that into {PASSPHRASE}")
    return signer
