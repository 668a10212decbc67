"""`rowcast serve`, rigged so that tests can see and cause what a caller cannot.

Answers that went through FastAPI bear the header `x-through`. A first feature of FAILS, PANICS or WAITS makes the
model do so; it waits until the file RIG_GATE, which it creates, is deleted. RIG adds middleware, tracing
or a pause after accepting callers, as when the machine is busy.
RIG_GPU names a file that stands for a GPU: it lists the thread of each call, and while it is missing they fail.
"""

import os
import sys
import threading
import time
from pathlib import Path

COMMAND = (sys.executable, "-m", "tests.app.rigged", "serve")
FAILS, PANICS, WAITS = 6661.25, 6662.25, 6663.25


def command(**variables):
    return ("env", *(f"{name}={value}" for name, value in variables.items()), *COMMAND)


class PanicException(BaseException):
    """As Rust libraries raise."""


def rig_model():
    from rowcast.models.model import Model

    predict = Model.predict

    def rigged(self, x, *args, **options):
        if FAILS in x[:, 0]:
            raise RuntimeError(f"cannot take {FAILS}")
        if PANICS in x[:, 0]:
            raise PanicException
        if WAITS in x[:, 0]:
            gate = Path(os.environ["RIG_GATE"])
            gate.touch()
            while gate.exists():
                time.sleep(0.01)
        return predict(self, x, *args, **options)

    Model.predict = rigged


def rig_app(addition):
    from fastapi import FastAPI
    from fastapi.middleware.gzip import GZipMiddleware
    from opentelemetry import trace

    from rowcast.app.server import worker as server

    call, create_app = FastAPI.__call__, server.create_app

    async def marked(self, scope, receive, send):
        async def mark(message):
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-through", b"fastapi")]
            await send(message)

        await call(self, scope, receive, mark)

    class Tracing(trace.TracerProvider):
        def get_tracer(self, *args, **options):
            return trace.NoOpTracer()

    def extended(*arguments):
        app = create_app(*arguments)
        if addition == "middleware":
            app.add_middleware(GZipMiddleware)
        if addition == "tracing":
            trace.set_tracer_provider(Tracing())
        if addition == "pause":
            accept = server._Server._accept_waiting
            server._Server._accept_waiting = lambda self: (accept(self), time.sleep(0.05))[0]
        return app

    FastAPI.__call__, server.create_app = marked, extended


def rig_gpu(calls):
    import numpy as np

    from rowcast.models import device

    def put(array):
        if not calls.exists():
            raise RuntimeError("CUDA out of memory.\nSee the documentation.")
        with calls.open("a") as stream:
            print(threading.current_thread().name, file=stream)
        time.sleep(0.001)
        return np.array(array)

    device.resolve = lambda name: "cuda"
    device.describe = lambda name: "a rigged GPU"
    device.torch_device = lambda name, min_rows: device.Device(np, put, np.asarray, 1024, min_rows)


if __name__ == "__main__":
    from rowcast.app import cpu_tuning

    cpu_tuning.tune()
    from rowcast.app.cli.main import main

    if "RIG_GPU" in os.environ:
        rig_gpu(Path(os.environ["RIG_GPU"]))
    rig_model()
    rig_app(os.environ.get("RIG"))
    main()
