"""rowcast turns a table into a prediction API.

    import rowcast

    model = rowcast.train("rent", flats, target="Rent")
    model.predict(new_flats)
    rowcast.Client("http://localhost:8000").predict("rent", new_flats)

Each name is imported when it is first used. The command line and the server are subpackages of this one, and
they must size numpy's thread pool before numpy is imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rowcast.models.errors import RowcastError

__all__ = [
    "Client",
    "Comparison",
    "Difference",
    "Drift",
    "Evaluation",
    "Model",
    "Result",
    "RowcastError",
    "drift",
    "evaluate",
    "import_model",
    "load",
    "predict",
    "promote",
    "records",
    "train",
]

if TYPE_CHECKING:
    from rowcast.api.client import Client
    from rowcast.api.functions import evaluate, import_model, load, predict, promote, train
    from rowcast.api.model import Model
    from rowcast.api.monitoring import drift, records
    from rowcast.workflows.drift import Drift
    from rowcast.workflows.evaluation import Comparison, Evaluation, Result
    from rowcast.workflows.replay import Difference
else:
    _HOMES = {
        "Client": "rowcast.api.client",
        "Comparison": "rowcast.workflows.evaluation",
        "Difference": "rowcast.workflows.replay",
        "Drift": "rowcast.workflows.drift",
        "Evaluation": "rowcast.workflows.evaluation",
        "Model": "rowcast.api.model",
        "Result": "rowcast.workflows.evaluation",
        "drift": "rowcast.api.monitoring",
        "evaluate": "rowcast.api.functions",
        "import_model": "rowcast.api.functions",
        "load": "rowcast.api.functions",
        "predict": "rowcast.api.functions",
        "promote": "rowcast.api.functions",
        "records": "rowcast.api.monitoring",
        "train": "rowcast.api.functions",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'rowcast' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
