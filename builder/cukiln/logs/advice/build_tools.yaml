# CMake, make, Ninja, Meson, autotools, MSBuild, the shell and git. `Advice` in __init__.py explains the keys.

# CMake
- says: 'Compatibility with CMake < 3\.5 has been removed'
  hint: CMake 4 refuses this project's old cmake_minimum_required. Set CMAKE_POLICY_VERSION_MINIMUM to 3.5 {cmake_variable}; as an environment variable it also reaches the sub-builds of dependencies.
  example: "  Compatibility with CMake < 3.5 has been removed from CMake."
- says: 'CMake ([\d.]*\d)(?:\.\.\.[\d.]+)? or higher is required'
  not-under: [cukiln, rpm, deb]
  hint: "`pip install 'cmake>={1}'` or Kitware's own packages give a newer one than the system's. Put it first on PATH."
  example: "  CMake 3.24 or higher is required.  You are running version 3.22.1"
- says: 'does not appear to contain CMakeLists'
  hint: CMake takes its one bare argument for the source, so `cmake ..` works only from a directory just below it. Run `cmake -S SOURCE -B build`.
  example: 'CMake Error: The source directory "/src" does not appear to contain CMakeLists.txt.'
- says: 'The source directory$|add_subdirectory given source|does not contain a CMakeLists'
  then: 'does not contain a CMakeLists|not an existing directory'
  hint: If that directory is a git submodule, it has not been fetched; release archives leave submodules out. Run `git submodule update --init --recursive`, or else put the dependency there or correct the path.
  hints: {cukiln: "That is how a git submodule looks before it is fetched. Supply the directory under `package.sources` in matrix.yaml, with `into`."}
  example: "  The source directory\n\n    /src/third_party/fmt\n\n  does not contain a CMakeLists.txt file."
- says: 'CMakeCache\.txt directory .* is different|does not match the source .* used to generate|[Dd]oes not match the (?:generator|platform|toolset) used previously|Error: generator(?: platform| toolset)? ?:'
  hint: The build directory was configured in another place or with another generator. Configure with `cmake --fresh` (3.24 on), or delete the directory, and keep it out of version control.
  example: "CMake Error: The current CMakeCache.txt directory /a/CMakeCache.txt is different than the directory /b where CMakeCache.txt was created."
- says: 'could not load cache|^Error: \S*build\S* is not a directory$|not a CMake build directory|loading .build\.ninja.'
  near: 'CMake|cmake|ninja|Error: '
  hint: The build step ran in a directory that was never configured. The configure step failed before it, or wrote to another directory.
  example: "ninja: error: loading 'build.ninja': No such file or directory"
- says: 'unable to find a build program corresponding to "Ninja"'
  hint: The generator is Ninja, and ninja is not on PATH. Install it (ninja-build, or `pip install ninja`).
  hints: {windows: "ninja is not on PATH. Visual Studio's developer prompt has its own copy, and the compiler too; or install it with `winget install Ninja-build.Ninja`."}
  example: 'CMake Error: CMake was unable to find a build program corresponding to "Ninja".  CMAKE_MAKE_PROGRAM is not set.'
- says: "Running$|'nmake' '-\\?'|CMAKE_(?:C|CXX)_COMPILER not set"
  near: "nmake|NMake"
  hint: CMake fell back to NMake, because it found no Visual Studio. Install the Build Tools with the workload "Desktop development with C++", or name your toolchain with -G, as in -G "MinGW Makefiles".
  example: "  Running\n\n   'nmake' '-?'\n\n  failed with:"
- says: 'Generator$|could not find any instance of Visual Studio'
  then: 'could not find (?:any|specified) instance of Visual Studio'
  hint: That release of Visual Studio is not installed with its C++ workload. Add "Desktop development with C++" in its installer, or give -G the release that you have.
  example: "  Generator\n\n    Visual Studio 17 2022\n\n  could not find any instance of Visual Studio."
- says: 'Could not create named generator (Visual|Unix|MinGW|NMake)$'
  hint: The generator's name has spaces, and the shell has cut it at the first. Put the whole name in quotes after -G.
  example: "CMake Error: Could not create named generator Visual"
- says: 'Could not create named generator (Visual Studio \d+)'
  hint: This CMake does not know {1}, which a later one added or a much later one dropped. `cmake --help` lists its generators.
  example: "CMake Error: Could not create named generator Visual Studio 17 2022"
- says: 'No CMAKE_(C|CXX|Fortran)_COMPILER could be found'
  hint: No {1} compiler is on PATH. Install gcc, g++ (on Fedora, gcc-c++) or gfortran, as the language needs.
  hints:
    cukiln: The root has C and C++ compilers. For Fortran, add fortran to `package.dependencies` in matrix.yaml.
    rpm: A build root has no compiler unless the spec asks. Add gcc, gcc-c++ or gcc-gfortran to BuildRequires, as the language needs.
    windows: cl.exe is on PATH only in Visual Studio's developer prompt. Configure there, with the C++ workload and a Windows SDK installed.
    macos: Install Apple's compilers with `xcode-select --install`.
  example: "  No CMAKE_CXX_COMPILER could be found."
- says: 'Could not find toolchain file'
  near: 'vcpkg'
  hint: The path to vcpkg is wrong, or is built from a VCPKG_ROOT that is not set. Set that, and configure in a fresh build directory.
  example: '  Could not find toolchain file: /scripts/buildsystems/vcpkg.cmake'
- says: 'Parse error\.  (?:Expected "\(",|Function missing ending)'
  hint: At that line, a parenthesis or a quote of the command before it is unbalanced, or text stands outside any command. A comment needs a leading hash sign.
  example: '  Parse error.  Expected "(", got newline with text "'
- says: 'Cannot find source file'
  hint: CMake looks for it relative to the CMakeLists.txt that lists it. It was renamed, is not committed, or lies in a submodule that was not fetched; one that the build generates must be a custom command's OUTPUT.
  example: "  Cannot find source file:\n\n    a.cu"
- says: 'Cannot determine link language|can ?not determine linker language'
  hint: None of the target's sources is in a language that is enabled. Add the language, such as CUDA, to project(); a library of headers alone must be INTERFACE.
  example: 'CMake Error: Cannot determine link language for target "tiny".'
- says: 'No SOURCES given to target'
  hint: The list of sources came out empty. A file(GLOB) matched nothing, or a variable is misspelt or set in another directory's scope.
  example: "  No SOURCES given to target: tiny"
- says: 'Unknown CMake command "cuda_(\w+)"'
  hint: cuda_{1} comes from FindCUDA. Call find_package(CUDA) first, with policy CMP0146 set to OLD from CMake 3.27 on; or enable the CUDA language and use the plain commands.
  example: '  Unknown CMake command "cuda_add_library".'
- says: 'Unknown CMake command "(\w+)"'
  hint: "{1} comes from a module or a package, and the include() or find_package() for it has not run before this line; or this CMake is older than the command."
  example: '  Unknown CMake command "FetchContent_Declare".'
- says: 'Target "[^"]+" links to'
  then: '(?:links to:?|target) +"?(?P<package>(?!CUDA)\w+)::'
  hint: No find_package({package}) has defined this target in this directory or above it, or the package that it found has no such component. Call it, with the component, before the link.
  example: "  Target \"tiny\" links to:\n\n    Boost::json\n\n  but the target was not found."
- says: 'another (?:imported )?target with the same name|cannot create (?:ALIAS )?target'
  hint: Two directories define the target, often because two dependencies each add the same library. Guard the second with `if(NOT TARGET name)`.
  example: '  add_library cannot create target "fmt" because another target with the same name already exists.'
- says: 'Could not find a package configuration file|By not providing'
  then: '"(?P<package>ament_\w+|catkin|rclcpp|rclpy|roscpp|rosidl_default_generators)"'
  hint: "{package} is part of ROS itself, so the environment is not set up, or is that of the other ROS. Run `source /opt/ros/DISTRO/setup.bash` in this shell first."
  example: '  Could not find a package configuration file provided by "ament_cmake" with any'
- says: 'Could not find a package configuration file'
  then: 'provided by +"(?P<package>Torch)"'
  hint: Its CMake files lie inside the torch package. Set CMAKE_PREFIX_PATH to what `python -c "import torch; print(torch.utils.cmake_prefix_path)"` prints, or to an unpacked libtorch.
  example: '  Could not find a package configuration file provided by "Torch" with any of'
- says: 'Could not find a package configuration file'
  then: 'provided by +"(?P<package>[a-z0-9]+_[a-z0-9_]+)"'
  under: [colcon, ros]
  hint: "`rosdep install --from-paths src --ignore-src` installs {package} if package.xml names it. If it is one of your own, build it first and source its workspace."
  example: '  Could not find a package configuration file provided by "nav2_msgs" with any'
- says: 'Could not find a configuration file for package "([\w-]+)"'
  hint: "{1} is installed, but in a version, or for a CPU, that the project does not accept; the lines below list those found. Install the one that it asks for, and point {1}_DIR at it."
  example: '  Could not find a configuration file for package "fmt" that is compatible'
- says: 'Could NOT find (\w+): Found unsuitable version'
  not-under: [cukiln]
  hint: CMake took the first {1} that it found. Install the version that is asked for, point {1}_ROOT at it, and configure afresh, since the old paths are cached.
  example: '  Could NOT find Boost: Found unsuitable version "1.74.0", but required is at least "1.81"'
- says: 'Each download failed'
  near: '(?i)SSL|certificate'
  not-under: [cukiln]
  hint: The download failed on TLS, often behind a proxy or with an old set of certificates. Name a current bundle in CMAKE_TLS_CAINFO, or fetch the archive yourself into the place named below.
  example: "  Each download failed!\n    status_string: \"SSL connect error\""
- says: 'file INSTALL cannot (?:copy|make directory|set permissions)|file cannot create directory'
  not-under: [cukiln, rpm, deb]
  hint: The prefix belongs to root. Install with sudo, or choose one of your own with `cmake --install build --prefix DIR`.
  example: '  file cannot create directory: /usr/local/include/tiny.  Maybe need administrative privileges.'
- says: 'file INSTALL cannot find'
  hint: An install rule names a file that is not there. If the build makes it, its target was not built, or was built in another configuration.
  example: '  file INSTALL cannot find "/src/build/libtiny.so": No such file or directory.'
- says: 'failed to create symbolic link.*existing path cannot be removed'
  hint: The package was built before without --symlink-install. Delete its directories under build/ and install/, and build again.
  example: "failed to create symbolic link '/ws/build/a' because existing path cannot be removed: Is a directory"

# make, Ninja and Meson
- says: '\*\*\* missing separator'
  hint: A recipe's lines must start with a tab, and an editor has most likely written spaces. A merge's markers, or another make's syntax, give the same error.
  example: "Makefile:2: *** missing separator.  Stop."
- says: "No targets specified and no makefile|No rule to make target 'Makefile'\\."
  hint: This directory has no Makefile. Either the configure or cmake step failed or has not run, or make runs in the wrong directory.
  example: "make: *** No targets specified and no makefile found.  Stop."
- says: "No rule to make target '(/(?:usr|opt)/\\S+)'|'(/(?:usr|opt)/\\S+)', needed by .*missing and no known rule"
  hint: The build files record {1}, which is no longer there or was never installed. Install its package, or configure afresh if it has moved to another version.
  example: "make[2]: *** No rule to make target '/usr/lib/libtiny.so.1.2', needed by 'a'.  Stop."
- says: "No rule to make target '(\\S+)\\.o', needed by"
  hint: make finds no source from which a rule makes {1}.o. The file is missing, is named in another case, or has a suffix that no pattern rule covers.
  example: "make: *** No rule to make target 'gemm.o', needed by 'tiny'.  Stop."
- says: "No rule to make target '(\\S+\\.(?:h|hpp|cuh|c|cc|cpp|cu))', needed by"
  hint: "{1} is not there. If it was renamed or deleted, the Makefile or an old dependency file (.d) still names it: clean the build. If it is a submodule's, fetch that."
  example: "make: *** No rule to make target 'gemm.cu', needed by 'gemm.o'.  Stop."
- says: "No rule to make target '([\\w-]+)'\\."
  hint: The Makefile in this directory has no target {1}, or there is no Makefile. `make -qp` lists those that it has; with CMake, `make help` does.
  example: "make: *** No rule to make target 'install'.  Stop."
- says: "Meson version is [\\d.]+ but project requires"
  not-under: [cukiln, rpm, deb]
  hint: "`pip install meson` gives a newer one than the system's."
  example: "meson.build:1:0: ERROR: Meson version is 0.61.2 but project requires >= 1.1"
- says: "ERROR: Unknown options?: \"?([\\w.-]+)"
  hint: This version of the project has no option {1}. `meson configure` in the source lists those that it has.
  example: 'meson.build:1:0: ERROR: Unknown options: "tiny"'
- says: 'ERROR: Value "([^"]*)".* for option "([\w.:-]+)" is not one of the choices'
  hint: The command that calls Meson sets {2} to {1}, which this version of the project does not take. Change that -D to one of the listed choices.
  example: 'meson.build:1:0: ERROR: Value "off" (of type "string") for option "lto" is not one of the choices.'
- says: "ERROR: Unknown compiler\\(s\\)"
  hint: None of these compilers is on PATH. Install one for the project's language.
  hints:
    windows: Meson finds no compiler. If pip is building a package, that has no wheel for this Python; take a release or a Python that has one, or install Visual Studio's C++ Build Tools.
  example: "meson.build:1:0: ERROR: Unknown compiler(s): [['cc'], ['gcc']]"
- says: "cannot locate ITS rules"
  hint: msgfmt picks its rules by the file's suffix, from gettext's its directory. Name the template *.metainfo.xml.in or *.appdata.xml.in, and install the appstream package, which has the rules.
  example: "/usr/bin/msgfmt: cannot locate ITS rules for a.xml.in.conf"

# autotools
- says: 'C(?:\+\+)? compiler cannot create executables'
  hint: The compiler failed on an empty program, because of a bad flag in CFLAGS or LDFLAGS or a missing C library. config.log has its message, above this error.
  example: "configure: error: C compiler cannot create executables"
- says: 'possibly undefined macro: ((?:AC_PROG_|AM_PROG_|LT_)(?:LIBTOOL|INIT))|Libtool library used but'
  hint: libtool is not installed. Add it to {dependencies}, and run `autoreconf -fi`.
  example: "configure.ac:9: error: possibly undefined macro: AC_PROG_LIBTOOL"
- says: "possibly undefined macro: (\\w+)|syntax error near unexpected token.*"
  near: "possibly undefined macro|configure: line \\d+: .\\s*(?:PKG|AX|AM|LT)_"
  hint: An m4 macro was missing when configure was generated. PKG_* come with pkg-config, AX_* with autoconf-archive and AM_GNU_GETTEXT with gettext; install it, and run `autoreconf -fi`.
  example: "configure.ac:9: error: possibly undefined macro: AC_MSG_ERROR"
- says: "(aclocal|automake)-1\\.\\d+'?:? (?:command not found|not found|is missing)"
  hint: The generated files look older than their sources, as after a checkout or a patch, so make wants the very release that made them. Run `autoreconf -fi`.
  example: "missing: line 81: aclocal-1.15: command not found"
- says: "cannot guess build type"
  hint: The project's config.guess is older than this CPU. Replace it and config.sub with current ones, or run `autoreconf -fi`.
  example: "configure: error: cannot guess build type; you must specify one"
- says: "configure: error: "
  unless: "configure: error: .*(?:\\.h\\b|Package requirements)"
  hint: config.log has the probe that failed, with the compiler's own message, and `./configure --help` lists the switches that turn features off.
  example: "configure: error: tiles are required"

# MSBuild
- says: "MSB8020.*Platform Toolset = '(\\w+)'"
  hint: The project was made with another Visual Studio. Install the {1} build tools in the Visual Studio Installer, or build with /p:PlatformToolset set to the one that you have.
  example: "a.targets(1,1): error MSB8020: The build tools for v142 (Platform Toolset = 'v142') cannot be found."
- says: "MSB8036"
  hint: The project pins one Windows SDK. Set WindowsTargetPlatformVersion to 10.0, which means the newest installed.
  example: "a.targets(1,1): error MSB8036: The Windows SDK version 8.1 was not found."

# The shell and git
- says: "\\^M: bad interpreter|'(?:bash|sh|python3?)\\\\r'|\\$'\\\\r': command not found"
  hint: The script has Windows line ends. Convert it with dos2unix, and add `*.sh text eol=lf` to .gitattributes.
  example: "./a.sh: line 2: $'\\r': command not found"
- says: "(\\./[\\w./-]+|\\S+\\.sh): Permission denied"
  unless: "cannot (?:create|open|remove)"
  hint: "{1} is not executable. Run `chmod +x`, and `git update-index --chmod=+x` so that checkouts keep that."
  hints: {cukiln: "{1} is not executable in the source. Have the build run it through its interpreter, or make it executable there."}
  example: "/bin/sh: 1: ./configure: Permission denied"
- says: "\\d+: (?:(source|\\[\\[|pushd|function): not found|Bad substitution|set: Illegal option -o pipefail|Syntax error: \"\\(\" unexpected)"
  hint: This is bash's syntax, and /bin/sh here is dash. Run the script with bash; in a Makefile, set SHELL := /bin/bash.
  example: "/bin/sh: 1: source: not found"
- says: "\\bpython'?: (?:command not found|not found|No such file)"
  not-under: [cukiln, windows]
  hint: Current distros have only python3. Call that, or install python-is-python3 (on Fedora, python-unversioned-command).
  example: "/usr/bin/env: 'python': No such file or directory"
- says: "'(rm|cp|mv|cat|touch|grep|sed|export|pwd|uname|chmod|sh|bash)' (?:is not recognized|不是内部)"
  hint: The build calls Unix commands, and cmd.exe is running them. Build from an MSYS2 or Git Bash shell, or under WSL.
  example: "'rm' is not recognized as an internal or external command,"
- says: "'(cl|link|nmake|msbuild|rc)(?:\\.exe)?' (?:is not recognized|不是内部)"
  hint: "{1} is on PATH only in Visual Studio's developer prompt. Build in the x64 Native Tools prompt, or call vcvars64.bat first."
  example: "'cl' is not recognized as an internal or external command,"
- says: "\\] Interrupt$|interrupted by user|cancelled by user|KeyboardInterrupt"
  hint: The build got SIGINT, as from Ctrl-C, so nothing here shows a fault of its own. Run it again.
  example: "make: *** [Makefile:3: gemm.o] Interrupt"
- says: "Exec format error|cannot execute binary file"
  hint: The program is built for another CPU or system. In a cross build, tools that the build runs must be compiled for the build machine.
  example: "/bin/sh: 1: ./gen: Exec format error"
- says: "Argument list too long"
  hint: The command is longer than the kernel allows. Pass the files in a response file (@FILE), or shorten the build directory's path.
  example: "make: /bin/sh: Argument list too long"
- says: "Illegal instruction"
  hint: The program uses instructions that this CPU lacks. It, or a library that it loads, was built with -march=native or AVX flags on another machine.
  example: "/bin/sh: line 1: 412 Illegal instruction (core dumped) ./gen"
- says: "detected dubious ownership"
  hint: The checkout belongs to another user, as is usual in a container. Run `git config --global --add safe.directory` with its path, as the build's user.
  example: "fatal: detected dubious ownership in repository at '/src'"
- says: "fatal: (?:No names found|No tags can describe)"
  hint: The build takes its version from `git describe`, and a shallow clone has no tags. Fetch them (in actions/checkout, set fetch-depth to 0).
  example: "fatal: No names found, cannot describe anything."
- says: "Permission denied \\(publickey\\)|Host key verification failed"
  hint: A git URL uses SSH, and the builder has no key for it. For a public repository, write its https:// URL, in .gitmodules too.
  example: "git@example.org: Permission denied (publickey)."
- says: "could not read Username"
  hint: git asks for a login when a repository is private, and also when it does not exist. Check the URL, or give the builder a token.
  example: "fatal: could not read Username for 'https://example.org': No such device or address"
- says: "(?:returned error: |ERROR |HTTP Error )404"
  unless: "/simple/"
  hint: The server answered, so the network works and the path is wrong. The version in the URL may have no tag or release, or the file has moved.
  example: "curl: (22) The requested URL returned error: 404"
