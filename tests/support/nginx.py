"""Runs nginx as a reverse proxy on the loopback interface."""

import socket

from support.polling import wait_until
from support.processes import Process


class Nginx(Process):
    """Runs nginx in `directory` with `http_config`, and waits until it listens on `port`."""

    def __init__(self, directory, port, http_config):
        temp_path_names = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (directory / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              access_log off; {" ".join(f"{name}_temp_path .;" for name in temp_path_names)}
              {http_config}
            }}""")
        command = "/usr/sbin/nginx", "-p", directory, "-e", "stderr", "-c", "nginx.conf"
        super().__init__(command, directory / "nginx.log")
        wait_until(lambda: socket.create_connection(("127.0.0.1", port))).close()
