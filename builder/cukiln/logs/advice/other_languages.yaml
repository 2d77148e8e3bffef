# Rust, Go, Java, Node and Perl, which a CUDA project may also build. `Advice` in __init__.py explains the keys.
- says: "linker '(?:cc|link\\.exe)' not found"
  hint: Rust links with the system's C toolchain. Install gcc (build-essential).
  hints: {windows: "Rust's msvc target links with Microsoft's linker. Install Visual Studio's Build Tools with \"Desktop development with C++\"."}
  example: "error: linker `cc` not found"
- says: "requires rustc [\\d.]+|rustc [\\d.]+ is not supported|feature 'edition20\\d\\d' is required|lock file version \\d+ requires"
  hint: The toolchain is older than this code or its dependencies. Run `rustup update`, or hold the dependency back with `cargo update NAME --precise VERSION`.
  example: "error: package `tiny v1.0.0` cannot be built because it requires rustc 1.80 or newer"
- says: "Unable to find libclang"
  hint: bindgen needs Clang's library. Install libclang-dev (on Fedora, clang-devel; on Windows, LLVM), or name its directory in LIBCLANG_PATH.
  example: "thread 'main' panicked at lib.rs:1:1: Unable to find libclang"
- says: "missing go\\.sum entry|no required module provides|updates to go\\.mod needed"
  hint: go.mod and go.sum are behind the imports. Run `go mod tidy`, and commit both.
  example: "a.go:3:2: missing go.sum entry for module providing package example.org/tiny"
- says: "invalid (?:target|source) release: (\\d+)|release version (\\d+) not supported"
  hint: The JDK that runs the build is older than Java {1}. Point JAVA_HOME at JDK {1} or later.
  example: "[ERROR] error: invalid target release: 21"
- says: "Unsupported class file major version (\\d+)"
  hint: A tool, often Gradle, is older than the Java that it reads; class version 61 is Java 17, 65 is 21 and 69 is 25. Upgrade the tool, or run it on an older JDK.
  example: "> Unsupported class file major version 65"
- says: "package (javax\\.(?:xml\\.bind|annotation|persistence|servlet|validation))\\S* does not exist"
  hint: "{1} is not in the JDK, and Jakarta EE 9 renamed it to jakarta.*. Add it as a dependency, or change the import to match the one that you have."
  example: "[ERROR] A.java:[3,1] package javax.persistence does not exist"
- says: "ERESOLVE"
  hint: Two packages ask for different versions of one peer dependency; the lines below name them. Upgrade the one that lags, or install with --legacy-peer-deps.
  example: "npm ERR! ERESOLVE unable to resolve dependency tree"
- says: "ERR_OSSL_EVP_UNSUPPORTED|digital envelope routines::unsupported"
  hint: Node 17 and later refuse the MD4 hash that webpack 4 uses. Upgrade webpack, or set NODE_OPTIONS=--openssl-legacy-provider.
  example: "Error: error:0308010C:digital envelope routines::unsupported"
- says: "JavaScript heap out of memory"
  hint: Node has a limit of its own on the heap. Raise it with NODE_OPTIONS=--max-old-space-size=4096.
  example: "FATAL ERROR: Allocation failed - JavaScript heap out of memory"
- says: "Can't locate (\\S+)\\.pm in @INC"
  under: [rpm]
  not-under: [cukiln]
  hint: Fedora and EL split even Perl's core modules into packages. Add perl(NAME) for {1} to BuildRequires, with two colons for each slash.
  example: "Can't locate FindBin.pm in @INC"
