"""The model that every peer serves, read from the file that the harness names with `--model`."""

import argparse
import json
from pathlib import Path

import numpy as np

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--model", type=Path, required=True)
parser.add_argument("--port", type=int)
OPTIONS, _ = parser.parse_known_args()

HOST = "127.0.0.1"
MODEL = json.loads(OPTIONS.model.read_text())
FEATURES = MODEL["features"]
WEIGHTS = np.array(MODEL["weights"])


def predict(rows):
    return np.maximum(rows @ WEIGHTS + MODEL["intercept"], 0)
