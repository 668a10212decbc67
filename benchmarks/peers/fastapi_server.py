"""Plain FastAPI: an `async def` route with a pydantic body, on uvloop and httptools."""

from operator import attrgetter

import numpy as np
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from linear import FEATURES, HOST, OPTIONS, predict
from pydantic import create_model

House = create_model("House", **dict.fromkeys(FEATURES, float))
values = attrgetter(*FEATURES)
app = FastAPI()


@app.post("/predict/house-price")
async def house_price(houses: list[House]):
    prices = predict(np.array([values(house) for house in houses]))
    # A ready response is faster than FastAPI's generic encoder, and than a response model.
    return JSONResponse({"predictions": [{"price": price} for price in prices.tolist()]})


if __name__ == "__main__":
    uvicorn.run(app, host=HOST, port=OPTIONS.port, loop="uvloop", http="httptools", access_log=False)
