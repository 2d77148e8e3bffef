# C, C++ and Fortran compilers. `Advice` in __init__.py explains the keys.

# Headers
- says: "C1083.*['\"“](\\w+|std\\w+\\.h|string\\.h|math\\.h|assert\\.h|windows\\.h|corecrt\\.h|crtdefs\\.h|vcruntime\\.h|io\\.h)['\"”]"
  then: "(?i)['\"](?:vector|string|memory|map|set|list|array|atomic|utility|algorithm|functional|type_traits|limits|mutex|thread|chrono|[ifs]+o?stream|iostream|exception|stdexcept|new|tuple|unordered_\\w+|c(?:std\\w+|string|math|assert|time)|std(?:io|lib|def|int|arg)\\.h|string\\.h|math\\.h|assert\\.h|windows\\.h|corecrt\\.h|crtdefs\\.h|vcruntime\\.h|io\\.h)['\"]"
  not-under: [msbuild]
  hint: "{1} comes with MSVC or the Windows SDK, and cl.exe finds it only through INCLUDE. Build in the x64 Native Tools prompt, or call vcvars64.bat first; if you did, install the Windows SDK."
  example: "a.cpp(1): fatal error C1083: Cannot open include file: 'vector': No such file or directory"
- says: "(?:C1083|cannot open source file).*['\"](unistd\\.h|sys/(?:time|mman|socket|wait|ioctl|resource)\\.h|pthread\\.h|dirent\\.h|dlfcn\\.h|getopt\\.h|strings\\.h|arpa/inet\\.h|netinet/in\\.h|termios\\.h)"
  under: [windows]
  hint: "{1} is a POSIX header, which MSVC does not have. Put this code under #ifndef _WIN32 with a Windows counterpart, or build under WSL."
  example: "a.cpp(1): fatal error C1083: Cannot open include file: 'unistd.h': No such file or directory"
- says: "(?i)error: '?(windows\\.h|conio\\.h|direct\\.h|tchar\\.h|winsock2?\\.h|intrin\\.h|crtdbg\\.h)'?:? (?:No such|file not found)"
  not-under: [windows, mingw]
  hint: "{1} exists only on Windows. Put the code that needs it under #ifdef _WIN32, with a POSIX counterpart for this system."
  example: "a.c:1:10: fatal error: windows.h: No such file or directory"
- says: "error: '(bits/stdc\\+\\+\\.h|malloc\\.h|endian\\.h|sys/epoll\\.h|linux/\\S+\\.h)' file not found"
  under: [macos]
  hint: "{1} belongs to GNU/Linux, and Apple's SDK has no such header. Include the standard headers that the code uses, or put it under #ifdef __linux__."
  example: "/Users/a/a.cc:1:10: fatal error: 'bits/stdc++.h' file not found"
- says: "error: 'omp\\.h' file not found|unsupported option '-fopenmp'|Could NOT find OpenMP"
  under: [macos]
  hint: Apple's Clang has no OpenMP library. Run `brew install libomp`, and compile with -Xpreprocessor -fopenmp and that package's include and lib directories.
  example: "/Users/a/a.c:1:10: fatal error: 'omp.h' file not found"
- says: "error: '(vector|string|iostream|cstddef|cstdint|cstdio|cstdlib|cmath|memory|algorithm|type_traits|limits|new|map|atomic|cassert)' file not found"
  not-under: [windows]
  hint: Clang takes its C++ headers from the newest GCC on the system. Install that release's libstdc++ headers (`clang++ -v` names it), and see that the file is compiled as C++.
  hints: {macos: "The compiler does not find the SDK's C++ headers. Reinstall the command-line tools with `xcode-select --install`, and see that the file is compiled as C++."}
  example: "a.cc:1:10: fatal error: 'vector' file not found"
- says: "error: (iostream|vector|string|cstdio|cstdlib|cstdint|cmath|map): No such file"
  hint: "{1} is a C++ header, and this file is compiled as C, or by a toolchain with no C++ library. Compile it with g++, or put the include under #ifdef __cplusplus."
  example: "a.h:1:10: fatal error: vector: No such file or directory"
- says: "error: '?(iostream|fstream|iomanip)\\.h'?:? (?:No such|file not found)"
  hint: That header is from before standard C++. Include <{1}>, whose names are in the namespace std.
  example: "a.cc:1:10: fatal error: iostream.h: No such file or directory"
- says: "error: '?(bits/libc-header-start\\.h|gnu/stubs-32\\.h|bits/c\\+\\+config\\.h)'?:? (?:No such|file not found)"
  hint: The C and C++ headers for this target are not installed. With -m32, install gcc-multilib and g++-multilib (on Fedora, glibc-devel.i686 and libstdc++-devel.i686).
  example: "stdio.h:27:10: fatal error: bits/libc-header-start.h: No such file or directory"
- says: "error: '?(sys/sysctl\\.h|xlocale\\.h|stropts\\.h|termio\\.h|sys/ustat\\.h)'?:? (?:No such|file not found)"
  not-under: [windows, mingw, macos]
  hint: Newer releases of glibc no longer have {1}, and no package brings it back. Drop the include, or update the project.
  example: "a.c:1:10: fatal error: sys/sysctl.h: No such file or directory"
- says: "error: '?((?:[ixe]|[pstn])m{2}intrin\\.h|x86intrin\\.h|cpuid\\.h)'?:? (?:No such|file not found)"
  hint: "{1} exists only in compilers for x86. Turn off the project's SSE and AVX code for this CPU, or port it with SIMDe or sse2neon."
  example: "a.c:1:10: fatal error: immintrin.h: No such file or directory"
- says: "error: '?(filesystem|optional|variant|string_view|charconv|any)'?:? (?:No such|file not found)"
  not-under: [cukiln]
  hint: <{1}> is C++17, and this compiler's library is older. Use GCC 9 or later, with -std=c++17.
  example: "a.cc:1:10: fatal error: filesystem: No such file or directory"
- says: "error: '?(span|concepts|ranges|bit|numbers|format|expected|print)'?:? (?:No such|file not found)"
  not-under: [cukiln]
  hint: This compiler's library is older than <{1}>. GCC has <span>, <concepts> and <ranges> from 10, <expected> from 12, <format> from 13 and <print> from 14.
  example: "a.cc:1:10: fatal error: format: No such file or directory"
- says: "\\b(opencv/(?:cv|highgui|cxcore)\\.h)'?:? (?:No such|file not found)"
  hint: OpenCV 4 removed the headers of its C interface. Include <opencv2/opencv.hpp>, and use the C++ functions.
  example: "a.cc:1:10: fatal error: opencv/cv.h: No such file or directory"
- says: "\\b(opencv2/cuda\\w+\\.hpp)'?:? (?:No such|file not found)"
  hint: The distros' and PyPI's OpenCV have no CUDA modules. Build it with opencv_contrib and -DWITH_CUDA=ON.
  example: "a.cc:1:10: fatal error: opencv2/cudaarithm.hpp: No such file or directory"
- says: "error: '?(?:Eigen|unsupported/Eigen)/\\w+'?:? (?:No such|file not found)"
  not-under: [cukiln, rpm, deb, windows]
  hint: Eigen's packages (libeigen3-dev, eigen3-devel) put its headers under include/eigen3, which is not searched by default. Install one, and add that directory, or link CMake's Eigen3::Eigen.
  example: "a.cc:1:10: fatal error: Eigen/Dense: No such file or directory"
- says: "\\b([\\w/]+)\\.pb\\.h'?:? (?:No such|file not found)"
  unless: 'google/protobuf/'
  hint: protoc generates this header from {1}.proto. Make this target depend on that step, and put its output directory on the include path.
  example: "a.cc:1:10: fatal error: tiny.pb.h: No such file or directory"
- says: "error: '?((?:[\\w./-]*[/_-])?(?:config|version|export)\\.h(?:pp)?)'?:? (?:No such|file not found)"
  unless: "error: '?\\w+/"
  hint: A header with a name like {1} is usually written by the project's configure step. See that this step has run, and that the directory into which it writes is on the include path.
  example: "a.c:1:10: fatal error: tiny_config.h: No such file or directory"
- says: "(?:error: '?|open (?:include|source) file:? ['\"])(\\.\\.[\\w./\\\\-]+)"
  then: "No such file|file not found|annot open"
  hint: A path that starts with .. is looked for from the directory of the file that includes it, and {1} is not there. That file or the header has moved, or the case of a letter differs.
  example: "a.cc:1:10: fatal error: ../tile/grid.h: No such file or directory"
- says: "\\bui_(\\w+)\\.h'?:? (?:No such|file not found)"
  hint: Qt's uic generates this header from {1}.ui. List that file in the project (CMake also needs AUTOUIC, qmake FORMS).
  example: "a.cc:1:10: fatal error: ui_window.h: No such file or directory"
- says: "error: '?(\\w+)/(?:msg|srv|action)/\\w+\\.h(?:pp)?'?:? (?:No such|file not found)"
  hint: The ROS package {1} generates this header. Name it in package.xml, find_package and the target's dependencies, and source the workspace that has it.
  example: "a.cc:1:10: fatal error: nav_msgs/msg/path.hpp: No such file or directory"
- says: "generated by (?:an older|a newer) version of protoc|Protobuf C\\+\\+ gencode is built with an incompatible"
  hint: The generated .pb files and protobuf's headers are of different releases. Generate the files again with the protoc that belongs to the headers; `which -a protoc` shows if there are several.
  example: "a.pb.h:17:2: error: #error This file was generated by an older version of protoc which is"
- says: "C1010|C1853"
  hint: The project uses a precompiled header. Include it first in this file, or set Precompiled Header to Not Using for the file.
  example: "a.cpp(9): fatal error C1010: unexpected end of file while looking for precompiled header."

# Names that an include or a standard would bring
- says: "does not name a type|has not been declared|unknown type name|expected .* before|was not declared"
  near: "from \\S*?\\b(?P<type>\\w+)\\.(?:h|hh|hpp|cuh):\\d+[,:](?s:.*)\\.(?:h|hh|hpp|cuh):\\d+:\\d+: error: (?:unknown type name '(?P=type)'|'(?P=type)' (?:does not name a type|has not been declared))"
  hint: The header of {type} includes this one before it declares the class, so the two include each other. Write `class {type};` here in place of that include.
  example: "In file included from Tile.h:3,\nGrid.h:9:5: error: 'Tile' does not name a type"
- says: "\\bM_(?:PI\\w*|E|SQRT2)\\b.*(?:undeclared|undefined|not declared)"
  hint: Standard C and C++ have no such constant. Define _USE_MATH_DEFINES (on Linux, _DEFAULT_SOURCE) before the first include of <cmath> or <math.h>.
  example: "a.cpp(3): error C2065: 'M_PI': undeclared identifier"
- says: "['\"](?:std::)?(optional|variant|string_view|filesystem|any|byte|clamp|is_same_v|void_t|invoke_result(?:_t)?|scoped_lock|in_place(?:_t)?|nullopt(?:_t)?|monostate|is_\\w+_v|conjunction|disjunction|bool_constant|apply|as_const|shared_mutex|from_chars|to_chars)['\"]"
  then: "(?:not a member of|in namespace) 'std'|namespace \"std\" has no member|'std::\\w+' has not been declared"
  hint: std::{1} came with C++17. Ask for 17 or later in {standard}, and include its header.
  example: "a.cc:3:5: error: 'optional' in namespace 'std' does not name a template type"
- says: "['\"](?:std::)?(span|ranges|views|bit_cast|jthread|numbers|source_location|format|remove_cvref_t)['\"]"
  then: "(?:not a member of|in namespace) 'std'|namespace \"std\" has no member|'std::\\w+' has not been declared"
  hint: std::{1} came with C++20. Ask for 20 or later in {standard}, and include its header.
  example: "a.cc:3:5: error: 'span' is not a member of 'std'"
- says: "'(equal|sort|find|find_if|copy|transform|any_of|all_of|none_of|count|count_if|for_each|fill|min|max|reverse)'.*'std::ranges'"
  hint: std::ranges::{1} is in <algorithm>, and not in <ranges>. Include that in this file.
  example: "a.cc:3:5: error: no member named 'equal' in namespace 'std::ranges'"
- says: "['\"](auto_ptr|random_shuffle|unary_function|binary_function|bind1st|bind2nd|ptr_fun|mem_fun)['\"]"
  then: '\bstd\b'
  hint: C++17 removed std::{1}. Replace it (unique_ptr, shuffle or a lambda), or ask for C++14 in {standard}.
  example: "a.cc:3:5: error: no template named 'unary_function' in namespace 'std'"
- says: "(?:'(\\w+)' (?:is not a member of|in namespace) 'std'|'(\\w+)' was not declared|'(\\w+)' undeclared|'(\\w+)' does not name a type|unknown type name '(\\w+)')"
  near: "is defined in header '(?P<header><[\\w./]+>)'"
  hint: Include {header} in this file. If it built before, another header used to bring that one in, and no longer does.
  example: "a.cc:3:5: error: 'sort' is not a member of 'std'\na.cc:1:1: note: 'std::sort' is defined in header '<algorithm>'"
- says: &undeclared "'(\\w+)' (?:was not declared in this scope|undeclared|does not name a type|has not been declared)|(?:undeclared identifier|unknown type name) '(\\w+)'|identifier \"(\\w+)\" is undefined|C(?:2065|3861): '(\\w+)'"
  then: "^[^'\"]*['\"](?:u?sleep|getpid|getcwd|unlink|fork|pipe|getopt|isatty)['\"]"
  not-under: [windows]
  hint: "{1} is in <unistd.h>. Include it in this file."
  example: "a.cc:3:5: error: 'usleep' was not declared in this scope"
- says: *undeclared
  then: "^[^'\"]*['\"](?:cout|cerr|cin|endl|string|vector)['\"]"
  hint: Its full name is std::{1}. Write that, and include its header.
  example: "a.cc:3:5: error: 'string' does not name a type"
- says: *undeclared
  then: "^[^'\"]*['\"](?:nullptr|constexpr|static_assert)['\"]"
  hint: "{1} came with C++11, and this file is compiled as something older, or as C. Ask for 11 or later in {standard}."
  example: "a.cc:3:5: error: 'nullptr' was not declared in this scope"
- says: "'(make_unique|enable_if_t|decay_t|index_sequence|conditional_t|remove_reference_t)'.*'std'|\"std\" has no member \"(make_unique|enable_if_t|decay_t|index_sequence|conditional_t)\""
  hint: std::{1} came with C++14. Ask for 14 or later in {standard}, and include its header.
  example: "a.cc:3:5: error: 'make_unique' is not a member of 'std'"
- says: "'(thread|mutex|condition_variable|this_thread)'.*'std'"
  under: [mingw]
  hint: Include the header of std::{1}. If it is included, this MinGW has the win32 thread model, which lacks it before GCC 13; take one with the posix model.
  example: "a.cc:3:5: error: 'mutex' is not a member of 'std'"
- says: "(?:requires?|need|least|needs) (?:at least |a )?(?:ISO )?C\\+\\+ ?(?:20)?(\\d\\d)\\b|C\\+\\+(\\d\\d) or (?:later|newer).* required|only available with '?-std=c\\+\\+(\\d\\d)|requires (?:at least|compiler flag) '/std:c\\+\\+(\\d\\d)"
  hint: The file is compiled as an older standard. Ask for {1} or later in {standard}; of several -std flags, the last counts.
  example: "port.h:7:2: error: #error Protobuf requires at least C++17."
- says: "versions less than C\\+\\+(\\d\\d) are not supported"
  hint: The file is compiled as an older standard. Ask for {1} or later in {standard}; of several -std flags, the last counts.
  example: "policy_checks.h:7:2: error: #error \"C++ versions less than C++17 are not supported.\""
- says: "ISO C\\+\\+1[7z] does not allow (dynamic exception|'register')"
  hint: GCC 11 and Clang 16 made C++17 the default, which removed this. Delete it from the code, or ask for C++14 in {standard}.
  example: "a.cc:3:5: error: ISO C++17 does not allow dynamic exception specifications"
- says: "'for' loop initial declarations are only allowed"
  hint: This compiler defaults to C89. Add -std=gnu99 to CFLAGS.
  example: "a.c:3:5: error: 'for' loop initial declarations are only allowed in C99 mode"
- says: "'bool' cannot be defined via 'typedef'|cannot use keyword '(?:true|false)' as|\\.[ch]:.*expected identifier before '(?:true|false|bool|nullptr)'"
  hint: GCC 15 compiles C as C23, where bool, true and false are keywords. Add -std=gnu17 to CFLAGS, or use <stdbool.h>.
  example: "a.c:3:5: error: 'bool' cannot be defined via 'typedef'"
- says: "\\.c:.*too many arguments to function '\\w+'; expected 0"
  hint: GCC 15 compiles C as C23, where `f()` declares a function with no parameters. Declare its parameters, or add -std=gnu17 to CFLAGS.
  example: "a.c:3:5: error: too many arguments to function 'f'; expected 0, have 2"
- says: "error: (?:implicit declaration|.*has no member named|too (?:few|many) arguments|.*incompatible pointer type|.*undeclared)"
  near: 'CC \[M\]|scripts/Makefile\.build'
  hint: This is a kernel module, and Linux changes its internal interfaces in every release. Take a release of the module that supports this kernel, or build against an older kernel's headers.
  example: "CC [M]  tiny.o\ntiny.c:3:5: error: implicit declaration of function 'del_timer'"
- says: "error: (?:implicit declaration of|call to undeclared) (?:library )?function '(\\w+)'"
  hint: No header that this file includes declares {1}, which GCC 14 and Clang 16 refuse, as -Werror does in older ones. Include the header that has it; if none has, its library is another release than the code expects.
  example: "a.c:3:5: error: implicit declaration of function 'strdup' [-Wimplicit-function-declaration]"
- says: "error: .*\\[-W(incompatible-pointer-types|int-conversion|implicit-int|return-mismatch|incompatible-function-pointer-types)\\]"
  hint: Older compilers only warned of this; GCC 14 and Clang 16 refuse it. Correct the types, or add -Wno-error={1} to CFLAGS.
  example: "a.c:3:5: error: assignment to 'int *' from incompatible pointer type 'long *' [-Wincompatible-pointer-types]"
- says: "Line truncated at"
  hint: gfortran cuts lines at column 132, or 72 in fixed form. Add -ffree-line-length-none or -ffixed-line-length-none.
  example: "a.f90:3:1: Error: Line truncated at (1) [-Werror=line-truncation]"
- says: "\\[-Werror=format-security\\]"
  hint: Distros build with -Werror=format-security. Write printf("%s", text) for printf(text).
  example: "a.c:3:5: error: format not a string literal and no format arguments [-Werror=format-security]"
- says: "\\[-Werror(?:=|,-W)([\\w+-]+)=?\\]"
  hint: This is only a warning, which -Werror makes fatal, and newer compilers find more of them. Fix the code, or add -Wno-error={1} to the compiler's flags.
  hints: {cukiln: "This is only a warning, which -Werror makes fatal. Patch the code, or pass -Wno-error={1}; for a CUDA source, add -Xcompiler=-Wno-error={1} to {nvcc_flags}."}
  example: "a.c:3:7: error: unused variable 'x' [-Werror=unused-variable]"
- says: "error C2220"
  hint: /WX makes the warning on the next line fatal. Fix that one, or turn it off with /wd and its number.
  example: "a.cpp(3): error C2220: the following warning is treated as an error"
- says: "target specific option mismatch|always_inline function '_mm\\w+' requires target feature"
  hint: The intrinsic needs an instruction set that is off for this file. Compile it with the flag of that set, such as -msse4.1, -mavx2 or -mfma.
  example: "avxintrin.h:9:1: error: inlining failed in call to 'always_inline' '_mm256_add_ps': target specific option mismatch"
- says: "(?:unrecognized command.line option|unsupported option) '(-m(?:sse|avx|fma|f16c|64|32|fpmath)[\\w.=]*)'"
  hint: "{1} is an option of compilers for x86, and this one is for another CPU. Pass it only on x86."
  example: "gcc: error: unrecognized command-line option '-msse2'"
- says: "unrecognized command.line option '-std=((?:c|gnu)\\+\\+\\w+)'"
  not-under: [cukiln]
  hint: This GCC is older than {1}. It takes c++14 from release 5, c++17 from 5, c++20 from 10 and c++23 from 11; name a newer one in CXX.
  example: "g++: error: unrecognized command line option '-std=c++20'"
- says: "(?:unrecognized command.line option|unknown argument:?|unsupported option) '(-(?:gencode|arch=sm|Xcompiler|Xptxas|ccbin|-?expt-|-?use_fast_math|lineinfo|rdc)[^']*)'"
  hint: "{1} is an option of nvcc, and the host compiler was given it. Pass it only to CUDA sources; in CMake, inside $<$<COMPILE_LANGUAGE:CUDA>:...>."
  example: "g++: error: unrecognized command-line option '-gencode'"
- says: "(?:unrecognized command.line option|unknown argument:?|unsupported option) '(-[^']*)'"
  hint: "{1} belongs to another compiler, or to another release of this one. Build with the compiler that the project expects, or take the flag out of the variable or build file that adds it."
  example: "clang++: error: unsupported option '-print-multi-os-directory'"
- says: "(?:clang|gcc|g\\+\\+|c\\+\\+|cc|cc1\\w*)\\S*: (?:fatal )?error: (?:no such file or directory: '([^']+)'|(\\S+): No such file)"
  unless: "error: cuda_runtime\\.h"
  hint: The compiler's command names {1} as an input. Either that file has moved or an earlier step did not make it, or this is a piece of an option that was split or has lost its variable.
  example: "clang: error: no such file or directory: 'fuzz/tiny.c'"
- says: "D8021.*'/(W[a-z][\\w=-]*)'"
  hint: -{1} is a flag of GCC and Clang. Pass it only when the compiler is not MSVC.
  example: "cl : Command line error D8021 : invalid numeric argument '/Wextra'"
- says: "'(CV_(?:[A-Z]+2[A-Z]+|LOAD_IMAGE_\\w+|CAP_PROP_\\w+|WINDOW_\\w+|AA|FILLED|INTER_\\w+|THRESH_\\w+|RETR_\\w+))' was not declared"
  hint: OpenCV 4 no longer has the C constants by default. Write the C++ name for {1}, such as cv::COLOR_BGR2GRAY, cv::IMREAD_COLOR or cv::LINE_AA.
  example: "a.cc:3:5: error: 'CV_BGR2GRAY' was not declared in this scope"
- says: "'io_service'.*'?boost::asio|boost::asio::io_service"
  hint: Boost 1.87 removed io_service. Use boost::asio::io_context.
  example: "a.cc:3:5: error: 'io_service' is not a member of 'boost::asio'"
- says: "(?:ipstream|opstream|child|search_path|std_out|std_err|system)'.*'(?:boost::process|bp)'"
  hint: From Boost 1.88 on, boost::process is version 2 of that library. Include <boost/process/v1.hpp> and write boost::process::v1 for the old interface.
  example: "a.cc:3:5: error: 'ipstream' is not a member of 'boost::process'"
- says: "'(iterator|query|from_string|work|to_ulong|buffer_cast|post)'.*boost::asio"
  then: 'not a member|no (?:member|type) named|does not name'
  hint: Boost 1.87 removed the parts of Asio that had long been deprecated, {1} among them. Use their replacements, such as resolve(host, service), make_address and asio::post, or an older Boost.
  example: "a.cc:3:5: error: 'iterator' is not a member of 'boost::asio::ip::tcp::resolver'"
- says: "google::protobuf::.*string_view"
  hint: Protobuf 30 returns string_view from name(), full_name() and GetTypeName(). Wrap the result in std::string(...).
  example: "a.cc:3:5: error: invalid initialization from type 'google::protobuf::internal::GetTypeNameReturnType' {aka 'std::basic_string_view<char>'}"
- says: "SetTotalBytesLimit"
  hint: Protobuf 3.18 removed the second argument of SetTotalBytesLimit. Pass only the limit.
  example: "a.cc:3:5: error: no matching function for call to 'CodedInputStream::SetTotalBytesLimit(const int&, int)'"
- says: "\\bxml(?:SetStructuredErrorFunc|\\w+SetStructuredErrors)\\b"
  hint: libxml2 2.12 made the error handler's parameter `const xmlError *`. Declare the handler so.
  example: "a.c:3:5: error: passing argument 2 of 'xmlSetStructuredErrorFunc' from incompatible pointer type"
- says: "'(IplImage|CvMat|CvCapture|CvPoint|CvScalar|cv[A-Z][a-z]\\w+)' (?:was not declared|does not name)|from 'cv::Mat' to .*'IplImage'"
  hint: OpenCV 4 dropped most of its C interface. Port the code to cv::Mat and the cv namespace, or build against OpenCV 3.
  example: "a.cc:3:5: error: 'IplImage' does not name a type"
- says: "\\b(avcodec_(?:decode|encode)_(?:video2|audio[24])|av(?:codec|filter)?_register_all|av_free_packet|avcodec_close|channel_layout)\\b|AVStream.*no member named 'codec'"
  hint: The code uses a part of FFmpeg's interface that newer releases removed. Take a newer release of the project, or build against the FFmpeg that it was written for.
  example: "a.cc:3:5: error: 'av_register_all' was not declared in this scope"
- says: "(?:not a member of|in namespace) 'fmt::(?:v\\d+::)?(?:detail|internal)'"
  hint: The code uses fmt's internals, which change between its releases. Build with the release that the project bundles or names, or update the project.
  example: "a.cc:3:5: error: 'is_compile_string' is not a member of 'fmt::v11::detail'"
- says: "(?:incomplete (?:type|typedef)|no member named|has no member).*(?:PyFrameObject|_frame\\b|PyThreadState|struct _ts|ob_digit)|longintrepr\\.h|'_PyLong_AsByteArray'"
  hint: The extension uses internals of CPython that newer releases changed. Use a newer release of it, generate its C files again with a current Cython, or build for an older Python.
  example: "a.c:3:5: error: 'PyLongObject' has no member named 'ob_digit'"
- says: "C2589.*'\\('|C2059.*'::'"
  near: '\bm(?:in|ax)\b|C2589'
  hint: <windows.h> defines min and max as macros. Define NOMINMAX before including it.
  example: "a.cpp(3): error C2589: '(': illegal token on right side of '::'"
- says: "C2011.*'(?:sockaddr|fd_set|timeval|hostent)"
  hint: <windows.h> has already included the old <winsock.h>. Include <winsock2.h> first, or define WIN32_LEAN_AND_MEAN.
  example: "ws2def.h(3): error C2011: 'sockaddr': 'struct' type redefinition"
- says: "C2664.*(?:char).*(?:LPC?WSTR|wchar_t)"
  hint: With UNICODE defined, Windows's functions take wide strings. Write L"text", or call the function whose name ends in A.
  example: "a.cpp(3): error C2664: cannot convert argument 1 from 'const char [4]' to 'LPCWSTR'"
- says: "C2059.*'constant'|expected (?:identifier|unqualified-id) before numeric constant|expected .* before numeric constant"
  hint: "A name on this line is most likely a macro that expands to a number, from a header or a -D flag. Rename it, or #undef it."
  example: "a.h(3): error C2059: syntax error: 'constant'"
- says: "error C4996"
  hint: The SDL checks (/sdl) make the use of a deprecated function an error. Use the replacement, or for the C library define _CRT_SECURE_NO_WARNINGS.
  example: "a.cpp(3): error C4996: 'fopen': This function or variable may be unsafe."
- says: "error C2001|error C1071"
  near: 'C4819'
  hint: MSVC reads this file in the system's code page. Add /utf-8 to its flags.
  example: "a.cpp(1): warning C4819: The file contains a character\na.cpp(3): error C2001: newline in constant"
- says: "error C1128|too many sections|[fF]ile too big"
  hint: The object has more sections than the format's default allows. Add /bigobj (MinGW, -Wa,-mbig-obj) to the compiler's flags.
  example: "a.cpp : fatal error C1128: number of sections exceeded object file format limit"
- says: "error C1041"
  hint: Several compilers write one .pdb at once, or a syncing program holds it. Add /FS, or use /Z7, and build outside a synced folder.
  example: "a.cpp : fatal error C1041: cannot open program database 'vc143.pdb'"

- says: "'(\\w+)':? is not a member of '|(?:has )?no (?:member|type|template) named '(\\w+)'|has no member \"(\\w+)\"|'(\\w+)' in namespace '"
  then: "^[^{]*?['\" ](?P<library>absl|at|boost|c10|ceres|cub|cute|cutlass|cv|Eigen|fmt|g2o|google::protobuf|grpc|llvm|mlir|nvinfer1|pcl|pybind11|spdlog|tbb|tensorflow|thrust|torch)(?:::|['\"])"
  fallback: true
  hint: The {library} headers that this file includes have no {1}. Either the header that declares it is not included, or the code was written for another release of that library than the one that the build found.
  example: "a.cc:3:5: error: 'class llvm::Type' has no member named 'getPointerElementType'"

# Mistakes whose message does not name them
- says: "version control conflict marker|'<<' *$|expected .* before '<<' token"
  near: '<<<<<<<|conflict marker'
  hint: A merge left its markers in this file. `git diff --check` lists all such places.
  example: "a.c:3:1: error: version control conflict marker in file"
- says: "stray '\\\\\\d+' in program|source file is not valid UTF-8|extended character .* is not valid"
  hint: The file holds bytes that are no source text, such as typographic quotes or no-break spaces, or it is UTF-16 or binary. `file` tells which.
  example: "a.c:3:1: error: stray '\\342' in program"
- says: "missing terminating \" character"
  hint: A string literal cannot span lines. Close it on each line, since adjacent literals are joined, or in C++ write a raw string R"(...)".
  example: "a.cc:3:1: error: missing terminating \" character"
- says: "(?:invalid use of incomplete type|has incomplete type|member access into incomplete type|use of undefined type|invalid use of undefined type|incomplete type) '(?:const )?(?:class |struct )?([\\w:]+)"
  hint: Only a forward declaration of {1} is visible here. Include the header that defines it; if the library has made it opaque, use its accessor functions.
  example: "a.cc:3:1: error: invalid use of incomplete type 'class Tile'"
- says: "redefinition of '(?:class|struct|enum) [\\w:]+'|C2011: '[\\w:]+'"
  hint: "If the earlier definition is at this same place, the header is read twice: give it `#pragma once`. If not, two headers define the name."
  example: "a.h:3:1: error: redefinition of 'class Tile'"
- says: "ambiguous overload for|call of overloaded .* is ambiguous|call to .* is ambiguous|more than one (?:instance of overloaded|operator|conversion function)|C2668"
  hint: Several overloads fit equally well; the notes below list them. Give the argument the exact type of the one that is meant, with a cast or a constructor.
  example: "a.cc:3:1: error: call of overloaded 'fill(long int)' is ambiguous"
- says: "reference to '(byte|data|size|format|filesystem|optional|array|function|shared_ptr)' is ambiguous"
  hint: A `using namespace` brings in a second {1}, most often std's under a newer C++ standard. Qualify the name, or drop the directive.
  example: "a.cc:3:1: error: reference to 'byte' is ambiguous"
- says: "narrowing conversion of|cannot be narrowed"
  hint: Since C++11, braces may not convert to a smaller type. Cast the value, or add -Wno-narrowing (Clang, -Wno-c++11-narrowing).
  example: "a.cc:3:1: error: narrowing conversion of '-1' from 'int' to 'char' [-Wnarrowing]"
- says: "error: .*\\[-fpermissive\\]"
  hint: The code breaks a rule of the language. Correct it; until then, the flag -fpermissive turns this error into a warning.
  example: "a.cc:3:1: error: invalid conversion from 'const char*' to 'char*' [-fpermissive]"
- says: "stl_function\\.h.*(?:no match for 'operator<' \\(operand types are|invalid operands to binary expression \\()'? ?'const ([\\w:]+)"
  hint: std::set, std::map and std::priority_queue order their elements with <. Give {1} an `operator<` that is const and takes a const reference, or give the container a comparison.
  example: "/usr/include/c++/11/bits/stl_function.h:400:20: error: no match for 'operator<' (operand types are 'const Tile' and 'const Tile')"
- says: "no match for 'operator<<' .*basic_ostream.* and '(?:const )?([\\w:]+)"
  hint: Nothing tells a stream how to print a {1}. Print its members, or define an operator<< for it.
  example: "a.cc:3:1: error: no match for 'operator<<' (operand types are 'std::basic_ostream<char>' and 'Tile')"
- says: "jump to case label|cannot jump from switch statement|C2360"
  hint: A variable is declared under one case and is still in scope at the next. Put braces around that case's statements.
  example: "a.cc:3:1: error: jump to case label"
- says: "discards qualifiers|C2662"
  hint: A member function that is not const is called on a const object. Declare that function const, or make the object or the calling function non-const.
  example: "a.cc:3:1: error: passing 'const Tile' as 'this' argument discards qualifiers"
- says: "cannot bind non-const lvalue reference"
  hint: A temporary cannot go to a `T&` parameter, though MSVC's permissive mode allows it. Make the parameter `const T&`, or store the value in a variable first.
  example: "a.cc:3:1: error: cannot bind non-const lvalue reference of type 'Tile&' to an rvalue of type 'Tile'"
- says: "(?:deleted function|deleted constructor|C2280).*\\b(unique_ptr|mutex|atomic|thread)\\b"
  hint: A std::{1} cannot be copied, nor can a class that holds one. Pass it by reference, or move it where it can be moved.
  example: "a.cc:3:1: error: use of deleted function 'std::unique_ptr<T>::unique_ptr(const std::unique_ptr<T>&)'"
- says: "expected .* at end of input|C1075"
  hint: A brace further up is never closed, so the place shown is only the end of the file. Reformatting the file shows where the indentation stops returning.
  example: "a.cc:30:1: error: expected '}' at end of input"
- says: "a function-definition is not allowed here|function definition is not allowed here|C2601"
  hint: This function starts inside another one, so a closing brace is missing in a function above it. Reformatting the file shows where the indentation stops returning.
  example: "a.cc:30:1: error: a function-definition is not allowed here before '{' token"
- says: "no declaration matches|out-of-line definition of .* does not match|C2511|no '.*' member function declared in class|prototype for .* does not match"
  hint: The definition and the class's declaration differ, or the class has none. Compare the parameters, the return type and a trailing const with the header's.
  example: "a.cc:3:1: error: no declaration matches 'void Tile::fill(int)'"
- says: "marked 'override',? but does not override|C3668"
  hint: The base class has no virtual function of exactly this signature. Compare its parameters and const with those of the version that is installed.
  example: "a.cc:3:1: error: 'void Tile::fill()' marked 'override', but does not override"
- says: "does not have any field named '(\\w+)'|member initializer '(\\w+)' does not name|C2614: .* '(\\w+)' is not"
  hint: A constructor can initialise only its own class's members. Declare {1} in the class, or, if it is a base class's, pass the value to that class's constructor.
  example: "a.cc:3:1: error: class 'Tile' does not have any field named 'size_'"
- says: "Ort::Session::Session"
  under: [windows, mingw]
  near: "const char ?\\*"
  hint: On Windows, ONNX Runtime takes the model's path as a wide string. Pass a const wchar_t*, as ORT_TSTR("...") gives.
  example: "a.cc:3:1: error: no matching function for call to 'Ort::Session::Session(Ort::Env&, const char*&)'"
- says: "no matching (?:member )?(?:function|constructor) for"
  near: "candidate expects (?P<wanted>\\d+) arguments?, (?P<given>\\d+) provided"
  unless: "no known conversion|deduction/substitution|candidate:(?s:.*)candidate:"
  hint: The only declaration takes {wanted} arguments, and this call passes {given}. If the function is a library's, the code was written for another release of it.
  example: "a.cc:3:1: error: no matching function for call to 'Tile::fill(int)'\na.h:1:1: note: candidate expects 2 arguments, 1 provided"
- says: "no matching function for call to '(?:std::)?(min|max|clamp)[('<]"
  hint: std::{1} takes arguments of one type. Cast one of them, or name the type, as in std::{1}<size_t>(a, b).
  example: "a.cc:3:1: error: no matching function for call to 'max(int, long unsigned int)'"
- says: "(?:redeclaration of|redefinition of|conflicting (?:declaration|types for)) '|conflicts with a previous declaration"
  near: "^(?P<place>\\S+:\\d+):\\d+: (?:note|error): .*previous(?:ly)? (?:decl|defin)"
  hint: The name is already declared at {place}. Make the two agree, or remove or rename one of them.
  example: "a.c:9:1: error: conflicting types for 'fill'\na.h:2:1: note: previous declaration of 'fill'"
- says: "Rank mismatch (?:in|between)|Type mismatch (?:in argument|between actual)"
  hint: gfortran 10 made mismatched calls of an external procedure an error. For old code, add -fallow-argument-mismatch to the Fortran flags.
  example: "a.f90:3:1: Error: Type mismatch between actual argument at (1) and actual argument at (2)"
- says: "(?:Cannot|Can't) open module file '(\\w+)\\.mod'"
  hint: A module must be compiled before its users, by the same compiler. Make this file depend on the source of {1}, or name the directory of {1}.mod with -I.
  example: "Fatal Error: Cannot open module file 'tiles.mod' for reading at (1): No such file or directory"
- says: "Error: no such instruction: '?v"
  hint: The assembler is older than the instructions that the compiler emits. Update binutils, or drop -march=native.
  example: "/tmp/cc1.s:9: Error: no such instruction: `vpdpbusd %ymm1,%ymm2,%ymm3'"
