"""The text that stands in for upstream's registration files and CMake exports."""

from __future__ import annotations

CORE = """#include "handle.cu"
#include "manifest.cpp"
#include "operation_table.cu"
#include "singleton.cu"
#include "util.cu"
#include "reduction/init_reduction_operations.cu"
"""

_REGISTRY = """#include <dlfcn.h>

namespace cutlass {{ namespace library {{
class Manifest;
{declarations}
void initialize_all(Manifest &manifest) {{
{calls}}}

// The reference operations are registered when their package is installed.
void initialize_reference_operations(Manifest &manifest) {{
  if (void *library = dlopen("libcutlass_reference.so.{abi}", RTLD_LAZY))
    if (void *entry = dlsym(library, "cutlass_register_reference_operations"))
      reinterpret_cast<void (*)(Manifest &)>(entry)(manifest);
}}
}} }}
"""

REFERENCE_ENTRY = """#define initialize_reference_operations append_reference_operations
#include "reference/initialize_reference_operations.cu"

extern "C" void cutlass_register_reference_operations(cutlass::library::Manifest &manifest) {
  cutlass::library::append_reference_operations(manifest);
}
"""

# The profiler does not clear its output tensors. In reused memory, a kernel that writes nothing could pass its check
# with the previous kernel's result.
ZEROED_MEMORY = """#include <cuda_runtime_api.h>
extern "C" cudaError_t __real_cudaMalloc(void **, size_t);
extern "C" cudaError_t __wrap_cudaMalloc(void **memory, size_t size) {
  cudaError_t error = __real_cudaMalloc(memory, size);
  if (error || !size) return error;
  error = cudaMemset(*memory, 0, size);
  return error ? error : cudaDeviceSynchronize();
}
"""

# The reference's beta and C. Upstream cannot check a kernel that has no C; here it gets the zeroed D in its place.
SOURCE_OPERAND = """problem_.beta.data(),
      gemm_desc.C.element == library::NumericTypeID::kVoid ? gemm_desc.D.element : gemm_desc.C.element,
      gemm_desc.C.layout,
      gemm_desc.C.element == library::NumericTypeID::kVoid ? ptr_D : ptr_C,"""


# CUTLASS 3.5 calls the driver directly. Looking the call up late lets programs link and start without a driver.
DRIVER_CALLS = """#include <cuda.h>
#include <dlfcn.h>
#if CUDA_VERSION >= 12000
template <class Function, class... Arguments> static CUresult call_driver(const char *name, Arguments... arguments) {
  static void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void *entry = driver ? dlsym(driver, name) : nullptr;
  return entry ? reinterpret_cast<Function *>(entry)(arguments...) : CUDA_ERROR_NOT_FOUND;
}

extern "C" CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *extents,
    const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return call_driver<decltype(cuTensorMapEncodeTiled)>(
      __func__, map, type, rank, address, extents, strides, box, steps, interleave, swizzle, promotion, fill);
}

extern "C" CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *extents,
    const cuuint64_t *strides, const int *lower, const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return call_driver<decltype(cuTensorMapEncodeIm2col)>(
      __func__, map, type, rank, address, extents, strides, lower, upper, channels, pixels, steps, interleave,
      swizzle, promotion, fill);
}
asm(".hidden cuTensorMapEncodeTiled, cuTensorMapEncodeIm2col");
#endif
"""

# Code addresses its data by 32-bit offsets. By default the linker puts the GPU code between the two, which limits it to
# 2 GiB.
LINKER_SCRIPT = "SECTIONS { .nv_fatbin ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.nv_fatbin) } } INSERT AFTER .bss;\n"

PKG_CONFIG = """prefix=${{pcfiledir}}/{to_prefix}
libdir=${{pcfiledir}}/..
includedir=${{prefix}}/include
cudaroot=/usr/local/cuda-{cuda}

Name: cutlass
Description: CUTLASS kernel library for CUDA {cuda}
Version: {version}
Cflags: -I${{includedir}} -I${{cudaroot}}/include -I${{cudaroot}}/include/cccl
Libs: -L${{libdir}} -lcutlass
"""

CMAKE_CONFIG = """if(TARGET nvidia::cutlass::cutlass)
  return()
endif()
get_filename_component(_cutlass_libdir "${{CMAKE_CURRENT_LIST_DIR}}/../.." REALPATH)
get_filename_component(_cutlass_prefix "${{_cutlass_libdir}}/{to_prefix}" ABSOLUTE)
find_package(CUDAToolkit QUIET)

add_library(nvidia::cutlass::cutlass INTERFACE IMPORTED)
target_include_directories(nvidia::cutlass::cutlass INTERFACE
  "${{_cutlass_prefix}}/include" ${{CUDAToolkit_INCLUDE_DIRS}})
foreach(_cutlass_include IN LISTS CUDAToolkit_INCLUDE_DIRS)
  if(EXISTS "${{_cutlass_include}}/cccl")  # where CUDA 13 keeps libcu++
    target_include_directories(nvidia::cutlass::cutlass INTERFACE "${{_cutlass_include}}/cccl")
  endif()
endforeach()
target_compile_features(nvidia::cutlass::cutlass INTERFACE cxx_std_17)

add_library(nvidia::cutlass::tools::util INTERFACE IMPORTED)
target_link_libraries(nvidia::cutlass::tools::util INTERFACE nvidia::cutlass::cutlass)

add_library(nvidia::cutlass::library SHARED IMPORTED)
set_target_properties(nvidia::cutlass::library PROPERTIES IMPORTED_LOCATION "${{_cutlass_libdir}}/libcutlass.so")
target_link_libraries(nvidia::cutlass::library INTERFACE nvidia::cutlass::cutlass)

if(EXISTS "${{_cutlass_libdir}}/libcutlass.a" AND CUDAToolkit_FOUND)
  add_library(nvidia::cutlass::library_static STATIC IMPORTED)
  set_target_properties(nvidia::cutlass::library_static PROPERTIES
    IMPORTED_LOCATION "${{_cutlass_libdir}}/libcutlass.a")
  target_link_libraries(nvidia::cutlass::library_static INTERFACE nvidia::cutlass::cutlass CUDA::cudart_static)
endif()
"""

# Like upstream's, it accepts a request for any older version.
CMAKE_VERSION = """set(PACKAGE_VERSION "{version}")
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION_RANGE AND (PACKAGE_VERSION VERSION_GREATER PACKAGE_FIND_VERSION_MAX OR
    (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "EXCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX)))
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""


def registry(kernels: list[str], abi: str) -> str:
    return _REGISTRY.format(
        declarations="".join(f"void initialize_{name}(Manifest &);\n" for name in kernels),
        calls="".join(f"  initialize_{name}(manifest);\n" for name in kernels),
        abi=abi,
    )
