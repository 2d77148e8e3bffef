# pip, setuptools and Python's own errors. `Advice` in __init__.py explains the keys.
- says: "No module named '?(torch|numpy|Cython|pybind11)'?$"
  under: [pip]
  not-under: [cukiln, rpm, deb]
  near: "setup\\.py|<string>|get_requires_for_build|build_meta"
  hint: pip builds in an empty environment, so an installed {1} is not seen. Install it first and pass --no-build-isolation, or have the project list it in build-system.requires.
  example: "  File \"<string>\", line 3, in <module>\nModuleNotFoundError: No module named 'torch'"
- says: "No module named '?([\\w.]+)"
  under: [cukiln-python]
  unless: "Step: import"
  near: "setup\\.py|<string>|build_meta|CMake"
  hint: The build has only what the project declares. Add the package that has {1} to `wheels.build_requires` in matrix.yaml.
  example: "  File \"<string>\", line 3, in <module>\nModuleNotFoundError: No module named 'psutil'"
- says: "'setuptools\\.msvc' has no attribute|No module named '?distutils\\.msvccompiler|No module named '?setuptools\\.command\\.test"
  hint: Newer releases of setuptools removed this, and the package's build still uses it. Install 'setuptools<72' and pass --no-build-isolation, or take a newer release of the package.
  example: "AttributeError: module 'setuptools.msvc' has no attribute 'msvc14_get_vc_env'"
- says: "No module named '?(distutils|imp|asyncore|cgi|imghdr|audioop|pipes|lib2to3)\\b"
  hint: Python 3.12 or 3.13 removed {1} from the standard library. Upgrade the package that imports it, or use Python 3.11; for distutils, installing setuptools is enough.
  example: "ModuleNotFoundError: No module named 'distutils'"
- says: "No module named '?pkg_resources"
  hint: pkg_resources came with setuptools, which new environments lack and whose newest releases dropped it. Install 'setuptools<81' where this runs, or upgrade the package that imports it.
  example: "ModuleNotFoundError: No module named 'pkg_resources'"
- says: "'pkgutil' has no attribute 'ImpImporter'|'configparser' has no attribute 'SafeConfigParser'"
  hint: Python 3.12 removed this, so the package that is being built, or the setuptools that it pins, is too old for it. Take a newer release of the package, or use Python 3.11.
  example: "AttributeError: module 'pkgutil' has no attribute 'ImpImporter'"
- says: "No module named '?(catkin_pkg|em|ament_package|lark)'?$|module 'em' has no attribute"
  hint: ROS's build scripts are running in a Python that lacks their modules, usually conda's or a venv's. Deactivate it and delete build/, or install catkin_pkg, empy==3.3.4 and lark there.
  example: "ModuleNotFoundError: No module named 'catkin_pkg'"
- says: "No module named '?(cv2|yaml|PIL|sklearn|skimage|Crypto|serial|dotenv|bs4)'?$"
  not-under: [cukiln, rpm, deb]
  hint: "Its package has another name: opencv-python (cv2), PyYAML, Pillow (PIL), scikit-learn, scikit-image, pycryptodome, pyserial, python-dotenv or beautifulsoup4. Install it with the Python that runs this."
  example: "ModuleNotFoundError: No module named 'cv2'"
- says: "No module named '([\\w.]+)'"
  under: [rpm]
  not-under: [cukiln]
  hint: Unless {1} is the project's own, add python3dist(NAME) to BuildRequires, with the name that its package has on PyPI.
  example: "ModuleNotFoundError: No module named 'setuptools'"
- says: "module 'numpy' has no attribute '(float|int|bool|object)'"
  hint: NumPy 1.24 removed np.{1}. Write the plain {1}, or install 'numpy<1.24'.
  example: "AttributeError: module 'numpy' has no attribute 'float'"
- says: "numpy\\.dtype size changed|_ARRAY_API not found|numpy\\.core\\.multiarray failed to import"
  hint: An extension was compiled against another major release of NumPy. Upgrade or rebuild it, or install 'numpy<2'.
  example: "ValueError: numpy.dtype size changed, may indicate binary incompatibility."
- says: "module 'collections' has no attribute '(\\w+)'|cannot import name '(\\w+)' from 'collections'"
  hint: From Python 3.10 on, {1} is only in collections.abc. Upgrade the package that uses it.
  example: "AttributeError: module 'collections' has no attribute 'Mapping'"
- says: "no attribute '(?:SSL_ST_INIT|X509_V_FLAG_\\w+|OpenSSL_add_all_algorithms)'"
  hint: The installed pyOpenSSL is too old for the cryptography package beside it. Upgrade pyOpenSSL; if pip itself fails, delete the old OpenSSL directory in site-packages first.
  example: "AttributeError: 'module' object has no attribute 'SSL_ST_INIT'"
- says: "invalid command 'bdist_wheel'"
  hint: setuptools before 70.1 takes that command from the wheel package. Install wheel, or upgrade setuptools.
  example: "error: invalid command 'bdist_wheel'"
- says: "cython_sources"
  hint: PyYAML before 6.0.1 does not build with Cython 3. Ask for 6.0.1 or later, which has wheels.
  example: "AttributeError: cython_sources"
- says: "use_2to3 is invalid"
  hint: setuptools 58 removed use_2to3. Take a newer release of the package, or build it with 'setuptools<58' and --no-build-isolation.
  example: "error in tiny setup command: use_2to3 is invalid."
- says: "invalid pyproject\\.toml config: .project\\.license"
  hint: A licence that is written as a plain SPDX string needs setuptools 77 or later, and so Python 3.9 or later. Upgrade setuptools where the build runs.
  near: "GIVEN VALUE:\\s+\"|must be valid exactly by one"
  example: "ValueError: invalid pyproject.toml config: `project.license`.\nconfiguration error: `project.license` must be valid exactly by one definition"
- says: "Multiple top-level (?:packages|modules) discovered"
  hint: setuptools will not guess among these directories. Name the right ones under [tool.setuptools.packages.find] in pyproject.toml.
  example: "error: Multiple top-level packages discovered in a flat-layout: ['a', 'b']."
- says: "externally-managed-environment"
  hint: The distro reserves this Python for its own packages. Make an environment with `python3 -m venv`, and install there.
  example: "error: externally-managed-environment"
- says: "Microsoft Visual C\\+\\+ 14\\.\\d+ (?:or greater )?is required"
  hint: pip is compiling a package because it has no wheel for this Python. A newer release of it, or an older Python, usually has one; else install the Build Tools with "Desktop development with C++".
  example: "error: Microsoft Visual C++ 14.0 or greater is required."
- says: "Rust(?: package manager)?,? (?:is )?not (?:installed|found)|can't find Rust compiler|PyO3's maximum supported version"
  hint: pip is compiling a Rust extension because the pinned release has no wheel for this Python. Take a newer release of it, or an older Python.
  example: "error: can't find Rust compiler"
- says: "pg_config executable not found"
  hint: psycopg2 is being compiled. Install psycopg2-binary in a release that has a wheel for this Python, or PostgreSQL's client headers (libpq-dev, libpq-devel).
  example: "Error: pg_config executable not found."
- says: "satisfies the requirement ((?:torch|torchvision|torchaudio)==[\\d.]+\\+(\\w+))"
  hint: PyPI has no builds with a + in their version. Add --extra-index-url https://download.pytorch.org/whl/{2}, and use a Python that this release supports.
  example: "ERROR: Could not find a version that satisfies the requirement torch==2.1.0+cu121 (from versions: 2.1.0)"
- says: "satisfies the requirement"
  near: "Retrying \\(Retry|NewConnectionError|SSLError|ProxyError"
  hint: pip could not reach the index, as the warnings above show, so the package may well exist. Fix the network, the proxy or the certificates.
  example: "WARNING: Retrying (Retry(total=0)) after connection broken\nERROR: Could not find a version that satisfies the requirement tiny (from versions: none)"
- says: "satisfies the requirement ([\\w.-]+).*\\(from versions: none\\)"
  hint: The index has no file of {1} at all for this Python and platform. It may be misspelt, a module's name in place of its package's, or not yet built for so new a Python.
  example: "ERROR: Could not find a version that satisfies the requirement tiny (from versions: none)"
- says: "satisfies the requirement ([\\w.-]+)\\S*[=<>].*\\(from versions: \\d"
  hint: pip lists only the releases of {1} that can be installed on this Python and platform. Pin one of those, or use the Python that the pin was made for.
  example: "ERROR: Could not find a version that satisfies the requirement tiny==9 (from versions: 1.0, 2.0)"
- says: "Cannot install ([\\w.-]+)==\\S+, \\1==\\S+, \\1=="
  hint: pip tried many releases of {1}, and each needs the package that is named under "The conflict is caused by". That one has no release for this Python and platform, or none that your other requirements allow.
  example: "ERROR: Cannot install a==1, a==2, a==3 and a==4 because these package versions have conflicting dependencies."
- says: "ResolutionImpossible|ERROR: Cannot install .*"
  near: "The conflict is caused by|conflicting dependencies|ResolutionImpossible"
  hint: No version of one package that this Python can install satisfies all the requirements under "The conflict is caused by". If one of them is your own pin, remove or loosen it.
  example: "ERROR: Cannot install a==1 and b==2 because these package versions have conflicting dependencies."
- says: "suitable TLS CA certificate bundle"
  hint: One of the variables CURL_CA_BUNDLE, REQUESTS_CA_BUNDLE and PIP_CERT names this missing file. Unset it, and pip uses its own certificates.
  example: "OSError: Could not find a suitable TLS CA certificate bundle, invalid path: C:\\ca.crt"
- says: "CERTIFICATE_VERIFY_FAILED"
  hint: The server's certificate is signed by an authority that this Python does not know, often a proxy's. Name a bundle that has it in SSL_CERT_FILE and REQUESTS_CA_BUNDLE.
  example: "ssl.SSLError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed"
- says: "No such file or directory: '[A-Z]:|Could not install"
  near: "Long Path support|enable-long-paths|: '[A-Z]:[^']{270}"
  hint: The path is longer than Windows's 260 characters. Set LongPathsEnabled in the registry, or install into an environment with a short path.
  example: "ERROR: Could not install packages due to an OSError\nHINT: This system does not have Windows Long Path support enabled."
- says: "/(?:usr|opt|Library)/\\S*(?:site|dist)-packages.*Permission denied|Permission denied: '/(?:usr|opt|Library)/\\S*-packages"
  not-under: [cukiln, rpm, deb]
  hint: This installs into the system's Python, which only root may change. Make a virtual environment and install there, or pass --user.
  example: "error: could not create '/usr/local/lib/python3/dist-packages/tiny': Permission denied"
- says: "\\[WinError 5\\]"
  hint: Windows denies this when the file is in use, or when the Python belongs to all users. End the programs that run from it, or install into a venv of your own.
  example: "ERROR: Could not install packages due to an OSError: [WinError 5] Access is denied"
- says: "\\[WinError 32\\]"
  hint: Windows cannot replace a file that a process has open. End the programs that run from this environment, such as a server or a notebook, and try again.
  example: "ERROR: Could not install packages due to an OSError: [WinError 32] The process cannot access the file"
- says: "Could not open requirements file"
  hint: pip looks for it from the current directory. Run it where the file is; in a Dockerfile, COPY the file before this step.
  example: "ERROR: Could not open requirements file: [Errno 2] No such file or directory: 'requirements.txt'"
- says: "Unicode(?:De|En)codeError: '(?:charmap|gbk|cp\\d+|ascii)' codec"
  hint: Python is using the system's legacy encoding. Set PYTHONUTF8=1, or give open() an encoding.
  example: "UnicodeDecodeError: 'charmap' codec can't decode byte 0x9d in position 9"
- says: "setuptools.scm was unable to detect version"
  hint: The source has no git history to take a version from. Set SETUPTOOLS_SCM_PRETEND_VERSION, or build from the sdist.
  example: "LookupError: setuptools-scm was unable to detect version for /src."
- says: "libGL\\.so\\.1: cannot open"
  hint: The system has no OpenGL library. Install libgl1 (on Fedora, mesa-libGL); if OpenCV asks for it, opencv-python-headless needs none.
  example: "ImportError: libGL.so.1: cannot open shared object file: No such file or directory"
