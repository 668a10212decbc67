"""Small ONNX models, written in ONNX's own text format."""

import numpy as np
import onnx.parser


def write(path, graph, domains=""):
    header = f'<ir_version: 10, opset_import: ["": 20, "ai.onnx.ml": 2{domains}]>'
    path.write_bytes(onnx.parser.parse_model(header + graph).SerializeToString())
    return path


def constant(array, kind="float"):
    array = np.asarray(array)
    numbers = ", ".join(map(str, array.ravel().tolist()))
    return f"Constant <value = {kind}[{', '.join(map(str, array.shape))}] {{{numbers}}}> ()"


def linear(path, weights, rows="N", then="Identity (product)"):
    """`weights` is (inputs, outputs)."""
    inputs, outputs = np.shape(weights)
    return write(
        path,
        f"""linear (float[{rows}, {inputs}] x) => (float[{rows}, {outputs}] y) {{
            weights = {constant(np.array(weights, float))}
            product = MatMul (x, weights)
            y = {then}
        }}""",
    )


def of_every_kind(path, values, task):
    """In float64, a sum of where each value stands among its kind's `values`, as `kinds.table` has for its amount."""
    inputs = []
    steps = [f"total = {constant([0.5], 'double')}", f"zero = {constant([0.0], 'double')}"]
    total = "total"
    for kind, own in values.items():
        for name in (kind, f"blank_{kind}"):
            if isinstance(own[0], str):
                inputs.append(f"string[N, 1] {name}")
                keys = ", ".join(f'"{text}"' for text in own)
                places = ", ".join(f"{place}.0" for place in range(len(own)))
                encoder = f"keys_strings = [{keys}], values_floats = [{places}], default_float = 1.0"
                steps.append(f"{name}_float = ai.onnx.ml.LabelEncoder <{encoder}> ({name})")
                steps.append(f"{name}_place = Cast <to = 11> ({name}_float)")
            else:
                inputs.append(f"double[N, 1] {name}")
                steps.append(f"{name}_is_blank = IsNaN ({name})")
                steps.append(f"{name}_filled = Where ({name}_is_blank, zero, {name})")
                steps.append(f"{name}_place = Tanh ({name}_filled)")
            steps.append(f"{name}_total = Add ({total}, {name}_place)")
            total = f"{name}_total"
    weights, biases = ([[1.0]], [2.5]) if task == "number" else ([[1.0, -1.0, 0.0]], [-10.0, 7.5, 0.0])
    steps.append(f"weights = {constant(weights, 'double')} biases = {constant(biases, 'double')}")
    steps.append(f"product = MatMul ({total}, weights) y = Add (product, biases)")
    return write(path, f"kinds ({', '.join(inputs)}) => (double[N, {len(biases)}] y) {{ {' '.join(steps)} }}")
