import socket

import pytest

from rowcast.app.server.listener import listen, stop_new_callers
from rowcast.app.settings import Settings


def test_once_new_callers_are_stopped_those_that_had_connected_can_still_be_served():
    with listen(Settings(port=0)) as listener, socket.create_connection(listener.getsockname()) as early:
        stop_new_callers(listener)
        with pytest.raises(TimeoutError):
            socket.create_connection(listener.getsockname(), timeout=0.2)
        early.sendall(b"hello")
        with listener.accept()[0] as accepted:
            assert accepted.recv(5) == b"hello"


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
def test_every_interface_includes_those_of_ipv4():
    with listen(Settings(host="::", port=0)) as listener:
        with socket.create_connection(("127.0.0.1", listener.getsockname()[1])):
            accepted, address = listener.accept()
        accepted.close()
    assert address[0] == "::ffff:127.0.0.1"
