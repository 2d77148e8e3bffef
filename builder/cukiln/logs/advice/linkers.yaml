# Linkers and the loader. `Advice` in __init__.py explains the keys.
- says: &undefined "undefined reference to|undefined (?:hidden )?symbol|unresolved external symbol|LNK20(?:19|01)|^\".*\", referenced from"
  near: "(?P<library>[\\w.+-]+\\.so[\\d.]*): error adding symbols: DSO missing"
  hint: The symbol is in {library}, which only another library brings in. Name it in {link} too.
  example: "ld: a.o: undefined reference to symbol 'crc32'\nld: /lib/libz.so.1: error adding symbols: DSO missing from command line"
- says: "(?:reference to '|symbol:? _?|^\"_)(main|WinMain)\\b"
  hint: No object in this link defines {1}. Add the source that has it to {sources}; if this is meant to be an object or a library, the command lacks -c or -shared.
  example: "crt1.o: undefined reference to `main'"
- says: "(?:reference to '|symbol: |^\")(?:vtable|typeinfo) for ((?!__cxx|std::)[\\w:]+)"
  hint: The compiler emits this along with the first virtual function of {1} that is not inline. Define that one, often the destructor, and link its file; a class with Q_OBJECT needs moc's output.
  example: "a.o: undefined reference to `vtable for Tile'"
- says: "(?:reference to '|symbol: )std::(?:experimental::)?filesystem"
  hint: GCC 8 and older keep std::filesystem in a library of its own. Add -lstdc++fs to {link}.
  example: "a.o: undefined reference to `std::filesystem::status(std::filesystem::path const&)'"
- says: "@+((?:GLIBCXX|CXXABI|GLIBC)_[\\d.]*\\d)|version '((?:GLIBCXX|CXXABI|GLIBC)_[\\d.]*\\d)' not found"
  hint: A binary was built against a newer system library than the one that is found here, which lacks {1}. Often an environment such as conda's puts its own older copy first; else rebuild that binary here.
  example: "libtiny.so: undefined reference to `std::__throw_bad_array_new_length()@GLIBCXX_3.4.29'"
- says: "(?:reference to '|symbol: |^\"_?)(__gxx_personality\\w*|__cxa_\\w+|operator (?:new|delete)|std::(?:cout|cerr|ios_base|basic_ostream|terminate|__throw_)|vtable for __cxxabiv1)"
  hint: That symbol is in the C++ runtime, which the C compiler's driver does not link. Link with g++ or clang++, or add -lstdc++ after the objects.
  example: "a.o: undefined reference to `__gxx_personality_v0'"
- says: "(?:reference to '|symbol:? '?)(pthread_\\w+|sem_(?:init|wait|post))"
  hint: Before glibc 2.34, the thread functions are in a library of their own. Compile and link with -pthread (in CMake, link Threads::Threads).
  example: "a.o: undefined reference to `pthread_create'"
- says: "(?:reference to '|symbol:? '?)((?:sqrt|pow|a?sin|a?cos|a?tan|atan2|exp|log|log2|log10|floor|ceil|round|fmod|tanh|sincos|fmax|fmin)f?)['@]"
  hint: "{1} is in libm, which the C compiler does not link by itself. Add -lm (in CMake, m) to {link}."
  example: "a.o: undefined reference to `sqrt'"
- says: "(?:reference to '|symbol:? '?)(dl(?:open|sym|close|error|addr))\\b"
  hint: Before glibc 2.34, {1} is in libdl. Add -ldl (in CMake, ${CMAKE_DL_LIBS}) to {link}.
  example: "a.o: undefined reference to `dlopen'"
- says: "(?:reference to '|symbol:? '?)(shm_open|shm_unlink|clock_gettime|timer_create)\\b"
  hint: In older releases of glibc, {1} is in librt. Add -lrt to {link}.
  example: "a.o: undefined reference to `shm_open'"
- says: "(?:reference to '|symbol: |^\"_+)(GOMP_\\w+|omp_[gs]et_\\w+|_*kmpc_\\w+)"
  hint: The objects were compiled with OpenMP, and the link lacks its runtime. Pass -fopenmp to the link too (through nvcc, -Xcompiler -fopenmp; in CMake, link OpenMP::OpenMP_CXX).
  example: "a.o: undefined reference to `GOMP_parallel'"
- says: "(?:reference to '|symbol: )(__atomic_\\w+)"
  hint: This CPU has no instruction for an atomic of that size. Add -latomic to {link}.
  example: "a.o: undefined reference to `__atomic_load_16'"
- says: "(?:reference to '|symbol: )(_gfortran_\\w+)"
  hint: Fortran objects are linked by another language's driver. Add -lgfortran to {link}.
  example: "a.o: undefined reference to `_gfortran_st_write'"
- says: "(?:reference to '|symbol: )__(asan|ubsan|tsan|gcov)_"
  hint: Some objects were compiled with -fsanitize or --coverage, and the link lacks that flag. Pass it to the link too, or rebuild those objects without it.
  example: "a.o: undefined reference to `__asan_init'"
- says: "(?:reference to '|symbol:? |^\"_)([sd]?fftwf?_\\w+)"
  hint: "{1} is FFTW's. Add -lfftw3 to {link}; single precision (fftwf_, sfftw_) is in -lfftw3f, and threads are in -lfftw3_threads."
  example: "a.f90:4: undefined reference to `dfftw_plan_dft_3d_'"
- says: "(?:reference to '|symbol:? |^\"_)(cblas_\\w+|LAPACKE_\\w+|[sdcz](?:ge(?:mm|mv|sv|trf|tri|ev|svd)|axpy|dot|scal|copy|syev|potrf)_)"
  hint: "{1} is a routine of BLAS or LAPACK. Add -lopenblas, or -llapack -lblas, to {link}."
  example: "a.o: undefined reference to `dgemm_'"
- says: "(?:reference to '|symbol:? |^\"_)((?:MPI|mpi|ompi)_\\w+)"
  hint: "{1} is in the MPI library. Link with its wrapper (mpicc, mpicxx or mpifort), or in CMake to MPI::MPI_CXX."
  example: "a.o: undefined reference to `MPI_Init'"
- says: "(?:reference to '|symbol: )__wrap_(\\w+)"
  hint: The link has the flag --wrap={1}, which sends calls of {1} to __wrap_{1}. Link the file that defines that function, or drop the flag.
  example: "a.o: undefined reference to `__wrap_malloc'"
- says: "(?:reference to '|symbol: |^\")absl::"
  hint: That symbol is Abseil's, which Protobuf (from release 22 on) and gRPC need too. Link what `pkg-config --libs protobuf` prints, or their CMake targets, which bring in the Abseil of the right release.
  example: "a.o: undefined reference to `absl::lts_20240116::log_internal::LogMessage::Flush()'"
- says: "(?:reference to '|symbol: |^\")(cv::\\w+)"
  hint: The OpenCV module that has {1} is not linked, or is of another release than the headers. Add `pkg-config --libs opencv4` (in CMake, ${OpenCV_LIBS}) to {link}.
  example: "a.o: undefined reference to `cv::imread(std::string const&, int)'"
- says: "(?:reference to '|symbol: |^\")boost::(filesystem|system|program_options|thread|regex|serialization|iostreams|chrono)::"
  hint: This part of Boost is a compiled library. Add -lboost_{1} (in CMake, Boost::{1}) to {link}, from the same release as the headers.
  example: "a.o: undefined reference to `boost::filesystem::path::stem() const'"
- says: "(?:reference to '|symbol:? |^\"_)((?:SSL|EVP|BIO|ERR|OPENSSL|SHA\\d+|X509)_\\w+)"
  hint: "{1} is OpenSSL's. Add -lssl -lcrypto to {link}; if they are there, the library is of another major release than the code expects."
  example: "a.o: undefined reference to `SSL_new'"
- says: "(?:reference to '|symbol:? |^\"_)(deflate\\w*|inflate\\w*|gz(?:open|read|write|close)\\w*|crc32|compress2?|uncompress)\\b"
  hint: "{1} is zlib's. Add -lz (in CMake, ZLIB::ZLIB) to {link}."
  example: "a.o: undefined reference to `gzopen'"
- says: "^\"_(alc?[A-Z]\\w+)\""
  hint: "{1} is OpenAL's. On macOS, link with -framework OpenAL."
  example: "Undefined symbols:\n  \"_alcOpenDevice\", referenced from:"
- says: "^\"_OBJC_CLASS_\\$_(NS\\w+)\""
  hint: "{1} is a class of Cocoa. Link with -framework Cocoa."
  example: "Undefined symbols:\n  \"_OBJC_CLASS_$_NSMenu\", referenced from:"
- says: "^\"_(gl[A-Z]\\w+|glu[A-Zt]\\w+)\""
  hint: On macOS, OpenGL and GLUT are frameworks. Link with -framework OpenGL -framework GLUT.
  example: "Undefined symbols:\n  \"_glClear\", referenced from:"
- says: "(?:reference to '|symbol )(?:_*imp_+)?(WSA\\w+|closesocket|getaddrinfo|htons)\\b"
  under: [windows, mingw]
  hint: "{1} is in Windows's socket library. Add ws2_32 to {link}."
  example: "a.obj : error LNK2019: unresolved external symbol __imp_WSAStartup referenced in function main"
- says: *undefined
  near: "ignoring file .*(?:architecture|built for)"
  hint: The linker skipped a library that is built for another CPU, as the warning above says. Install it for this one, or build with the matching -arch.
  example: "ld: warning: ignoring file libtiny.a, built for x86_64\nUndefined symbols for architecture arm64:\n  \"_tiny\", referenced from:"
- says: "([\\w.+-]+\\.so[\\d.]*): undefined symbol: (_?Py\\w+)"
  hint: "{1} was built for another release of Python than the one that loads it, which lacks {2}. Use the build of it that is for this Python."
  example: "ImportError: /lib64/libtiny.so.1: undefined symbol: PyObject_DelAttr"
- says: "([\\w.+-]+\\.so[\\d.]*): undefined symbol: (\\w+)"
  hint: "{1} needs {2}, and no library that is loaded has it. Either a source or a library was left out of its link, or the loader finds another version of a library than the one that it was built against; `ldd -r` shows which are found."
  example: "ImportError: /lib/_C.so: undefined symbol: tile_fill"
- says: "([\\w.+-]+\\.so[\\d.]*): undefined reference to '([\\w:]+)"
  hint: It is {1} that needs {2}, and not the project's objects. That library was linked without one of its own dependencies or sources, or the link finds another version of that dependency.
  example: "/usr/bin/ld: ../libtiny.so: undefined reference to `tile_fill'"
- says: "(?:reference to '|symbol: |^\")(?:[\\w:]+ )?([\\w:]+)<[^(]*>(?:::~?\\w+)?\\("
  unless: "(?:reference to '|symbol: |^\")(?:\\S+ )?std::"
  hint: "{1} is a template, so its code exists only for the types that its own file uses. Move its definition into the header, or instantiate it there explicitly for these types."
  example: "a.o: undefined reference to `Tile<float>::fill(int)'"
- says: "(?:reference to '|symbol: |^\")((?:\\w+::)+~?\\w+)\\(|external symbol \"(?:public|private|protected): .*?((?:\\w+::)+~?\\w+)\\("
  hint: "{1} is declared, but no object in this link defines it. Add the source that does to {sources}, or its library after the objects; and compare the signatures, const included."
  example: "a.o: undefined reference to `Tile::fill(int)'"
- says: "(?:reference to '|symbol: |^\")(\\w+)\\("
  hint: The linker looks for {1} as a C++ function. If it is written in C or declared extern "C" elsewhere, declare it so here too; if not, the file that defines it is missing from {sources}.
  example: "a.o: undefined reference to `fill(int)'"
- says: "(?:reference to '|undefined symbol: |^\"_|external symbol )(\\w+)(?:['\"]|$| referenced)"
  unless: "ImportError|symbol lookup error|OSError"
  hint: The linker looks for {1} under its plain C name. The file or library that defines it is missing from the link, or is compiled as C++ or CUDA without extern "C", or its -l stands before the objects.
  example: "a.o: undefined reference to `fill'"
- says: "multiple definition of 'main'|duplicate symbol '?_?main\\b|LNK2005: _?main\\b"
  hint: Two of this link's sources each have a main(), often because a wildcard takes in a test or a second program. Give each its own target.
  example: "ld: b.o: multiple definition of `main'; a.o: first defined here"
- says: "\\(\\.(?:bss|data)[^)]*\\): multiple definition of '((?:\\w+::)+\\w+)'"
  hint: The variable {1} is defined in a header, so every source that includes it has a copy. Move the definition to one source, or declare it inline (C++17).
  example: "b.o:(.bss+0x0): multiple definition of `Tile::count'"
- says: "(?:\\.bss|\\.h:\\d+).*multiple definition of '(\\w+)'"
  hint: "{1} is defined in a header, or in several sources. Declare it extern there, and define it in one source. For C that linked before GCC 10, -fcommon restores the old merging."
  example: "ld: b.o:(.bss+0x0): multiple definition of `count'; a.o:(.bss+0x0): first defined here"
- says: "multiple definition of '([\\w:]+)|error: duplicate symbol: ([\\w:]+)"
  hint: Two objects of this link each define {1}. If a header defines it, declare it inline or static there; if not, one source or library is in the link twice, perhaps under two names.
  example: "ld: b.o:(.text+0x0): multiple definition of `fill()'; a.o:(.text+0x0): first defined here"
- says: "LNK2005: .* already defined in \\S+\\.obj"
  hint: A definition stands in a header, or a source is both included and compiled. Keep the definition in one source, and declare it extern or inline in the header.
  example: "a.obj : error LNK2005: \"int size\" (?size@@3HA) already defined in b.obj"
- says: "relocation truncated to fit: R_(?!X86_64|AARCH64_ADR)"
  hint: A branch or an address does not reach its target on this CPU. Make the program smaller, or compile for a larger code model or with long calls.
  example: "a.o: relocation truncated to fit: R_ARM_THM_CALL against `fill'"
- says: "(\\S+\\.a)\\(.*can not be used when making a shared object"
  hint: The static library {1} was compiled without -fPIC, so this project's flags cannot help. Rebuild that library with it (in CMake, CMAKE_POSITION_INDEPENDENT_CODE=ON), or link its shared form.
  example: "ld: libtiny.a(a.o): relocation R_X86_64_32 against `.rodata' can not be used when making a shared object"
- says: "LNK2038.*'(RuntimeLibrary|_ITERATOR_DEBUG_LEVEL)'"
  hint: Debug and release objects, or /MD and /MT ones, are mixed. Build every library in one configuration and with one runtime (CMAKE_MSVC_RUNTIME_LIBRARY; for nvcc, -Xcompiler /MD).
  example: "a.obj : error LNK2038: mismatch detected for 'RuntimeLibrary'"
- says: "LNK1112"
  hint: 32-bit and 64-bit objects are mixed. Build in the x64 Native Tools prompt or for the x64 platform, in a fresh build directory.
  example: "a.obj : fatal error LNK1112: module machine type 'x64' conflicts with target machine type 'x86'"
- says: "LNK1168|LNK1104.*\\.(?:exe|dll)'|cannot open output file \\S+\\.exe: Permission denied|MSB302[17]"
  hint: Windows cannot replace a file that is in use. End the running program, or the debugger that holds it, and build again.
  example: "LINK : fatal error LNK1168: cannot open tiny.exe for writing"
- says: "LNK1(?:104|181).*'(kernel32|msvcrtd?|ucrtd?|libcmtd?|user32|uuid)\\.lib'"
  hint: "{1}.lib comes with MSVC or the Windows SDK, and the linker finds it through LIB. Build in the x64 Native Tools prompt, and see that the SDK is installed."
  example: "LINK : fatal error LNK1104: cannot open file 'kernel32.lib'"
- says: "LNK1(?:104|181).*'(m|pthread|dl|rt|stdc\\+\\+)\\.lib'"
  hint: "{1} is a library of Unix, and MSVC needs none in its place. Link it only when the compiler is not MSVC."
  example: "LINK : fatal error LNK1181: cannot open input file 'm.lib'"
- says: "LNK1(?:104|181).*'(?:.*[\\\\/])?([\\w.+-]+\\.lib)'"
  hint: If {1} is another project's, put its directory among the library directories. If it is this build's own, its target failed above, or is a DLL that exports nothing and so has no .lib.
  example: "LINK : fatal error LNK1181: cannot open input file 'tiny.lib'"
- says: "file in wrong format|incompatible target|is incompatible with .* output|Relocations in generic ELF"
  hint: This object or library is for another CPU or word size, often left by an earlier build. `file` shows for which; clean the tree, and use libraries built for this target.
  example: "/usr/bin/ld: libtiny.a: error adding symbols: file in wrong format"
- says: "([\\w.+-]+\\.[ao]): (?:error adding symbols: )?file (?:format )?not recognized"
  hint: "The linker cannot read what is in {1}; `file` tells what it is. LLVM bitcode needs -flto and a linker of the same LLVM release, and an empty or cut-off file needs a clean rebuild."
  example: "/usr/bin/ld: ../libtiny.a: error adding symbols: file format not recognized"
- says: "cannot find (/\\S*[^/\\s]): (?:file format not recognized|Is a directory)"
  hint: The link command names the directory {1} as if it were a file. Write -L before it; a variable that should hold a library or a flag may hold only its directory.
  example: "/usr/bin/ld: cannot find /opt/tiny/lib: file format not recognized"
- says: "cannot find -l(GL|GLU|GLEW)\\b"
  under: [mingw]
  hint: "-l{1} is the library's name on Linux. On Windows, write -lopengl32 for -lGL, -lglu32 for -lGLU and -lglew32 for -lGLEW."
  example: "mingw/bin/ld.exe: cannot find -lGL"
- says: "cannot find (crt(?:begin|end)\\w*\\.o|-lgcc)\\b"
  hint: "{1} is part of GCC, which Clang and Intel's compilers also link with. Install GCC for this target, or name its installation with --gcc-toolchain."
  example: "/usr/bin/ld: cannot find crtbeginS.o: No such file or directory"
- says: "cannot find -l(opengl32|gdi32|user32|kernel32|ws2_32|winmm|shell32|mingw32)\\b"
  not-under: [windows, mingw]
  hint: "{1} is a library of Windows, so these link flags were written for MinGW. Give this platform its own, such as -lGL for -lopengl32."
  example: "/usr/bin/ld: cannot find -lgdi32"
- says: "ld terminated with signal 9"
  hint: The linker was killed, usually for want of memory. Run fewer links at once with {jobs}, or build without debug information and LTO.
  example: "collect2: fatal error: ld terminated with signal 9 [Killed]"
- says: "ld terminated with signal"
  hint: The linker, or its plug-in for LTO, crashed. See that the plug-in is of the same release as the compiler that made the objects, or try another linker with -fuse-ld.
  example: "collect2: fatal error: ld terminated with signal 11 [Segmentation fault]"
- says: "cannot find (crt[1in]\\.o|Scrt1\\.o)"
  hint: "{1} comes with the C library's development files: libc6-dev or glibc-devel, and for -m32 gcc-multilib. A cross compiler needs its --sysroot."
  example: "/usr/bin/ld: cannot find crt1.o: No such file or directory"
- says: "cannot find -l(c|m|stdc\\+\\+)(?::|$)"
  near: "-static\\b|static version"
  hint: A static link needs the static C and C++ libraries, which Fedora and EL pack apart, as glibc-static and libstdc++-static.
  example: "/usr/bin/ld: cannot find -lc: No such file or directory\n/usr/bin/ld: have you installed the static version of the c library ?"
- says: "region '(\\w+)' overflowed|will not fit in region '(\\w+)'"
  hint: The program is larger than the {1} that the linker script allows. Compile with -Os -ffunction-sections -fdata-sections and link with --gc-sections; the map file shows what is large.
  example: "arm-none-eabi-ld: region `FLASH' overflowed by 120 bytes"
