"""Opens an ONNX model in ONNX Runtime, which is imported only here."""

import os
from typing import Any

import numpy as np

# The types of input that a table's column can feed, by ONNX Runtime's names for them.
INPUT_TYPES: dict[str, type] = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
    "tensor(string)": np.object_,
}

_FATAL_ONLY = 4


class OnnxError(ValueError):
    """ONNX Runtime has refused a model or some rows. Its own errors have no common base class."""

    @property
    def reason(self) -> str:
        """The first line of the message, without the codes before it."""
        return str(self).rpartition(" : ")[2].partition("\n")[0][:300]


class Session:
    """Threads may share it."""

    def __init__(self, model: bytes) -> None:
        # Its official builds otherwise report their use to Microsoft, from the moment that they are imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # By itself it would start a thread for each of the host's cores, and keep them spinning between calls.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else len(os.sched_getaffinity(0))
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = _FATAL_ONLY  # Its messages may quote callers' values.
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise OnnxError(str(error)) from None
        self.inputs = self._session.get_inputs()
        self.outputs = self._session.get_outputs()

    def run(self, outputs: list[str], feeds: dict[str, Any]) -> list[Any]:
        try:
            results: list[Any] = self._session.run(outputs, feeds)
        except Exception as error:
            raise OnnxError(str(error)) from None
        return results
