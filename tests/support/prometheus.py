import json
import subprocess

import requests

from support.processes import REPOSITORY_ROOT, Process, find_free_port

BINARY_DIRECTORY = REPOSITORY_ROOT / "build/clients/prometheus/usr/bin"


def run_promtool(*arguments, stdin=None):
    command = [BINARY_DIRECTORY / "promtool", *arguments]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


class Prometheus(Process):
    """A Prometheus server process. hack/clients installs the binary."""

    def __init__(self, directory, jobs, rules=()):
        self.port = find_free_port()
        intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config_file = directory / "prometheus.yml"
        settings = {
            "global": intervals,
            "scrape_configs": jobs,
            "rule_files": list(map(str, rules)),
        }
        config_file.write_text(json.dumps(settings))
        command = [
            BINARY_DIRECTORY / "prometheus",
            f"--config.file={config_file}",
            f"--storage.tsdb.path={directory / 'data'}",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]
        super().__init__(command, directory / "prometheus.log")

    def query_api(self, path, **parameters):
        response = requests.get(
            f"http://127.0.0.1:{self.port}/api/v1/{path}", parameters, timeout=10
        )
        assert response.ok, response.text
        return response.json()["data"]

    def query_values(self, query):
        return [
            float(sample["value"][1]) for sample in self.query_api("query", query=query)["result"]
        ]


def make_scrape_job(name, *targets, **options):
    return {"job_name": name, "static_configs": [{"targets": targets}], **options}
