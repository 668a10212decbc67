"""The port that all workers accept callers from."""

import contextlib
import resource
import socket

from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models.errors import RefusedError

BACKLOG = 4096
_OPEN_FILES = 65536

# Browsers refuse the addresses that mean "every interface".
_FOR_BROWSERS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(settings: Settings) -> socket.socket:
    """Opens the port, and logs where it can be reached."""
    host = settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, settings.port), family=family, backlog=BACKLOG)
    except OSError as error:
        reason, _, _ = str(error.strerror).partition(" (")  # What follows only repeats the address.
        raise RefusedError(
            f"Cannot listen on {host} port {settings.port}: {reason}. Choose another --host or --port."
        ) from None
    listener.setblocking(False)
    port = listener.getsockname()[1]  # For port 0, the kernel has chosen one.
    reachable = _FOR_BROWSERS.get(host, host)
    log.info("Serving %s on %s (try it at %s/docs)", settings.store, _url(host, port), _url(reachable, port))
    return listener


def allow_many_connections() -> None:
    """Raises the limit on open files. At the usual 1,024, further callers would be reset."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
