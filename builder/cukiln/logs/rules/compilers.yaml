# Compilers, assemblers and linkers.
rules:
- kind: missing-header
  cause: direct
  when: ["fatal error: ", "cannot open source file", "Cannot open include file", "error C1083"]
  match: '^(?:[A-Za-z]:[^:]++|\S+[\d)]) ?: (?:fatal error ?: (?P<key>\S+: No such file|''\S+'' file not found)|.*(?:annot open (?:source|include) file|error C1083))|[A-Za-z]:\S+\d: fatal error: \S+ (?:No such file|file not found)'
  example: "a.cu:1:10: fatal error: cute/tensor.hpp: No such file or directory"
- kind: warning-as-error
  cause: direct
  when: ["[-Werror"]
  match: '^(?P<source>[^\s:]++):[\d:]++ error: .*(?P<key>\[-Werror[^\]]*\])'
  example: "a.c:3:7: error: unused variable 'x' [-Werror=unused-variable]"
- kind: relocation-overflow
  cause: direct
  when: ["relocation truncated to fit", " out of range: ", "failed to convert GOTPCREL", "PC-relative offset overflow"]
  match: 'relocation (?:truncated|R_\w+ out of range)|GOTPCREL|offset overflow'
  hint: The binary's code and data are past 2 GB. Split it, or compile with -mcmodel=medium; with GPU code, list fewer archs in {archs} or add -Xfatbin=-compress-all.
  example: "a.o:(.text+0xb): relocation truncated to fit: R_X86_64_PC32 against `.bss'"
- kind: object-not-pic
  cause: direct
  when: ["can not be used when making a", "recompile with -fPI"]
  hint: It is the object that needs -fPIC, and not the link, so rebuild it. For nvcc, write -Xcompiler -fPIC; in CMake, set POSITION_INDEPENDENT_CODE on its target.
  example: "/usr/bin/ld: a.o: relocation R_X86_64_32 against `.rodata' can not be used when making a PIE object"
- kind: undefined-reference
  cause: direct
  when: ["Undefined symbols"]
  match: '^Undefined symbols(?: for architecture \w+)?:'
  then: '^"|, referenced from:'
  example: "Undefined symbols for architecture arm64:"
- kind: undefined-reference
  cause: direct
  when: ["undefined reference to", "error: undefined symbol", "error: undefined hidden symbol", "unresolved external symbol",
         "error LNK2019", "error LNK2001"]
  reach: 5000
  match: '(?:error LNK20(?:19|01)|undefined reference to|undefined (?:hidden )?symbol|unresolved external symbol)(?P<key>.{0,200})'
  example: "a.c:(.text+0x5): undefined reference to `gemm'"
- kind: undefined-reference
  cause: direct
  when: ["référence indéfinie vers", "definierter Verweis auf", "riferimento non definito a", "referência não definida",
         "referência indefinida", "нная ссылка на", "' sin definir", "未定义的引用", "に対する定義されていない参照"]
  reach: 5000
  example: "a.c:(.text+0x5) : référence indéfinie vers « fill »"
- kind: multiple-definition
  cause: direct
  when: ["multiple definition of", "error: duplicate symbol", "error LNK2005"]
  example: "/usr/bin/ld: b.o:(.bss+0x0): multiple definition of `count'; a.o:(.bss+0x0): first defined here"
- kind: host-lto
  cause: direct
  when: ["`fatbinData' is already defined"]
  hint: The host's link-time optimisation cannot merge nvcc's objects. Compile the CUDA sources with -Xcompiler -fno-lto.
  example: "/tmp/cc1.s:9: Error: symbol `fatbinData' is already defined"
- kind: missing-library
  cause: direct
  when: ["cannot find -l", "unable to find library", "library not found for", ": cannot find ", "error LNK1181", "error LNK1104"]
  match: 'error LNK1(?:181|104).*\.lib|cannot find -l|unable to find library|library not found|\bld(?:\.\w+)?: cannot find'
  example: "/usr/bin/ld: cannot find -lcublas: No such file or directory"
- kind: missing-library
  cause: direct
  when: ["trouver -l", "encontrar -l", "localizar -l", "trovare -l", "найти -l", "找不到 -l", "kann nicht gefunden werden", "が見つかりません"]
  match: '\bld(?:\.\w+)?\W{0,3}(?::|：).* -l\w'
  example: "/usr/bin/ld : ne peut pas trouver -ltiny"
- kind: link-error
  cause: indirect
  when: ["ld:", "ld.bfd:", "ld.gold:"]
  match: '^(?:\S*[/-])?(?:ld(?:\.\w+)?|lld|mold):(?!.*(?:warning|NOTE|note|skipping incompatible|in function|: In function))'
  example: "/usr/bin/ld: unrecognized option '--foo'"
- kind: link-error
  cause: direct
  fallback: true
  when: ["error LNK"]
  match: 'error LNK(?!1120|1169)\d{4}'
  example: "a.obj : error LNK2038: mismatch detected for 'RuntimeLibrary'"
- kind: bad-compiler-flag
  cause: direct
  when: ["error: unrecognized command", "error: unknown argument", "error: unsupported option", "error: bad value",
         "error: invalid value", "error: unrecognized argument in", "cannot read spec file", "error D80"]
  example: "gcc: error: unrecognized command-line option '-mavx9'"
- kind: compile-error
  cause: direct
  fallback: true
  passes: true
  reach: 5000
  when: [": error", ": fatal error", ": Error: ", ": catastrophic error", ": Fatal Error", ": sorry, unimplemented", ": erreur", ": Fehler",
         ": schwerwiegender Fehler", ": ошибка", ": 错误", ": 致命错误", ": エラー"]
  match: '^(?P<source>[A-Za-z]:[\\/][^:]*?\.\w++|[^ :(]++)(?<!\.ac)(?<!\.am)(?<!\.targets)(?::[\d:.-]++|\([\d,]++\)(?: \(col\. \d+\))? ?:|(?<=>):) (?:(?:(?:fatal |catastrophic )?error|Error|Fatal Error|sorry|erreur|(?:schwerwiegender )?Fehler)\b(?! MSB)|ошибка|(?:致命)?错误|エラー)(?P<key>.{0,200}+)'
  hints: &generated
    failed-kernels: A generated kernel does not compile. Leave out those that the log's last error names with `options.ignore_kernels` in matrix.yaml, or patch the source that they are made from.
  example: 'a.cu(7): error: identifier "x" is undefined'
- kind: compile-error
  cause: direct
  fallback: true
  when: ["error[E", ".go:", ".java:[", "Error: ", "e: file:", "error TS", ".pyx:", ".pxd:"]
  match: '^error\[E\d+\]|(?!\S*_test\.go:\d+: )\S+\.(?:go|pyx|pxd):\d+:\d+: (?!warning)|\[ERROR\] \S+\.java:\[|Error: .* at \(1\)|e: file:|\S+(?: -)? error TS\d|Error: (?:Unbound|This expression|Syntax error)'
  example: "error[E0425]: cannot find value `x` in this scope"
- kind: compile-error
  cause: direct
  fallback: true
  when: ["[javac] ", ": error: ", ": fatal error: "]
  match: '^\[javac\] \S+ error: |(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|cc1\w*|clang[+\w-]*|hipcc|gfortran|f951|lto1|cicc|ld\.lld|lld)(?:\.exe)?: (?:fatal )?error: (?!.*command failed|lto-wrapper failed)'
  example: "gcc: fatal error: no input files"
- kind: compile-error
  cause: direct
  fallback: true
  when: [": error", ": catastrophic error", "NVFORTRAN-", "NVC++-", "PGF90-", "Fatal Error: "]
  match: '^"\S+", line \d+: (?:catastrophic )?error|(?:NVFORTRAN|NVC\+\+|PGF90)-[SF]-|Fatal Error: .* at \(1\)'
  hints: *generated
  example: '"a.cpp", line 7: error: identifier "x" is undefined'
# rustc gives the place on the next line, and no code to a syntax error or a denied lint.
- kind: compile-error
  cause: direct
  fallback: true
  when: ["error: "]
  match: '^error: '
  followed-by: '^--> \S+:\d+'
  example: "error: expected one of `;` or `}`, found `x`\n --> a.rs:1:2"
# Behind the prefix of a wrapper such as npm, ant or cargo, or after another job's unfinished line.
- kind: compile-error
  cause: direct
  fallback: true
  when: [": error", ": fatal error"]
  match: '\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip|inl)(?::\d++:\d++|\([\d,]++\)) ?: (?:fatal )?error(?: C\d++| #[\w-]++| )?: (?P<key>.{0,200}+)'
  hints: *generated
  example: "npm ERR! ../src/a.cc:7:3: error: 'x' was not declared in this scope"
- kind: msbuild-error
  cause: indirect
  fallback: true
  when: [": error MSB", ": error : ", "fatal error U1", ": error RC", ": error NU1"]
  match: ': (?:fatal )?error (?:MSB(?!3721|3073|6006|8066)|U1(?!077)|RC|NU1|: )'
  example: "tiny.vcxproj(30,5): error MSB4019: The imported project was not found."
