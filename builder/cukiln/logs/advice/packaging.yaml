# rpm, dnf, apt and container builds. `Advice` in __init__.py explains the keys.
- says: "(?:No match for argument|No matching package to install|Unable to locate package|Unable to find a match):? '?((?:cuda-|lib(?:cublas|cufft|curand|cusparse|cusolver|cudnn|nccl|npp))[\\w.-]*)"
  hint: "{1} comes from NVIDIA's repository, which has only the toolkits of its distro release's time. Add that repository, or ask for a release that it has."
  example: "No match for argument: cuda-nvcc-12-4"
- says: "nothing provides (?:requested )?\\(?(\\S+) [<>=]+ (\\S+)"
  hint: No enabled repository has {1} in the version that is asked for. Either that version has yet to be built for this chroot, or the requirement is stale and must be loosened or rebuilt.
  example: "Problem: nothing provides requested (python3dist(tiny) < 2 with python3dist(tiny) >= 1.4)"
- says: "(?:No match for argument|No matching package to install):? '?(\\S+) [<>=]+ "
  hint: Either no enabled repository has {1}, or only in another version. `dnf repoquery --whatprovides '{1}'` for this release tells which.
  example: "No match for argument: pkgconfig(tiny) >= 2"
- says: "(?:No match for argument|No matching package to install):? '?(\\S+-devel)"
  near: '(?i)epel-|\.el\d|rhel|centos|rocky|alma'
  hint: On EL, many -devel packages are in CRB (PowerTools on EL 8) or EPEL, which are off by default. Enable those.
  example: "rocky-9-x86_64\nNo match for argument: eigen3-devel"
- says: "cd: ([\\w.+~-]+): No such file"
  near: "rpmuncompress|/tar -x|Executing\\(%prep\\)"
  unless: "Executing\\(%(?:build|install)\\)"
  hint: The archive does not unpack into {1}. Give %setup or %autosetup its real top directory with -n; `tar tf` shows it.
  example: "Executing(%prep): /bin/sh\n/var/tmp/rpm-tmp.a: line 4: cd: tiny-1.0: No such file or directory"
- says: "command not found"
  near: "^\\+ \\$'\\\\r'"
  hint: The spec or script has Windows line ends. Convert it with dos2unix.
  example: "+ $'\\r'\n: command not found"
- says: "File not found: \\S*/usr/lib64/"
  hint: "%install did not put this there. Look above for the same name under /usr/lib, where projects that ignore the libdir install, or with another version in it."
  example: "error: File not found: /builddir/build/BUILDROOT/usr/lib64/libtiny.so.1"
- says: "Could not resolve host|unable to resolve host|Network is unreachable|failure in name resolution|Name or service not known"
  under: [rpm, deb, nix]
  not-under: [cukiln]
  hint: Distros' builders have no network during the build. Ship what it downloads with the sources, or have it use the system's copy.
  hints:
    rpm: mock, Koji and Copr build offline by default. Ship what the build downloads as a Source, or have it use the system's copy.
    nix: A derivation builds offline. Fetch this in a fixed-output derivation, and pass it in.
  example: "fatal: unable to access 'https://example.org/a.git': Could not resolve host: example.org"
- says: "%patchN is obsolete"
  hint: rpm 4.20 removed that form. `%patch -P N` works on every release.
  example: "error: %patchN is obsolete, use %patch N (or %patch -P N)"
- says: "Unknown tag: %"
  hint: rpm left this macro as it is, because it is not defined. Install the package that has it before the spec is read, or write it as %{?name}.
  hints: {cukiln: "rpm left this macro as it is, because it is not defined. Write it as %{?name}, or define it in the spec."}
  example: "error: line 12: Unknown tag: %forgemeta"
- says: "bad %if condition"
  hint: A macro in the condition is undefined or empty. Write 0%{?name} for a number, and put strings in quotes.
  example: "error: tiny.spec:6: bad %if condition:   == 8"
- says: "Bad (?:file|source): \\S*/([^/\\s:]+)"
  not-under: [cukiln]
  hint: The spec names {1} as a Source or Patch, and rpmbuild downloads nothing. Commit it beside the spec, or fetch it with `spectool -g`.
  example: "error: Bad file: /builddir/build/SOURCES/fix.patch: No such file or directory"
- says: "Reversed \\(or previously applied\\)"
  hint: The source already has this change, most likely because upstream took it. Drop the patch.
  example: "Reversed (or previously applied) patch detected!  Skipping patch."
- says: "can't find file to patch"
  hint: The paths in the patch do not fit this tree. A patch from git needs -p1; if that is given, the file has moved in this version.
  example: "can't find file to patch at input line 3"
- says: "Unable to locate package"
  under: [container, github]
  hint: A fresh image has no package lists, or stale ones. Run `apt-get update` in the same step; if you do, this release has no package of that name.
  example: "E: Unable to locate package libtiny-dev"
- says: "NO_PUBKEY (A4B469963BF863CC)"
  hint: NVIDIA changed its repositories' signing key in 2022. Install its cuda-keyring package, or use a newer base image.
  example: "W: GPG error: The following signatures couldn't be verified: NO_PUBKEY A4B469963BF863CC"
- says: "(?:nvidia/cuda:\\S+).*(?:not found|manifest unknown)"
  hint: NVIDIA's tags need all three parts of the version, as in 12.6.3-devel-ubuntu24.04, and old tags are deleted.
  example: "ERROR: nvidia/cuda:12.6-devel: not found"
- says: "failed to (?:compute cache key|calculate checksum).*not found|COPY failed"
  hint: COPY sees only the build context, less what .dockerignore names. Its paths start at the context, and not at the Dockerfile.
  example: 'ERROR: failed to solve: failed to compute cache key: "/app": not found'
- says: "could not select device driver"
  hint: Docker has no GPU runtime. Install the NVIDIA Container Toolkit, and run `nvidia-ctk runtime configure --runtime=docker`.
  example: 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
