# Errors that any program can print. Builds often survive them, so they count only just before a failure.
rules:
- kind: command-not-found
  cause: nearby
  when: ["command not found", ": not found", "Command not found", "bad interpreter", "is not recognized as", "不是内部或外部命令"]
  match: '[cC]ommand not found|is not recognized as|不是内部|: \d+: \S+: not found|bad interpreter'
  example: "/bin/sh: line 1: nvcc: command not found"
- kind: missing-shared-library
  cause: nearby
  when: ["error while loading shared libraries", "symbol lookup error", "' not found (required by"]
  example: "./gen: error while loading shared libraries: libtiny.so.1: cannot open shared object file"
- kind: shell-syntax
  severity: warning
  cause: nearby
  when: ["unexpected EOF while looking for", "syntax error near unexpected token", "syntax error: unexpected end of file",
         ": Syntax error: ", "bad substitution", "Bad substitution"]
  hints: {rpm: "If no script of the spec is running here, this comes from one of its %(...) macros, which then expands to nothing."}
  example: "sh: -c: line 1: unexpected EOF while looking for matching `\"'"
- kind: unset-variable
  cause: nearby
  when: [": unbound variable", ": parameter not set", ": parameter null or not set"]
  example: "ci.sh: line 4: TARGET_ARCH: unbound variable"
- kind: crash
  cause: direct
  when: ["ERROR: AddressSanitizer", "panic: ", "Fatal Python error", "[BUG] ", "A fatal error has been detected"]
  match: '^panic: |Fatal Python error|==\d+==ERROR: |\S+ \[BUG\] |# A fatal error'
  example: "panic: runtime error: index out of range"
- kind: tool-error
  cause: indirect
  when: ["While executing gem ...", "Encountered missing or private dependencies", "Warning, treated as error",
         "Configuration error:"]
  then: '\S'
  example: "ERROR:  While executing gem ... (Gem::InvalidSpecificationException)"
- kind: crash
  cause: nearby
  when: ["Segmentation fault", "(core dumped)", "Illegal instruction", "Bus error", "Assertion `", "panicked at",
         "terminate called after", "buffer overflow detected"]
  above: 'what\(\):|Assertion .*fail|(?:free|malloc)\(\): |double free|\*\*\* .* detected'
  example: "/bin/sh: line 1: 412 Segmentation fault (core dumped) ./gen"
- kind: undefined-symbol
  cause: nearby
  when: [": undefined symbol: "]
  example: "ImportError: /lib/_C.so: undefined symbol: _ZN3c104cudaEv"
# A wrapper that only says that its child failed. What the child said counts for more, however far above it is.
- kind: tool-error
  cause: relayed
  fallback: true
  when: ["exited with", "exit code", "exit status", "returned non-zero", "failed with code", "failed with status",
         "failed with error code", "returned error code", "failed with return code", "terminated with code"]
  match: '^(?!collect2|dh_auto|dpkg-build|lto-wrapper|autoreconf|autom4te|subprocess\.Called|\S*(?:Compile|Link|Exec)Error|.*(?:Process completed|Command errored|Bad exit status|builder for|Job failed|command .*failed with exit|process "|scriptlet|The process |linking with))(?:[\w./+-]{1,80}: )?(?:\w*Error|\w*Exception|error|ERROR|fatal|FATAL): .*\b(?:exit(?:ed with)? (?:with )?(?:code|status)|exited with|(?:failed|terminated) with (?:error |return )?(?:code|status)|returned error code):? -?\d+\W*$'
  example: "Error: module tiny: Child process exited with code 1"
- kind: tool-error
  cause: relayed
  when: ["step exited with non-zero status"]
  example: 'ERROR: build step 3 "builder" failed: step exited with non-zero status: 1'
- kind: exception
  cause: nearby
  fallback: true
  when: ["Error", "Exception", "NotFound", "Unavailable", ".errors.", ".exceptions."]
  match: '^(?!subprocess\.Called|\S*BuildScriptEx|mockbuild\.|RuntimeError: Error compiling objects|\S*(?:Compile|Link|Exec)Error: command)(?:(?>(?:\w+(?:\.|::))*)[A-Z]\w*(?:Error|Exception|NotFound|Unavailable)|(?:\w+\.)+[A-Z]\w+|Exception)(?:(?: \[\w+\])?: |$)|Exception in thread|\S+:\d+:in .*\((?:\w+::)*\w+Error\)$'
  example: "ValueError: unknown kernel family"
- kind: needs-password
  cause: nearby
  when: ["sudo: a password is required", "sudo: no tty present", "is not in the sudoers file"]
  hint: sudo cannot ask for a password here. Install to a prefix that the user owns, or run this step as root.
  example: "sudo: a password is required"
- kind: permission-denied
  cause: nearby
  fallback: true
  when: ["Permission denied", "Operation not permitted", "Read-only file system"]
  hints:
    cukiln: The build can write only to its own tree. Install under the prefix, set no owners, and make scripts executable.
    rpm: rpmbuild runs as a plain user, who can write only to the build tree and %{buildroot}. Install with DESTDIR, and set no owners.
  example: "install: cannot create regular file '/usr/bin/tiny': Permission denied"
- kind: missing-file
  cause: nearby
  fallback: true
  when: ["No such file or directory", "can't cd to", ": cannot stat "]
  match: '^(?!.*[wW]arning)'
  example: "cp: cannot stat 'README': No such file or directory"
- kind: tool-error
  cause: nearby
  reach: 30
  fallback: true
  when: ["error: ", "ERROR: ", "Error: ", "fatal: ", "FATAL: ", "E: "]
  match: '^(?:(?!collect2|dh_auto|dpkg-build|lto-wrapper|autoreconf|autom4te|ninja)[\w./+-]{1,80}: |[\x80-\xff]{3,7} +)?(?:error|ERROR|Error|fatal|FATAL|E(?=: [A-Z])): (?!pip''s dependency|The build backend|Command errored|Process completed|builder for|build of|Cannot build|Build fail|Package installation failed|\d+ dependencies of|usage: |not a git repo|Not a git repo|linker command|in [`''"]|Bad exit status|Command failed|Exception\(|could not compile|aborting due|linking with|subprocess-exited|metadata-gen|Failed (?:building|to build)|command .* failed with exit|process "|failed to (?:solve|build|run custom)|Job failed|test failed|\d+ targets? failed|building at STEP|Some packages|0$)'
  example: "error: invalid command 'bdist_wheel'"
- kind: tool-error
  cause: nearby
  fallback: true
  when: ["##[error]"]
  match: '##\[error\](?!Process completed|\S+ exited|The process .* failed with exit)'
  example: "##[error]No files were found for the artifact"
