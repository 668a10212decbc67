"""The port that all workers accept callers from."""

import contextlib
import ctypes
import resource
import socket
import struct

from rowcast.app.logs import log
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.errors import RefusedError

BACKLOG = 4096
_OPEN_FILES = 65536

# Browsers refuse the addresses that mean "every interface".
_FOR_BROWSERS = {"0.0.0.0": "127.0.0.1", "::": "::1"}

# A program in classic BPF, which Linux runs on each TCP segment. Each step is a code, two jumps and an operand.
_SO_ATTACH_FILTER = 26
_DROP_SYN = (
    (0x30, 0, 0, 13),  # Load the byte of TCP's flags.
    (0x45, 0, 1, 0x02),  # If SYN is not among them, skip a step.
    (0x06, 0, 0, 0),  # Drop the segment.
    (0x06, 0, 0, 0xFFFFFFFF),  # Keep all of it.
)


def listen(settings: Settings) -> socket.socket:
    """Opens the port, and logs where it can be reached."""
    host = settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    is_dual = host == "::" and socket.has_dualstack_ipv6()  # "Every interface" includes those of IPv4.
    try:
        address = (host, settings.port)
        listener = socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=is_dual)
    except OSError as error:
        reason, _, _ = str(error.strerror).partition(" (")  # What follows only repeats the address.
        raise RefusedError(
            f"Cannot listen on {host} port {settings.port}: {reason}. Choose another --host or --port."
        ) from None
    listener.setblocking(False)
    port = listener.getsockname()[1]  # For port 0, the kernel has chosen one.
    reachable = _FOR_BROWSERS.get(host, host)
    urls = (_url(host, port), _url(reachable, port))
    log.info("Serving %s from %s on %s (try it at %s/)", settings.store, device.describe(settings.device), *urls)
    return listener


def stop_new_callers(listener: socket.socket) -> None:
    """Has the kernel ignore further attempts to connect, for every process that shares the port.

    The kernel connects callers before they are accepted, and closing the port resets those that it holds. After
    this, they can be accepted with no new ones coming in behind. A caller that is ignored tries again by itself
    in a second, and is then refused without having sent anything.
    """
    steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _DROP_SYN))
    program = struct.pack("HP", len(_DROP_SYN), ctypes.addressof(steps))
    with contextlib.suppress(OSError):  # Some sandboxes allow no filters, and the server must stop all the same.
        listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)


def allow_many_connections() -> None:
    """Raises the limit on open files. At the usual 1,024, further callers would be reset."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
