"""One default CatBoost regressor: `train FOLDER TABLE TARGET`, `score FOLDER IN OUT`, or `serve FOLDER` by mosec."""

import json
import sys
from datetime import datetime
from functools import cache
from pathlib import Path

import catboost
import msgspec
import pandas as pd
from mosec import Server, Worker
from prepared import kinds_of, prepared

_, COMMAND, FOLDER, *ARGUMENTS = sys.argv
MODEL_FILE = str(Path(FOLDER, "model.cbm"))
COLUMNS_FILE = Path(FOLDER, "columns.json")


def train(table, target):
    x = pd.read_csv(table)
    y = x.pop(target)
    dates, categories = kinds_of(x)
    model = catboost.CatBoostRegressor(cat_features=categories, verbose=False, allow_writing_files=False)
    model.fit(prepared(x, dates, categories), y).save_model(MODEL_FILE)
    COLUMNS_FILE.write_text(json.dumps([list(x), dates, categories]))


def score(source, output):
    names, dates, categories = json.loads(COLUMNS_FILE.read_text())
    x = prepared(pd.read_csv(source, usecols=names)[names], dates, categories)
    model = catboost.CatBoostRegressor().load_model(MODEL_FILE)
    pd.DataFrame({"prediction": model.predict(x, thread_count=1)}).to_csv(output, index=False)


@cache
def date_parts(text):
    time = datetime.strptime(text, "%m/%d/%Y") if "/" in text else datetime.fromisoformat(text)
    return time.year, time.month, time.day, time.weekday(), time.hour, (time - datetime(1970, 1, 1)).days


class Unbatched(Worker):
    def __init__(self):
        super().__init__()
        names, dates, categories = json.loads(COLUMNS_FILE.read_text())
        names = [name for name in names if name not in dates] + dates
        fields = [(name, float | None if name not in dates + categories else str | None) for name in names]
        row = msgspec.defstruct("Row", fields, gc=False)
        self.decode = msgspec.json.Decoder(row | list[row]).decode
        self.categories = [names.index(name) for name in categories]
        self.first_date = len(names) - len(dates)
        self.model = catboost.CatBoostRegressor().load_model(MODEL_FILE)

    def values(self, row):
        values = list(msgspec.structs.astuple(row))
        for index in self.categories:
            values[index] = values[index] or ""
        dates = values[self.first_date :]
        del values[self.first_date :]
        for text in dates:
            values += date_parts(text)
        return values

    def deserialize(self, data):
        return self.decode(data)

    def serialize(self, data):
        if isinstance(data, list):
            return msgspec.json.encode({"predictions": [{"prediction": number} for number in data]})
        return msgspec.json.encode({"prediction": {"prediction": data}})

    def predict(self, rows):
        return self.model.predict(list(map(self.values, rows)), thread_count=1).tolist()

    def forward(self, data):
        return self.predict(data) if isinstance(data, list) else self.predict([data])[0]


class Batched(Unbatched):
    def forward(self, data):
        return self.predict(data)


def serve(*options):
    server = Server()
    if "--batched" in options:
        server.append_worker(Batched, max_batch_size=64, max_wait_time=1, route="/predict/real")
    else:
        server.append_worker(Unbatched, route="/predict/real")
    server.run()


if __name__ == "__main__":
    {"train": train, "score": score, "serve": serve}[COMMAND](*ARGUMENTS)
