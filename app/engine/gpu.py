"""Opens a worker's GPU, and logs and counts what happens on it."""

import math
from dataclasses import replace

from rowcast.app.engine.metrics import count_gpu_failures
from rowcast.app.engine.tally import Tally
from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.device import Device
from rowcast.models.model import Model


def open_gpu(settings: Settings, tally: Tally) -> Device | None:
    """None if the settings come to the CPU. Raises RefusedError if they ask for a GPU that is not there."""
    name = device.resolve(settings.device)
    if name == "cpu":
        return None

    def on_failure(error: Exception) -> None:
        count_gpu_failures(tally, 1)
        # A device's errors are about memory and drivers, and quote no values.
        reason, _, _ = str(error).partition("\n")
        log.error("The GPU failed, so the CPU answers instead: %s: %s", type(error).__name__, reason)

    count_gpu_failures(tally, 0)
    return replace(device.torch_device(name, settings.gpu_min_rows), on_failure=on_failure)


def log_thresholds(model: Model) -> None:
    for strategy, runner in model.runners.items():
        rows = runner.gpu_min_rows
        where = "stays on the CPU" if math.isinf(rows) else f"goes to the GPU from {rows:,} rows"
        log.info("%s version %d: %s %s", model.name, model.version, strategy, where)
