"""Runs one strategy's predictor in blocks, on whichever device is quicker for that many rows."""

import math
import time
import timeit
from dataclasses import replace

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import CPU, Device
from rowcast.models.errors import InvalidInputError
from rowcast.models.predictors.base import Outputs, Predictor

# A predictor this cheap holds so little for each row that larger blocks still fit in the cache, and are quicker.
_LIGHT_COST = 200
_LIGHT_BLOCKS = 64

_GPU_BLOCK_BYTES = 256 * 2**20
_BYTES_PER_NUMBER = 4 * 8  # A step holds its input, its output and some copies, all in float64.
_REST_SECONDS = 10  # How long a GPU that has failed is left alone.

_TRIAL_ROWS = (1, 16, 128, 512, 2048, 8192, 32_768)
_TRIAL_NUMBERS = 4_000_000  # A wide model is tried on fewer rows.
_TRIAL_SECONDS = 0.05  # Once a call takes this long, its fixed cost no longer matters, so larger ones tell no more.


class Runner:
    """`gpu_min_rows` is the smallest batch that goes to the GPU. It is infinite if none does."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._block_rows = CPU.block_rows
        if predictor.cost <= _LIGHT_COST:
            self._block_rows *= _LIGHT_BLOCKS
        self.gpu_min_rows: float = math.inf
        self._resting_until = 0.0

    def use_gpu(self, gpu: Device, predictor: Predictor, row: Floats) -> None:
        """Warms the same predictor on a GPU, and measures from how many rows it wins, unless the device says so."""
        self._gpu = gpu
        self._gpu_predictor = predictor
        width = max(predictor.width, row.size)
        self._gpu_block_rows = max(1, min(gpu.block_rows, _GPU_BLOCK_BYTES // (_BYTES_PER_NUMBER * width)))
        self._on_gpu(row)
        if gpu.min_rows is None:
            self.gpu_min_rows = self._measure(row)
        else:
            self.gpu_min_rows = max(1, gpu.min_rows)

    def run(self, x: Floats) -> Outputs:
        """If the GPU fails, the CPU answers instead."""
        if len(x) >= self.gpu_min_rows and time.monotonic() >= self._resting_until:
            try:
                return self._on_gpu(x)
            except Exception as error:
                self._resting_until = time.monotonic() + _REST_SECONDS
                self._gpu.on_failure(error)
        if len(x) <= self._block_rows:
            return self._predictor.predict(x)
        return _in_blocks(self._predictor, CPU, x, self._block_rows)

    def _on_gpu(self, x: Floats) -> Outputs:
        return _in_blocks(self._gpu_predictor, self._gpu, x, self._gpu_block_rows)

    def _measure(self, row: Floats) -> float:
        """The smallest batch from which the GPU is the quicker at every size that is tried."""
        wins_from = math.inf
        for count in _TRIAL_ROWS:
            if count * row.size > _TRIAL_NUMBERS:
                break
            x = np.asfortranarray(np.repeat(row, count, axis=0))  # This is the order that a model's rows come in.
            on_cpu = min(timeit.repeat(lambda: self.run(x), number=1, repeat=3))  # noqa: B023 - called at once
            on_gpu = min(timeit.repeat(lambda: self._on_gpu(x), number=1, repeat=3))  # noqa: B023 - called at once
            wins_from = min(wins_from, count) if on_gpu < on_cpu else math.inf
            if on_cpu > _TRIAL_SECONDS:
                break
        return wins_from


def _in_blocks(predictor: Predictor, device: Device, x: Floats, size: int) -> Outputs:
    blocks = []
    for start in range(0, len(x), size):
        try:
            outputs = predictor.predict(device.put(x[start : start + size]))
        except InvalidInputError as error:
            raise InvalidInputError(replace(each, row=start + (each.row or 0)) for each in error.problems) from None
        # Each block's outputs come back at once, so that the device never holds more than one block's.
        blocks.append({name: device.get(output) for name, output in outputs.items()})
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
