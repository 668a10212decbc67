"""Where arithmetic runs. Predictors use the array API, so the same lines serve numpy and torch."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowcast.models.errors import RefusedError

Array = Any  # A numpy array or a torch tensor.


@dataclass(frozen=True)
class Device:
    xp: Any
    put: Callable[[Any], Array]
    get: Callable[[Array], Any]
    block_rows: int  # Rows per pass: bounds memory, and on a CPU keeps a network's layers in cache.
    min_rows: int = 0  # Smaller batches would not repay the trip.


CPU = Device(np, np.asarray, np.asarray, block_rows=256)


def torch_device(name: str, min_rows: int = 0) -> Device:
    import array_api_compat.torch as xp
    import torch

    def put(array: Any) -> Array:
        return torch.from_numpy(np.array(array, order="C")).to(name)  # The copy is writable, as torch needs.

    return Device(xp, put, lambda tensor: tensor.cpu().numpy(), 65_536, min_rows)


def resolve(name: str) -> str:
    """`cpu`, or a CUDA device that exists. Asking for `cpu` never imports torch."""
    if name == "cpu":
        return name
    if not re.fullmatch(r"auto|cuda(:[0-9]{1,3})?", name):
        raise RefusedError(f"There is no device {name!r}. Use cpu, cuda, cuda:N or auto.")
    try:
        import torch

        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    except ModuleNotFoundError:
        gpus = 0
    if name == "auto":
        return "cuda" if gpus else "cpu"
    if int(name.partition(":")[2] or 0) >= gpus:
        raise RefusedError(
            f"Device {name} is not available: {gpus} CUDA GPUs were found. "
            "Use --device cpu, or install a CUDA build of torch on a machine with a GPU."
        )
    return name
