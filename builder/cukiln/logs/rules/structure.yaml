# The shape of a build: its commands, phases, verdicts and facts. None of these is a finding.
rules:
- {kind: line-start, role: line-start, example: "ptxas info : 0 bytes gmem",
   when: ["ptxas /", "ptxas ,", "ptxas info", "ptxas warn", "ptxas error", "ptxas fatal", "nvcc fatal", "nvcc error",
          "nvcc warning", "nvlink ", "[ 0%", "[ 1", "[ 2", "[ 3", "[ 4", "[ 5", "[ 6", "[ 7", "[ 8", "[ 9", "[100%]",
          "[  ", "[sm_", "-- The ", "-- Found", "-- Could", "-- Install", "-- Perf", "-- Detect", "-- Check", "-- CUDA",
          "-- Using", "-- Enable", "-- Looking", "INFO: ", "Finish: ", "Start: ", "Warning: ", "CMake Warning",
          "make[", "gmake[", "patching file", "Hunk #", "Cloning into", "setting SOURCE", "sh: ", "/bin/sh: ", "/usr/bin/ld",
          "In file included", "Traceback (", "Provides: ", "Requires: ", "Requires(", "Building target", ">>> ",
          "Building for target", "Package \"", "compilation terminated", "Child return", "DEBUG util"]}

# Commands that only report or pass on a failure do not start a step of their own.
- {kind: traced-command, role: command, when: ["+ "], example: "+ make -j4",
   match: '^\+ (?!(?:\S*/)?(?:exit|false|cat|tail|head|echo|printf|return|kill|wait|popd|true|set|trap|:|dmesg|xargs|find|jobs)(?: |$)|\w+=\d*$|.?\[.? \d+ |test \d+ |for |\d|- )[\w/.''-]'}
- {kind: container-step, role: command, when: ["STEP ", "Step ", "##[group]Run ", "] RUN "], example: "STEP 2/4: RUN make",
   match: '^(?:STEP|Step) \d+/\d+ ?:|##\[group\]Run |\[[\w -]*\d+/\d+\] RUN '}
- {kind: file-list, role: command, when: ["Processing files: "], match: '^Processing files: ',
   example: "Processing files: tiny-1.0-1.x86_64"}

- {kind: rpm-phase, role: phase, when: ["Executing(%"], example: "Executing(%build): /bin/sh -e /var/tmp/rpm-tmp.a",
   match: '^Executing\(%(?P<value>prep|conf|build|install|check|generate_buildrequires|clean)\)'}
- {kind: files-phase, role: phase, title: files, when: ["Processing files: "], match: '^Processing files: ',
   example: "Processing files: tiny-1.0-1.x86_64"}
- {kind: mock-phase, role: phase, when: ["Start: "], example: "Start: chroot init",
   match: '^Start: (?P<value>chroot init|build setup|rpmbuild|clean chroot|buildsrpm)'}
- {kind: ci-phase, role: phase, when: ["##[group]Run "], match: '^##\[group\]Run (?P<value>.{1,40})',
   example: "##[group]Run cmake --build build"}

# %doc and %license run even after an error in %files, so they prove nothing.
- {kind: script-starts, role: restart, when: ["Executing(%", "Complete!"], example: "Executing(%install): /bin/sh -e x",
   match: '^Executing\(%(?:mkbuilddir|prep|conf|build|install|check|generate_buildrequires)\)|Complete!(?:$| [A-Z])'}
- {kind: packaged, role: succeeded, example: "Wrote: /builddir/build/RPMS/tiny-1.0-1.x86_64.rpm",
   when: ["Wrote: ", "INFO: Done(", "Executing(%clean)", "Executing(rmbuild)", "dpkg-deb: building package",
          "Job succeeded", "Finished: SUCCESS", "Successfully tagged ", "naming to "],
   match: '^Wrote: \S+(?<!src)\.rpm\b|INFO: Done\(|Executing\((?:%clean|rmbuild)\)|dpkg-deb: building|Job succeeded|Finished: SUCCESS|Successfully tagged|naming to \S+/'}
- {kind: tool-succeeded, role: passed, example: "-- Build files have been written to: /src/build",
   when: ["-- Build files have been", "[100%] Built target", "100% tests passed", "Successfully installed ",
          "Successfully built ", "BUILD SUCCESS", "Finished `", "Finished release", "Finished dev", "test result: ok",
          "Result: PASS", "All tests successful", "Build targets in project", "config.status: creating ", "(ignored)",
          " passed", "[  PASSED  ]", " 0 failures", "no work to do", "Build completed successfully",
          "build succeeded", "tests passed"],
   match: '^-- Build files|\[100%\] Built|100% tests|Successfully (?:inst|built)|(?:\[INFO\] )?BUILD SUCCESS|Finished (?:`|release|dev)|test result: ok|Result: PASS|All tests succ|Build targets|config\.status: cr|\S*make\S*: .*\(ignored\)|=* ?\d+ passed(?!.*\d (?:failed|error))|\[  PASSED  \]|\d+ (?:runs|tests|examples),(?: \d+ assertions,)? 0 failures(?!, [1-9]\d* error)|ninja: no work|INFO: Build completed|build succeeded|All (?:\d+ )?tests passed'}
- {kind: tolerated, role: passed, when: ["+ :", "+ true"], match: '^\+ (?::|true)$', example: "+ :"}
- {kind: last-job, role: passed, when: ["] Linking ", "] LINK "], match: '\[(\d+)/\1\] (?:Linking|LINK) ',
   example: "[12/12] LINK libcutlass.so"}
- {kind: unittest-passed, role: passed, when: ["OK"], match: '^OK(?: \((?:skipped|expected)[^)]*\))?$', example: OK}

- {kind: job-failed, role: job-failed, example: "FAILED: kernels/gemm.cu.o",
   when: ["FAILED: ", "subprocess-exited-with-error", "= FAILURES =", "= ERRORS =", "Failed to resolve the transaction",
          "COMPILATION ERROR", "Transaction test error", "Transaction check error", "failed to run custom build command", "FAILURE: Build failed"],
   match: '^FAILED: \S|error: subprocess-exited|=+ (?:FAILURES|ERRORS) =|Failed to resolve the|\[ERROR\] COMPILATION|error: failed to run custom|FAILURE: Build|(?:Error: )?Transaction (?:test|check) error'}
- {kind: make-failed, role: failed, when: ["make: *** ", "]: *** ", ".  Stop.", "ninja: build stopped", "ninja: error", "scons: *** "],
   match: '^\S*make(?:\[\d+\])?: \*\*\* (?!Waiting|Deleting)|\S+:\d+: \*\*\* |ninja: (?:build stopped|error)|scons: \*\*\*',
   example: "make[2]: *** [Makefile:12: gemm.o] Error 1"}
- {kind: compiler-failed, role: failed, example: "collect2: error: ld returned 1 exit status",
   when: ["collect2: error", "linker command failed", "detected in the compilation", "Ptx assembly aborted",
          "could not compile", "aborting due to", "-- Configuring incomplete", "CMake Generate step failed",
          "failed with exit", "A full log can be found", "lto-wrapper failed", "linking with `", "Failed to preprocess host"],
   match: '^collect2: error: ld ret|nvcc fatal +: Failed to preprocess|\S+ error: (?:\S+ )?(?:linker )?command failed|\d+ (?:catastrophic )?errors? detected in|ptxas fatal +: Ptx assembly|error: (?:could not compile|aborting due|linking with|command .* failed with exit)|-- Configuring inc|CMake Generate step|A full log can|\S+ error: lto-wrapper failed|\S*(?:autoreconf|autom4te|aclocal)\S*: .*failed with exit'}
- {kind: tests-failed, role: failed, example: "The following tests FAILED:",
   when: ["tests FAILED", "Errors while running CTest", "test result: FAILED", "FAILED (", "Result: FAIL", "FAIL\t",
          " failed in ", " failed, ", " error in ", " errors in ", " errors, ", "error: test failed", "target failed",
          "targets failed", "FAILED TEST", "Summary of Failures", " failure"],
   match: '^The following tests FAILED|Errors while running CTest|test result: FAILED|FAILED \((?:fail|err)|Result: FAIL|FAIL\t|=* ?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ \w+)* in [\d.]+ ?s|error: (?:test|\d+ targets?) failed|\d+ FAILED TEST|Summary of Failures|\d+ (?:runs|tests|examples),(?: \d+ assertions,)? (?:[1-9]\d* failure|0 failures, [1-9]\d* error)'}
- {kind: wrapper-failed, role: failed, example: "ERROR: Failed building wheel for tiny",
   when: ["CalledProcessError", "Failed building ", "Failed to build ", "metadata-generation-failed", "BUILD FAILURE",
          "BUILD FAILED", "Error compiling objects", "npm ERR! code", "npm error code", "rake aborted!", "Backend subprocess",
          "did NOT complete", "Not all dependencies satisfied", "Some packages could not be found", "Execution halted",
          "Transaction failed", "Rpm transaction failed", "evaluation failed", "Error: command ",
          "dh_auto_", "*** Error code", "Failed to import: ", "Node.js v"],
   match: '^subprocess\.CalledProcessError|\S*(?:Compile|Link|Exec)Error: command|(?:ERROR: )?Failed (?:building|to build) |error: metadata-gen|(?:\[INFO\] )?BUILD FAIL|RuntimeError: Error compiling objects|npm (?:ERR!|error) code|rake aborted|ERROR Backend|\S+ Build did NOT|Not all dependencies|Error: Some packages|Execution halted|(?:Rpm t|T)ransaction failed|evaluation failed|dh_auto_\w+: error|\*\*\* Error code \d+$|Failed to import: |Node\.js v[\d.]+$'}
- {kind: make-waits, role: waiting, when: ["*** Waiting for unfinished"], example: "make: *** Waiting for unfinished jobs...."}
# rpmbuild prints this on stdout, so under mock it can come before the errors.
- {kind: rpmbuild-failed, role: verdict, when: ["RPM build errors"], match: '^RPM build errors', example: "RPM build errors:"}
- {kind: build-failed, role: failed, ends: true, example: "error: Bad exit status from /var/tmp/rpm-tmp.a (%build)",
   when: ["Bad exit status", "ERROR: Exception(", "ERROR: Command failed", "EXCEPTION: [",
          "Copr build error", "mockbuild.exception", "did not complete successfully", "failed to solve",
          "returned a non-zero code", "building at STEP", "##[error]Process", "##[error]The ", "ERROR: Job failed",
          "Finished: FAILURE", "dpkg-buildpackage: error", "==> ERROR: A failure", "BuildError: "],
   match: '^error: Bad exit status|ERROR: (?:Exception\(|Command failed|Job failed|process "|failed to (?:solve|build))|EXCEPTION: \[|Copr build error|mockbuild\.exception|The command .* returned a non-zero|(?:Error: )?(?:error )?building at STEP|##\[error\](?:Process|The )|Finished: FAILURE|dpkg-buildpackage: error|==> ERROR: A failure|BuildError: '}

- {kind: cuda-object, role: object, title: CUDA, when: ["] Building CUDA ", "] Building NVCC ", "] CUDA ", "] Compiling Cuda "],
   example: "[ 10%] Building CUDA object a.cu.o"}
- {kind: hip-object, role: object, title: HIP, when: ["] Building HIP"], example: "[1/9] Building HIP object a.hip.o"}
- {kind: cxx-object, role: object, title: C++, when: ["] Building CXX ", "] CXX ", "] Compiling C++ "], example: "[4/12] CXX x.cpp"}
- {kind: c-object, role: object, title: C, when: ["] Building C ", "] Compiling C "], example: "[1/9] Compiling C object a.c.o"}

- {kind: archs, role: fact, example: "-- Using CUDA architectures: 75;86",
   when: ["rchitectures: ", "CUDA_ARCHITECTURES", "NVCC_ARCHS", "CUDA_ARCH_LIST=", "GPU_TARGETS", "HIP_ARCHITECTURES", "] CUDA sm_"],
   match: '(?:(?:CUDA|HIP|GPU) [\w ]{0,20}[aA]rchitectures: |(?:_ARCHITECTURES|_NVCC_ARCHS|TORCH_CUDA_ARCH_LIST|GPU_TARGETS)(?::STRING)?=|\] CUDA )["'']?(?P<value>(?:(?:sm_|gfx)?\d[\w.+-]*+[;, ]?)+)'}
- {kind: arch-flags, role: fact, when: ["arch=compute_", "arch=sm_", "-arch sm_", "-arch=gfx", "architecture=sm_"],
   example: "nvcc -gencode arch=compute_80,code=sm_80 -c a.cu"}
- {kind: cuda, role: fact, when: ["identification is NVIDIA", "Cuda compilation tools", "Found CUDAToolkit"],
   match: '(?:is NVIDIA |tools, release |Found CUDAToolkit.{0,300}version ")(?P<value>\d+\.\d+)',
   example: "-- The CUDA compiler identification is NVIDIA 12.6.20"}
- {kind: host-compiler, role: fact, when: ["CXX compiler identification is", "C compiler identification is"],
   match: 'identification is (?P<value>\w+ [\d.]+)', example: "-- The CXX compiler identification is GNU 14.1.1"}
- {kind: hip, role: fact, when: ["HIP compiler identification is", "HIP version: "],
   match: '(?:identification is|HIP version:) (?P<value>(?:\w+ )?\d[\d.]+)', example: "HIP version: 6.2.41133"}
- {kind: cmake, role: fact, when: ["CMake Version: ", "cmake version "], match: 'ersion:? (?P<value>\d[\d.]+)',
   example: "cmake version 3.28.3"}
- {kind: mock, role: fact, when: ["Mock Version: "], match: 'Mock Version: (?P<value>\d[\d.]*)', example: "Mock Version: 5.6"}
- {kind: chroot, role: fact, when: [") Config("], match: ' Config\((?P<value>[\w.+-]+)\)',
   example: "INFO: Start(a.src.rpm) Config(fedora-43-x86_64)"}
- {kind: package, role: fact, when: ["Wrote: "], match: '^Wrote: (?:\S*/)?(?P<value>[^\s/]+(?<!src)\.rpm)\b',
   example: "Wrote: /builddir/build/RPMS/tiny-1.0-1.x86_64.rpm"}
- {kind: duration, role: fact, when: [" minutes "], match: 'Config\([\w.+-]+\) (?P<value>\d{1,6} minutes \d\d? seconds)',
   example: "INFO: Done(a.src.rpm) Config(child) 7 minutes 10 seconds"}
- {kind: epoch, role: fact, when: ["SOURCE_DATE_EPOCH="], match: 'SOURCE_DATE_EPOCH=(?P<value>\d{1,10})\b',
   example: "setting SOURCE_DATE_EPOCH=1636416000"}
- {kind: source-date, role: fact, when: ["CommitDate:", "Date:  "], example: "CommitDate: Thu Apr 11 21:33:40 2024 -0400",
   match: 'Date: +\w{3} (?P<value>\w{3} \d\d? [\d:]{8} \d{4} [+-]\d{4})'}
