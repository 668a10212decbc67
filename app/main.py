"""The app for any ASGI server, configured by the environment: `uvicorn rowcast.app.main:app`.

In a checkout, `uvicorn app.main:app` works too. This folder has no `__init__.py`, which would then be loaded
twice: as `app` and as `rowcast.app`.
"""

from rowcast.app import cpu_tuning

cpu_tuning.tune()

from rowcast.app import logs  # noqa: E402 - numpy sizes its thread pool when it is imported
from rowcast.app.http.application import create_app  # noqa: E402
from rowcast.app.settings import load_settings  # noqa: E402
from rowcast.models.errors import RowcastError  # noqa: E402

try:
    settings = load_settings()
    logs.configure(settings)
    app = create_app(settings)
except RowcastError as error:
    raise SystemExit(str(error)) from None
