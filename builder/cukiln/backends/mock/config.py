"""The config of one run of mock: the rendered mock.cfg, then this machine's limits and compile cache."""

import os
import re
from pathlib import Path

from cukiln.backends.mock.status import NEWER_CONFIGS
from cukiln.common.downloads import public_url
from cukiln.common.files import digest
from cukiln.errors import InputError, MachineError
from cukiln.matrix.model import Matrix
from cukiln.matrix.sections.chroots import Mock
from cukiln.render.kinds import limits
from cukiln.toolchain import compile_cache

SYSTEM_CONFIGS = Path("/etc/mock")
_CACHE = "/var/cache/cukiln"
_PACKAGE_LIST = "/var/cache/cukiln-build-root"

# mock lists the build root just before it starts rpmbuild in a login shell. That list identifies the compilers.
PROFILE = f"""if [ -s {_PACKAGE_LIST} ]; then
    export CUKILN_TOOLCHAIN_ID="$(grep -v ^gpg-pubkey {_PACKAGE_LIST} | LC_ALL=C sort | sha256sum | cut -c-64)"
fi
"""


def require_trust(matrix: Matrix) -> None:
    """Require --allow-outside for settings that can run code outside the chroot.

    mock runs its config as Python on the host, and runs the scripts of the packages that it installs as root.
    """
    settings = matrix.file.mock
    risks = {
        "its own mock.cfg.j2": matrix.templates and (matrix.templates / "mock.cfg.j2").exists(),
        "mock.cuda_mirror": settings.cuda_mirror,
        "mock.repositories": settings.repositories,
    }
    if (found := [name for name, present in risks.items() if present]) and not matrix.allow_outside:
        raise InputError(
            f"{matrix.path} has {' and '.join(found)}, which can run code outside the build's isolation",
            "if you trust it, pass --allow-outside",
        )


def _named(rendered: str, cell_id: str) -> list[str]:
    """Name the root after its settings. mock caches roots by name, so cells with the same settings share one."""
    root = f"cukiln-{digest(rendered.replace(cell_id, ''), PROFILE)[:12]}"
    return [re.sub(r"(?m)^include\('([\w.+-]+)'\)", _follow_to_eol, rendered), f"config_opts['root'] = {root!a}"]


def _mounting(mounts: list[tuple[str, str]]) -> list[str]:
    return [
        "config_opts['plugin_conf']['bind_mount_enable'] = True",
        f"config_opts['plugin_conf']['bind_mount_opts']['dirs'] += {mounts!a}",
    ]


def install_config(rendered: str, cell_id: str, shared: Path, mount: str) -> str:
    """The config of the chroot in which built packages are installed. It shares the build's root cache."""
    lines = [*_named(rendered, cell_id), *_mounting([(str(shared), mount)])]
    lines.append("config_opts['print_main_output'] = True")  # otherwise dnf's errors are printed only to a terminal
    return "\n".join(lines) + "\n"


def run_config(rendered: str, cell_id: str, cores: int, memory: int, cache: Path | None, package_list: Path) -> str:
    environment = {**limits(cores, memory), **(compile_cache.environment("", _CACHE) if cache else {})}
    lines = [
        *_named(rendered, cell_id),
        "config_opts['cleanup_on_success'] = config_opts['cleanup_on_failure'] = True",
        f"config_opts['environment'].update({environment!a})",
        f"config_opts['macros']['%_smp_build_ncpus'] = '{cores}'",
        f"config_opts['files']['etc/profile.d/cukiln.sh'] = {PROFILE!a}",
        "config_opts['plugin_conf']['package_state_enable'] = True",
        "config_opts['plugin_conf']['package_state_opts']['installed_pkgs'] = True",
        "config_opts['plugin_conf']['compress_logs_enable'] = False",
    ]
    if cache:
        lines += _mounting([(str(cache), _CACHE), (str(package_list), _PACKAGE_LIST)])
    return "\n".join(lines) + "\n"


def write_config(path: Path, text: str, settings: Mock) -> None:
    """Write a run's config, with the passwords that the rendered one lacks."""
    given = [settings.cuda_mirror, *(url for entry in settings.repositories for url in (entry.url, entry.key))]
    private = {public_url(url).rstrip("/"): url.rstrip("/") for url in given if url}
    if private:
        addresses = "|".join(map(re.escape, sorted(private, key=len, reverse=True)))
        text = re.sub(rf"(?:{addresses})(?![\w.:-])", lambda match: private[match[0]], text)
    path.write_text(text, encoding="utf-8")
    # mock discards a root cache that is older than the config. That is needless here: the root's name changes with its
    # settings.
    os.utime(path, (0, 0))


def require_chroot(name: str) -> None:
    if not any((SYSTEM_CONFIGS / place / f"{name}.cfg").exists() for place in ("", "eol")):
        raise MachineError(f"{SYSTEM_CONFIGS} has no {name}.cfg", NEWER_CONFIGS)


def _follow_to_eol(include: re.Match[str]) -> str:
    """Use the config under eol/ if mock has moved it there, as it does at a distro's end of life."""
    retired = f"eol/{include[1]}"
    return f"include({retired!a})" if (SYSTEM_CONFIGS / retired).exists() else include[0]
