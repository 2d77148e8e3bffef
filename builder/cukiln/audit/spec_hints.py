"""Hints for a packager's own spec. They replace those that name matrix keys which do not apply with such a spec."""

from msgspec.structs import replace

from cukiln.common.findings import Finding

_HINTS = {
    "dlopen-unversioned": "patch it to open the soname, as in libcuda.so.1, or add the development package to Requires",
    "foreign-library": "link it statically, or build on `mock` or `container`, with the distro's own; "
    "`cukiln test` shows whether the distro has it",
    "kernels-not-packaged": "install it in %install, and list it in %files",
    "libgfortran-too-new": "lower options.gcc, or link with -static-libgfortran",
    "missing-header": "install that header too, or remove the one that includes it, in %install",
    "missing-licence": "name it with %license in %files",
    "vendored-files": "build against the distro's copy, remove or move the files in %install, or add a Conflicts",
    "version-mismatch": "correct package.version and the spec's Version",
}


def for_own_spec(finding: Finding) -> Finding:
    return replace(finding, hint=_HINTS.get(finding.kind, finding.hint)) if finding.hint else finding
