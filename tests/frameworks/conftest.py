"""One gateway and one model for all the tests. `cargo xtask frameworks` sets the variables."""

import threading
from collections.abc import Iterator

import pytest
from gateway import Gateway
from model import Model

# Unless told otherwise, only these go through a connector as well.
ALSO_CONNECTED = ["test_stream", "test_a_question"]


def pytest_addoption(parser) -> None:
    parser.addoption("--connected", action="store_true", help="reach every server through `postern connect`")


def pytest_generate_tests(metafunc) -> None:
    if "agent_type" in metafunc.fixturenames:
        usual = ["a2a", "connected"] if metafunc.function.__name__ in ALSO_CONNECTED else ["a2a"]
        metafunc.parametrize("agent_type", ["connected"] if metafunc.config.getoption("connected") else usual)


@pytest.fixture(scope="session")
def gateway(tmp_path_factory) -> Iterator[Gateway]:
    started = Gateway(tmp_path_factory.mktemp("gateway"))
    yield started
    started.kill()


@pytest.fixture(scope="session")
def key(gateway) -> str:
    return gateway.admin_key()


@pytest.fixture(scope="session")
def model() -> Iterator[Model]:
    with Model() as server:
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()
