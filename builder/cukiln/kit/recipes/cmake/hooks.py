"""The CMake code that runs before and after a project's `project()` calls."""

from __future__ import annotations

from collections.abc import Sequence

from ...arch import Arch
from ...description import WORK, Description

BEFORE, AFTER = WORK / "before-project.cmake", WORK / "after-project.cmake"

# CMake before 3.31.8, and 4.0.0 and 4.0.1, refuse `120f` while they identify the compiler, although they pass it to
# nvcc correctly. So the `f` is hidden during that step, from the first variable that it sets to the last.
_FAMILY_ARCHS = """\
macro(_kit_hide_families variable access value file)
  if("${access};${file}" MATCHES "^MODIFIED.*/CMakeDetermineCUDACompiler" AND CMAKE_CUDA_ARCHITECTURES MATCHES "[0-9]f")
    set(_kit_archs "${CMAKE_CUDA_ARCHITECTURES}")
    string(REGEX REPLACE "([0-9])f" "\\\\1" CMAKE_CUDA_ARCHITECTURES "${_kit_archs}")
  endif()
endmacro()
macro(_kit_show_families)
  if(_kit_archs)
    unset(CMAKE_CUDA_ARCHITECTURES)
    if(NOT "${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${_kit_archs}")
      set(CMAKE_CUDA_ARCHITECTURES "${_kit_archs}")
    endif()
    unset(_kit_archs)
  endif()
endmacro()
if(CMAKE_VERSION VERSION_LESS 4.0.2)
  variable_watch(CMAKE_CUDA_COMPILER_ID_RUN _kit_hide_families)
  variable_watch(CMAKE_CUDA_COMPILER_ENV_VAR _kit_show_families)
endif()
"""

# The first configuration is traced, which would turn on the policy warnings that CMake keeps off by default.
_NO_EXTRA_WARNINGS = """\
foreach(_kit_number RANGE 10000 10400)
  string(SUBSTRING ${_kit_number} 1 4 _kit_policy)
  if(NOT DEFINED CMAKE_POLICY_WARNING_CMP${_kit_policy})
    set(CMAKE_POLICY_WARNING_CMP${_kit_policy} OFF)
  endif()
endforeach()
"""

# nvcc writes a PTX or OptiX file for one arch only. The driver compiles the lowest for all later GPUs.
_ONE_ARCH_FOR_PTX = """\
function(_kit_one_arch directory)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "OBJECT_LIBRARY")
      get_target_property(ptx ${target} CUDA_PTX_COMPILATION)
      get_target_property(optix ${target} CUDA_OPTIX_COMPILATION)
      get_target_property(archs ${target} CUDA_ARCHITECTURES)
      if((ptx OR optix) AND "${archs}" STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}")
        set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES @LOWEST@-virtual)
      endif()
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _kit_one_arch("${child}")
  endforeach()
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _kit_one_arch "${CMAKE_SOURCE_DIR}")
"""

_STATIC_HELPERS = """\
function(add_library _kit_name)
  string(FIND [==[;@NAMES@;]==] ";${_kit_name};" _kit_at)
  if(_kit_at GREATER -1)
    set(BUILD_SHARED_LIBS OFF)
  endif()
  _add_library(${ARGV})
endfunction()
"""

# As a compile option. CMAKE_CUDA_FLAGS reach the device link too, which would record nvcc's temporary files.
_DEBUG_INFORMATION = (
    "add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-g1> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g1>)\n"
)


def _lowest(archs: Sequence[Arch]) -> Arch:
    """The lowest arch, for PTX. PTX for `90a` runs only on that GPU, so `90` is used if there are other archs."""
    return min(archs) if len(archs) == 1 else min(archs)._replace(suffix="")


def write(description: Description, static_helpers: Sequence[str] = ()) -> None:
    """Write both scripts. The libraries in `static_helpers` stay static, whatever BUILD_SHARED_LIBS says."""
    after = [
        _ONE_ARCH_FOR_PTX.replace("@LOWEST@", _lowest(description.archs).target),
        _STATIC_HELPERS.replace("@NAMES@", ";".join(static_helpers)) if static_helpers else "",
        _DEBUG_INFORMATION if description.options["debuginfo"] else "",
    ]
    for script, text in ((BEFORE, _FAMILY_ARCHS + _NO_EXTRA_WARNINGS), (AFTER, "".join(after))):
        script.write_text(f"include_guard(GLOBAL)\n{text}", encoding="utf-8")
