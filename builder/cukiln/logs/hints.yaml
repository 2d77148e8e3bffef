# What hints.py knows beyond the rules.

# Platforms and build systems that the text around a cause shows. They add to those of rules/systems.yaml.
signs:
  windows: '\bcl\.exe|\.vcxproj|\berror (?:C|LNK|MSB)\d{4}|Microsoft Visual|\bMSVC\b|\b[A-Za-z]:\\\w|\b[C-F]:/[A-Z]|win_amd64'
  mingw: '(?i)mingw|msys64|cygwin'
  macos: 'AppleClang|Xcode|/opt/homebrew|/Library/(?:Developer|Frameworks)|macosx|apple-darwin|(?<![\w:])/Users/\w|Undefined symbols'
  debian: '/usr/(?:lib|include)/(?:gcc/)?\w+-linux-gnu|\bapt-get |Ubuntu|dist-packages|/opt/ros/'
  cmake: 'CMakeFiles[/\\]|CMakeLists\.txt|Building (?:C|CXX|CUDA) object'
  findcuda: 'Building NVCC |_generated_\S*\.cu\.(?:o|obj|ptx)|FindCUDA\.cmake'
  cuda: '\bnvcc\b|\.cu\b'
  ros: '/opt/ros/|ament_cmake|catkin'
  pip: 'Building wheels? for|pip-(?:build-env|install|req-build)-|^Collecting \w'

# What a hint's {name} becomes: the first choice whose system the log shows (rules/systems.yaml), or else `other`.
phrases:
  dependencies:
    cukiln: "`package.dependencies` or `package.extra_dependencies` in matrix.yaml"
    rpm: BuildRequires
    deb: Build-Depends
    conda: the recipe's requirements
    nix: buildInputs or nativeBuildInputs
    spack: the depends_on() lines of package.py
    portage: DEPEND or BDEPEND
    makepkg: makedepends
    colcon: package.xml, for rosdep to install
    container: what the Dockerfile installs
    github: what the workflow installs
    other: the build machine
  archs:
    cukiln: "`archs` in matrix.yaml (or the project's own flags)"
    spack: the cuda_arch variant
    torch: TORCH_CUDA_ARCH_LIST
    findcuda: CUDA_NVCC_FLAGS (or the project's own setting)
    cmake: CMAKE_CUDA_ARCHITECTURES (or the project's own setting)
    msbuild: the project's Code Generation setting
    other: the compiler's arch flags
  toolkit:
    cukiln: "`cuda` in matrix.yaml"
    conda: cuda_compiler_version
    nix: cudaPackages
    spack: ^cuda@VERSION
    container: the base image
    torch: CUDA_HOME
    findcuda: CUDA_TOOLKIT_ROOT_DIR
    cmake: CMAKE_CUDA_COMPILER
    msbuild: the project's Build Customizations
    other: PATH, by putting its bin directory first
  cmake_variable:  # follows "set NAME"
    cukiln-cmake: under `options.cmake` in matrix.yaml
    cukiln-python: under `options.config_settings` in matrix.yaml (as cmake.define.NAME for scikit-build-core)
    cukiln: where the build calls cmake
    rpm: with -D after %cmake
    deb: with -D after `dh_auto_configure --`
    nix: with -D in cmakeFlags
    colcon: with -D after --cmake-args
    pip: with -D in the variable CMAKE_ARGS
    other: with cmake -D
  nvcc_flags:
    cukiln: "`options.nvcc_flags` in matrix.yaml"
    torch: extra_compile_args["nvcc"] in setup.py
    findcuda: CUDA_NVCC_FLAGS
    cmake: CMAKE_CUDA_FLAGS
    other: nvcc's flags
  host_compiler:
    torch: the variables CC and CXX
    findcuda: CUDA_HOST_COMPILER
    cmake: CMAKE_CUDA_HOST_COMPILER
    other: nvcc's -ccbin
  link:  # follows "add the library to"
    torch: the extension's `libraries` in setup.py
    cmake: target_link_libraries
    msbuild: the project's Additional Dependencies
    other: the link command, after the objects
  sources:
    cmake: the target's add_executable or add_library
    msbuild: the project
    other: the link command
  standard:
    cmake: CMAKE_CXX_STANDARD (CMAKE_CUDA_STANDARD for .cu files)
    msbuild: the project's C++ Language Standard
    other: the compiler's -std flag
  jobs:
    cukiln: cukiln build --jobs
    torch: MAX_JOBS
    colcon: --parallel-workers and MAKEFLAGS
    nix: --cores
    rpm: "%_smp_build_ncpus"
    msbuild: /m
    other: -j

# The errors of older compilers on what each GCC release added, as verbose regular expressions.
gcc_added:
  9: |
    (?<![\w/.])(?:memory_resource|execution|version|bit):\ No\ such\ file | undefined\ reference\ to\ .std::filesystem
  10: |
    (?<![\w/.])(?:span|concepts|ranges|compare|coroutine|numbers|stop_token):\ No\ such\ file
    | unrecognized\ command.line\ option\ .-std=(?:c|gnu)\+\+20 | language\ dialect\ "(?:CXX|CUDA)20"
  11: |
    (?<![\w/.])(?:source_location|barrier|latch|semaphore|syncstream):\ No\ such\ file
    | unrecognized\ command.line\ option\ .-std=(?:c|gnu)\+\+2[3b] | language\ dialect\ "CXX23"
  12: |
    (?<![\w/.])(?:expected|spanstream|stacktrace):\ No\ such\ file | \b_Float16\W+(?:is\ (?:not|undefined)|does\ not\ name|was\ not)
    | \b(?:unreachable|byteswap|move_only_function)\W+is\ not\ a\ member\ of\ .std\b
    | "std"\ has\ no\ member\ "(?:unreachable|byteswap|move_only_function)"
  13: |
    (?<![\w/.])(?:format|stdfloat):\ No\ such\ file | \b__bf16\W+(?:is\ (?:not|undefined)|does\ not\ name|was\ not)
    | \b(?:zip|enumerate|chunk|stride|cartesian_product)\W+is\ not\ a\ member\ of\ .std::(?:ranges::)?views
    | operator(?:\(\)|\[\]).*must\ be\ a\ non-?static\ member\ function
  14: |
    (?<![\w/.])(?:print|generator|text_encoding):\ No\ such\ file | \bto\W+is\ not\ a\ member\ of\ .std::ranges
    | unrecognized\ command.line\ option\ .-std=(?:c|gnu)\+\+2[6c] | language\ dialect\ "CXX26"
  15: |
    (?<![\w/.])flat_(?:map|set):\ No\ such\ file
  16: |
    (?<![\w/.])(?:mdspan|inplace_vector):\ No\ such\ file

# The releases that added and removed archs, from before the matrix's data starts.
archs_added: {"75": "10.0", "80": "11.0", "86": "11.1", "87": "11.4", "89": "11.8", "90": "11.8"}
archs_removed: {"20": "9.0", "21": "9.0", "30": "11.0", "32": "11.0"}

# Found by comparing the headers of NVIDIA's wheels from CUDA 11.8 to 13.5. Each name is a regular expression.
removals:
- cuda: "12.0"
  names:
    'cuda(?:Bind|Unbind)Texture\w*|cudaGetTexture(?:Reference|AlignmentOffset)|textureReference|texture(?=\W{0,3} (?:is not a template|does not name))|(?<=no template named .)texture':
      Texture references are gone; make a cudaTextureObject_t with cudaCreateTextureObject.
    'cudaBindSurfaceToArray|cudaGetSurfaceReference|surfaceReference|surface(?=\W{0,3} (?:is not a template|does not name))':
      Surface references are gone; make a cudaSurfaceObject_t with cudaCreateSurfaceObject.
    'cudaOutputMode(?:_t)?|cudaKeyValuePair|cudaCSV|cudaDevicePropDontCare': Nothing replaces it; drop its use.
- cuda: "12.9"
  names:
    '(?<!nvtx3/)(?:-l|lib|CUDA::)?nvToolsExt(?:\.h)?': Include <nvtx3/nvToolsExt.h>, which needs no library; CMake's target is CUDA::nvtx3.
- cuda: "13.0"
  scope: cudaDeviceProp
  names:
    clockRate: Ask cudaDeviceGetAttribute for cudaDevAttrClockRate.
    memoryClockRate: Ask cudaDeviceGetAttribute for cudaDevAttrMemoryClockRate.
    computeMode: Ask cudaDeviceGetAttribute for cudaDevAttrComputeMode.
    kernelExecTimeoutEnabled: Ask cudaDeviceGetAttribute for cudaDevAttrKernelExecTimeout.
    singleToDoublePrecisionPerfRatio: Ask cudaDeviceGetAttribute for cudaDevAttrSingleToDoublePrecisionPerfRatio.
    deviceOverlap: Read asyncEngineCount.
    maxTexture1DLinear: Call cudaDeviceGetTexture1DLinearMaxWidth.
    cooperativeMultiDeviceLaunch: Cooperative launches over several devices are gone; drop the check.
- cuda: "13.0"
  names:
    cudaThreadExit: Call cudaDeviceReset.
    'cudaThread(?:Synchronize|[GS]et(?:Limit|CacheConfig))': Call the function of the same name with cudaDevice for cudaThread.
    'cudaLaunchCooperativeKernelMultiDevice|cudaLaunchParams|cudaDevAttrCooperativeMultiDeviceLaunch':
      Launch on each device with cudaLaunchCooperativeKernel.
    'cudaSetDoubleFor(?:Device|Host)': Drop the call.
    '(?:cuda_(?:texture|surface)_types|texture_fetch_functions|surface_functions)\.h': Include only <cuda_runtime.h>.
- cuda: "13.0"
  event: changed
  scope: too few|no matching|does not take
  names:
    'cuCtxCreate_v4':
      It takes a CUctxCreateParams pointer, which may be null, as its second argument.
- cuda: "13.0"
  event: changed the functions that take
  scope: convert|conversion|incompatible
  names:
    cudaMemLocation: Give cudaMemAdvise and cudaMemPrefetchAsync one in place of a device's number.
    cudaGraphEdgeData: The functions for a graph's edges and dependencies take a pointer to one, which may be null.
- cuda: "13.0"
  cccl: "3.0"
  scope: \bcub\b(?!::\w+<)
  names:
    '(?<!::)(?:Sum|Difference|Division|Equality|Inequality)(?=\W+(?:$|in namespace|is not a member))':
      Use cuda::std::plus, minus, divides, equal_to or not_equal_to.
    '(?<!::)(?:Max|Min)(?=\W+(?:$|in namespace|is not a member))': Use cuda::maximum or cuda::minimum.
    '(?:Transform|Counting|Constant)InputIterator|DiscardOutputIterator|(?:transform|counting|constant)_input_iterator\.cuh|discard_output_iterator\.cuh':
      Use thrust::transform_iterator, counting_iterator, constant_iterator or discard_iterator.
    Int2Type: Use cuda::std::integral_constant.
    FpLimits: Use cuda::std::numeric_limits.
    DivideAndRoundUp: Use cuda::ceil_div.
    'LaneId|WarpId|LaneMask(?:Lt|Le|Gt|Ge)': Use cuda::ptx::get_sreg_laneid() and its kin.
    'CTA_SYNC(?:_AND|_OR)?|WARP_(?:SYNC|ALL|ANY|BALLOT)': Use __syncthreads(), __syncwarp() and their kin.
    'GridBarrier|grid_barrier\.cuh': Use cooperative groups.
    'DeviceSpmv|device_spmv\.cuh': Use cuSPARSE.
- cuda: "13.0"
  cccl: "3.0"
  scope: \bthrust\b
  names:
    'identity|optional|nullopt': Use the one in cuda::std.
    '(?:unary|binary)_function': Drop this base class; functors need none.
    null_type: Drop it from the tuple's parameters.
    'thrust/async/\w+\.h|thrust/(?:event|future)\.h': Run the usual algorithm under thrust::cuda::par_nosync.
- cuda: "13.0"
  event: moved
  scope: No such file|file not found
  names:
    '(?:thrust|cub|cuda/std)/[\w./]+':
      It is under include/cccl, where only nvcc looks; for a host compiler, link CCCL::CCCL or add that directory.
