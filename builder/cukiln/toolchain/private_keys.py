"""Recognise a private key by its content. A program that only mentions a key's heading does not count."""

import os
import re
from pathlib import Path

_HEAD = 1 << 20  # bytes read of each file
_LENGTH = rb"(?:[\x00-\x80]|\x81.|\x82..|\x83...)"  # of a DER element
_BINARY = re.compile(
    b"|".join(
        [
            rb"\x30" + _LENGTH + rb"\x02\x01[\x00\x01]\x30.\x06",  # PKCS #8
            rb"\x30" + _LENGTH + rb"\x30.\x06.\x2a\x86\x48\x86\xf7\x0d\x01[\x05\x0c]",  # the same, encrypted
            rb"\x30" + _LENGTH + rb"\x02\x01\x00\x02[\x41\x81\x82]",  # RSA and DSA
            rb"\x30" + _LENGTH + rb"\x02\x01\x01\x04[\x18-\x42]",  # elliptic curves
            rb"\x30" + _LENGTH + rb"\x02\x01\x03\x30" + _LENGTH + rb"\x06\x09\x2a\x86\x48",  # PKCS #12
            rb"(?:\xfe\xed\xfe\xed|\xce\xce\xce\xce)\0\0\0[\x01\x02]",  # Java's key stores
            # OpenPGP's secret key packet: tag, length, version, date and algorithm
            rb"(?:\x94.|\x95..|\xc5..?)\x04....(?:[\x01\x11]..|[\x13\x16][\x05-\x0a][\x2a\x2b])",
            rb"SSH PRIVATE KEY FILE FORMAT",
            rb"PuTTY-User-Key-File-\d",
            rb"untrusted comment: [^\n]*secret key\r?\n",  # minisign and signify
            rb"(?:[\w-]+: [^\n]*\n)*(?:Key: )?\((?:\d+:)?(?:protected-)?private-key",  # gpg-agent
        ]
    ),
    re.DOTALL,
)
# A line of the body follows the heading and a few headers, also where a string of JSON or C holds the key.
_TEXT = [
    re.compile(rb"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?----(?:(?!-END)[^\0]){0,300}?[A-Za-z0-9][A-Za-z0-9+/]{47}"),
    re.compile(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    re.compile(rb'"kty"\s*:[^{}]{0,4000}"d"\s*:\s*"[\w-]{40}'),  # JSON Web Key
    re.compile(rb'"d"\s*:\s*"[\w-]{40}[^{}]{0,4000}"kty"\s*:'),
]


def holds_private_key(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        head = file.readall() if os.fstat(file.fileno()).st_size <= _HEAD else file.read(_HEAD)
    return bool(_BINARY.match(head)) or any(pattern.search(head) for pattern in _TEXT)
