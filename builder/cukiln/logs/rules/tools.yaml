# Build systems and the package managers of languages.
rules:
- kind: missing-dependency
  cause: indirect
  when: ["Could NOT find ", "required packages were not found", "required package was not found"]
  match: '^(?!-- )Could NOT find|(?:A|The following) required package'
  example: "  Could NOT find ZLIB (missing: ZLIB_LIBRARY)"
- kind: missing-dependency
  cause: nearby
  reach: 3
  when: ["was not found in the pkg-config search", "No package '", "required by 'virtual:world'"]
  match: '^(?:Package |No package )'
  example: "Package zlib was not found in the pkg-config search path."
- kind: missing-dependency
  cause: indirect
  when: ["Could not find a package configuration file", "Could not find a configuration file for"]
  example: '  Could not find a package configuration file provided by "fmt" with any of'
- kind: missing-dependency
  cause: direct
  when: ["ERROR: Dependency ", "ERROR: Program '", "ERROR: dependenc"]
  match: '^\S*meson\.build:[\d:]+ ERROR: |ERROR: dependenc\w+ .*not available'
  example: 'meson.build:3:0: ERROR: Dependency "zlib" not found, tried pkgconfig'
- kind: compiler-check
  cause: indirect
  reach: 5000
  when: ["compiler identification source file", "is not able to compile a simple test"]
  match: '^Compiling the|is not able'
  then: '(?:^|[ :])(?:fatal|error)(?: [A-Z]+\d+)? *:|cannot find|No such file|: (?:command )?not found'
  example: "  Compiling the CUDA compiler identification source file"
- kind: nix-error
  cause: direct
  reach: 5000
  when: ["error:"]
  match: '^error:$'
  followed-by: '^\S{1,9} (?:while|from|in) '
  then: '^error: \S'
  example: "error:\n    … while calling 'f'"
- kind: nix-error
  cause: direct
  reach: 5000
  when: ["error: while "]
  match: '^error: while (?:evaluating|calling|instantiating|realising) '
  then: '^(?!while |from call site)\S'
  example: "error: while evaluating the attribute 'src' of the derivation 'tiny-1.0' at /a.nix:1:1:"
- kind: cmake-error
  cause: indirect
  fallback: true
  reach: 5000
  when: ["CMake Error at", "CMake Error in"]
  match: '^CMake Error (?:at|in) '
  then: '^(?!Call Stack|\S+:\d+ \(\w+\)$|-- |By not providing|has asked CMake|asked CMake|this project has|CMAKE_MODULE_PATH|.*but CMake did not find|.*did not find one|one\.$|\(\w+\):$|\S+ ?\(\w+\):$|The CMAKE_\w+:$|The \S+ compiler$|"[^"]+"$|/\S+$)\S'
  example: "CMake Error at CMakeLists.txt:4 (find_package):"
- kind: cmake-error
  cause: indirect
  when: ["CMake Error: "]
  example: 'CMake Error: The source directory "/src" does not appear to contain CMakeLists.txt.'
- kind: configure-error
  cause: direct
  when: ["configure: error: ", "configure.ac:", "Makefile.am:", "Project ERROR: ", "ERROR: configuration failed"]
  match: '^(?:checking .*)?configure: error: (?!in [`''"/]|\S+ failed for )|\S*(?:configure\.ac|Makefile\.am):(?:\d+:)? error|Project ERROR|ERROR: configuration failed'
  example: "configure: error: zlib is required"
- kind: meson-error
  cause: direct
  when: [": ERROR: "]
  match: '^\S*meson(?:\.build|_options\.txt|\.options):[\d:]+ ERROR: '
  example: 'meson.build:1:0: ERROR: Unknown options: "tiny"'
- kind: missing-build-input
  cause: indirect
  when: ["No rule to make target", "missing and no known rule", "No targets specified and no makefile", "ninja: error: ",
         "ninja: fatal: "]
  example: "make: *** No rule to make target 'gemm.cu', needed by 'gemm.o'.  Stop."
- kind: makefile-error
  cause: indirect
  when: [".  Stop.", ". Stop."]
  match: '^\S+:\d+: \*\*\* '
  example: "Makefile:2: *** missing separator.  Stop."
- kind: unresolved-dependency
  cause: direct
  when: ["Could not find a version that satisfies", "ResolutionImpossible", "ERROR: Cannot install ",
         "requires a different Python", "no matching package named", "no matching package found", "failed to select a version",
         "cannot find package \"", "no required module provides", "cannot find module providing", "go.mod requires go",
         "Could not resolve dependencies", "could not be resolved", "Non-resolvable parent POM", "Could not find gem",
         "missing go.sum entry", "No solution found when", "× No solution found", "cannot be built because it requires rustc",
         "Could not find compatible versions", "ERROR Missing dependencies", "required by crate", "ERESOLVE could not", "ERESOLVE unable",
         "Unsatisfiable dependencies for", "Could not solve for environment", "PackagesNotFoundError", "ResolvePackageNotFound",
         "Cannot solve the request", "failed to concretize"]
  match: '^(?!WARNING|\[WARN)'
  example: "ERROR: Could not find a version that satisfies the requirement tiny==9"
- kind: missing-module
  cause: indirect
  when: ["No module named", "cannot import name", "Cannot find module", "cannot load such file", "there is no package called"]
  match: '^(?!.*(?:WARNING|[wW]arning|SKIP|[sS]kipp))(?!No module named ''\S+''$)'
  example: "ModuleNotFoundError: No module named 'setuptools'"
- kind: missing-module
  cause: direct
  when: ["Can't locate "]
  match: 'Can''t locate \S+ in @INC'
  example: "Can't locate Foo/Bar.pm in @INC (you may need to install the Foo::Bar module)"
- kind: perl-error
  cause: direct
  when: ["Can't locate object method", "Can't call method", "Undefined subroutine", "Global symbol \"", "Can't load '",
         "syntax error at ", "--this is only ", "Can't use '", "Can't use string (", "Can't use an undefined value",
         "Can't modify ", "not allowed while \"strict", "is not exported by the ", " is now forbidden at "]
  example: Can't locate object method "new" via package "Tiny" at t/a.t line 1.
- kind: unsupported-java-release
  cause: direct
  when: ["is no longer supported. Use ", "invalid target release", "invalid source release"]
  example: "[ERROR] Source option 7 is no longer supported. Use 8 or later."
- kind: maven-error
  cause: indirect
  when: ["[ERROR] Failed to execute goal", "[ERROR] error: "]
  example: "[ERROR] Failed to execute goal org.apache.maven.plugins:maven-jar-plugin:jar on project tiny"
- kind: gradle-error
  cause: indirect
  when: ["* What went wrong"]
  then: '^(?!Execution failed for|A problem occurred)\S'
  example: "* What went wrong:"
- kind: documentation-error
  cause: indirect
  when: ["! LaTeX Error", "! Undefined control sequence", "Extension error", "Theme error:", "Sphinx error:"]
  example: "! LaTeX Error: File `tiny.sty' not found."
