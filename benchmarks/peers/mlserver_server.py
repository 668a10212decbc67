"""MLServer, predicting in its own process, without the access log, metrics or compression."""

import tempfile

import uvloop
from linear import HOST, OPTIONS, predict
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class HousePrice(MLModel):
    async def predict(self, payload):
        prices = predict(NumpyCodec.decode_input(payload.inputs[0]))
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("price", prices)])


async def serve(scratch):
    settings = Settings(
        host=HOST,
        http_port=OPTIONS.port,
        grpc_port=0,  # gRPC cannot be turned off; 0 takes any free port
        parallel_workers=0,  # on one core, a pool of workers only adds copies
        debug=False,
        gzip_enabled=False,
        metrics_endpoint=None,
        metrics_dir=scratch,
        environments_dir=scratch,
    )
    await MLServer(settings).start([ModelSettings(name="house-price", implementation=HousePrice)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(serve(folder))
