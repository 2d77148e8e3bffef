import torch

from . import _C  # noqa: F401  (loading it registers the operator)


def scale(values: torch.Tensor, factor: float) -> torch.Tensor:
    """Multiply a float32 tensor on the GPU by a number."""
    return torch.ops.torch_scale.scale(values, factor)
