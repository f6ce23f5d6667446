"""Raw-socket HTTP helpers for malformed requests, and a mock server for invalid responses."""

import contextlib
import re
import select
import socket
import threading

POST_HEADERS = b"POST /eureka/apps/ORDERS HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"


def open_connection(registry):
    return socket.create_connection(("127.0.0.1", registry.port), timeout=20)


def read_until_eof(connection):
    return connection.makefile("rb").read()


def get_readable_connections(connections):
    return select.select(connections, [], [], 0)[0]


def parse_status_codes(responses):
    return [int(status_code) for status_code in re.findall(rb"HTTP/1.1 (\d+)", responses)]


@contextlib.contextmanager
def run_mock_server(*chunks, make_response=None):
    """Runs a server that sends `chunks`, or the result of `make_response()`, on every connection.

    Yields its port and the list of received requests.
    """
    requests = []

    def handle_connection(connection):
        with connection, contextlib.suppress(OSError):
            requests.append(connection.recv(65536))
            for chunk in make_response() if make_response else chunks:
                connection.sendall(chunk)
            connection.shutdown(socket.SHUT_WR)
            read_until_eof(connection)

    def accept_connections():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=handle_connection, args=[listener.accept()[0]], daemon=True
                ).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept_connections, daemon=True).start()
        try:
            yield listener.getsockname()[1], requests
        finally:
            listener.shutdown(socket.SHUT_RDWR)
