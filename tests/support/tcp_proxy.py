import contextlib
import socket
import threading

from support.processes import find_free_port


class TcpProxy:
    """Forwards a loopback port to `target_port`. Drops all bytes while `is_partitioned` is set."""

    def __init__(self, target_port, replacement=(b"", b"")):
        self.replacement = replacement
        self.target_port = target_port
        self.is_partitioned = False
        self.port = find_free_port()
        self.listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self.accept_connections, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept_connections(self):
        with contextlib.suppress(OSError):
            while True:
                client_socket = self.listener.accept()[0]
                threading.Thread(
                    target=self.proxy_connection, args=[client_socket], daemon=True
                ).start()

    def proxy_connection(self, client_socket):
        with client_socket, contextlib.suppress(OSError), socket.socket() as upstream_socket:
            upstream_socket.connect(("127.0.0.1", self.target_port))
            threading.Thread(
                target=self.forward_bytes, args=[upstream_socket, client_socket], daemon=True
            ).start()
            self.forward_bytes(client_socket, upstream_socket)

    def forward_bytes(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not self.is_partitioned:
                    sink.sendall(data.replace(*self.replacement))
            sink.shutdown(socket.SHUT_WR)
