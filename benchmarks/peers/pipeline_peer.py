"""A scikit-learn pipeline: `train FOLDER TABLE TARGET`, `score FOLDER IN OUT`, or `serve FOLDER`."""

import sys
from pathlib import Path

import joblib
import msgspec
import pandas as pd
from mosec import Server, Worker

_, COMMAND, FOLDER, *ARGUMENTS = sys.argv
PIPELINE_FILE = Path(FOLDER, "pipeline.joblib")


def train(table, target):
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    x = pd.read_csv(table)
    y = x.pop(target)
    numbers = list(x.select_dtypes("number"))
    categories = [name for name in x if name not in numbers]
    x[categories] = x[categories].fillna("")
    steps = make_column_transformer((SimpleImputer(), numbers), (OneHotEncoder(handle_unknown="ignore"), categories))
    pipeline = make_pipeline(steps, GradientBoostingRegressor(random_state=0)).fit(x, y)
    joblib.dump((pipeline, list(x), categories), PIPELINE_FILE)
    example = x.head(1).astype(dict.fromkeys(numbers, "float32"))
    Path(FOLDER, "pipeline.onnx").write_bytes(to_onnx(pipeline, example).SerializeToString())


def score(source, output):
    pipeline, names, categories = joblib.load(PIPELINE_FILE)
    x = pd.read_csv(source, usecols=names)[names].fillna(dict.fromkeys(categories, ""))
    pd.DataFrame({"prediction": pipeline.predict(x)}).to_csv(output, index=False)


class Batched(Worker):
    def __init__(self):
        super().__init__()
        self.pipeline, self.names, categories = joblib.load(PIPELINE_FILE)
        self.blanks = [("" if name in categories else float("nan"), name) for name in self.names]

    def deserialize(self, data):
        row = msgspec.json.decode(data)
        return [blank if row[name] is None else row[name] for blank, name in self.blanks]

    def serialize(self, data):
        return msgspec.json.encode({"prediction": {"prediction": data}})

    def forward(self, data):
        return self.pipeline.predict(pd.DataFrame(data, columns=self.names)).tolist()


def serve(*options):
    server = Server()
    server.append_worker(Batched, max_batch_size=64, max_wait_time=1, route="/predict/real")
    server.run()


if __name__ == "__main__":
    {"train": train, "score": score, "serve": serve}[COMMAND](*ARGUMENTS)
