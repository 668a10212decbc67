"""Where arithmetic runs. Predictors use the array API, so the same lines serve numpy and torch."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowcast.models.errors import RefusedError

Array = Any  # A numpy array or a torch tensor.


def _raise(error: Exception) -> None:
    raise error


@dataclass(frozen=True)
class Device:
    """A place where arrays live.

    Attributes:
        xp: Its array API namespace.
        put: Moves a numpy array there.
        get: Brings an array back as numpy.
        block_rows: The most rows of one pass. It bounds memory, and on a CPU keeps a network's layers in the cache.
        min_rows: The smallest batch that repays the trip. With None, that is measured for each strategy.
        on_failure: It is told of each error there. If it returns, the CPU does the work instead.
    """

    xp: Any
    put: Callable[[Any], Array]
    get: Callable[[Array], Any]
    block_rows: int
    min_rows: int | None = 0
    on_failure: Callable[[Exception], None] = _raise


CPU = Device(np, np.asarray, np.asarray, block_rows=256)


def torch_device(name: str, min_rows: int | None = 0) -> Device:
    import array_api_compat.torch as xp
    import torch

    def put(array: Any) -> Array:
        # torch warns of read-only memory, such as a request's body. The copy keeps the order, as transposing is slow.
        writable = np.array(array, order="K")
        return torch.from_numpy(writable).to(name)

    def get(tensor: Array) -> Any:
        return tensor.cpu().numpy()

    return Device(xp, put, get, block_rows=65_536, min_rows=min_rows)


def resolve(name: str) -> str:
    """`cpu`, or a CUDA device that exists. Asking for `cpu` never imports torch."""
    if name == "cpu":
        return name
    if not re.fullmatch(r"auto|cuda(:[0-9]{1,3})?", name):
        raise RefusedError(f"There is no device {name!r}. Use cpu, cuda, cuda:N or auto.")
    gpus = _count_gpus()
    if name == "auto":
        return "cuda" if gpus else "cpu"
    _, _, index = name.partition(":")
    if int(index or 0) >= gpus:
        raise RefusedError(
            f"Device {name} is not available: {gpus} CUDA GPUs were found. "
            "Use --device cpu, or install a CUDA build of torch on a machine with a GPU."
        )
    return name


def describe(name: str) -> str:
    """The device that the name comes to, in words."""
    resolved = resolve(name)
    if resolved == "cpu":
        return "the CPU"
    import torch

    return f"{resolved} ({torch.cuda.get_device_name(resolved)})"


def _count_gpus() -> int:
    try:
        import torch
    except ModuleNotFoundError:
        return 0
    return torch.cuda.device_count() if torch.cuda.is_available() else 0
