import json
import re

import yaml

from support.certificates import CertificateAuthority, make_pem_settings
from support.eureka import register_expiring_instances
from support.polling import wait_until
from support.processes import (
    NO_PEER_WAIT,
    REPOSITORY_ROOT,
    find_free_port,
    make_peers_setting,
    make_service_url,
)
from support.prometheus import Prometheus, make_scrape_job, run_promtool

CHART_FILES_DIRECTORY = REPOSITORY_ROOT / "charts/eurekapeer/files"


def test_every_panel_has_data_and_each_alert_fires_once_per_mesh(start_registry, tmp_path, request):
    ports = [find_free_port(), find_free_port()]
    mesh = [start_registry(make_peers_setting(*ports), NO_PEER_WAIT, port=port) for port in ports]
    register_expiring_instances(mesh[0], 5)
    targets = [f"127.0.0.1:{port}" for port in ports]
    prometheus = Prometheus(
        tmp_path, [make_scrape_job("eureka", *targets)], [CHART_FILES_DIRECTORY / "alerts.yaml"]
    )
    request.addfinalizer(prometheus.kill)

    wait_until(
        lambda: prometheus.query_values('eureka_instances{status="UP"}') == [5, 5], timeout=30
    )
    wait_until(lambda: prometheus.query_api("alerts")["alerts"])
    (alert,) = prometheus.query_api("alerts")["alerts"]
    assert alert["labels"]["alertname"] == "EurekaSelfPreservation"
    for panel in json.loads((CHART_FILES_DIRECTORY / "grafana.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$job", "eureka").replace("$namespace", "")
            wait_until(lambda query=query: prometheus.query_values(query))

    def get_alert_names():
        return [
            active_alert["labels"]["alertname"]
            for active_alert in prometheus.query_api("alerts")["alerts"]
        ]

    mesh[0].register_instance("LOST", "lost-1")
    mesh[0].cancel_instance("LOST", "lost-1")
    wait_until(lambda: get_alert_names().count("EurekaAppHasNoInstanceUp") == 1)
    mesh[0].kill()
    wait_until(lambda: "EurekaPeerUnreachable" in get_alert_names())
    assert "EurekaDown" not in get_alert_names()
    mesh[1].kill()
    wait_until(lambda: get_alert_names() == ["EurekaDown"])


def test_promtool_accepts_alert_rules_and_metrics(start_registry, tmp_path):
    tls_settings = make_pem_settings(CertificateAuthority(tmp_path).issue_certificate("a"))
    registry = start_registry(
        *tls_settings,
        f"--eurekapeer.tls.port={find_free_port()}",
        f"--eurekapeer.links.a.url={make_service_url(find_free_port())}",
    )
    run_promtool("check", "rules", CHART_FILES_DIRECTORY / "alerts.yaml")
    registry.register_instance("SOME-APP", "some-id")
    metrics = registry.send_request("GET", "/metrics").text
    run_promtool("check", "metrics", stdin=metrics)
    assert "some-id" not in metrics
    for rule in yaml.safe_load((CHART_FILES_DIRECTORY / "alerts.yaml").read_text())["groups"][0][
        "rules"
    ]:
        for name in re.findall(r"eureka_(?!operator)\w+", rule["expr"]):
            assert f"# TYPE {name} " in metrics
