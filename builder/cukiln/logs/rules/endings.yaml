# The words with which tools end: in success, from the whole build's down to one step's, and in failure.
rules:
- {kind: packaged, role: succeeded, example: "Wrote: /builddir/build/RPMS/tiny-1.0-1.x86_64.rpm",
   when: ["Wrote: ", "INFO: Done(", "Executing(%clean)", "Executing(rmbuild)", "dpkg-buildpackage: ", "Status: successful",
          "Resource usage summary:", "# Automatic uploading is disabled", "==> Finished making: ", " finished [", "packages succeeded"],
   match: '^Wrote: \S+(?:(?<!src)\.rpm|\.deb)\b|INFO: Done\(|Executing\((?:%clean|rmbuild)\)|dpkg-buildpackage: (?:info: )?(?:binary|full).* upload|Status: successful$|Resource usage summary:|# Automatic uploading|==> Finished making|Summary: (?:All )?[1-9]\d* packages? (?:finished \[|succeeded)'}
- {kind: image-built, role: succeeded, example: "Successfully tagged tiny:latest",
   when: ["Successfully tagged ", "Successfully built ", "naming to ", "writing image sha256:", "exporting manifest "],
   match: '^Successfully (?:tagged|built [0-9a-f]{12}$)|(?:#\d+ |=> => )?(?:naming to \S+/|writing image sha256:|exporting manifest .*done)'}
# GitHub's runner says nothing of success. It cleans up last, and has by then marked any failure.
- {kind: job-succeeded, role: succeeded, example: "Job succeeded",
   when: ["Job succeeded", "Finished: SUCCESS", "Cleaning up orphan processes", "Your build exited with 0", "(-) EventReactorShutdown"],
   match: '^(?:\S+ +)?Job succeeded|Finished: SUCCESS|Cleaning up orphan processes|Done\. Your build exited with 0|(?:\(-\) )?EventReactorShutdown'}
- {kind: job-ends, role: cleaning-up, example: "Post job cleanup.",
   when: ["Post job cleanup.", "Finishing: Finalize Job", "POST_BUILD State: SUCCEEDED"],
   match: '^Post job cleanup\.$|(?:##\[section\])?Finishing: Finalize Job|.{0,50}Phase complete: POST_BUILD State: SUCCEEDED'}

- {kind: tool-finished, role: finished, example: "[100%] Built target tiny",
   when: ["[100%] Built target", "100% tests passed", "Successfully installed ", "Successfully built ", "BUILD SUCCESS", "Finished `",
          "Finished release", "Finished dev", "Finished test", "Finished bench", "test result: ok", "Result: PASS", "All tests successful", " passed", "[  PASSED  ]",
          " 0 failures", "no work to do", "Build completed successfully", "uild succeeded", "dpkg-deb: building package",
          ">>> Completed installing"],
   match: '^\[100%\] Built|100% tests|(?:==> \S+ )?Successfully (?:inst|built)|(?:\[INFO\] )?BUILD SUCCESS|Finished (?:`|release|dev|(?:test|bench) \[)|test result: ok|Result: PASS|All tests succ|=* ?\d+ passed(?!.*\d (?:failed|error))|\[  PASSED  \]|\d+ (?:runs|tests|examples),(?: \d+ assertions,)? 0 failures(?!, [1-9]\d* error)|ninja: no work|INFO: Build completed|[bB]uild succeeded|All (?:\d+ )?tests passed|dpkg-deb: building|>>> Completed installing'}
- {kind: last-target, role: finished, when: ["] Linking ", "] LINK "], match: '\[(\d+)/\1\] (?:Linking|LINK) ',
   example: "[12/12] LINK libcutlass.so"}
- {kind: unittest-passed, role: finished, when: ["OK"], match: '^OK(?: \((?:skipped|expected)[^)]*\))?$', example: OK}

# These are looked for only at the end of a log.
- {kind: project-built, role: project-built, example: "  tiny.vcxproj -> D:\\tiny\\tiny.exe", when: [" -> "],
   match: '^\S.*proj -> |[\w.-]+ -> [A-Za-z]:\\.*\.(?:dll|exe)$'}
- {kind: msbuild-succeeded, role: last-line, example: "FinalizeBuildStatus:",
   when: ["FinalizeBuildStatus:", "已成功生成", "生成成功", "建置成功", "ビルドに成功しました", "빌드했습니다", "Buildvorgang wurde erfolgreich",
          "génération a réussi", "Compilación correcta", "Compilação com êxito", "успешно завершен", "Kompilacja powiodła się"]}
- {kind: errors-counted, role: last-line, reach: 6, example: "tiny - 0 error(s), 2 warning(s)", when: ["0 error", "0 Error", "Fail:", "0 failed"],
   match: '^(?:.{1,200} - |Build Finished\. )?0 [eE]rror(?:\(s\)|s), \d+ [wW]arning|Fail: +0 *$|=+ Build: 0 succeeded, 0 failed, [1-9]'}
- {kind: msbuild-done, role: last-line, example: "    0 Error(s)", when: [" 0", "0 "],
   match: '^=+ \D+: \D*[1-9]\d*\D+0\D.*=$|0 (?:Error\(s\)|Fehler|Erreur|Error[ei]|Erro\(s\)|个错误|個錯誤|エラー)|(?:Ошибок|Błędy|Errori): 0$|오류 0개'}
- {kind: installer-done, role: last-line, example: "Installed 3 packages in 20ms",
   when: [" package", "Finished processing dep", "Installed ", "[+] ", "Built successfully", "Build summary", "TEST END: ",
          "* DONE (", "Done. The new configuration"],
   match: '^(?:Installed|Audited|Checked|added) \d+ packages?\b|Finished processing dep|Installed (?:/|[A-Za-z]:\\)|\[\+\] (?:\w+ \S+ )?/|(?:I: )?Built successfully|\W*Build summary|TEST END: |\* DONE \(|Done\. The new configuration'}
- {kind: wheel-done, role: last-line, reach: 12, example: "adding 'tiny-1.0.dist-info/RECORD'",
   when: ["/RECORD'", "Built wheel ", "🛠 Installed ", "wheel written to", " produced in ", "Installing the current project", "list of installed files",
          "running install_scripts", ".egg-info", "Loading extension module", "Successfully downloaded"],
   match: '^adding \S+/RECORD|📦 Built wheel|🛠 Installed |.{0,40}Fixed-up wheel written|\d+ wheels? produced in|Installing the current|writing list of installed|running install_scripts|Writing \S+-packages\S+\.egg-info$|Loading extension module|Successfully downloaded'}
- {kind: tool-done, role: last-line, example: "scons: done building targets.",
   when: ["scons: ", "finished successfully", "Installed package `", "Replaced package `", "activating the configuration", "Home Manager activation",
          "and all succeeded", "installations completed succ", "Installation ended succ", "🍺 ", "info ok", "[SUCCESS] Took",
          "Compilation finished at", "Finished processing package", "Finished building target", " is ready  (#", "cmake_progress_start"],
   match: '^scons: (?:done building targets\.$|.* is up to date)|''(?:build|install)\w*'' finished succ|(?:Installed|Replaced) package `|activating the configuration|Starting Home Manager|NOTE: Tasks Summary.* all succeeded|All requested installations|== COMPLETED: Installation ended|🍺 +/|gyp info ok|=+ \[SUCCESS\] Took|Compilation finished at|<== Finished processing package \[(\d+) of \1\]|Finished building target: |Kernel: \S+ is ready|.* -E cmake_progress_start .* 0$'}
- {kind: script-done, role: last-line, reach: 40, example: "== Build finished successfully ==",
   when: ["ucce", "UCCE", "omplete", "OMPLETE", "inished", "INISHED", "one", "ONE", "OK", "built", "成功", "完成"],
   match: '^(?=.{0,200}+$)(?i:(?!.*(?:fail|error|unsucce|\bnot\b|incomplete|configur|cmake|download|clon|dependenc|finished at|\d/\d|step))[^a-z]*+(?:\w++\] )?(?:[\w.+-]++:? ){0,4}(?:(?:build|compil\w+|install\w*|make)(?: \w+){0,2}[: ]+(?:succe\w+|completed?|finished|done|ok)\b|(?:[\w.+-]++ ){0,4}(?:built|compiled|installed) successfully|successfully (?:built|compiled|installed)))|(?i:[^a-z]*+(?:(?:all )?(?:builds|targets) (?:completed?|succeeded|built)(?: successfully)?|(?:completed|finished) successfully)\W*$)|(?:✓|✔|✅) (?:[\w.-]+ ){0,4}[bB]uilt\b|.{0,30}(?:编译|构建|安装)(?:成功|完成)'}
- {kind: exit-status, role: last-line, reach: 4, example: "exit code: 0", when: [" 0", "=0", ":0", "'0", "one", "ONE"],
   match: '^(?i:.{0,60}?(?:(?<![a-z])(?:exit(?:ed with)?|return|rc)(?:[ _]?(?:code|status))?|returned)[:= '']+0\b)|(?i:\W*(?:all )?done\W*$)'}
- {kind: last-edge, role: last-line, example: "[9/9] Generating tiny.pc", when: ["] "],
   match: '^\[(\d+)/\1\] (?!RUN |COPY |CUDA sm_|CXX \S+$|.*\.\.\.$)|\[100%\] Linking '}
- {kind: files-placed, role: last-line, reach: 6, example: "-- Installing: /usr/lib/libtiny.so",
   when: ["-- ", "Installing ", "copying ", "removing ", "Requirement already", "RPATHs", "patching script", "stripping ",
          "checking for references", "/build/", "fixupPhase", "post-installation fixup", "modules can be imported"],
   match: '^-- (?:Installing|Up-to-date|Set (?:non-toolchain portion of )?runtime path)|Installing \S+ (?:script )?to |copying build\S+\.(?:so|pyd) ->|removing \S*build.bdist|Requirement already satisfied|shrinking RPATHs|patching script interpreter paths in /nix/|stripping \(with|checking for references to|(?:Running phase: )?fixupPhase|post-installation fixup|Check whether the following modules'}
# Nix prints its result at the margin, and indents the paths that it has yet to fetch.
- {kind: nix-result, role: last-line, reach: 6, example: "/nix/store/0123456789abcdfghijklmnpqrsvwxyz-tiny-1.0", when: ["/nix/store/"],
   match: '(?:\A|[\dZ\]] )/nix/store/\w{32}-[^\s/]+(?<!\.drv)$'}
- {kind: make-done, role: last-line, reach: 3, example: "make: Nothing to be done for 'all'.", when: ["make"],
   match: '^\S*make(?:\.exe)?(?:\[1\])? ?(?::|：) ?(?:Nothing to be done|.* is up to date|Verzeichnis .* verlassen|(?:on q|Q)uitte le rép|(?:se sale|Saliendo) del dir|(?i:uscita dalla dir|saindo do dir)|(?:в|В)ыход из каталога|.{0,6}(?:离开|離開)目|.*から出ます|.* 나감|.*(?:无需做任何事|已是最新))'}
- {kind: linked, role: last-line, reach: 1, example: "nvcc -o tiny a.o b.o", when: [" -o", ".cu", ".c"],
   match: '^(?!.* --?(?:c|dc|E|M|MM|S|dlink|compile|device-c|device-link)(?: |$)|.* -o ?\S+\.o(?:bj)?"?(?: |$))(?:\+ |libtool: link: |s?ccache )?(?>(?:"[^"]*|[^\s:]*)(?:cc|CC|\+\+|clang|cxx|fortran|ifort|ifx|icp?x|icpc|nvc|mpif|ftn|\bld)[^\s:]* )(?:(?:.* )?-o *[^\s-]|(?>(?:-\S+ +)*)\S+\.(?:cu|c|cc|cpp)(?>(?: +-\S+)*)$)'}
- {kind: archived, role: last-line, reach: 1, example: "ar rcs libtiny.a a.o",
   when: ["ranlib ", "ar ", "LD ", "LINK ", "AR ", "RANLIB ", "install ", "Built target "],
   match: '^(?:libtool: \w+: )?(?:\S*[/-])?(?:ranlib |ar -?[a-zA-Z]{1,5} +\S+\.a |install -(?!d)\w)|(?:CCLD|CXXLD|LINK|RANLIB|AR|LD(?: \[M\])?) +\S+(?<!\.o)(?<!built-in\.a)$|Built target \S+$'}
- {kind: msvc-linked, role: last-line, reach: 1, example: "Finished generating code",
   when: ["Finished generating code", "Creating library", "已完成代码的生成", "正在创建库", "/out:", "/OUT:"],
   match: '^Finished generating code|Creating library \S.* and object|已完成代码的生成|正在创建库|/(?:out|OUT):\S+$'}

- {kind: step-passed, role: passed, example: "-- Build files have been written to: /src/build",
   when: ["-- Configuring done", "-- Build files have been", "Build targets in project", "config.status: creating ", "Finished <<< ",
          "Finished  <<< ", "running build_ext", "During handling of the above"],
   match: '^-- (?:Configuring done|Build files)|Build targets|config\.status: cr|Finished +<<<|running build_ext|During handling of the above'}
- {kind: tolerated, role: tolerated, when: ["+ :", "+ true", "(ignored)", "Complete!"], example: "+ :",
   match: '^\+ (?::|true)$|\S*make\S*: .*\(ignored\)|Complete!(?:$| [A-Z])'}

- {kind: output-follows, role: replay, example: "  error: subprocess-exited-with-error",
   when: ["subprocess-exited-with-error", "Failed to build ", "Failed to download and build", "Command errored out with exit",
          "failed to run custom build command", "found in build log", " log lines:", "The build backend returned an",
          "FAILURE: Build ", "Build backend failed to"],
   match: '^error: subprocess-exited|(?:×|x|error:) Failed to (?:download and )?build|ERROR: Command errored out with exit status \d+:$|error: failed to run custom|\d+ errors? found in build log|[lL]ast \d+ log lines:|(?:error|cause): The build backend returned|FAILURE: Build |Caused by: Build backend failed'}
- {kind: target-failed, role: job-failed, example: "FAILED: kernels/gemm.cu.o",
   when: ["FAILED:", "= FAILURES =", "= ERRORS =", "Failed to resolve the transaction", "COMPILATION ERROR", "Transaction test error",
          "Transaction check error", " failed: ("],
   match: '^FAILED:(?! Build did NOT)(?: .*?CMakeFiles[/\\](?P<key>[\w+-]{3,})\.dir| \S|$)|=+ (?:FAILURES|ERRORS) =|Failed to resolve the|\[ERROR\] COMPILATION|(?:Error: )?Transaction (?:test|check) error|ERROR: \S+BUILD\S*:\d+: .* failed: \('}
- {kind: make-failed, role: failed, example: "make[2]: *** [Makefile:12: gemm.o] Error 1",
   when: ["make: *** ", "make.exe: *** ", "]: *** ", ".  Stop.", "ninja: build stopped", "ninja: error", "scons: *** ", "fatal error U1077"],
   match: '^\S*make(?:\.exe)?(?:\[\d+\])?: \*\*\* (?:.*?CMakeFiles/(?P<key>[\w+-]{3,})\.dir|(?!Waiting|Deleting))|\S+:\d+: \*\*\* |ninja: (?:build stopped|error)|scons: \*\*\*|NMAKE : fatal error U1077'}
- {kind: compiler-failed, role: failed, example: "collect2: error: ld returned 1 exit status",
   when: ["collect2", "linker command failed", "detected in the compilation", "Ptx assembly aborted", "compilation aborted for",
          "could not compile", "aborting due to", "-- Configuring incomplete", "CMake Generate step failed",
          "failed with exit", "A full log can be found", "lto-wrapper failed", "linking with `", "Failed to preprocess host",
          "error MSB3721", "error MSB3073", "error MSB6006", "error MSB8066", "error LNK1120", "error LNK1169"],
   match: '^collect2\S* (?:error: )?ld ret|nvcc fatal +: Failed to preprocess|\S+ error: (?:\S+ )?(?:linker )?command failed|\d+ (?:catastrophic )?errors? detected in|ptxas fatal +: Ptx assembly|compilation aborted for|error: (?:could not compile|aborting due|linking with|command .* failed with exit)|-- (?P<key>Configuring) inc|CMake Generate step|A full log can|\S+ error: lto-wrapper failed|\S*(?:autoreconf|autom4te|aclocal)\S*: .*failed with exit|.*: (?:fatal )?error (?:MSB|LNK)\d'}
- {kind: wrapper-failed, role: failed, example: "ERROR: Failed building wheel for tiny",
   when: ["CalledProcessError", "Failed building ", "Failed to build ", "metadata-generation-failed", "BUILD FAILURE", "BUILD FAILED",
          "Error compiling objects", "npm ERR! A complete", "npm error A complete", "rake aborted!", "Backend subprocess", "did NOT complete",
          "Not all dependencies satisfied", "Some packages could not be found", "Execution halted", "Transaction failed",
          "Rpm transaction failed", "evaluation failed", "Error: command ", "dh_auto_", "*** Error code", "Failed to import: ", "Node.js v",
          "[end of output]", "hint: This usually indicates", "*** CMake ", "Command errored out with exit", "Invoking \"",
          "Command failed with exit", "Build error occurred", "Failed to compile", "ERROR: No matching distribution",
          "returned non-zero exit status"],
   match: '^subprocess\.CalledProcessError|Command ''.* returned non-zero exit status \d+\.$|\S*(?:Compile|Link|Exec)Error: command|(?:ERROR: )*Failed (?:building (?:wheel for (?P<key>\S+))?|to build )|error: metadata-gen|(?:\[INFO\] )?BUILD FAIL|RuntimeError: Error compiling objects|npm (?:ERR!|error) A complete|rake aborted|ERROR Backend|\S+ Build did NOT|Not all dependencies|Error: Some packages|Execution halted|(?:Rpm t|T)ransaction failed|evaluation failed|dh_auto_\w+: error|\*\*\* Error code \d+$|Failed to import: |Node\.js v[\d.]+$|\[end of output\]|hint: This usually|\*\*\* CMake \w+ failed|ERROR: Command errored out with exit status \d+: |Invoking ".*" failed|error Command failed with|ERROR: No matching distribution|(?:> )?Build error occurred|Failed to compile\.?$'}
- {kind: nix-failed, role: failed, when: [".drv'", "failed due to failed dep"], example: "error: builder for '/nix/store/a-tiny.drv' failed with exit code 2",
   match: '^(?:error: )?(?:builder for .* failed|build of .* failed|Cannot build|\d+ dependencies of|Build failed due)'}
- {kind: tests-failed, role: failed, example: "The following tests FAILED:",
   when: ["tests FAILED", "Errors while running CTest", "test result: FAILED", "FAILED (", "Result: FAIL", "FAIL\t",
          " failed in ", " failed, ", " error in ", " errors in ", " errors, ", "error: test failed", "target failed",
          "targets failed", "FAILED TEST", "Summary of Failures", " failure"],
   match: '^The following tests FAILED|Errors while running CTest|test result: FAILED|FAILED \((?:fail|err)|Result: FAIL|FAIL\t|=* ?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ \w+)* in [\d.]+ ?s|error: (?:test|\d+ targets?) failed|\d+ FAILED TEST|Summary of Failures|\d+ (?:runs|tests|examples),(?: \d+ assertions,)? (?:[1-9]\d* failure|0 failures, [1-9]\d* error)'}
- {kind: make-waits, role: waiting, when: ["*** Waiting for unfinished"], example: "make: *** Waiting for unfinished jobs...."}
# Where these stand says nothing of where the cause does: rpmbuild prints its heading on stdout, spack before its excerpt.
- {kind: reported-failure, role: verdict, example: "RPM build errors:",
   when: ["RPM build errors", "==> Error: ", "Build FAILED", " Error(s)", " succeeded, ", " failed: ", " aborted: "],
   match: '^RPM build errors|==> Error: |Build FAILED|[1-9]\d* Error\(s\)|=+ (?:Build|Rebuild All): \d+ succeeded, [1-9]|\d+ packages? (?:failed|aborted): '}
# The title is what a later success must name to make the failure good: CMake's `-- Configuring done`.
- {kind: probe-failed, role: verdict, title: Configuring, when: ["cmTC_"], match: '(?:FAILED: |\*\*\* |error ).*cmTC_',
   example: "FAILED: CMakeFiles/cmTC_1.dir/a.c.o"}
- {kind: script-failed, role: verdict, example: "ERROR: the build failed!",
   when: ["uild failed", "UILD FAILED", "uild Failed", "ompilation failed", "nstallation failed", "nstall failed", "ake failed", "编译失败", "构建失败"],
   match: '^(?i:[^a-z#/"''-]*(?:(?:error|fatal)\W+(?:[\w.+-]+ ){0,2}|the )?(?:build|compilation|install(?:ation)?|c?make) failed\b(?![:=]? *0|.*(?:retr|fall|skip|continu|ignor)))|.{0,30}(?:编译|构建)失败'}
# The tool that prints one of these fails, though it may go on to print much else, and may never say so.
- {kind: fatal-error, role: verdict, when: ["CMake Error", "error C", "error LNK", "error MSB", "configure: error: "],
   match: '^CMake Error|.*: (?:fatal )?error (?:C|LNK|MSB)\d{4}\b|configure: error: ', example: "CMake Error at CMakeLists.txt:4 (message):"}
- {kind: evaluation-failed, role: verdict, when: ["error:"], match: '^error:$', followed-by: '^\S{1,9} (?:while|from|in) ', example: "error:\n    … while calling 'f'"}
# uv, pixi and rattler-build draw the chain of a fatal error's causes.
- {kind: error-chain, role: verdict, when: ["╰─▶ ", "× No solution found"], example: "  ╰─▶ Because tiny was not found"}
- {kind: build-failed, role: failed, ends: true, example: "error: Bad exit status from /var/tmp/rpm-tmp.a (%build)",
   when: ["Bad exit status", "ERROR: Exception(", "ERROR: Command failed", "EXCEPTION: [", "Copr build error", "mockbuild.exception",
          "did not complete successfully", "failed to solve", "executor failed running", "returned a non-zero code", "building at STEP", "COPY failed: ", "ADD failed: ",
          "##[error]", "Error: Process completed with", "ERROR: Job failed",
          "Finished: FAILURE", "Finished: ABORTED", "Your build exited with", "BuildError: "],
   match: '^error: Bad exit status|(?:#\d+ )?ERROR: (?:Exception\(|Command failed|Job failed|process "|executor failed|failed to (?:solve|build))|failed to solve: |(?:COPY|ADD) failed: |EXCEPTION: \[|Copr build error|mockbuild\.exception|The command .* returned a non-zero|(?:Error: )?(?:error )?building at STEP|(?<=##\[error\])|(?:Error: )?Process completed with|Finished: (?:FAILURE|ABORTED)|Done\. Your build exited with [1-9]|BuildError: '}
- {kind: packaging-failed, role: failed, ends: true, example: "dpkg-buildpackage: error: debian/rules build subprocess returned exit status 2",
   when: ["dpkg-buildpackage: error", "E: Build failure", "E: Package installation failed", "Fail-Stage: ", "Status: ", "==> ERROR: A failure",
          "BuildScriptException", "TESTS FAILED: ", "Script failed with status", " phase):", "Failed   <<< ", "Failed    <<< "],
   match: '^dpkg-buildpackage: error|E: (?:Build failure|Package installation)|Fail-Stage: |Status: (?:attempted|given-back)$|==> ERROR: A failure|\S*BuildScriptException|(?:\S+ )?TESTS FAILED: |.{0,20}Script failed with status|\* ERROR: \S+ failed \(|Failed +<<< '}
- {kind: stage-failed, role: failed, ends: true, example: "(tiny) JobEnded: {'identifier': 'tiny', 'rc': 2}",
   when: [" JobEnded: {", " TestFailure: {", " State: FAILED"], match: 'JobEnded: .*''rc'': (?!0\})|\) TestFailure: |Phase complete: \w+ State: FAILED'}
