"""Fix bugs in the host code that launches the kernels in some releases. No GPU code changes."""

from __future__ import annotations

import re
from pathlib import Path

from . import tree

_GROUPED = re.compile(r"manifest\.append\(new GemmGroupedOperation<\s*([\w:]+<\w+>)\s*>\(")
# Up to 3.7, the library's grouped GEMM forgets its number of groups when it is run. It then launches nothing, and
# reports success. This replaces the start of such a kernel's registration; \1 is the kernel's operator.
_COUNTED_GROUPS = r"""struct Counted : \1 {
    Status initialize(Arguments const &given, void *workspace, cudaStream_t stream) {
      groups = given.problem_count, blocks = given.threadblock_count;
      return \1::initialize(given, workspace, stream);
    }
    Status update(Arguments given) {
      given.problem_count = groups, given.threadblock_count = blocks;
      return \1::update(given);
    }
    int groups, blocks;
  };
  manifest.append(new GemmGroupedOperation<Counted>("""

_CONVOLUTION = "conv_operation_3x.hpp"
# In 3.5.0, the operation of the CuTe convolutions has a helper that passes on alpha and beta, and never calls it. Its
# kernels crash when they load C, so any beta that is not known to be 0 is refused.
_FIRST_ARGUMENT = "out_args.mainloop.ptr_A ="
_SCALARS = """auto &scalars = out_args.epilogue.thread;
    Status passed = UpdateFusionArgs<std::decay_t<decltype(scalars)>>::update_(scalars, in_args);
    if (passed != Status::kSuccess) return passed;
    if (scalars.beta_ptr || float(scalars.beta) != 0) return Status::kErrorNotSupported;
    """
# In 3.5, it takes operand A's strides for those of the activations. In a dgrad these are operand C.
_INPUT_STRIDES = {
    "strides(config.stride_a,": "strides(conv_op == conv::Operator::kDgrad ? config.stride_c : config.stride_a,",
    "config.layout_a(conv_kind)": "config.layout_activations",
}


def fixed(source: str) -> str:
    """A kernel's source with the fixes applied.

    The headers show whether each is needed, so a user's patch is respected.
    """
    if _GROUPED.search(source) and "arguments->problem_count" not in _header("gemm_operation.h"):
        return _GROUPED.sub(_COUNTED_GROUPS, source)
    return source.replace(_CONVOLUTION, _convolution_header()) if _CONVOLUTION in source else source


def _convolution_header() -> str:
    """The name of the header with the CuTe convolutions' operation, or of a fixed copy."""
    text = original = _header(_CONVOLUTION)
    if "UpdateFusionArgs" in text and "::update_(" not in text:
        text = text.replace(_FIRST_ARGUMENT, _SCALARS + _FIRST_ARGUMENT)
    if re.search(r"stride_act += \*/ stride_A", text):
        for wrong, right in _INPUT_STRIDES.items():
            text = text.replace(wrong, right)
    return _CONVOLUTION if text == original else Path(tree.write_source("convolution", ".hpp", text)).name


def _header(name: str) -> str:
    return (tree.LIBRARY / name).read_text(encoding="utf-8")
