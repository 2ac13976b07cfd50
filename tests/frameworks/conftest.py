"""One gateway and one model for all the tests. `cargo xtask frameworks` sets the variables."""

import threading
from collections.abc import Iterator

import pytest
from gateway import Gateway
from model import Model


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
