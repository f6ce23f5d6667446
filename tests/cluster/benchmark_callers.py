"""Latency from a pod change to real Spring callers, run by `hack/bench --cluster`."""

import math
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.benchmark import ApiClient, print_result
from cluster.callers import Caller, build_client_environment, run_callers
from cluster.kubernetes import JAVA_URL
from cluster.objects import add_graceful_rollout, build_web_server
from cluster.release import assert_continuously
from support.polling import wait_until
from support.processes import BUILD_DIRECTORY

GATE_CONDITION_TYPE = "example.com/on"


@pytest.fixture(scope="module")
def callers(namespace, release, tmp_path_factory):
    env, directory = build_client_environment(namespace), tmp_path_factory.mktemp("callers")
    with run_callers(
        Caller(spring_release, env, directory) for spring_release in ("2026.0", "Hoxton")
    ) as started_callers:
        yield started_callers


def measure_discovery_delay(caller, app, should_be_listed, change_time, interval=0.01):
    wait_until(lambda: bool(caller.choose_address(app)) == should_be_listed, 120, interval)
    return time.perf_counter() - change_time


def set_readiness_gate(api_client, pod, is_ready):
    """Sets the readiness gate of `pod`, and returns the time when its Ready condition matches."""
    url, expected_status = f"{api_client.core_url}/pods/{pod}", str(is_ready)
    patch = {"status": {"conditions": [{"type": GATE_CONDITION_TYPE, "status": expected_status}]}}
    headers = {"Content-Type": "application/strategic-merge-patch+json"}
    api_client.session.patch(f"{url}/status", json=patch, headers=headers).raise_for_status()

    def get_transition_time():
        request_time = time.perf_counter()
        conditions = api_client.session.get(url).json()["status"]["conditions"]
        return (
            any(
                (condition["type"], condition["status"]) == ("Ready", expected_status)
                for condition in conditions
            )
            and request_time
        )

    return wait_until(get_transition_time, interval=0.005)


def measure_eurekapeer_delays(namespace, callers):
    deployment, service = build_web_server("switched", 1)
    deployment["spec"]["template"]["spec"]["readinessGates"] = [
        {"conditionType": GATE_CONDITION_TYPE}
    ]
    service["metadata"]["labels"] = {"eurekapeer.io/export": "true"}
    namespace.apply_manifests(deployment, service)
    pod = wait_until(lambda: namespace.list_pods("app=switched"))[0]["metadata"]["name"]
    namespace.run_kubectl("wait", f"pod/{pod}", "--for=condition=ContainersReady")
    api_client, delays = ApiClient(namespace), []
    with ThreadPoolExecutor() as executor:
        for index in range(202):
            time.sleep(random.random() * 0.7)
            is_ready = index % 2 == 0
            change_time = set_readiness_gate(api_client, pod, is_ready)
            futures = [
                executor.submit(measure_discovery_delay, caller, "switched", is_ready, change_time)
                for caller in callers
            ]
            delays.append([future.result() for future in futures])
    return zip(*delays[2:], strict=True)


def measure_stock_delays(stock_server, caller):
    """Measures delays from registration to discovery.

    The samples overlap, so each uses its own app.
    """

    def measure_sample(index):
        caller.choose_address(app := f"app-{index}")
        time.sleep(random.random() * 35)
        stock_server.register_instance(app.upper(), app)
        return measure_discovery_delay(caller, app, True, time.perf_counter(), interval=0.5)

    with ThreadPoolExecutor(40) as executor:
        return list(executor.map(measure_sample, range(40)))


def render_plot(rows):
    """Renders an SVG with one point per delay on a logarithmic axis."""

    def compute_x_coordinate(seconds):
        return round(250 + 160 * math.log10(max(seconds, 0.1) * 10), 1)

    height, elements = 80 + 44 * len(rows), []
    for tick in 0.1, 1, 10, 60:
        elements.append(f'<path d="M{compute_x_coordinate(tick)} 40V{height - 30}" stroke="#ccc"/>')
        elements.append(
            f'<text x="{compute_x_coordinate(tick)}" y="{height - 12}" '
            f'text-anchor="middle">{tick} s</text>'
        )
    for row_index, (title, delays) in enumerate(rows.items()):
        y, colour = 66 + 44 * row_index, "#e08a1e" if "Stock" in title else "#2a78c2"
        elements.append(f'<text x="235" y="{y + 4}" text-anchor="end">{title}</text>')
        elements.append(f'<g fill="{colour}" fill-opacity=".55">')
        elements += (
            f'<circle cx="{compute_x_coordinate(delay)}" cy="{y + random.randint(-13, 13)}" r="3"/>'
            for delay in delays
        )
        elements.append("</g>")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>\n'
        '<text x="12" y="22" font-weight="bold">From a change until an unchanged Spring '
        f"caller's load balancer follows</text>\n{''.join(elements)}</svg>\n"
    )


def test_pod_to_caller_latency(namespace, release, callers, start_stock_server, tmp_path):
    load_balancer_delays, ribbon_delays = measure_eurekapeer_delays(namespace, callers)
    stock_server = start_stock_server()
    stock_server.register_instance("FIRST", "first")
    env = {"eureka.client.service-url.defaultZone": JAVA_URL}
    with run_callers([Caller("2026.0", env, tmp_path)]) as (default_caller,):
        stock_delays = measure_stock_delays(stock_server, default_caller)
    rows = {
        "eurekapeer": load_balancer_delays,
        "eurekapeer, with Ribbon": ribbon_delays,
        "Stock, without its list cache": stock_delays,
    }
    for title, delays in rows.items():
        p99 = statistics.quantiles(delays, n=100, method="inclusive")[-1]
        print_result(title, f"median {statistics.median(delays):.2f} s, p99 {p99:.2f} s")
    (BUILD_DIRECTORY / "bench-callers.svg").write_text(render_plot(rows))


def test_rollout_duration(namespace, release, callers):
    def measure_rollout(name):
        """Restarts the Deployment.

        The default strategy replaces ten pods in two batches of five.
        """
        start_time = time.perf_counter()
        namespace.run_kubectl("rollout", "restart", f"deployment/{name}")
        namespace.run_kubectl("rollout", "status", f"deployment/{name}")
        rollout_duration = time.perf_counter() - start_time
        wait_until(lambda: len(namespace.list_pods(f"app={name}")) == 10, 60, 0.2)
        total_duration = time.perf_counter() - start_time
        return f"{rollout_duration:.1f} s, and {total_duration:.1f} s until the old pods are gone"

    namespace.apply_manifests(build_web_server("alone", 10)[0])
    namespace.run_kubectl("rollout", "status", "deployment/alone")
    print_result("Rollout of 10 pods without graceful drain", measure_rollout("alone"))
    namespace.run_kubectl("delete", "deployment/alone", "--cascade=foreground")

    deployment, service = build_web_server("rolling", 10)
    service["metadata"]["labels"] = {"eurekapeer.io/export": "true"}
    namespace.apply_manifests(add_graceful_rollout(deployment), service)
    namespace.run_kubectl("rollout", "status", "deployment/rolling")
    wait_until(lambda: all(caller.choose_address("rolling") for caller in callers))
    responses = []
    with assert_continuously(
        lambda: responses.extend(caller.get_text("/call/rolling") for caller in callers),
        interval=0.02,
    ):
        summary = measure_rollout("rolling")
    print_result(
        "Rollout of 10 pods with graceful drain",
        f"{summary}; none of {len(responses):,} calls failed",
    )
