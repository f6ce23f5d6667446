"""End-to-end tests of the dashboard in headless Chromium."""

import http.server
import threading

import pytest
import requests
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from support.browser import Browser
from support.eureka import register_expiring_instances
from support.nginx import Nginx
from support.polling import wait_until
from support.processes import (
    NO_PEER_WAIT,
    find_free_port,
    make_peers_setting,
    make_service_url,
)
from support.stock import SpringService, StockServer

XSS_PAYLOAD = "<img src=x onerror=\"document.title='run'\">&amp;"
SECURITY_SETTINGS = "--spring.security.user.password=pw", "--server.address=127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def start_http_server(request):
    """Returns a function that serves `render_body(path)` on GET and returns the server URL."""

    def start_server(render_body):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(render_body(self.path))

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever).start()
        request.addfinalizer(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    return start_server


@pytest.fixture
def start_nginx(tmp_path, request):
    """Returns a function that proxies a registry at /tools/eureka/ and returns that URL."""

    def start_proxy(registry):
        port = find_free_port()
        http_config = f"""
            server {{
              listen 127.0.0.1:{port};
              location /tools/eureka/ {{ proxy_pass {registry.root_url}/; }}
            }}"""
        request.addfinalizer(Nginx(tmp_path, port, http_config).kill)
        return f"http://127.0.0.1:{port}/tools/eureka/"

    return start_proxy


def get_first_column(browser):
    return browser.get_texts("tbody td:first-child")


def test_admin_actions_require_confirmation_and_report_result_without_javascript(
    browser, start_registry, start_nginx
):
    registry = start_registry(*SECURITY_SETTINGS, auth=("user", "pw"))
    registry.register_instance()
    browser.open_page(start_nginx(registry).replace("//", "//user:pw@"), enable_scripts=False)
    browser.click_element("ORDERS")
    browser.click_element("orders-1")
    browser.wait_for_text("by user from 127.0.0.1")
    drain_link = browser.driver.find_element(By.LINK_TEXT, "Take out of service")
    ActionChains(browser.driver).double_click(drain_link).perform()
    browser.wait_for_text("Take orders-1 of ORDERS out of service?")
    browser.wait_for_text("It is the app's last UP instance")
    assert registry.get_statuses() == {"orders-1": "UP"}
    browser.driver.find_element(By.NAME, "reason").send_keys("bad disk\n")
    browser.wait_for_text("orders-1 of ORDERS was taken out of service")
    browser.wait_for_text("bad disk")
    assert registry.get_statuses() == {"orders-1": "OUT_OF_SERVICE"}

    for label, confirmation in ("Put back", "was put back"), ("Remove", "was removed"):
        browser.click_element(label)
        browser.click_element(f"Yes, {label.lower()}")
        browser.wait_for_text(confirmation)
    assert registry.get_instances() == {}

    registry.register_instance()
    browser.open_page(
        f"http://user:pw@127.0.0.1:{registry.port}/?app=ORDERS&id=orders-1&ask=drain",
        enable_scripts=False,
    )
    registry.cancel_instance()
    browser.click_element("Yes")
    browser.wait_for_text("Action failed: orders-1 of ORDERS is no longer listed")


def test_live_updates_preserve_selection_and_show_stale_banner_on_failure(
    browser, start_registry, start_nginx
):
    registry = start_registry()
    registry.register_instances(90)
    browser.open_page(start_nginx(registry) + "?view=instances")
    browser.driver.execute_script(
        "getSelection().selectAllChildren(document.querySelector('h1'));"
        "document.querySelector('tbody a').focus(); scrollTo(0, 2000)"
    )
    registry.register_instance("ZED", "new-instance")
    browser.wait_for_text("new-instance")
    assert browser.driver.execute_script("return getSelection().toString().trim()") == "Instances"
    registry.kill()
    browser.wait_for_text("UTC. Unexpected response: HTTP 502")
    assert browser.is_in_viewport("#stale")


def test_rejected_login_and_unreachable_server_show_different_errors(
    browser, start_registry, tmp_path
):
    (config_file := tmp_path / "live.yml").write_text("spring.security.user.password: pw\n")
    registry = start_registry("--config", config_file)
    browser.open_page(f"http://user:pw@127.0.0.1:{registry.port}/")
    browser.wait_for_text("Logged in as user")
    config_file.write_text("spring.security.user.password: other\n")
    browser.wait_for_text("Authentication failed")
    registry.kill()
    browser.wait_for_text("The server is unreachable")


def test_anonymous_reader_can_log_in(browser, start_registry):
    registry = start_registry(
        *SECURITY_SETTINGS, "--eurekapeer.auth.anonymous=read", auth=("user", "pw")
    )
    registry.register_instance()
    page_url = f"{registry.root_url}/?app=ORDERS&id=orders-1"
    browser.open_page(page_url)
    assert browser.get_texts(".actions a") == []
    login_url = browser.driver.find_element(By.LINK_TEXT, "Log in").get_attribute("href")
    browser.open_page(login_url.replace("//", "//user:pw@"))
    browser.open_page(page_url)
    assert browser.get_texts(".actions a") == ["Take out of service", "Remove"]


def test_summary_counts_link_to_matching_instances(browser, start_registry):
    registry = start_registry()
    browser.open_page(registry.root_url)
    browser.wait_for_text(f"defaultZone={registry.url}")
    registry.register_instances(250, "many")
    register_expiring_instances(registry, 4)
    registry.register_instance("ZED", "unhealthy", status="DOWN")
    browser.wait_for_text("4 of 4 instances have missed their heartbeats")
    browser.retry_action(lambda: get_first_column(browser)[:2] == ["BULK-0", "ZED"])
    browser.click_element("Not up 1")
    assert get_first_column(browser) == ["unhealthy"]
    browser.click_element("Late 4")
    assert get_first_column(browser) == [f"bulk-{index}" for index in range(4)]
    browser.wait_for_text("silent for")
    browser.click_element("End self-preservation")
    browser.click_element("Yes")
    browser.wait_for_text("Self-preservation was ended")
    wait_until(lambda: "bulk-0" not in registry.get_instances())


def test_app_without_instances_remains_listed(browser, registry):
    registry.register_instance()
    registry.cancel_instance()
    browser.open_page(registry.root_url)
    assert browser.get_texts(".figures .bad b") == ["1"]
    browser.click_element("ORDERS")
    browser.wait_for_text("cancelled")


def test_out_of_range_page_falls_back_to_last_page(browser, registry):
    keys = registry.register_instances(250)
    browser.open_page(f"{registry.root_url}/?view=instances")
    browser.click_element("Next")
    browser.click_element("Next")
    registry.send_batch("Cancel", keys[110:])
    browser.wait_for_text("Page 2 of 2")
    assert len(get_first_column(browser)) == 10


def test_search_ranks_exact_matches_first_and_shows_matched_field(browser, registry):
    registry.register_instance("A", "near", ipAddr="10.0.1.41")
    registry.register_instance("B", "short", ipAddr="10.9.9.1", vipAddress="v" * ord("2"))
    registry.register_instance("C", "exact", ipAddr="10.0.3.41", metadata={"version": "1.4"})
    registry.register_instance("A", "later", metadata={"version": "1.40"})
    for query, expected_ids, expected_matches in [
        ("1.4", ["exact", "later", "near"], ["version 1.4"]),
        ("Version = 1.4", ["exact", "later"], ["version 1.4"]),
        ("10.0.3.41:8080", ["exact"], ["address 10.0.3.41:8080"]),
        ("10.9.9.12", [], []),
    ]:
        browser.open_page(registry.root_url, enable_scripts=False)
        browser.driver.find_element(By.NAME, "q").send_keys(query + "\n")
        browser.wait_for_text(f"Instances with “{query}”")
        assert (get_first_column(browser), browser.get_texts("tbody td:last-child")[:1]) == (
            expected_ids,
            expected_matches,
        )


def test_changes_page_filters_and_shows_change_and_login(browser, start_registry):
    registry = start_registry(*SECURITY_SETTINGS, auth=("user", "pw"))
    registry.register_instance()
    registry.set_override("OUT_OF_SERVICE")
    registry.register_instances(1500)
    browser.open_page(f"http://user:pw@127.0.0.1:{registry.port}/lastn")
    browser.driver.find_element(By.NAME, "filter").send_keys("orders\n")
    browser.wait_for_text("status UP → OUT_OF_SERVICE")
    assert browser.get_texts("tbody td:last-child") == ["user 127.0.0.1"] * 2
    assert all(timestamp.endswith(" UTC") for timestamp in get_first_column(browser))


def test_unready_and_misconfigured_peers_are_reported(browser, start_registry):
    ports = find_free_port(), find_free_port()
    first_peer = start_registry(
        *SECURITY_SETTINGS,
        make_peers_setting(ports[1], login="user:pw"),
        NO_PEER_WAIT,
        port=ports[0],
    )
    start_registry(
        *SECURITY_SETTINGS,
        make_peers_setting(ports[0], login="user:wrong"),
        port=ports[1],
        should_wait=False,
    )
    browser.open_page(f"http://user:pw@127.0.0.1:{first_peer.port}/")
    browser.wait_for_text(f"{make_service_url(ports[1])}: reachable, but not serving")
    assert browser.get_texts(".badge.UP") == []

    misconfigured_peer = start_registry(
        f"--eureka.client.service-url.defaultZone={first_peer.root_url}/typo/", NO_PEER_WAIT
    )
    browser.open_page(misconfigured_peer.root_url)
    browser.wait_for_text(f"{first_peer.root_url}/typo/: no registry at the path of the peer URL")


def test_duplicate_instance_id_is_reported_on_every_peer_with_java_peer(
    browser, start_registry, tmp_path, request
):
    ports = [find_free_port() for _ in range(3)]
    java_server = StockServer([], tmp_path, ports[2])
    request.addfinalizer(java_server.kill)
    mesh = [
        start_registry(make_peers_setting(*ports), NO_PEER_WAIT, port=port) for port in ports[:2]
    ]
    for address in "192.0.2.1", "192.0.2.2":
        instance_settings = (
            "--eureka.instance.instance-id=twin",
            f"--eureka.instance.ip-address={address}",
        )
        request.addfinalizer(
            SpringService("shop", mesh[0].url, instance_settings, tmp_path, find_free_port()).kill
        )
    for peer in mesh:
        browser.open_page(peer.root_url)
        browser.wait_for_text("twin of SHOP is registered from 192.0.2.", timeout=120)
    browser.wait_for_text("Java, answers", timeout=120)
    browser.click_element("Callers")
    browser.wait_for_text("Callers of all peers")
    assert set(get_first_column(browser)) == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("width", "color_scheme"), [(1200, "light"), (1200, "dark"), (390, "light"), (390, "dark")]
)
def test_every_page_fits_viewport(browser, start_registry, width, color_scheme):
    registry = start_registry(f"--eurekapeer.links.shared.url={start_registry().url}")
    registry.register_instance(
        id=(long_text := "x" * 100), status="DOWN", metadata={"note": long_text}
    )
    pages = {
        "overview": "",
        "instances": "?view=instances",
        "instance": f"?app=ORDERS&id={long_text}&ask=drain",
        "changes": "?view=changes",
        "callers": "?view=callers",
    }
    browser.driver.get_log("browser")
    for name, query in pages.items():
        browser.open_page(f"{registry.root_url}/{query}", width, color_scheme)
        browser.save_screenshot(f"{name}-{width}-{color_scheme}")
        assert browser.driver.execute_script("return document.documentElement.scrollWidth") == width
        assert name != "instances" or browser.is_in_viewport(".badge.DOWN")
    assert browser.driver.get_log("browser") == []


def test_registered_text_is_escaped_behind_path_prefix(browser, registry, start_nginx):
    links = {"homePageUrl": "javascript:alert(1)", "healthCheckUrl": 'http://a.test/"><i>'}
    registry.register_instance(id=XSS_PAYLOAD, metadata={XSS_PAYLOAD: XSS_PAYLOAD}, **links)
    browser.open_page(start_nginx(registry))
    browser.click_element("ORDERS")
    browser.retry_action(
        lambda: browser.driver.find_element(By.PARTIAL_LINK_TEXT, "<img").click() or True
    )
    browser.click_element("Remove")
    browser.wait_for_text(f"Remove {XSS_PAYLOAD} of ORDERS?")
    browser.wait_for_text("javascript:alert(1)")
    assert browser.driver.title.startswith(XSS_PAYLOAD)
    script = (
        "return [...document.querySelectorAll('a, img, i')].map(node => node.href ?? 'element')"
    )
    external_urls = [
        url for url in browser.driver.execute_script(script) if "/tools/eureka/?" not in url
    ]
    assert external_urls == ["http://a.test/%22%3E%3Ci%3E"]


def test_cross_site_form_is_rejected(browser, registry, start_http_server):
    registry.register_instance()
    url = f"{registry.root_url}/?app=ORDERS&id=orders-1"
    form = f'<form method="post" action="{url}"><button name="action" value="remove">Win</button>'
    browser.open_page(start_http_server(lambda _: form.encode()))
    browser.click_element("Win")
    browser.wait_for_text("cross-site form submission rejected")
    origin_only_response = requests.post(
        url, {"action": "remove"}, headers={"Origin": "http://a.test"}
    )
    assert (origin_only_response.status_code, list(registry.get_instances())) == (403, ["orders-1"])
