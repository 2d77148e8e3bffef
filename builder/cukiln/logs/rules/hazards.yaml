# What can be wrong with a build that succeeds.
rules:
- kind: dead-kernel
  when: ["cutlass3x_sm90_"]
  match: '(?P<source>cutlass3x_sm90_\w++\.cu)'
  needs-arch: [sm_90a]
  title: cutlass3x sm90 (Hopper) sources were built without 90a, so their kernels are stubs that fail when run
  hint: Build for 90a instead of 90, as in -DCUTLASS_NVCC_ARCHS=90a. Both run on the same GPUs.
  hints: {cukiln: "Write 90a for 90 in {archs}. Both run on the same GPUs."}
  example: |
    -- CUDA Compilation Architectures: 80;90
    [ 22%] Building CUDA object cutlass3x_sm90_tensorop_gemm_f16.cu.o
- kind: dead-kernel
  when: ["cutlass3x_sm100_"]
  match: '(?P<source>cutlass3x_sm100_\w++\.cu)'
  needs-arch: [sm_100a, sm_100f, sm_101a, sm_101f, sm_103a, sm_103f, sm_110a, sm_110f]
  title: cutlass3x sm100 (Blackwell) sources were built without 100a or 100f, so their kernels are stubs
  hint: Build for 100f or 100a instead of 100.
  example: |
    -- CUDA Compilation Architectures: 100
    [ 22%] Building CUDA object cutlass3x_sm100_tensorop_gemm_f16.cu.o
- kind: dead-kernel
  when: ["cutlass3x_sm120_"]
  match: '(?P<source>cutlass3x_sm120_\w++\.cu)'
  needs-arch: [sm_120a, sm_120f, sm_121a, sm_121f]
  title: cutlass3x sm120 sources were built without 120a or 120f, so their kernels are stubs
  hint: Build for 120f or 120a instead of 120.
  example: |
    -- CUDA Compilation Architectures: 120
    [ 22%] Building CUDA object cutlass3x_sm120_tensorop_gemm_f8.cu.o
- kind: ptxas-advisory
  severity: warning
  when: ["Advisory: "]
  match: 'ptxas (?P<source>[^,]*+), line \d++; \w++ *+: (?P<text>Advisory: (?P<key>.{0,60}+).*+)'
  hint: The code works, but may be slow on later GPUs. Update the library that emits this instruction.
  example: "ptxas a.compute_86.ptx, line 9; info    : Advisory: Modifier '.sp::ordered_metadata' should be used"
- kind: wgmma-serialized
  severity: warning
  when: ["wgmma.mma_async instructions are serialized"]
  match: '(?P<text>(?:\(C\d+\) )?Potential Performance Loss: (?P<key>.*?))(?: in (?:the )?function ''(?P<source>\w+)''|$)'
  arch: sm_90a  # the only target that has wgmma
  hint: Tensor cores wait on each other here. Inline the calls inside the wgmma pipeline, and build with -DNDEBUG.
  example: "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized due to a call"
- kind: register-spill
  severity: warning
  when: ["bytes spill stores"]
  match: '(?:function ''(?P<source>\w+)'', |frame, )[1-9]\d* bytes spill stores'
  in-ptxas-run: true
  title: kernels spill registers to local memory
  hint: Use smaller tiles, or allow more registers with __launch_bounds__ or -maxrregcount.
  example: "    48 bytes stack frame, 44 bytes spill stores, 52 bytes spill loads"
- kind: register-spill
  severity: warning
  when: ["GPRs Spill: "]
  match: 'GPRs Spill: [1-9]'
  not-after: 'SGPRs Spill: [1-9]'  # a kernel's scalar registers come first, and then its vector ones
  title: kernels spill registers to scratch memory
  hint: Use smaller tiles, or allow more registers with __launch_bounds__.
  example: "a.hip:4:1: remark:     VGPRs Spill: 12 [-Rpass-analysis=kernel-resource-usage]"
- kind: deprecated-arch
  severity: warning
  when: ["deprecated compute capabilities", "architectures are deprecated"]
  match: '(?P<text>(?:Using unsupported or deprecated compute capabilities|(?:nvcc warning.*)?The) (?P<arch>[\d;]+|''.*'')(?: architectures are deprecated)?)'
  hint: &deprecated Later toolkits drop these archs (CUDA 13 has none before 75). Take them out of {archs}, or keep the older toolkit.
  example: "  Using unsupported or deprecated compute capabilities 52;61.  Support may be removed"
- kind: deprecated-arch
  severity: warning
  when: ["offline compilation for architectures prior"]
  match: 'prior to \D*(?P<key>\d{2,3})'
  archs-below: true
  hint: *deprecated
  example: "nvcc warning : Support for offline compilation for architectures prior to '<compute/sm/lto>_75' will be removed"
- kind: native-arch-without-gpu
  severity: warning
  when: ["Cannot find valid GPU for '-arch=native'"]
  hint: nvcc fell back to its default arch. List the archs that the package is for in {archs}.
  example: "nvcc warning : Cannot find valid GPU for '-arch=native', default arch is used"
- kind: unsupported-host-compiler
  severity: warning
  fallback: true
  when: ["-allow-unsupported-compiler"]
  match: '(?<!flag '')-allow-unsupported-compiler(?!'' can)'
  title: -allow-unsupported-compiler turns off nvcc's check of the host compiler
  hint: Give nvcc a host compiler that it supports, with -ccbin or CMAKE_CUDA_HOST_COMPILER.
  example: "nvcc -allow-unsupported-compiler -c a.cu"
- kind: network-use
  severity: warning
  when: ["git clone", "git fetch", "git submodule update", "curl ", "wget ", "pip install", "pip3 install", "npm install",
         "npm ci", "go: downloading", "Updating crates.io index", "Performing download step", "Downloading from central"]
  match: '^\++ (?:\S*/)?(?P<key>git (?:clone|fetch)(?=.*(?:://|@))|git submodule update|(?:curl|wget)(?=.*://)|(?:python\S* -m )?pip3? install(?!.*--no-index)|npm (?:install|ci)(?!.*--offline))|go: downloading|Updating crates|Downloading from central|(?:\[.{3,12}\] )?Performing download step \((?:git|download)'
  hint: What is fetched can change or vanish. Pin it to a commit or a checksum.
  hints:
    cukiln: Builds have no network. Put what is fetched into `package.sources` in matrix.yaml.
    rpm: What is fetched can change, and mock and Koji have no network. Ship it as a Source with a checksum.
  example: "+ git clone --depth 1 https://example.org/tiny.git"
- kind: fuzzed-patch
  severity: warning
  when: [" with fuzz "]
  match: '^Hunk #\d+ succeeded at \d+ with fuzz'
  hint: The hunk may have landed in the wrong place. Rebase the patch, and apply it with --fuzz=0.
  example: "Hunk #1 succeeded at 21 with fuzz 2 (offset 8 lines)."
- kind: signature-check-skipped
  severity: warning
  when: ["skipped PGP checks", "skipped OpenPGP checks", "--nogpgcheck", "--no-gpgchecks", "--allow-unauthenticated",
         "cannot be authenticated", ": NOKEY"]
  match: '(?P<key>skipped (?:Open)?PGP checks for \d+)|^(?!.*Executing command)'
  hint: Give these repositories their signing keys, and turn the check of signatures back on.
  example: "Warning: skipped OpenPGP checks for 3 packages from repository: cuda"
- kind: ptxas-warning
  severity: warning
  fallback: true
  when: ["ptxas warning", "nvlink warning", "nvcc warning", "; warning "]
  match: '^(?:ptxas|nvlink|nvcc) (?:(?P<source>[^,]*), line \d+; )?warning *: (?P<key>[^''\d]{0,60}).*?(?P<target>\(target: \w+\))?$'
  example: "ptxas warning : Stack size for entry function 'k' cannot be statically determined"
- kind: compiler-warning
  severity: note
  fallback: true
  passes: true
  when: [": warning"]
  match: '^(?P<source>[A-Za-z]:[\\/][^:]*?\.\w++|[^ :(]++)(?::[0-9:]++|\([0-9,]++\) ?:) warning(?:: (?>(?:[^[]*+\[(?!-W))*)[^[]*+)?(?P<key> #\d+-D| C\d++|\[-W[^\]]*+|)'
  example: "a.c:3:7: warning: unused variable 'x' [-Wunused-variable]"
