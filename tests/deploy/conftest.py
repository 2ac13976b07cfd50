"""One deployment for all the tests. `cargo xtask test-deploy` starts its PostgreSQL."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import stack


@dataclass
class Deployment:
    replicas: list[stack.Replica]
    disk: Path
    authority: Path
    acme: stack.Tenant
    globex: stack.Tenant


@pytest.fixture(scope="session")
def deployment(tmp_path_factory) -> Iterator[Deployment]:
    folder, disk = tmp_path_factory.mktemp("proxy"), tmp_path_factory.mktemp("disk")
    address, authority = stack.free_address(), stack.issue_certificates(folder / "tls")
    variables = stack.variables(os.environ["TEST_POSTGRES_URL"], address, authority)
    replicas = [stack.Replica(service, disk, variables) for service in ["postern-1", "postern-2"]]
    with contextlib.ExitStack() as running:
        for replica in replicas:
            running.callback(replica.stop)
            replica.start()
        running.callback(stack.Proxy(folder, address, replicas).stop)

        acme = stack.Tenant(address, authority, "acme.test", variables["POSTERN_ADMIN_TOKEN"])
        second = {"name": "globex", "public_url": "https://globex.test", "admin_email": "admin@globex.test"}
        token = acme.manage("POST", "/tenants", **second)["admin_token"]
        yield Deployment(replicas, disk, authority, acme, stack.Tenant(address, authority, "globex.test", token))
