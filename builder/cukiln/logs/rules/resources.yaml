# The machine gave out: time, disk or memory.
rules:
- kind: timeout
  cause: decisive
  ends: true
  when: [") expired for command", "Copr timeout", "exceeded the maximum execution time", "execution took longer than",
         "Build timed out", "has timed out after", "Too long with no output", "Job seems to be stuck",
         "DUE TO TIME LIMIT", "Build killed with signal"]
  match: 'Timeout\(\d+\) expired|Copr timeout|maximum execution time|Job failed: execution|Build timed out|The action .* has timed out|no output|be stuck|TIME LIMIT|minutes of inactivity'
  hint: Raise the time limit, or do less in one job. If the log stops long before the limit, the last step hangs.
  hints: {cuda: "Raise the time limit, or compile for fewer archs: nvcc repeats nearly all its work for each."}
  example: "ERROR: Timeout(3600) expired for command:"
- kind: no-space
  cause: decisive
  when: ["No space left on device", "no space left on device", "Disk quota exceeded", "more space needed on the",
         "more space on the", "not enough space on the disk",
         "error: when writing output to"]  # GCC had opened the file; the reason that it adds is that of an older call
  hint: Free disk space, or point TMPDIR and the build directory at a larger file system.
  hints: {cuda: "nvcc writes large temporary files to TMPDIR, which is often a small /tmp. Point it at a larger file system, or free space."}
  example: "a.cu:9:1: fatal error: error writing to /tmp/cc1.s: No space left on device"
- kind: out-of-memory
  cause: direct
  when: ["died due to signal 9", "Killed signal terminated program", "internal compiler error: Killed",
         "virtual memory exhausted", "out of memory allocating", "LLVM ERROR: out of memory", "Cannot allocate memory",
         "terminated with signal 9", "unable to execute command: Killed", "std::bad_alloc", "OutOfMemoryError",
         "heap out of memory", "Memory allocation failure", "(signal: 9, SIGKILL", "memory exhausted", "OOMKilled",
         "Out of memory: Kill", "error: out of memory", "error: Out of memory", "signal: killed", "Out of memory.", "error C1060"]
  hint: The machine ran out of memory. Run fewer jobs at once with {jobs}, or add memory or swap.
  hints: {cuda: "The machine ran out of memory, and one large CUDA file can take 4 GB. Run fewer jobs at once with {jobs}, or add memory."}
  example: "nvcc error   : 'cicc' died due to signal 9 (Kill signal)"
- kind: out-of-memory
  cause: indirect
  when: ["Killed", "Error 137", "code: 137", "code 137", "status 137", "MemoryError", "oom-kill", "oom_kill"]
  match: '^Killed$|\S+: line \d+: +\d+ Killed|\S*make\S*: \*\*\* .*(?:Killed|Error 137)|.*(?:exit|non-zero) (?:code:?|status) 137|MemoryError|.*Detected \d+ oom.kill'
  hint: SIGKILL usually comes from the out-of-memory killer. Run fewer jobs at once with {jobs}, or raise the memory limit.
  example: "make: *** [Makefile:3: gemm.o] Killed"
- kind: interrupted
  cause: nearby
  when: ["] Terminated", "] Interrupt", "interrupted by user", "The operation was canceled", "received a shutdown signal",
         "KeyboardInterrupt", "Operation cancelled by user"]
  example: "make: *** [Makefile:3: gemm.o] Terminated"
