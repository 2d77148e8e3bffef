# nvcc and its stages, hipcc, Triton, and the CUDA run time.
rules:
- kind: native-arch-without-gpu
  cause: direct
  when: ["compute_No CUDA", "compute_native", "compute_'", "no GPU was detected", "Failed to detect a default CUDA arch",
         "cannot determine amdgcn architecture", "cannot determine nvptx64 architecture"]
  hint: The arch `native` needs a GPU in the builder. List the archs in {archs}.
  example: "nvcc fatal   : Unsupported gpu architecture 'compute_native'"
- kind: unsupported-arch
  cause: direct
  when: ["nsupported gpu architecture", "nsupported CUDA gpu architecture", "nsupported HIP gpu architecture",
         "is not defined for option 'gpu-", "invalid target ID", "Unknown CUDA arch", "Unsupported .target"]
  match: '(?:architecture:?|Value|target ID|CUDA arch|\.target) [''(]?(?P<arch>[\w.]*)'
  example: "nvcc fatal   : Unsupported gpu architecture 'compute_120'"
- kind: unsupported-host-compiler
  cause: direct
  when: ["unsupported GNU version", "unsupported clang version", "unsupported Microsoft Visual Studio version",
         "is greater than the maximum required version by CUDA"]
  hint: Name a host compiler that this nvcc supports in {host_compiler}, or choose a newer CUDA with {toolkit}.
  hints:
    cukiln: Choose a newer release with {toolkit}, or build on `local`, which picks a compiler that nvcc supports.
    windows: This MSVC is newer than the toolkit. Install a newer CUDA, or an older MSVC toolset, selected with `vcvarsall.bat x64 -vcvars_ver=14.NN` or the project's Platform Toolset.
  example: "host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!"
- kind: glibc-header-clash
  cause: direct
  when: ["exception specification is incompatible", "\"_Float32\" is undefined", "\"_Float128\" is undefined",
         "\"__Float32x4_t\" is undefined"]
  match: 'mathcalls|math_functions|_?Float\d+\w*" is undefined'
  hint: This CUDA is older than the distro's glibc headers. Choose a newer one with {toolkit}, or build against an older sysroot.
  example: 'mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi"'
- kind: ptx-version
  cause: direct
  when: ["Unsupported .version", "requires PTX ISA", "PTX was compiled with an unsupported toolchain"]
  hint: The PTX is newer than the ptxas or driver that reads it. Take all tools from one toolkit, or update the driver.
  example: "ptxas a.ptx, line 9; fatal   : Unsupported .version 8.8; current version is '8.4'"
- kind: instruction-needs-other-arch
  cause: direct
  when: ["requires .target", "not supported on .target", "cannot be compiled for architecture"]
  match: '(?:not supported on \.target|compiled for architecture) ''(?P<arch>\w+)|requires \.target'
  hint: Guard this code with __CUDA_ARCH__, or compile the file only for archs that have it (wgmma needs 90a, not 90).
  example: "ptxas a.compute_70.ptx, line 7; error   : Feature 'ldmatrix' requires .target sm_75 or higher"
- kind: too-much-gpu-memory
  cause: direct
  when: ["uses too much ", "local memory (", "out of resource: shared memory", "Formal parameter space overflowed"]
  match: 'uses too much|local memory \(\d+\) exceeds|out of resource|space overflowed'
  hint: Use smaller tiles or arguments. Past 48 KB, shared memory must be dynamic and asked for at run time.
  example: "ptxas error   : Entry function 'k' uses too much shared data (0xc400 bytes, 0xc000 max)"
- kind: compiler-crash
  cause: direct
  when: ["died due to signal", "died with status 0x", "internal compiler error",
         "Internal Compiler Error", "frontend command failed due to signal", "LLVM ERROR: ", "signal terminated program",
         "unable to execute command: ", "terminated with signal", "compiler unexpectedly panicked"]
  hint: &compiler-crash The compiler itself failed. Try another release or a lower -O for this file, and report it with the source.
  example: "nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)"
- kind: compiler-crash
  cause: direct
  when: ["PLEASE submit a bug report"]
  above: 'Assertion .*fail|UNREACHABLE executed|what\(\):|out of memory|(?:free|malloc)\(\): '
  hint: *compiler-crash
  example: "PLEASE submit a bug report to the address below and include the crash backtrace."
- kind: host-flag-passed-to-nvcc
  cause: direct
  when: ["Unknown option '-"]
  match: 'nvcc fatal'
  example: "nvcc fatal   : Unknown option '-fPIC'"
- kind: device-link-error
  cause: direct
  when: ["nvlink error", "nvlink fatal", "Unresolved extern function"]
  example: "nvlink error   : Undefined reference to '_Z1fv' in 'a.o' (target: sm_80)"
- kind: ptxas-error
  cause: direct
  when: ["ptxas error", "ptxas fatal", "; error ", "; fatal "]
  match: '^ptxas (?:error|fatal(?! +: Ptx assembly aborted)|.*; (?:error|fatal))'
  example: "ptxas a.compute_80.ptx, line 21; error   : Unknown modifier '.foo'"
- kind: host-compiler-not-found
  cause: direct
  when: ["Cannot find compiler 'cl.exe'", "Microsoft Visual C++ 14.0 or greater is required"]
  hint: nvcc needs MSVC on Windows. Install Visual Studio's C++ build tools, and build from their x64 Native Tools prompt, which puts cl.exe on PATH.
  example: "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH"
- kind: nvcc-error
  cause: direct
  when: ["nvcc fatal", "nvcc error", "fatbinary fatal"]
  match: '^(?!.*Failed to preprocess host compiler)'
  example: "nvcc fatal   : redefinition of argument 'std'"
- kind: cuda-not-found
  cause: direct
  when: ["No CMAKE_CUDA_COMPILER could", "Failed to find nvcc", "Could not find nvcc", "Could not find `nvcc`",
         "CUDA_HOME environment variable is not set", "Specify CUDA_TOOLKIT_ROOT_DIR", "No CUDA toolset found",
         "CUDA Toolkit not found"]
  match: '^(?!-- )'  # CMake's status lines tell of searches that the project may survive
  hint: The driver alone has no nvcc, and the toolkit's installer does not put it on PATH. Install the toolkit, and add /usr/local/cuda/bin to PATH or name it with {toolkit}.
  hints:
    cukiln: nvcc is on PATH in the build. Set the project's own variable for it {cmake_variable}, or patch its search.
    windows: The driver alone has no nvcc. Install the CUDA toolkit, and configure in a new prompt, which has CUDA_PATH; or set CUDAToolkit_ROOT.
    container: Build from a CUDA image that has nvcc, one tagged -devel, or put the toolkit's bin directory on PATH.
  example: "  No CMAKE_CUDA_COMPILER could be found."
- kind: missing-libcuda
  cause: direct
  when: ["-lcuda", "libcuda.so.1"]
  match: '(?:cannot find|unable to find library) -lcuda\b|libcuda\.so\.1: cannot open'
  hint: libcuda belongs to the driver, and not to the toolkit. Run this step where a driver is installed; in a container, with --gpus all.
  example: "/usr/bin/ld: cannot find -lcuda"
- kind: rocm-not-found
  cause: direct
  when: ["cannot find ROCm device library", "cannot find HIP runtime", "cannot find libdevice", "cannot find CUDA installation"]
  hint: Install the device libraries, and tell Clang where they are with --rocm-path or --cuda-path.
  example: "clang: error: cannot find ROCm device library; provide its path via '--rocm-path'"
- kind: torch-cuda-mismatch
  cause: direct
  when: ["mismatches the version that was used to compile"]
  hint: Build with the CUDA major version that PyTorch was built with, or install a PyTorch for this toolkit.
  example: "The detected CUDA version (13.0) mismatches the version that was used to compile"
- kind: no-kernel-image
  cause: direct
  when: ["no kernel image is available", "hipErrorNoBinaryForGpu", "Arch conditional MMA instruction used without"]
  arch-within: [60, 5]
  hint: The binary has no code for this GPU. Add its arch to {archs}, or ship PTX for an older one.
  example: "RuntimeError: CUDA error: no kernel image is available for execution on the device"
- kind: no-gpu
  cause: indirect
  when: ["no CUDA-capable device", "driver version is insufficient", "Found no NVIDIA driver", "could not select device driver"]
  hint: The builder has no usable GPU or driver. Leave out the steps that run GPU code, or run them elsewhere.
  hints:
    cukiln-cmake: A build has no GPU. Leave such tests out with `options.skip_tests` in matrix.yaml.
    cukiln: A build has no GPU. Turn off the steps that run GPU code; `cukiln test` runs the installed package on one.
  example: "CUDA error: no CUDA-capable device is detected"
- kind: no-archs-given
  cause: indirect
  when: ["arch_list[-1] += "]
  then: '^IndexError'
  hint: PyTorch found no GPU from which to take the archs. List them in TORCH_CUDA_ARCH_LIST.
  example: "    arch_list[-1] += '+PTX'"
- kind: mlir-error
  cause: direct
  when: ["error: "]
  match: '^(?:loc\(.*\)|\S+\.(?:py|mlir|tt\w*ir):\d+:\d+): error: (?!.*\[[a-z-]+\]$)(?P<key>.{0,200})'
  arch-within: [100, 200]
  hint: Under Triton, MLIR_ENABLE_DUMP=1 prints the IR before each pass, which shows the pass that rejects it.
  example: "kernels.py:21:9: error: operand #0 does not dominate this use"
