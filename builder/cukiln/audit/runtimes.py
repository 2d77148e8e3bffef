"""Check how binaries use CUDA: kernels shared between runtimes, missing device links, and dlopen."""

import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from cukiln.audit.loader import Loader, is_from_elsewhere
from cukiln.audit.scan import Inventory
from cukiln.common.findings import MAX_SOURCES, Finding, and_more
from cukiln.formats.binary import Binary

_MORE_OF_NVIDIAS = re.compile(r"lib(cudnn\w*|nccl|cutensor\w*|cusparseLt|cudss|nvToolsExt|nvshmem\w*|nvfatbin)\.so")


def _has_own_runtime(binary: Binary) -> bool:
    return not any(name.startswith("libcudart") for name in binary.needed)


def shared_kernel_findings(loader: Loader) -> Iterator[Finding]:
    """Report kernels that one binary launches through another, when each has its own static CUDA runtime.

    The launch stores its configuration in the caller's runtime, but the kernel's host function reads it from its own.
    """
    kernels: dict[str, set[str]] = defaultdict(set)
    for module in loader.found.modules:
        kernels[module.file] |= {kernel.name for kernel in module.kernels if not module.for_driver}
    exported = {file: own for file, one in loader.binaries.items() if (own := kernels[file] & one.defined)}
    told = set()
    for owner, user in itertools.product(map(loader.binaries.__getitem__, exported), loader.binaries.values()):
        pair = frozenset((owner.file, user.file))
        if owner is user or pair in told or not (_has_own_runtime(owner) or _has_own_runtime(user)):
            continue
        # Without a runtime, a binary can only call the host function directly or take its address.
        taken = (user.replaceable if not user.is_program else frozenset()) | (
            user.unversioned if user.uses_cuda else set()
        )
        if not (names := sorted(exported[owner.file] & taken)):
            continue
        together = any(pair <= closure.own.keys() for closure in loader.closures.values())
        if together or (loader.is_public(owner) and loader.is_public(user)):
            told.add(pair)
            yield Finding(
                kind="shared-kernel",
                severity="error" if together else "warning",
                file=user.file,
                count=len(names),
                text=f"{user.file} launches {names[0]}{and_more(names)} through {owner.file}"
                f"{'' if together else ' if a program loads both'}, and the two have separate CUDA runtimes",
                hint="set `cudart: shared`; or, if each has its own copy of the kernel, link with "
                "-Wl,-Bsymbolic-functions",
                sources=tuple(names[:MAX_SOURCES]),
            )


def device_link_findings(found: Inventory) -> Iterator[Finding]:
    for file in found.relocatable_archives:
        yield Finding(
            kind="device-link",
            severity="warning",
            file=file,
            text=f"{file} holds relocatable device code, so a program that uses it needs a device link",
            hint="to let users link it without nvcc, set CUDA_RESOLVE_DEVICE_SYMBOLS on its target, or add the "
            "object that `nvcc -dlink` makes",
        )


def dlopen_findings(found: Inventory) -> Iterator[Finding]:
    shipped = {posixpath.basename(path) for path in (*found.files, *found.links)}
    for binary in found.binaries:
        cudas = (name for name in binary.opened if is_from_elsewhere(name) or _MORE_OF_NVIDIAS.match(name))
        if names := [name for name in cudas if name not in shipped and not binary.soname.startswith(name)]:
            yield Finding(
                kind="dlopen-unversioned",
                severity="warning",
                file=binary.file,
                count=len(names),
                text=f"{binary.file} calls dlopen on {', '.join(names)}, a name without a version that only "
                "development packages install",
                hint="patch it to open the soname, as in libcuda.so.1, or add the development package to `requires`",
                sources=tuple(names[:MAX_SOURCES]),
            )
