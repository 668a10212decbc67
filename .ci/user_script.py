"""A user's script beside their own app.py and models/. Its argument is the address of a server of ./artifacts."""

import sys
import time

import numpy as np
import pandas as pd

import app
import rowcast
from models import churn

assert app.OWNER == churn.OWNER == "user"

random = np.random.default_rng(0)
flats = pd.DataFrame({"Area": random.uniform(25, 140, 200), "District": random.choice(["Nord", "Süd"], 200)})
flats["Rent"] = 9 * flats["Area"] + 150 * (flats["District"] == "Süd") + random.normal(300, 30, 200)
flats.loc[::20, "Area"] = np.nan

model = rowcast.train("rent", flats, target="Rent")
in_process = model.predict(flats)
assert (in_process["rent"] - flats["Rent"]).abs().median() < 40

client = rowcast.Client(sys.argv[1])
for attempts_left in reversed(range(100)):
    try:
        served = client.predict("rent", flats)
        break
    except rowcast.RowcastError:  # The server has yet to notice the new model.
        if not attempts_left:
            raise
        time.sleep(0.1)
pd.testing.assert_frame_equal(served, in_process, check_exact=True)
print(f"{model} gives the same numbers in process and through the client.")
