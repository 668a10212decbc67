"""mosec with msgspec. `--batched` gives its best throughput; without it, its best latency."""

import sys

import msgspec
import numpy as np
from linear import FEATURES, predict
from mosec import Server, ValidationError, Worker

House = msgspec.defstruct("House", [(name, float) for name in FEATURES])
decoder = msgspec.json.Decoder(House)


class Json(Worker):
    def deserialize(self, data):
        try:
            return msgspec.structs.astuple(decoder.decode(data))
        except msgspec.DecodeError as error:
            raise ValidationError(error) from error

    def serialize(self, data):
        return msgspec.json.encode({"prediction": {"price": data}})


class Batched(Json):
    def forward(self, data):
        return predict(np.array(data)).tolist()


class Unbatched(Json):
    def forward(self, data):
        return float(predict(np.array(data)))


if __name__ == "__main__":
    server = Server()
    if "--batched" in sys.argv:
        # 1 ms is the shortest wait that mosec allows.
        server.append_worker(Batched, max_batch_size=64, max_wait_time=1, route="/predict/house-price")
    else:
        server.append_worker(Unbatched, route="/predict/house-price")
    server.run()
