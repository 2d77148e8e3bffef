# The build systems that a log can show. hints.yaml has the words of each.
rules:
- {kind: cukiln, role: system, when: ["/kit.pyz ", ".kit/", "] CUDA sm_", "[sm_", "/build/rpm/tmp/rpm-tmp.", "/build/rpm/source/", "/build/SOURCES/"], match: '/kit\.pyz |[ /]\.kit/|\d\] CUDA sm_|(?<![^\n])\[sm_|(?<![\w/])/build/(?:rpm/(?:tmp/rpm-tmp\.|source/)|SOURCES/)',
   example: "[1/3] CUDA sm_80 batch-1.cu"}
- {kind: cukiln-python, role: system, when: ["Building the wheel with "], example: "Building the wheel with setuptools.build_meta"}
# cukiln's CUTLASS recipe, when it has found the kernels at fault. Their sources are generated, so nobody can edit them.
- {kind: failed-kernels, role: system, when: ["these kernels fail on their own"], example: "these kernels fail on their own"}
- {kind: rpm, role: system, when: ["RPM build errors", "/rpm-tmp.", "Failed build dependencies", "Mock Version: ", " builddep ", "'builddep'"],
   example: "RPM build errors:"}
- {kind: rpm, role: wrapper, when: ["Executing(%"], match: '^Executing\(%', example: "Executing(%prep): /bin/sh -e x"}
- {kind: deb, role: system, when: ["debian/rules", "sbuild-build-depends", "dh_auto_", "dpkg-checkbuilddeps"],
   example: "make: *** [debian/rules:4: build] Error 2"}
- {kind: deb, role: wrapper, when: ["sbuild (Debian sbuild)", "package 'sbuild-build-depends", "dpkg-buildpackage: info: source package"],
   example: "dpkg-buildpackage: info: source package tiny"}
- {kind: conda, role: wrapper, when: ["BUILD START: "], match: '^BUILD START: ', example: "BUILD START: ['tiny-1-0.conda']"}
- {kind: conda, role: system, when: ["conda_build.sh", "conda_build.bat", "rattler-build"], example: "/work/conda_build.sh: line 4"}
- {kind: nix, role: system, when: [".drv'", "Running phase: "], example: "Running phase: buildPhase"}
- {kind: spack, role: system, when: ["Executing phase: '", "spack-build-out.txt"], example: "==> tiny: Executing phase: 'cmake'"}
- {kind: portage, role: system, when: [">>> Unpacking source", "emerge --info"], example: ">>> Unpacking source..."}
- {kind: makepkg, role: wrapper, when: ["==> Making package: "], example: "==> Making package: tiny 1-1"}
- {kind: colcon, role: wrapper, when: ["Starting >>> ", "Starting  >>> ", ") JobQueued: {"], example: "Starting >>> tiny"}
- {kind: container, role: wrapper, when: ["load build definition from", "Sending build context to Docker", "STEP 1/"],
   match: 'load build definition|Sending build context|STEP 1/\d+: FROM', example: "STEP 1/4: FROM tiny"}
- {kind: container, role: system, when: ["] RUN ", ": RUN ", "failed to solve: "], example: "Step 2/4 : RUN make"}
- {kind: github, role: wrapper, when: ["Current runner version: "], example: "Current runner version: '2.300.0'"}
- {kind: torch, role: system, when: ["cpp_extension.py", "TORCH_EXTENSION_NAME"], example: "nvcc -DTORCH_EXTENSION_NAME=_C"}
- {kind: pip, role: system, when: ["subprocess-exited-with-error", "The build backend returned"], example: "error: subprocess-exited-with-error"}
- {kind: cmake, role: system, when: ["compiler identification is", "CMake Error", "-- Configuring ", "CMakeFiles/Makefile2"],
   example: "CMake Error at CMakeLists.txt:1"}
- {kind: msbuild, role: system, when: [".vcxproj", "error MSB"], example: "  tiny.vcxproj -> D:\\tiny.exe"}
