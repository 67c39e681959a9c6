"""Opening a port."""

import errno
import socket

from engine.settings import SetupError


def listen(host: str, port: int, host_setting: str = "--host", port_setting: str = "--port") -> socket.socket:
    """Raises SetupError, which names the settings to change."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            reason = f"Port {port} is in use: stop what holds it, or choose another with {port_setting}."
        else:
            reason = f"Cannot listen on {host}:{port} ({error.strerror}): change {host_setting} or {port_setting}."
        raise SetupError(reason) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
