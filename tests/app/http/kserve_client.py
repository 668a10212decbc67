"""Calls the server with KServe's client: reads a row per model from stdin, and prints what came back."""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


def column(name, value, binary):
    datatype, dtype = {str: ("BYTES", object), bool: ("BOOL", bool)}.get(type(value), ("FP64", float))
    tensor = InferInput(name, [1], datatype)
    tensor.set_data_from_numpy(np.array([value], dtype), binary_data=binary)
    return tensor


async def main(url, rows):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))

    async def infer(model, row, binary):
        inputs = [column(name, value, binary) for name, value in row.items()]
        parameters = {"strategy": "nn", "binary_data_output": binary}
        response = await client.infer(url, InferRequest(model, inputs, "mine", parameters=parameters), model)
        assert (response.model_name, response.id) == (model, "mine")
        return {output.name: output.as_numpy().tolist()[0] for output in response.outputs}

    seen = {"health": [await client.is_server_live(url), await client.is_server_ready(url)]}
    for model, row in rows.items():
        seen["health"].append(await client.is_model_ready(url, model))
        seen[model] = [await infer(model, row, binary) for binary in (False, True)]
    try:
        await infer("iris-price", rows["iris-price"] | {"petal_width": -1}, False)
    except httpx.HTTPStatusError as error:
        seen["error"] = str(error)
    await client.close()
    print(json.dumps(seen, default=bytes.decode))


asyncio.run(main(sys.argv[1], json.load(sys.stdin)))
