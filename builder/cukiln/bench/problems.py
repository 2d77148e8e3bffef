"""The problems that each kernel is checked and timed on."""

import re
from collections.abc import Sequence

from cukiln.matrix.sections.bench import default_problem, parse_problem

# These have partial tiles and unequal channels, and are checked but never timed. From each row, a kernel gets the first
# problem that it accepts.
_EDGES = {
    "gemm": [["m=544 n=288 k=416", "m=544 n=288 k=1536", "m=768 n=512 k=1536"]],
    "conv2d": [
        ["conv2d n=2 h=17 w=15 c=64 k=128 r=3 s=3"],
        ["conv2d n=3 h=18 w=21 c=128 k=192 r=3 s=3 stride_h=2 stride_w=2"],
    ],
    "conv3d": [
        ["conv3d n=2 d=5 h=9 w=7 c=64 k=128 t=3 r=3 s=3"],
        ["conv3d n=3 d=6 h=9 w=10 c=128 k=192 t=3 r=3 s=3 stride_d=2 stride_h=2 stride_w=2"],
    ],
}
# Words in a convolution's name, and the sizes that such a kernel requires.
_FITS = {
    r"fixed_channels.*_align(\d+)": r"c=\1",
    r"single_group": "c=128 k=512 g=2",
    r"multiple_group": "c=128 k=128 g=4",
    r"depthwise": "c=128 k=128 g=128",
    r"filter(\d+)x(\d+)": r"r=\1 s=\2",
    r"stride(\d+)x(\d+)_dilation(\d+)x(\d+)": r"stride_h=\1 stride_w=\2 dilation_h=\3 dilation_w=\4",
}


def family_of_kernel(name: str) -> str:
    if not re.search(r"fprop|[dw]grad", name):
        return "gemm"
    return "conv3d" if re.search(r"(?:fprop|grad)3d|ndhwc", name) else "conv2d"


def _fitted(problem: str, kernel: str) -> str:
    if not problem.startswith("conv2d"):
        return problem
    words = problem.split()
    for pattern, sizes in _FITS.items():
        if match := re.search(pattern, kernel):
            words += match.expand(sizes).split()
    return parse_problem(" ".join({word.partition("=")[0]: word for word in words}.values()))


def edge_problems(kernel: str) -> list[list[str]]:
    """Groups of awkward problems; the kernel is checked on one from each group. Those that read C come first."""
    return [
        [_fitted(problem, kernel) + beta for problem in row for beta in (" beta=1", "")]
        for row in _EDGES[family_of_kernel(kernel)]
    ]


def timed_problems(kernel: str, given: Sequence[str]) -> list[str]:
    """The user's problems for this kernel's family, or else a large one that suits the kernel."""
    family = family_of_kernel(kernel)
    own = [problem for problem in given if problem.startswith("m=" if family == "gemm" else family)]
    return list(dict.fromkeys(own)) or [_fitted(default_problem(family), kernel)]
