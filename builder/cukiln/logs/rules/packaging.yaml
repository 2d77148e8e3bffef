# rpmbuild, dnf, mock, Copr and container engines.
rules:
- kind: missing-buildrequires
  cause: decisive
  ends: true
  when: ["No match for argument", "No matching package to install", "nothing provides ", "Unable to find a match",
         "No Package found for"]
  hint: &no-package No enabled repository has this. Correct its name or version, or add the repository that has it.
  hints: &no-package-in
    rpm: No enabled repository has this. Correct its name or version in {dependencies}, or add the repository that has it.
    deb: No enabled repository has this. Correct its name or version in {dependencies}, or add the repository that has it.
  example: "No match for argument: pkgconfig(tiny) >= 2"
- kind: missing-package
  cause: decisive
  ends: true
  when: ["Unable to locate package", "has no installation candidate", "but it is not installable", "error: target not found"]
  match: '^(?!(?:Recommends|Suggests):)'
  hint: *no-package
  hints: *no-package-in
  example: "E: Unable to locate package libtiny-dev"
- kind: dependency-conflict
  cause: direct
  ends: true
  when: [": conflicting requests", ": cannot install the best", "have unmet dependencies", ": problem with installed"]
  match: '^Problem(?: 1)?: |The following packages have unmet'
  then: 'but none of the|conflicts with|cannot install both|is filtered out|does not have a compatible|Depends: |Conflicts: '
  hint: These packages cannot be installed together. Relax a version that is asked for, or rebuild the stale package.
  example: " Problem: conflicting requests"
- kind: dependency-conflict
  cause: direct
  ends: true
  when: ["Problem: ", "Problem 1: ", "conflicts with file from", "conflicts between attempted installs", "Error: Package: "]
  match: '^Problem(?: 1)?: (?:package|cannot|installed|The op|both)|file \S+ (?:from install|conflicts)|Error: Package: '
  hint: These packages cannot be installed together. Relax a version that is asked for, or rebuild the stale package.
  example: "Problem: package a-1 requires b = 1, but none of the providers can be installed"
- kind: missing-package
  cause: direct
  when: ["Unmet build dependencies", "unmet build dependencies"]
  hint: Install the Build-Depends with `apt-get build-dep`.
  example: "dpkg-checkbuilddeps: error: Unmet build dependencies: libtiny-dev"
# rpmbuild also prints this on its way to installing generated BuildRequires, so dnf's word counts for more.
- kind: missing-buildrequires
  cause: nearby
  ends: true
  when: ["error: Failed build dependencies"]
  then: ' is needed by | conflicts with '
  hint: Install the BuildRequires with `dnf builddep`. Under mock, root.log says why they could not be installed.
  hints: {cukiln: "Check the names in {dependencies}, and in your own spec if you have one."}
  example: "error: Failed build dependencies:"
- kind: repository-error
  cause: direct
  ends: true
  when: ["Failed to download metadata", "Failed to download packages", "Error downloading packages",
         "Librepo error", "Failed to download files"]
  match: '^(?:Error: |Failed to download|Librepo error|Error downloading packages)'
  hint: A repository is unreachable or has no such release. Check its URL for this chroot, and try again.
  example: "Error: Failed to download metadata for repo 'cuda': Cannot download repomd.xml"
- kind: bad-signature
  cause: indirect
  when: ["GPG check FAILED", "Signature verification failed", "is not signed", "Public key for ", "BAD signature",
         "Can't check signature", "OpenPGP check for package"]
  hint: Import the right key for this repository or source; if the key is right, the file is damaged.
  example: "Error: GPG check FAILED"
- kind: scriptlet-failed
  cause: nearby
  when: ["scriptlet failed", "scriptlet in rpm package", "unpacking of archive failed"]
  example: "error: %prein(tiny-1-1.noarch) scriptlet failed, exit status 1"
- kind: patch-failed
  cause: direct
  when: [" FAILED at ", "can't find file to patch", "Reversed (or previously applied)", "error: patch failed:",
         "patch does not apply", "malformed patch", "Only garbage was found", "which already exists!", "corrupt patch at"]
  hint: Rebase the patch on this version, check its -p level, or drop it if upstream has it.
  hints: {cukiln: "Rebase the patch on this version, for -p1 and no fuzz, or drop it from `package.patches` in matrix.yaml."}
  example: "Hunk #1 FAILED at 41."
- kind: unpackaged-files
  cause: direct
  ends: true
  when: ["error: Installed (but unpackaged)"]
  hint: List these files in %files, or remove them at the end of %install.
  example: "error: Installed (but unpackaged) file(s) found:"
- kind: missing-packaged-file
  cause: direct
  ends: true
  when: ["File not found", "Directory not found", "Could not open %files", "Empty %files file"]
  match: '^(?:error: )(?:(?:File|Directory) not found|Could not open %files|Empty %files file (?!\S*debugsource))'
  hint: "%files names something that %install did not make. Correct the path, or find why it was not built."
  example: "error: File not found: /builddir/build/BUILDROOT/usr/bin/tiny"
- kind: empty-debuginfo
  cause: direct
  ends: true
  when: ["error: Empty %files file"]
  hint: Nothing was compiled with -g. Use the distro's flags, or set `%global debug_package %{nil}`.
  example: "error: Empty %files file /builddir/build/BUILD/tiny-1/debugsourcefiles.list"
- kind: missing-source
  cause: direct
  ends: true
  when: ["error: Bad file: ", "error: Bad source: ", "error: File /", "error: No patch number", "error: No source number"]
  hint: The spec names a Source or Patch that is not there. Add the file, or correct its name.
  example: "error: Bad file: /builddir/build/SOURCES/fix.patch: No such file or directory"
- kind: missing-build-id
  cause: direct
  ends: true
  when: ["error: Missing build-id", "ERROR: No build ID note"]
  hint: Link with -Wl,--build-id. For prebuilt files, set `%undefine _missing_build_ids_terminate_build`.
  example: "error: Missing build-id in /builddir/build/BUILDROOT/usr/lib64/libtiny.so"
- kind: invalid-rpath
  cause: direct
  when: ["ERROR   00", "ERROR 00"]
  match: '^ERROR +00\d\d: file'
  hint: Build with -DCMAKE_SKIP_INSTALL_RPATH=ON or --disable-rpath, or strip the path with patchelf.
  example: "ERROR   0002: file '/usr/bin/tiny' contains an invalid runpath '/opt/lib' in [/opt/lib]"
- kind: install-check-failed
  cause: direct
  when: ["in installed files; aborting", "*** ERROR: ", "error: value ", "error: (will be fatal", "Validation of files failed",
         "Validation failed"]
  match: '^Found ''.*aborting|\*\*\* ERROR: |\S+\.desktop: error: value|(?:. ){0,1}Validation (?:of files )?failed'
  example: "*** ERROR: ambiguous python shebang in /usr/bin/tiny: #!/usr/bin/python."
- kind: spec-error
  cause: direct
  ends: true
  when: ["error: line ", "error: Architecture is ", "error: No compatible architectures", "field must be present",
         "error: Arch dependent binaries", "error: File must begin", "error: parse error in expr", "error: bad date in",
         "error: Macro %", "error: Unterminated ", "Unclosed %if", "error: %changelog", "error: Too many levels",
         "%patchN is obsolete", "error: lua script failed", "error: Illegal char", "error: Symlink points to BuildRoot",
         "error: Failed to resolve", "error: Not a directory: ", ".spec: line ", ".spec:"]
  match: '^error: (?!.*\.spec:(?! line|\d))'
  example: "error: line 12: Unknown tag: Sorce0: tiny.tar.gz"
- kind: undefined-macro
  cause: direct
  when: ["fg: no job control", "fg: %", ": not found"]
  match: 'fg: (?:no job control|%)|: %\{?\w+\}?: not found'
  hint: A %macro reached the shell unexpanded. Add the package that defines it to {dependencies}.
  example: "/var/tmp/rpm-tmp.a: line 31: fg: no job control"
- {kind: lacking-source, role: fact, when: ["package.sources lacks: "], match: '^package\.sources lacks: (?P<value>- \{[ -~]{1,2000}+)',
   example: "package.sources lacks: - {fetch: fmt, git: https://example.org/fmt.git, tag: 11.0.2}"}
- kind: download-failed
  cause: indirect
  when: ["curl: (", "Could not resolve host", "ERROR 404", "ERROR 403", "unable to resolve host address", "HTTP Error 4",
         "Couldn't download", "fatal: unable to access", "404 Client Error", "Network is unreachable", "dial tcp",
         "Temporary failure in name resolution", "fatal: repository ", "fatal: Remote branch", "getaddrinfo E",
         "fatal: could not read Username", "Name or service not known", "does not appear to be a git repository",
         "E: Failed to fetch", "Attempt to load network entity"]
  match: '^(?!.*(?:WARNING|[wW]arning: |intersphinx|^ping: ))'
  hints:
    cukiln: Builds have no network. Add what it fetches to `package.sources` in matrix.yaml, or turn off the option that needs it.
  example: "curl: (22) The requested URL returned error: 404"
- kind: bad-archive
  cause: indirect
  when: ["not in gzip format", "does not look like a tar archive", "Unexpected EOF in archive", "File format not recognized",
         "did NOT match", "unexpected end of file", "is not a bzip2 file", "End-of-central-directory", "hecksum mismatch",
         "does not match expected value", "DO NOT MATCH THE HASHES",
         "hash mismatch in fixed-output"]
  match: '^(?!\S+: (?:line )?\d+: )(?!\S*(?:strip|objdump|objcopy|nm): )'
  hint: The source file is damaged or is not what the build expects. Download it again, and compare its checksum.
  example: "gzip: stdin: not in gzip format"
- kind: image-not-found
  cause: direct
  when: ["manifest unknown", "pull access denied", "failed to resolve source metadata", "toomanyrequests",
         "did not resolve to an alias", "no matching manifest for", "requested access to the resource is denied"]
  hint: Check the image's name, tag and platform, and log in to its registry.
  example: "Error response from daemon: manifest for nvidia/cuda:99-devel not found: manifest unknown"
- kind: container-error
  cause: indirect
  when: ["Cannot connect to the Docker daemon", "connect to the Docker daemon socket", "OCI runtime", "COPY failed",
         "failed to compute cache key", "dockerfile parse error", "Error response from daemon", "bwrap: ",
         "Cannot connect to Podman", "checking on sources under", "failed to read dockerfile"]
  example: "Cannot connect to the Docker daemon at unix:///var/run/docker.sock."
- kind: mock-error
  cause: indirect
  when: ["Could not find required config file", "Build root is locked", "Cannot build target", "Cannot find/open srpm",
         "Insufficient rights", "must be a member of"]
  example: "ERROR: Could not find required config file: /etc/mock/epel-9-x86_64.cfg"
