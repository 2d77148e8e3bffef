"""Stands in for cutlass_profiler: its filters, its CSV and its ways of stopping. A kernel's name picks its fate."""

import os
import sys
import time

root = os.environ["HOME"]
options = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
with open(os.environ["CUDA_FAKE_CALLS"], "a") as calls:  # noqa: PTH123
    print(repr(options | {"env": sorted(os.environ)}), file=calls)
with open(f"{root}/usr/share/doc/lib/kernels.txt") as listing:  # noqa: PTH123
    kernels = listing.read().split()
if "device-info" in options:
    sys.exit("version `GLIBC_2.99' not found" if "too_new" in kernels else 0)

timing = options.get("verification-enabled") == "false"
has_reference = os.access(f"{root}/usr/lib64/libcutlass_reference.so.3.5", os.F_OK)
m, n, k = (int(options.get(name, 1)) for name in "mnk")
wanted, ignored = (options.get(name, "?").split(",") for name in ("kernels", "ignore-kernels"))
with open(f"{options['output']}.gemm.csv", "w", buffering=1) as rows:  # noqa: PTH123
    print("Problem,Provider,OperationKind,Operation,Disposition,Status,m,Bytes,Flops,Runtime,GFLOPs", file=rows)
    for name in kernels:
        if not any(part in name for part in wanted) or any(part in name for part in ignored):
            continue
        if "picky" in name or ("align8" in name and m % 8) or ("void" in name and "beta" in options):
            continue
        if m * n > 10**10:
            sys.exit("terminate called after throwing an instance of 'std::bad_alloc'")
        if "crash" in name or ("tires" in name and timing):
            rows.write(f"1,CUTLASS,gemm,{name},passed,success,{m},1,2,0.1")
            sys.exit("an illegal memory access was encountered")
        if "hang" in name:
            time.sleep(60)
        disposition = "passed"
        if timing or not has_reference or ("hostonly" in name and options["verification-providers"] != "host"):
            disposition = "not_verified"
        elif "wrong" in name and options.get("beta"):
            disposition = "incorrect"
        fate = "failed,internal" if "refuse" in name else f"{disposition},success"
        print(f"1,CUTLASS,gemm,{name},{fate},{m},1,{2 * m * n * k},{m / 1000 * timing},", file=rows)
        if "refuse" in name:
            sys.exit(1)
