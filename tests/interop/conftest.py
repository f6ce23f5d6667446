import pytest

from support.processes import find_free_port, make_peers_setting
from support.stock import SpringService, StockServer


@pytest.fixture
def owned_processes():
    """A list of processes to kill when the test ends."""
    processes = []
    yield processes
    for process in processes:
        process.kill()
        print(process.read_log()[-3000:])


@pytest.fixture
def start_stock(owned_processes, tmp_path):
    def start_server(*arguments, port=None, should_wait=True, **options):
        owned_processes.append(
            server := StockServer(arguments, tmp_path, port or find_free_port(), **options)
        )
        return server.wait_until_ready() if should_wait else server

    return start_server


@pytest.fixture
def start_spring(owned_processes, tmp_path):
    def start_service(name, urls, *arguments, **options):
        owned_processes.append(
            SpringService(name, urls, arguments, tmp_path, find_free_port(), **options)
        )
        return owned_processes[-1]

    return start_service


@pytest.fixture(scope="session")
def shared_stock(tmp_path_factory):
    """A session-wide stock server whose only configured peer is unreachable."""
    unreachable_peer_setting = make_peers_setting(find_free_port(), login="peer:hunter2")
    server = StockServer(
        [unreachable_peer_setting], tmp_path_factory.mktemp("stock"), find_free_port()
    )
    try:
        yield server.wait_until_ready()
    finally:
        server.kill()


@pytest.fixture(params=["registry", "shared_stock"], ids=["eurekapeer", "stock"])
def eureka_server(request):
    """Parametrizes a test over eurekapeer and the stock server.

    The stock server is shared, so each test must use unique app names.
    """
    return request.getfixturevalue(request.param)
