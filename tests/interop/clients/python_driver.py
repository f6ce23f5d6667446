"""A service that uses py-eureka-client. Usage: python_driver.py URL PORT LEASE_SECONDS"""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from py_eureka_client import eureka_client


class DiscoveryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        urls_by_app = {
            app.name.lower(): [
                f"http://{instance.hostName}:{instance.port.port}" for instance in app.up_instances
            ]
            for app in eureka_client.get_client().applications.applications
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(urls_by_app).encode())

    def log_message(self, *_):
        pass


def main(url, port, lease_seconds):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    eureka_client.init(
        eureka_server=url,
        app_name="driver",
        instance_host="localhost",
        instance_ip="127.0.0.1",
        instance_port=int(port),
        data_center_name="MyOwn",
        renewal_interval_in_secs=1,
        duration_in_secs=int(lease_seconds),
    )
    try:
        HTTPServer(("127.0.0.1", int(port)), DiscoveryHandler).serve_forever()
    finally:
        eureka_client.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
