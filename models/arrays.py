"""The arrays that rows travel in, and what their special entries mean.

Rows are a float64 matrix, whatever format they came in, so that one check of the matrix serves every format.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
# (rows, features that have words): the values as they came, wherever the matrix does not tell what they say.
Texts = NDArray[np.object_]

BLANK = math.nan
INVALID = math.inf  # A value that no bound allows. `columns/faults.py` has more such entries, which tell why.
UNSEEN = -1.0  # A category that training never saw. Any other category is its index.

MAX_MAGNITUDE = 1e15
FEW_ROWS = 64  # Up to here, a call to numpy or polars costs more than the work that it does.
