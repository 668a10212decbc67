"""Makes a version of an ONNX model and some rows that it has not seen."""
