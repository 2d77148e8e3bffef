"""Define the macros that a distro's rpm has and conda-forge's lacks, and find those that a spec still misses."""

import re

from cukiln.matrix.facts import Distro

_DIRECTORIES = {
    "_prefix": "/usr",
    "_exec_prefix": "/usr",
    "_usr": "/usr",
    "_libdir": "/usr/lib64",
    "_sysconfdir": "/etc",
    "_var": "/var",
    "_localstatedir": "/var",
    "_sharedstatedir": "/var/lib",
    "_rpmmacrodir": "/usr/lib/rpm/macros.d",
    "_docdir_fmt": "%%{NAME}",
    "_pkgdocdir": "%{_docdir}/%{name}",
    "_metainfodir": "%{_datadir}/metainfo",
    "_unitdir": "/usr/lib/systemd/system",
    "_userunitdir": "/usr/lib/systemd/user",
    "_presetdir": "/usr/lib/systemd/system-preset",
    "_udevrulesdir": "/usr/lib/udev/rules.d",
    "_udevhwdbdir": "/usr/lib/udev/hwdb.d",
    "_modulesloaddir": "/usr/lib/modules-load.d",
    **{f"_{name}dir": f"/usr/lib/{name}.d" for name in ("tmpfiles", "modprobe", "sysctl", "environment")},
    "zsh_completions_dir": "%{_datadir}/zsh/site-functions",
    "fish_completions_dir": "%{_datadir}/fish/vendor_completions.d",
    "bash_completions_dir": "%{_datadir}/bash-completion/completions",
}
_SUSE = {
    "_defaultdocdir": "/usr/share/doc/packages",
    "_fillupdir": "/usr/share/fillup-templates",
    "ext_man": ".gz",
    "ext_info": ".gz",
}
_MESON_DIRECTORIES = "prefix libdir libexecdir bindir sbindir includedir datadir mandir infodir sysconfdir"
_BUILD_SYSTEMS = {
    "_vpath_srcdir": ".",
    "_vpath_builddir": "%{_vendor}-%{_target_os}-build",
    "__cmake": "/usr/bin/cmake",
    "__ctest": "/usr/bin/ctest",
    "__perl": "/usr/bin/perl",
    **{f"__global_{name}": f"%{{build_{name}}}" for name in ("cflags", "cxxflags", "ldflags")},
    "__python3": "/usr/bin/python3",
    "python3": "%{__python3}",
    "python3_pkgversion": "3",
    "__ninja": "/usr/bin/ninja",
    "ninja_build": "%{__ninja} -v %{?_smp_mflags}",
    "ninja_install": "DESTDIR=%{buildroot} %{__ninja} install",
    "ninja_test": "%{__ninja} test %{?_smp_mflags}",
    "__meson": "/usr/bin/meson",
    "__meson_auto_features": "enabled",
    "__meson_wrap_mode": "nodownload",
    "meson": "%{set_build_flags}; %{__meson} setup --buildtype=plain "
    + "".join(f"--{name}=%{{_{name}}} " for name in _MESON_DIRECTORIES.split())
    + "--localstatedir=%{_localstatedir} --sharedstatedir=%{_sharedstatedir} --wrap-mode=%{__meson_wrap_mode} "
    + "--auto-features=%{__meson_auto_features} %{_vpath_srcdir} %{_vpath_builddir}",
    "meson_build": "%{__meson} compile -C %{_vpath_builddir} %{?_smp_mflags} --verbose",
    "meson_install": "DESTDIR=%{buildroot} %{__meson} install -C %{_vpath_builddir} --no-rebuild",
    "meson_test": "%{__meson} test -C %{_vpath_builddir} --num-processes ${RPM_BUILD_NCPUS} --print-errorlogs",
    # On these distros glibc's own trigger runs ldconfig.
    **{f"ldconfig_{name}(n:)": "%{nil}" for name in ("scriptlets", "post", "postun")},
}
# A scriptlet's $1 counts the package's versions that will be installed. These commands suit every systemd.
_SYSTEMD_SCRIPTLETS = {
    "post": ("-eq 1", "--no-reload preset"),
    "preun": ("-eq 0", "--no-reload disable --now"),
    "postun_with_restart": ("-ge 1", "try-restart"),
    "postun_with_reload": ("-ge 1", "try-reload-or-restart"),
    "user_post": ("-eq 1", "--no-reload preset --global"),
    "user_preun": ("-eq 0", "--global disable"),
}
_SYSTEMD = {
    **{
        f"systemd_{name}()": f"if [ $1 {count} ]; then systemctl {verb} %{{?*}} >/dev/null 2>&1 || :; fi"
        for name, (count, verb) in _SYSTEMD_SCRIPTLETS.items()
    },
    **{f"systemd_{name}()": "%{nil}" for name in ("postun", "user_postun", "user_postun_with_restart")},
    **{f"udev_{name}_update()": "%{nil}" for name in ("rules", "hwdb")},  # systemd's own triggers do it
    "systemd_requires": "Requires(post,preun,postun): systemd",
    "systemd_ordering": "OrderWithRequires(post,preun,postun): systemd",
}
_SECTIONS = re.compile(
    r"package|description|prep|generate_buildrequires|conf|build|install|check|clean|files|end|(source|patch)list"
    r"|(pre|post)(un)?(trans)?|((trans)?file)?trigger\w*|verifyscript|setup|patch\d*"
    r"|(def)?attr|caps|config|dev|dir|doc(dir)?|exclude|ghost|lang|license|readme|(def)?verify|artifact|missingok"
)


def release_macros(distro: Distro) -> dict[str, str]:
    """The macros with which a spec tells the distros apart, such as %rhel."""
    major, _, minor = distro.known_id.rpartition("-")[2].removeprefix("el").partition(".")
    if distro.family == "suse":
        service_pack = {"sle_version": f"{major}{int(minor):02}00"} if major == "15" else {}
        return {"suse_version": f"{major}00", "is_opensuse": "1", **service_pack}
    if distro.family == "amzn":
        # Amazon Linux still defines the Fedora release that it derives from.
        return {"amzn": major, f"amzn{major}": "1", "fedora": "34"}
    if distro.family == "el":
        return {"rhel": major, f"el{major}": "1"}
    number = re.findall(r"\d+", distro.dist if major == "rawhide" else major)[0]
    return {"fedora": number, f"fc{number}": "1"}


def _own_directories(distro: Distro) -> dict[str, str]:
    if distro.family == "suse":
        return _SUSE | ({"_libexecdir": "/usr/lib"} if release_macros(distro)["suse_version"] == "1500" else {})
    return {"_sbindir": "/usr/bin"} if int(release_macros(distro).get("fedora", 0)) >= 42 else {}


def with_dist_script(spec: str) -> str:
    """Have a spec call dist.sh through a macro, since only a Red Hat distro's rpm has that file."""
    return spec.replace("/usr/lib/rpm/redhat/dist.sh", "%{kit_dist_sh}")


def _dist_script(distro: Distro) -> str:
    """A command that answers as redhat-rpm-config's dist.sh does, which older specs call."""
    kind, number = re.findall(r"([a-z]+)(\d*)", distro.dist + " none")[0]
    answers = {"--distnum": number, "--disttype": kind, f"--{kind}": number, "--dist": distro.dist, "": distro.dist}
    branches = "".join(f'("{flag}") printf "{text}";; ' for flag, text in answers.items())
    return f"""sh -c 'case "$1" in {branches}esac' sh"""


def distro_macros(distro: Distro) -> dict[str, str]:
    """The macros that make conda-forge's rpm read a spec as this distro's would.

    `kit_bare_rpm` reveals the difference.
    """
    own = release_macros(distro) | _own_directories(distro) | _flag_macros(distro)
    own["kit_dist_sh"] = _dist_script(distro)
    own["_host"] = f"{distro.cpu}-%{{_vendor}}-linux-gnu"
    vendor = {"suse": "suse", "amzn": "amazon"}.get(distro.family, "redhat")
    return {**_DIRECTORIES, **_BUILD_SYSTEMS, **_SYSTEMD, **own, "_vendor": vendor, "kit_bare_rpm": "1"}


def install_scripts(distro: Distro) -> str:
    """The distro's scripts that run after %install: those that affect a spec's %files, and strip."""
    names = ["compress", "strip", *(["remove_la_files"] if _is_since_fedora_36(distro) else [])]
    return "\\\n".join(f"%{{?__brp_{name}}}" for name in names) + "\\\n%{nil}"


def _is_since_fedora_36(distro: Distro) -> bool:
    release = release_macros(distro)
    return int(release.get("fedora", 0)) >= 36 or int(release.get("rhel", 0)) >= 10


def _flag_macros(distro: Distro) -> dict[str, str]:
    """The macros for compiler flags. Newer distros export the flags to a spec's scripts, unless it opts out."""
    if not _is_since_fedora_36(distro):
        return {}
    pre = "%{___build_pre}\\\n%{?_auto_set_build_flags:%{set_build_flags}}\\\n%{nil}"
    return {"_auto_set_build_flags": "1", **{f"__spec_{step}_pre": pre for step in ("build", "check")}}


def missing_macros(written: str, expanded: str) -> list[str]:
    """The macros that rpm has left as they are, because it does not know them."""
    body = re.sub(r"(?m)^\s*#.*", "", re.split(r"(?m)^%changelog\b", expanded)[0])
    left = {braced or first for braced, first in re.findall(r"(?m)%\{([A-Za-z_]\w*)[}: ]|^\s*%([A-Za-z_]\w+)", body)}
    meant = set(re.findall(r"%\{?(\w+)", written.replace("%%", "")))
    return sorted(name for name in left & meant if not _SECTIONS.fullmatch(name))
