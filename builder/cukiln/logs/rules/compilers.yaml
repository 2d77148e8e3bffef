# Compilers, assemblers and linkers.
rules:
- kind: missing-header
  cause: direct
  when: ["fatal error: ", "cannot open source file", "Cannot open include file"]
  match: '^\S+[\d)]: (?:fatal error: (?P<key>\S+: No such file|''\S+'' file not found)|.*annot open (?:source|include) file)'
  hint: Add the -devel package that has this file to BuildRequires, fetch the submodules, or correct the include path.
  example: "a.cu:1:10: fatal error: cute/tensor.hpp: No such file or directory"
- kind: warning-as-error
  cause: direct
  when: ["[-Werror"]
  match: '^(?P<source>[^\s:]++):[\d:]++ error: .*(?P<key>\[-Werror[^\]]*\])'
  hint: Fix the code, or turn this one warning back into a warning with -Wno-error=NAME.
  example: "a.c:3:7: error: unused variable 'x' [-Werror=unused-variable]"
- kind: relocation-overflow
  cause: direct
  when: ["relocation truncated to fit", " out of range: ", "failed to convert GOTPCREL", "PC-relative offset overflow"]
  match: 'relocation (?:truncated|R_\w+ out of range)|GOTPCREL|offset overflow'
  hint: The binary is past 2 GB. Build fewer archs, add -Xfatbin=-compress-all, or split the library.
  example: "a.o:(.text+0xb): relocation truncated to fit: R_X86_64_PC32 against `.bss'"
- kind: object-not-pic
  cause: direct
  when: ["can not be used when making a", "recompile with -fPI"]
  hint: Compile this object with -fPIC; for nvcc that is -Xcompiler -fPIC.
  example: "/usr/bin/ld: a.o: relocation R_X86_64_32 against `.rodata' can not be used when making a PIE object"
- kind: undefined-reference
  cause: direct
  when: ["undefined reference to", "error: undefined symbol", "error: undefined hidden symbol", "unresolved external symbol",
         "Undefined symbols for arch"]
  match: '(?:undefined reference to|undefined (?:hidden )?symbol|unresolved external symbol|Undefined symbols)(?P<key>.{0,200})'
  hint: Link the library or object that defines this symbol, after those that use it; check that its version has it.
  example: "a.c:(.text+0x5): undefined reference to `gemm'"
- kind: multiple-definition
  cause: direct
  when: ["multiple definition of", "error: duplicate symbol", "`fatbinData' is already defined"]
  hint: Define the symbol once, and declare it extern or inline in headers. For fatbinData, turn host LTO off.
  example: "/usr/bin/ld: b.o:(.bss+0x0): multiple definition of `count'; a.o:(.bss+0x0): first defined here"
- kind: missing-library
  cause: direct
  when: ["cannot find -l", "unable to find library", "library not found for", ": cannot find "]
  match: 'cannot find -l|unable to find library|library not found|\bld(?:\.\w+)?: cannot find'
  hint: Add the library's -devel (or -static) package to BuildRequires, or its directory to -L.
  example: "/usr/bin/ld: cannot find -lcublas: No such file or directory"
- kind: link-error
  cause: indirect
  when: ["ld:", "ld.bfd:", "ld.gold:"]
  match: '^(?:\S*[/-])?(?:ld(?:\.\w+)?|lld|mold):(?!.*(?:warning|NOTE|note|skipping incompatible|in function|: In function))'
  hint: The linker refused an input or a flag. Check the link command above.
  example: "/usr/bin/ld: unrecognized option '--foo'"
- kind: bad-compiler-flag
  cause: direct
  when: ["error: unrecognized command", "error: unknown argument", "error: unsupported option", "error: bad value",
         "error: invalid value", "error: unrecognized argument in", "cannot read spec file"]
  hint: This compiler or target does not have the flag. Remove it, or pass it only where it is supported.
  example: "gcc: error: unrecognized command-line option '-mavx9'"
- kind: compile-error
  cause: direct
  fallback: true
  when: [": error", ": fatal error", ": Error: ", ": catastrophic error", ": Fatal Error", ": sorry, unimplemented"]
  match: '^(?P<source>(?:[A-Z]:)?[^ :(]++)(?<!\.ac)(?<!\.am)(?::[\d:.-]++|\([\d,]++\)(?: \(col\. \d+\))? ?:|(?<=>):) (?:(?:fatal |catastrophic )?error|Error|Fatal Error|sorry)\b(?P<key>.{0,200}+)'
  hint: Fix the code at this line. If it built before, a newer compiler or library has changed under it.
  example: 'a.cu(7): error: identifier "x" is undefined'
- kind: compile-error
  cause: direct
  fallback: true
  when: ["error[E", ".go:", ".java:[", "Error: ", "e: file:", "error TS", ".pyx:", ".pxd:"]
  match: '^error\[E\d+\]|(?!\S*_test\.go:\d+: )\S+\.(?:go|pyx|pxd):\d+:\d+: (?!warning)|\[ERROR\] \S+\.java:\[|Error: .* at \(1\)|e: file:|\S+(?: -)? error TS\d|Error: (?:Unbound|This expression|Syntax error)'
  hint: Fix the code at this place. If it built before, a newer compiler or dependency has changed under it.
  example: "error[E0425]: cannot find value `x` in this scope"
- kind: compile-error
  cause: direct
  fallback: true
  when: ["[javac] ", ": error: ", ": fatal error: "]
  match: '^\[javac\] \S+ error: |(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|cc1\w*|clang[+\w-]*|hipcc|gfortran|f951|lto1|cicc|ld\.lld|lld): (?:fatal )?error: (?!.*command failed|lto-wrapper failed)'
  hint: The compiler refused its input. Check the files and flags of the command above.
  example: "gcc: fatal error: no input files"
# Behind the prefix of a wrapper such as npm, ant or cargo, or after another job's unfinished line.
- kind: compile-error
  cause: direct
  fallback: true
  when: [": error: ", ": fatal error: "]
  match: '\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip)(?::\d++:\d++|\(\d++\)): (?:fatal )?error: (?P<key>.{0,200}+)'
  hint: Fix the code at the file and line that the compiler names.
  example: "npm ERR! ../src/a.cc:7:3: error: 'x' was not declared in this scope"
