"""Triton through PyTriton, over HTTP alone and without metrics."""

import signal
import tempfile
from pathlib import Path

import numpy as np
from linear import FEATURES, HOST, OPTIONS, predict
from pytriton.decorators import batch
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig


@batch
def infer(rows):
    return {"price": predict(rows)[:, None]}


if __name__ == "__main__":
    # PyTriton cleans up only on KeyboardInterrupt, and a shell's background jobs start with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config = TritonConfig(http_address=HOST, http_port=OPTIONS.port, allow_grpc=False, allow_metrics=False)
    with tempfile.TemporaryDirectory() as folder, Triton(config=config, workspace=Path(folder, "workspace")) as triton:
        triton.bind(
            model_name="house-price",
            infer_func=infer,
            inputs=[Tensor(name="rows", dtype=np.float32, shape=(len(FEATURES),))],
            outputs=[Tensor(name="price", dtype=np.float64, shape=(1,))],
            # Room for every waiting request, so that the dynamic batcher can join them.
            config=ModelConfig(max_batch_size=160_000),
        )
        triton.serve()
