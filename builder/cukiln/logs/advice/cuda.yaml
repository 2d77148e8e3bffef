# nvcc, the CUDA libraries and PyTorch's extensions. `Advice` in __init__.py explains the keys.
- says: 'gcc versions later than (\d+)|gcc (?:versions )?[\d.]+ and up'
  unless: 'and up'
  hint: Install GCC {1} or older beside the default one and name it in {host_compiler}, or choose a newer CUDA with {toolkit}.
  hints: {cukiln: "Choose a newer release with {toolkit}, or build on `local`, which picks a compiler that nvcc supports."}
  example: "host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!"
- says: 'STL1002.*expected CUDA ([\d.]*\d)'
  hint: This MSVC toolset's standard library refuses older toolkits. Install CUDA {1} or later, or select an older toolset with `vcvarsall.bat x64 -vcvars_ver=14.NN`.
  example: "yvals_core.h(887): error: static assertion failed with \"error STL1002: Unexpected compiler version, expected CUDA 12.4 or newer.\""
- says: 'No CUDA toolset found'
  hint: CMake's Visual Studio generator needs CUDA's MSBuild files. Copy extras\visual_studio_integration\MSBuildExtensions from the toolkit into Visual Studio's BuildCustomizations, or configure with -G Ninja in a developer prompt.
  example: "  No CUDA toolset found."
- says: 'CUDA Toolkit (v[\d.]+) directory .* does not exist'
  hint: MSBuild takes that directory from the variable CUDA_PATH_Vx_y. Install CUDA {1} and open a new prompt, or set CudaToolkitDir.
  example: "CUDA 12.4.targets(606,9): error : The CUDA Toolkit v12.4 directory '' does not exist."
- says: 'MSB4019.*BuildCustomizations.CUDA ([\d.]*\d)\.(?:props|targets)'
  hint: The project is tied to CUDA {1}. Install that with its Visual Studio integration, or change both `CUDA {1}` imports in the .vcxproj to the installed release.
  example: 'a.vcxproj(32,5): error MSB4019: The imported project "C:\VS\BuildCustomizations\CUDA 10.1.props" was not found.'
- says: 'CUDA_ARCHITECTURES (?:is empty|must be non-empty)|CMAKE_CUDA_ARCHITECTURES must be'
  hint: Set CMAKE_CUDA_ARCHITECTURES to a list such as 80;90 {cmake_variable}. An empty one often means that CMake did not find nvcc, so check CMAKE_CUDA_COMPILER too.
  hints: {cukiln: "The project empties the list of archs. Patch out its own setting of CMAKE_CUDA_ARCHITECTURES, with `package.patches`."}
  example: '  CUDA_ARCHITECTURES is empty for target "tiny".'
- says: 'Failed to detect a default CUDA arch'
  not-under: [cukiln]
  hint: CMake could not run nvcc on its test program. Set CMAKE_CUDA_COMPILER to nvcc's full path {cmake_variable}, in a fresh build directory.
  example: "  Failed to detect a default CUDA architecture."
- says: 'Could NOT find CUDA(?:Toolkit)? \(missing: '
  then: '\(found +version +"(?P<found>[\d.]+)"'
  not-under: [cukiln]
  hint: CMake found the nvcc of CUDA {found}, but not the headers or libraries beside it. Install the whole toolkit, or name its top directory, which has bin, include and lib64, in CUDAToolkit_ROOT (for FindCUDA, CUDA_TOOLKIT_ROOT_DIR).
  example: "  Could NOT find CUDA (missing: CUDA_INCLUDE_DIRS) (found\n  version \"11.2\")"
- says: &not-found 'they are set to NOTFOUND|_LIBRARY'
  near: 'CUDA_cublas_device_LIBRARY'
  hint: CUDA 10 removed cublas_device, which CMake's FindCUDA asks for before release 3.12.2. Use a newer CMake.
  example: "CMake Error: variables are used, but they are set to NOTFOUND.\nCUDA_cublas_device_LIBRARY (ADVANCED)"
- says: *not-found
  near: 'CUDA_(?P<library>nppi|nppicom)_LIBRARY'
  hint: "This toolkit has no lib{library}: CUDA 9 split nppi into parts, and CUDA 11 removed nppicom. Take a newer release of the project, or link the parts that it uses."
  example: "CMake Error: variables are used, but they are set to NOTFOUND.\nCUDA_nppi_LIBRARY (ADVANCED)"
- says: *not-found
  near: '^CUDA_CUDA_LIBRARY'
  hint: That is the driver's libcuda, which a machine without a driver lacks. Set CMAKE_LIBRARY_PATH to the toolkit's lib64/stubs {cmake_variable}.
  example: "CMake Error: variables are used, but they are set to NOTFOUND.\nCUDA_CUDA_LIBRARY (ADVANCED)"
- says: "Unsupported gpu architecture 'compute_'"
  hint: The variable that should hold the arch is empty, as happens when a build asks for the GPU of a machine that has none. List the archs in {archs}.
  example: "nvcc fatal   : Unsupported gpu architecture 'compute_'"
- says: 'Unknown CUDA (?:arch \(|Architecture Name )([\d.]+)'
  hint: It is PyTorch's or CMake's own list that lacks {1}, whatever nvcc can do. Upgrade it, or name an older arch with +PTX, such as 8.6+PTX.
  example: "ValueError: Unknown CUDA arch (12.0) or GPU not supported"
- says: "Value '(c\\+\\+\\d\\d)' is not defined for option 'std'"
  hint: nvcc has C++14 from CUDA 9, C++17 from 11 and C++20 from 12. Choose a toolkit that has {1} with {toolkit}, or compile the .cu files as an older standard.
  example: "nvcc fatal   : Value 'c++20' is not defined for option 'std'"
- says: "nvcc fatal.*Unknown option '-?(Wl,[^']*)'"
  hint: nvcc does not take -Wl. Give it the linker's options as -Xlinker A,B.
  example: "nvcc fatal   : Unknown option '-Wl,-rpath,/opt/lib'"
- says: "nvcc fatal.*Unknown option '-?((?:[fW]|march|mtune|mavx|msse|mfma|pthread|pedantic|pipe|rdynamic)[^']*)'"
  unless: "Unknown option '-?(?:forward-|f(?:tz|mad|device|random))"
  hint: That is an option of the host compiler. Give it to nvcc as -Xcompiler=-{1}, or add -forward-unknown-to-host-compiler to {nvcc_flags}.
  example: "nvcc fatal   : Unknown option '-fPIC'"
- says: "nvcc fatal.*Unknown option '-*(threads|t|generate-dependencies-with-compile|MD|compress-mode\\S*|split-compile\\S*|forward-unknown\\S*)'"
  hint: A later nvcc added this option. Choose a newer toolkit with {toolkit}, and check that an older nvcc is not first on PATH.
  example: "nvcc fatal   : Unknown option '--threads'"
- says: 'A single input file is required for a non-link phase'
  hint: nvcc took a word of the command for a second file. Look for a host compiler's flag without -Xcompiler, or a path with spaces and no quotes.
  hints: {windows: "nvcc took a word of the command for a second file. An MSVC flag such as /utf-8 must be written -Xcompiler=/utf-8, and a path with spaces needs quotes."}
  example: "nvcc fatal   : A single input file is required for a non-link phase when an outputfile is specified"
- says: "redefinition of argument '(\\S+)'"
  hint: Two settings each add this option, and nvcc takes only one. Remove it from {nvcc_flags} or from the project's own flags.
  example: "nvcc fatal   : redefinition of argument 'std'"
- says: "^(?:gcc|g\\+\\+): No such file or directory|No supported gcc/g\\+\\+ host compiler found"
  near: "\\bnvcc\\b"
  hint: nvcc runs a host compiler, and finds none that it can use. Install a GCC that this toolkit supports, with its g++, and name it in {host_compiler}.
  example: "nvcc -c a.cu\ngcc: No such file or directory"
- says: "nvcc fatal.*Stray '\"' character"
  hint: A -D flag has a quote in its value, or several flags were passed as one word. Put such definitions into a header, or give them only to the host compiler.
  example: "nvcc fatal   : Stray '\"' character"
- says: "execute '?cc1plus|exec '?cc1plus"
  hint: The gcc that runs has no C++ front end. Install the g++ (on Fedora, gcc-c++) of the same version as that gcc.
  example: "gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory"
- says: "std_function\\.h.*parameter packs not expanded"
  hint: nvcc before CUDA 11.6.2 cannot compile GCC 11's <functional>. Choose a newer toolkit with {toolkit}, or name GCC 10 in {host_compiler}.
  example: "/usr/include/c++/11/bits/std_function.h:435:145: error: parameter packs not expanded with '...':"
- says: 'intrin\.h.*"(?:__builtin_ia32_\w+|_Float16|__bf16)" is undefined'
  hint: nvcc's front end does not know this GCC's intrinsics. Keep <immintrin.h> out of the .cu files, or choose a newer toolkit with {toolkit}.
  example: 'amxtileintrin.h(42): error: identifier "__builtin_ia32_ldtilecfg" is undefined'
- says: '(?:floatn(?:-common)?|stdlib|mathcalls|wchar)\.h\(\d+\).*(?:"_Float\d+x?" is undefined|invalid combination of type specifiers)'
  hint: This nvcc is older than the host's GCC and glibc, and does not know their _Float types. Name an older GCC in {host_compiler}, or choose a newer toolkit with {toolkit}.
  example: '/usr/include/stdlib.h(141): error: identifier "_Float32" is undefined'
- says: 'math-vector\.h.*(?:__Float\d+x\d_t|__SV\w+)'
  hint: On Arm, glibc 2.38 added vector types that this nvcc does not know. Choose a newer toolkit with {toolkit}, or build against an older glibc.
  example: '/usr/include/aarch64-linux-gnu/bits/math-vector.h(30): error: identifier "__Float32x4_t" is undefined'
- says: '__CUDACC_VER__ is no longer supported'
  hint: CUDA 9 removed that macro, and old releases of Eigen (before 3.3.5) and Boost (before 1.65.1) use it. Update the library whose header is included above.
  example: 'common_functions.h:64:24: error: token ""__CUDACC_VER__ is no longer supported."" is not valid'
- says: "'cudafe\\+\\+' died with status 0xC0000005"
  hint: This most often happens when nvcc runs the 32-bit cl.exe, or an MSVC that is newer than it supports. Build in the x64 Native Tools prompt, with a toolset that this CUDA release lists.
  example: "nvcc error   : 'cudafe++' died with status 0xC0000005 (ACCESS_VIOLATION)"
- says: 'annotation on lambda requires'
  hint: Add --extended-lambda to {nvcc_flags}.
  example: 'a.cu(3): error: __host__ or __device__ annotation on lambda requires --extended-lambda nvcc flag'
- says: 'namespace "nvcuda" has no member|name must be a namespace name|name followed by "::" must be'
  near: 'nvcuda|wmma'
  hint: nvcuda::wmma exists only with <mma.h>, and only for sm_70 and later. Take the older archs out of {archs}, or guard the code with __CUDA_ARCH__.
  example: "a.cu(3): error: name must be a namespace name\n  using namespace nvcuda;"
- says: '\b(cusparse[SDCZ](?:csr(?:mv|mm2?|gemm|geam|2csc|sv_\w+|sm_\w+)|hybmv|csr2hyb)|cusparse(?:HybMat|SolveAnalysisInfo)_t)\b'
  then: &unknown 'undefined|not (?:been )?declared|undeclared|does not name|no member|not a member'
  hint: CUDA 11 removed {1} from cuSPARSE. Use its generic interface, such as cusparseSpMV, cusparseSpMM and cusparseSpGEMM.
  example: 'a.cu(3): error: identifier "cusparseScsrmv" is undefined'
- says: '\b(cusparse[SDCZ](?:csr(?:sv2|sm2|gemm2)\w*|csr2dense|dense2csr|gthr|sctr|gemmi)|csr(?:sv2|sm2|gemm2)Info_t|CUSPARSE_(?:MV|MM)_ALG_DEFAULT|CUSPARSE_CSRMV_ALG\d)\b'
  then: *unknown
  hint: CUDA 12 removed {1} from cuSPARSE. Use its generic interface (cusparseSpSV, cusparseSpGEMM, CUSPARSE_SPMV_ALG_DEFAULT and their kin), or choose CUDA 11 with {toolkit}.
  example: "a.cc:3:5: error: 'csrsv2Info_t' does not name a type"
- says: 'cudaPointerAttributes.*\b(memoryType|isManaged)\b'
  hint: CUDA 11 removed {1}. Read the member `type`.
  example: 'a.cu(3): error: class "cudaPointerAttributes" has no member "memoryType"'
- says: '\b(CUDNN_CONVOLUTION_\w+_(?:PREFER_FASTEST|SPECIFY_WORKSPACE_LIMIT|NO_WORKSPACE)|cudnnGetConvolution\w+Algorithm)\b'
  then: *unknown
  hint: cuDNN 8 removed {1}. Choose the algorithm with the functions that end in Algorithm_v7, or with cudnnFind*.
  example: "a.c:3:5: error: 'CUDNN_CONVOLUTION_FWD_PREFER_FASTEST' undeclared"
- says: 'nv(?:infer1|onnxparser)::'
  then: "member(?: named)? ['\"](?P<name>destroy|enqueue(?:V2)?|get(?:NbBindings|Binding\\w+|MaxBatchSize)|setMax(?:WorkspaceSize|BatchSize)|buildEngineWithConfig|bindingIsInput|add(?:Convolution|Pooling|FullyConnected|Deconvolution))['\"]"
  hint: TensorRT 10 removed {name}, with the rest of what release 8 had deprecated. Port the code with NVIDIA's migration guide, or build against TensorRT 8.
  example: "a.cc:3:5: error: 'class nvinfer1::ICudaEngine' has no member named 'getNbBindings'"
- says: 'looser (?:exception specification|throw specifier)|exception specification for virtual function'
  near: 'nvinfer1'
  hint: TensorRT 8 made its virtual functions noexcept. Add noexcept to each override.
  example: "a.h:3:5: error: looser exception specification on overriding virtual function 'log(nvinfer1::ILogger::Severity)'"
- says: 'overloaded function "atomicAdd" matches'
  near: 'argument types are: \((?:c10::|at::)(?:Half|BFloat16)'
  hint: CUDA's atomicAdd does not take PyTorch's half types. Include <ATen/cuda/Atomic.cuh>, and call gpuAtomicAdd.
  example: "a.cu(3): error: no instance of overloaded function \"atomicAdd\" matches the argument list\n  argument types are: (c10::Half *, c10::Half)"
- says: 'overloaded function "atomicAdd" matches'
  near: 'argument types are: \((?:long|u?int64_t|size_t|unsigned long \*)'
  hint: Of the 64-bit integers, atomicAdd takes only unsigned long long. Cast the pointer and the value to that.
  example: "a.cu(3): error: no instance of overloaded function \"atomicAdd\" matches the argument list\n  argument types are: (int64_t *, int64_t)"
- says: 'overloaded function "atomicAdd" matches'
  near: 'argument types are: \(double'
  hint: atomicAdd on doubles needs sm_60 or later. Take the older archs out of {archs}; with none given, nvcc before CUDA 13 compiles for one of those.
  example: "a.cu(3): error: no instance of overloaded function \"atomicAdd\" matches the argument list\n  argument types are: (double *, double)"
- says: 'function "atomicAdd\(double.* has already been defined'
  hint: CUDA has its own from sm_60 on. Put the project's inside `#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600`.
  example: 'a.cu(3): error: function "atomicAdd(double *, double)" has already been defined'
- says: 'identifier "(__dp4a|__dp2a\w*|__h(?:add|mul|fma|sub)2?|__nanosleep|__reduce_\w+_sync|__match_\w+_sync)" is undefined'
  hint: "{1} exists only on later GPUs, and this file is also compiled for an older one. Take the oldest archs out of {archs}, or guard the call with __CUDA_ARCH__."
  example: 'a.cu(3): error: identifier "__dp4a" is undefined'
- says: "identifier \"(__shfl(?:_up|_down|_xor)?|__ballot|__any|__all)\" is undefined|Instruction '(shfl|vote)' without '\\.sync'"
  hint: From sm_70 on, only the warp functions that end in _sync exist. Call those, with a mask such as 0xffffffff as the first argument.
  example: "ptxas a.ptx, line 7; error   : Instruction 'shfl' without '.sync' is not supported on .target sm_70 and higher"
- says: 'identifier "(__nv_fp8\w*|__nv_bfloat16\w*|__half2?|half2?)" is undefined'
  hint: Its header is not included by cuda_runtime.h. Include <cuda_fp16.h>, <cuda_bf16.h> (CUDA 11 on) or <cuda_fp8.h> (11.8 on), as the type needs.
  example: 'a.cu(3): error: identifier "__nv_bfloat16" is undefined'
- says: '"(?:__half|half|__nv_bfloat16|const __half)"'
  near: 'NO_HALF|NO_BFLOAT16'
  hint: PyTorch's build turns off the operators and conversions of half types with -D__CUDA_NO_HALF_*. Convert with __half2float and __float2half, or undo the definitions with -U in {nvcc_flags}.
  example: "nvcc -D__CUDA_NO_HALF_OPERATORS__ -c a.cu\na.cu(3): error: no suitable conversion function from \"__half\" to \"float\" exists"
- says: 'calling a constexpr __host__ function'
  hint: Add --expt-relaxed-constexpr to {nvcc_flags}, which lets device code call constexpr functions such as std::min.
  example: 'a.cu(3): error: calling a constexpr __host__ function("min") from a __device__ function("f") is not allowed.'
- says: 'calling a __host__ function\("?((?:std::)[\w:]+)'
  hint: The host's standard library does not run on the GPU. Use the counterpart of {1} in cuda::std, from <cuda/std/...>, or one of CUDA's math functions.
  example: 'a.cu(3): error: calling a __host__ function("std::vector<int>::size") from a __global__ function("k") is not allowed'
- says: 'calling a __host__ function\("?([\w:]+)'
  hint: A function with no annotation is compiled for the CPU alone. If {1} is the project's, declare it __host__ __device__; if not, call it before the launch and pass the result.
  example: 'a.cu(3): error: calling a __host__ function("now") from a __global__ function("k") is not allowed'
- says: 'calling a __global__ function.*from a __(?:global|device)__|kernel launch from __device__ or __global__'
  hint: A launch from device code needs -rdc=true in {nvcc_flags}, and the library cudadevrt at the link.
  example: 'a.cu(3): error: kernel launch from __device__ or __global__ functions requires separate compilation mode'
- says: "identifier \"(\\w+)\" is undefined in device code"
  hint: "{1} lives in the host's memory. Pass it as an argument, or declare it __device__ or __constant__."
  example: 'a.cu(3): error: identifier "table" is undefined in device code'
- says: "^\\S+\\.(?:c|cc|cpp|cxx)[:(].*(?:'(?:threadIdx|blockIdx|blockDim|__global__|__syncthreads|atomicAdd)'|primary-expression before '<' token.*)"
  near: "<<<|threadIdx|blockIdx|blockDim|__global__|__syncthreads|atomicAdd"
  hint: The host compiler is reading CUDA code. Give the file the suffix .cu, or have nvcc compile it with -x cu.
  example: "a.cpp:3:9: error: 'threadIdx' was not declared in this scope"
- says: "(?:<command-line>|cc1plus|\\.cu:\\d+:\\d+): fatal error: (cuda_runtime\\.h): No such|fatal error: (nv/target|crt/host_(?:config|defines)\\.h): No such"
  not-under: [cukiln]
  hint: The toolkit that is used is incomplete, for it lacks its own {1}. Install cuda-cudart-dev, cuda-crt and cuda-cccl of nvcc's release; conda and the distros pack them apart from nvcc.
  example: "<command-line>: fatal error: cuda_runtime.h: No such file or directory"
- says: "\\b(?:cicc|cudafe\\+\\+|ptxas): (?:command )?not found"
  hint: nvcc finds its other programs from its own path, which fails if it was copied or is called through a symbolic link. Call it as /usr/local/cuda/bin/nvcc, and see that the toolkit's nvvm directory is installed.
  example: "sh: 1: cicc: not found"
- says: "\\b(cuda_bf16\\.h|cuda_fp8\\.h|cuda_fp4\\.h)'?:? (?:No such|file not found)"
  hint: This toolkit is older than {1}. CUDA 11.0 added cuda_bf16.h, 11.8 cuda_fp8.h and 12.8 cuda_fp4.h; choose one with {toolkit}.
  example: "a.cu:1:10: fatal error: cuda_fp8.h: No such file or directory"
- says: "['\"](cuda(?:MallocAsync|FreeAsync|MemPool\\w+)|cudaLaunch(?:KernelEx\\w*|Config_t|Attribute)|CUtensorMap\\w*)['\"].*(?:undefined|not declared|does not name)"
  hint: This toolkit is older than {1}. CUDA 11.2 added the memory pools, 11.8 cudaLaunchKernelEx and 12.0 the tensor maps, which are in <cuda.h>; choose one with {toolkit}.
  example: 'a.cu(3): error: identifier "cudaMallocAsync" is undefined'
- says: "Ninja is required to load C\\+\\+ extensions"
  hint: PyTorch runs `ninja` from PATH. Install it with `pip install ninja`, and activate the environment, since calling its python by path does not put it there.
  example: "RuntimeError: Ninja is required to load C++ extensions"
- says: "\\b(cuda_runtime(?:_api)?\\.h|cuda\\.h|device_launch_parameters\\.h|cuda_fp16\\.h)'?:? (?:No such|file not found)"
  hint: Only nvcc finds {1} by itself. Give the host compiler the toolkit's include directory, such as -I/usr/local/cuda/include.
  hints:
    torch: Only nvcc finds {1} by itself. Build the file in a CUDAExtension, and set CUDA_HOME to a whole toolkit, with its include directory.
    cmake: Only nvcc finds {1} by itself. Call find_package(CUDAToolkit), and link the target to CUDA::cudart, which brings the include directory.
    windows: Only nvcc finds {1} by itself. Add $(CUDA_PATH)\include to the include directories.
  example: "a.cpp:1:10: fatal error: cuda_runtime.h: No such file or directory"
- says: "\\b(helper_(?:cuda|functions|math|string|timer|gl)\\.h)'?:? (?:No such|file not found)"
  hint: "{1} belongs to NVIDIA's samples, which left the toolkit in CUDA 11.6. Get the cuda-samples repository, and put its Common directory on the include path."
  example: "a.cu:1:10: fatal error: helper_cuda.h: No such file or directory"
- says: "\\b(cutil\\w*\\.h)'?:? (?:No such|file not found)"
  hint: "{1} was part of the GPU Computing SDK until CUDA 5. Replace its macros, such as CUDA_SAFE_CALL, with checks of your own."
  example: "a.cu:1:10: fatal error: cutil.h: No such file or directory"
- says: "\\b(NvInfer\\w*\\.h|NvOnnxParser\\.h)'?:? (?:No such|file not found)|cannot find -l(nvinfer\\w*|nvonnxparser)"
  hint: "{1} is TensorRT's, which is no part of the CUDA toolkit. Install it from NVIDIA (libnvinfer-dev), and give the build its include and lib directories."
  example: "a.cpp:1:10: fatal error: NvInfer.h: No such file or directory"
- says: "\\bTHC/THC\\w*\\.h'?:? (?:No such|file not found)|'?\"?(?:THCudaCheck|THCState|THCCeilDiv|THCudaMalloc)\\b"
  hint: PyTorch 1.11 removed the THC interface. Include <ATen/cuda/CUDAContext.h>, and use C10_CUDA_CHECK and at::ceil_div; or build against an older torch.
  example: "a.cu:1:10: fatal error: THC/THC.h: No such file or directory"
- says: "\\bAT_CHECK\\b"
  hint: PyTorch 1.5 removed AT_CHECK. Write TORCH_CHECK, which takes the same arguments.
  example: "a.cpp:3:5: error: 'AT_CHECK' was not declared in this scope"
- says: '\b(getCurrentCUDAStream|CUDAGuard|OptionalCUDAGuard|getCurrentDeviceProperties)\b'
  then: *unknown
  hint: "{1} is declared in <ATen/cuda/CUDAContext.h> or <c10/cuda/CUDAGuard.h>, which <torch/extension.h> does not include. Include both in this file."
  example: 'a.cu(3): error: namespace "at::cuda" has no member "getCurrentCUDAStream"'
- says: 'torch\.utils\.ffi is deprecated'
  hint: PyTorch 1.0 removed torch.utils.ffi. The extension must be ported to torch.utils.cpp_extension, or built with torch 0.4.
  example: "ImportError: torch.utils.ffi is deprecated. Please use cpp extensions instead."
- says: 'IndexError: list index out of range'
  near: '_get_cuda_arch_flags|arch_list\[-1\]'
  hint: PyTorch found no GPU from which to take the archs. List them in TORCH_CUDA_ARCH_LIST.
  example: "arch_list[-1] += '+PTX'\nIndexError: list index out of range"
- says: 'DeprecatedTypeProperties.*ScalarType'
  hint: Newer releases of PyTorch take only a ScalarType in AT_DISPATCH_*. Write tensor.scalar_type() for tensor.type().
  example: 'a.cu(3): error: no suitable conversion function from "const at::DeprecatedTypeProperties" to "c10::ScalarType" exists'
- says: "\\b(torch/(?:extension|torch|script|types|all)\\.h|ATen/\\S+\\.h)'?:? (?:No such|file not found)"
  hint: "{1} lies inside the torch package. Build through torch.utils.cpp_extension, or give CMake torch.utils.cmake_prefix_path and call find_package(Torch)."
  example: "a.cpp:1:10: fatal error: torch/extension.h: No such file or directory"
- says: 'undefined symbol: _ZN?K?(?:2at|3c10|5torch|6caffe2)'
  hint: This extension was compiled against another release of PyTorch, or with the other C++ ABI. Remove its build directory and rebuild it with `pip install --no-build-isolation --no-cache-dir`.
  example: "ImportError: /lib/_C.so: undefined symbol: _ZN3c104cudaEv"
- says: 'detected CUDA version \(([\d.]+)\) mismatches'
  near: 'PyTorch \((?P<torch>[\d.]+)\)'
  hint: Point CUDA_HOME at a CUDA {torch} toolkit, or install the build of torch for CUDA {1}. The major versions must be the same.
  hints: {cukiln: "Write {torch} under `cuda` in matrix.yaml, or choose a torch that is built for CUDA {1}."}
  example: "The detected CUDA version (13.0) mismatches the version that was used to compile\nPyTorch (12.8). Please make sure to use the same CUDA versions."
- says: 'CUDA_HOME environment variable is not set'
  not-under: [cukiln]
  hint: PyTorch says this when it finds no nvcc, and also when torch itself is a CPU-only build. Check `torch.version.cuda`, and install a toolkit of that release, since torch's wheels have no compiler.
  example: "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root."
- says: "(?:undefined reference to|undefined symbol:|external symbol) '?(__cudaRegisterLinkedBinary)"
  hint: Code that is compiled with -rdc or -dc needs a device link before the host's. Link with nvcc, or add the object that `nvcc -dlink` makes.
  hints: {cmake: "Relocatable device code was never linked. Set CUDA_SEPARABLE_COMPILATION and CUDA_RESOLVE_DEVICE_SYMBOLS on the target."}
  example: "a.o: undefined reference to `__cudaRegisterLinkedBinary_1a_a_cu'"
- says: "(?:undefined reference to|undefined symbol:|external symbol) '?(cuda[A-Z]\\w+|__cuda[A-Z]\\w+)\\b(?![(<:])"
  unless: "@libcudart|ImportError"
  near: "\\b(?:__cuda[A-Z]|cuda(?:Malloc|Free|Memcpy|Memset|Get|Set|Device|Stream|Event|Launch|Func|Host|Graph|Peek))"
  hint: "{1} is in the CUDA runtime. Link with nvcc, or add -L/usr/local/cuda/lib64 -lcudart to {link}; if it is there, it is older than the headers."
  hints:
    cmake: "{1} is in the CUDA runtime. Call find_package(CUDAToolkit), and add CUDA::cudart to target_link_libraries."
    windows: "{1} is in the CUDA runtime. Add cudart.lib, from $(CUDA_PATH)\\lib\\x64, to {link}."
  example: "a.o: undefined reference to `cudaMalloc'"
- says: "(?:undefined reference to|external symbol) '?(cu(?:Init|Ctx|Mem|Module|Device|Launch|Get|Stream|Tensor(?:Map)|Func|Event|Link|Pointer)\\w*)"
  hint: "{1} is in the driver's library, which nvcc does not link by itself. Add -lcuda (CMake: CUDA::cuda_driver); without a driver, the toolkit's lib64/stubs has one to link against."
  example: "a.o: undefined reference to `cuInit'"
- says: "(?:undefined reference to|external symbol) '?(cublas(?:Lt)?|cufft|curand|cusparse|cusolver|cudnn|nvrtc|nccl|nvjpeg)[A-Z]"
  unless: 'lib(?:cublas|cufft|curand|cusparse|cusolver|cudnn|nvrtc|nccl|nvjpeg)\S*: undefined'
  hint: nvcc does not link {1} by itself. Add that library to {link}; if it is there, the headers are of another release than the library.
  example: "a.o: undefined reference to `cublasCreate_v2'"
- says: '(?:cannot find|unable to find library) -lcuda\b'
  hint: libcuda belongs to the driver, and the toolkit has a stub of it to link against. Add -L with the toolkit's lib64/stubs (in CMake, link CUDA::cuda_driver).
  example: "/usr/bin/ld: cannot find -lcuda"
- says: 'cannot find -l(cudart(?:_static)?|cudadevrt)\b'
  hint: The toolkit's libraries are not on the linker's own path. Add -L with its lib64 (in a conda environment, lib), as in -L/usr/local/cuda/lib64.
  example: "/usr/bin/ld: cannot find -lcudart"
- says: 'lib(cudart|cublas|cublasLt|cufft|curand|cusparse|cusolver|nvrtc)\.so\.([\d.]*\d): cannot open'
  hint: The program was linked against the toolkit that has lib{1}.so.{2}. Put that toolkit's lib64 on LD_LIBRARY_PATH, or rebuild against the installed one.
  example: "./gen: error while loading shared libraries: libcudart.so.12: cannot open shared object file"
- says: "\\bnvcc(?:\\.exe)?'?:? (?:[cC]ommand not found|not found|No such file|is not recognized)|No such file or directory: '\\S*nvcc'"
  hint: The driver alone has no nvcc, and the toolkit's installer does not put it on PATH. Install the toolkit, and add /usr/local/cuda/bin to PATH or correct the path that the build names.
  hints:
    cukiln: nvcc is on PATH and under $CUDA_HOME in the build. Have the project use one of those in place of its own path.
    windows: The driver alone has no nvcc. Install the CUDA toolkit, and open a new prompt, so that %CUDA_PATH%\bin is on PATH.
    container: Only CUDA's images that are tagged -devel have nvcc. Build from one of those.
  example: "make: nvcc: No such file or directory"
- says: 'CUDA out of memory|cudaErrorMemoryAllocation|CUDA error: out of memory'
  hint: It is the GPU's memory that ran out, so fewer compile jobs will not help. `nvidia-smi` shows what else holds it.
  example: "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
- says: "nvlink error.*Undefined reference|Unresolved extern function"
  hint: Device code calls across files. Compile all of them with -rdc=true for the same archs, and link them together.
  hints: {cmake: "Device code calls across files. Set CUDA_SEPARABLE_COMPILATION on every target that has them, and link the one that defines it."}
  example: "nvlink error   : Undefined reference to '_Z1fv' in 'a.o' (target: sm_80)"
- says: "nvlink (?:error|fatal).*Multiple definition"
  hint: A device function or variable is defined in a header. Declare it inline or static, or move its definition to one .cu file.
  example: "nvlink error   : Multiple definition of '_Z1fv' in 'b.o', first defined in 'a.o'"
