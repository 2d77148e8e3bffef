"""Repositories of RPMs, for dnf and zypper."""

from collections.abc import Mapping
from pathlib import Path

from cukiln.errors import InputError
from cukiln.formats.repodata import INDEX, make_metadata, read_header
from cukiln.kit.cpu import X86_64, Cpu
from cukiln.matrix.facts import distros
from cukiln.publish.layout import Files, Identity, Metadata, Packages, Texts
from cukiln.publish.ledger import Ledger
from cukiln.publish.signing import Signer
from cukiln.render.templates import Templates
from cukiln.results.model import Result

PUBLIC_KEY = "RPM-GPG-KEY"


def is_for_zypper(distro: str) -> bool:
    # A user-defined distro's id is that of a known one, a dot and a word.
    return any(known.family == "suse" and f"{distro}.".startswith(f"{known.id}.") for known in distros().values())


class Dnf:
    index, tables, client_suffix = INDEX, "repodata/", ".repo"

    def directory(self, result: Result) -> str:
        return result.cell.distro

    def identify(self, package: Path, cpu: Cpu) -> Identity:
        header = read_header(package)
        name = f"{header.name}-{header.version}-{header.release}.{header.arch}.rpm"
        # Each CPU's cell makes its own source package, and its own noarch ones, under the same names.
        directory = "Packages" if cpu == X86_64 or header.arch == cpu.name else cpu.name
        return Identity(f"{directory}/{name}", header.version, header.release)

    def sign(self, package: Path, signer: Signer, distro: str) -> None:
        if distro.partition(".")[0] == "el8" and not signer.is_rsa:
            raise InputError("EL 8's rpm cannot check this key's signatures", "sign with an RSA key")
        signer.sign_rpm(package)

    def metadata(self, packages: Mapping[str, Path], ledger: Ledger, signer: Signer | None, scratch: Path) -> Metadata:
        tables = make_metadata([read_header(path, place) for place, path in packages.items()], scratch)
        signed: Files = {}
        if signer:
            # zypper looks for the key beside the index.
            signed = dict.fromkeys([PUBLIC_KEY, f"{INDEX}.key"], signer.public_key())
            signed[f"{INDEX}.asc"] = signer.signature(scratch / INDEX, "--detach-sign")
        return Metadata(dict(tables), {**signed, INDEX: scratch / INDEX})

    def client_files(self, name: str, distro: str, url: str, signer: Signer | None, packages: Packages) -> Texts:
        zypper = is_for_zypper(distro)
        context = {"name": name, "distro": distro, "url": url, "key": signer and PUBLIC_KEY, "zypper": zypper}
        return {name + self.client_suffix: Templates().render("dnf.repo.j2", dict(context))}

    def entry_points(self) -> list[str]:
        return [PUBLIC_KEY, f"{INDEX}.key", f"{INDEX}.asc", INDEX]
