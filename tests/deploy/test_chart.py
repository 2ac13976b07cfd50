"""deploy/helm without a cluster: what it renders, and the real binary as its pod's container."""

import base64
import contextlib
import os
import secrets
import subprocess
import tomllib

import httpx
import pytest
import yaml
from gateway import BINARY
from server import ROOT, run, serving
from stack import free_address, wait_for_success

CHART = ROOT / "deploy/helm/postern"
EVERYTHING = {
    "publicUrl": "https://acme.test:8443/agents",
    "databaseUrlFrom": {"name": "postern-app", "key": "uri"},
    "ingress": {"enabled": True, "className": "nginx", "extraHosts": ["*.acme.test"], "tlsSecret": "certificate"},
    "metrics": {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}},
    "config": {
        "trusted_proxies": ["10.0.0.0/8"],
        "timeouts": {"first_reply_seconds": 900},
        "limits": {"buffer_bytes": 268435456},
        "storage": {"tenant_bytes": 10_000_000_000},
        "egress": {"connect_to": {"partner.test": "127.0.0.1:1"}},
        "metrics": {"by_agent": True},
    },
    "extraEnv": [{"name": "OTEL_SDK_DISABLED", "value": "true"}],
    "extraVolumes": [{"name": "authority", "secret": {"secretName": "authority"}}],
    "extraVolumeMounts": [{"name": "authority", "mountPath": "/etc/postern/authority"}],
    "podLabels": {"team": "agents"},
    "tolerations": [{"operator": "Exists"}],
}


def render(values, release="postern"):
    """The objects, by kind and name."""
    text = run("helm", "template", release, CHART, "--values", "-", input=yaml.safe_dump(values))
    return {(it["kind"], it["metadata"]["name"]): it for it in yaml.safe_load_all(text) if it}


def pod_of(objects):
    return objects["Deployment", "postern"]["spec"]["template"]


def manuals_values():
    return yaml.safe_load((ROOT / "docs/deploy.md").read_text().split("```yaml\n")[1].split("```")[0])


@pytest.mark.parametrize("values", [{}, manuals_values(), EVERYTHING], ids=["defaults", "manual", "everything"])
def test_the_chart_passes_lint(values, tmp_path):
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    run("helm", "lint", "--strict", CHART, "--values", tmp_path / "values.yaml")


def test_the_chart_has_posterns_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert (chart["version"], chart["appVersion"]) == (version, version)


@pytest.fixture(scope="module")
def secret_values():
    """The operator's Secrets. They name a schema of their own, which makes an installation of its own."""
    server, schema = os.environ["TEST_POSTGRES_URL"], f"chart_{secrets.token_hex(4)}"
    run("psql", server, "--command", f"CREATE SCHEMA {schema}")
    database = f"{server}?options=-csearch_path%3D{schema}"
    yield {
        ("postern", "database-url"): database,
        ("postern", "master-key"): base64.b64encode(secrets.token_bytes(32)).decode(),
        ("postern", "admin-token"): secrets.token_hex(32),
        ("postern-app", "uri"): database,
    }
    run("psql", server, "--command", f"DROP SCHEMA {schema} CASCADE")


@contextlib.contextmanager
def running(values, secret_values, folder):
    """Does a kubelet's part. Gives the server, its container, and the address of each named port."""
    http, metrics = (int(free_address().split(":")[1]) for _ in range(2))
    on_loopback = {"listenAddress": "127.0.0.1", "containerPort": http}
    objects = render(values | on_loopback | {"metrics": values.get("metrics", {}) | {"port": metrics}})
    pod = pod_of(objects)["spec"]
    [container] = pod["containers"]

    mount = container["volumeMounts"][0]
    [volume] = [volume for volume in pod["volumes"] if volume["name"] == mount["name"]]
    for name, text in objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
        (folder / name).write_text(text)
    command = [BINARY, *(argument.replace(mount["mountPath"], str(folder)) for argument in container["args"])]

    variables = {}
    for variable in container["env"]:
        source = variable.get("valueFrom", {}).get("secretKeyRef")
        if source is None:
            variables[variable["name"]] = variable["value"]
        elif (source["name"], source["key"]) in secret_values or not source.get("optional"):
            variables[variable["name"]] = secret_values[source["name"], source["key"]]

    ports = {port["name"]: f"127.0.0.1:{port['containerPort']}" for port in container["ports"]}
    with serving(command, ports["http"], env=variables, cwd=folder) as server:
        server.admin_token = secret_values["postern", "admin-token"]
        yield server, container, ports


@pytest.mark.parametrize("values", [{}, manuals_values(), EVERYTHING], ids=["defaults", "manual", "everything"])
def test_the_pod_serves_passes_its_probes_and_writes_nothing(values, secret_values, tmp_path):
    with running(values, secret_values, tmp_path) as (server, container, ports):
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"]:
            get = container[probe]["httpGet"]
            wait_for_success(f"http://{ports[get['port']]}{get['path']}")
        assert server.answers_a_call()
        assert server.expose(type="echo").card_url.startswith(values.get("publicUrl", "http://postern.default.svc/"))
        if "metrics" in values:
            metrics = httpx.get(f"http://{ports['metrics']}/metrics", trust_env=False, timeout=60).text
            assert "postern_ready 1" in metrics

    assert [file.name for file in tmp_path.iterdir()] == ["postern.toml"]


def test_settings_reach_the_file_unchanged_and_a_change_replaces_the_pods():
    objects = render(EVERYTHING)
    settings = tomllib.loads(objects["ConfigMap", "postern"]["data"]["postern.toml"])

    assert settings == EVERYTHING["config"] | {"log": {"format": "json"}}
    assert pod_of(objects)["metadata"]["annotations"] != pod_of(render({}))["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("timeouts", "drain"),
    [({}, 600), ({"first_reply_seconds": 900}, 900), ({"drain_seconds": 0}, 0), ({"drain_seconds": 4000}, 600)],
)
def test_the_grace_period_fits_the_drain(timeouts, drain):
    pod = pod_of(render({"config": {"timeouts": timeouts}, "preStopSeconds": 7}))["spec"]

    assert pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"] == ["sleep", "7"]
    assert pod["terminationGracePeriodSeconds"] == 7 + drain + 30


def test_each_object_finds_the_one_that_it_names():
    objects = render(EVERYTHING)
    pod, service, metrics = pod_of(objects), objects["Service", "postern"], objects["Service", "postern-metrics"]
    ports = [port["name"] for port in pod["spec"]["containers"][0]["ports"]]

    for kind in ["Deployment", "PodDisruptionBudget"]:
        assert objects[kind, "postern"]["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    for each, port in zip([service, metrics], ports, strict=True):
        assert each["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert [(it["name"], it["targetPort"]) for it in each["spec"]["ports"]] == [(port, port)]

    monitor = objects["ServiceMonitor", "postern"]["spec"]
    wanted = monitor["selector"]["matchLabels"].items()
    assert [each for each in [service, metrics] if wanted <= each["metadata"]["labels"].items()] == [metrics]
    assert monitor["endpoints"][0]["port"] == "metrics"

    ingress = objects["Ingress", "postern"]["spec"]
    assert [rule["host"] for rule in ingress["rules"]] == ingress["tls"][0]["hosts"] == ["acme.test", "*.acme.test"]
    assert ingress["rules"][1]["http"]["paths"][0]["backend"]["service"] == {
        "name": "postern",
        "port": {"name": "http"},
    }


def test_by_default_the_pod_is_locked_down_and_nothing_is_published():
    objects = render({})
    pod = pod_of(objects)["spec"]

    assert {kind for kind, _ in objects} == {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
    assert (pod["automountServiceAccountToken"], pod["securityContext"]["runAsNonRoot"]) == (False, True)
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert "USER {runAsUser}:{runAsGroup}".format(**pod["securityContext"]) in (ROOT / "deploy/Dockerfile").read_text()
    assert pod["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def test_the_longest_release_name_gives_valid_names():
    assert max(len(name) for _, name in render(EVERYTHING, release="x" * 53)) <= 63


@pytest.mark.parametrize(
    ("setting", "clue"),
    [
        ("replicaCount=3", "replicaCount"),
        ("publicUrl=agents.example.com", "publicUrl"),
        ("ingress.enabled=true", "an Ingress needs publicUrl"),
        ("config.master_key=secret", "master_key"),
        ("config.timeouts.drain_seconds=1m", "drain_seconds"),
    ],
)
def test_a_wrong_value_is_refused_by_name(setting, clue):
    done = subprocess.run(["helm", "template", CHART, "--set", setting], capture_output=True, text=True, check=False)
    assert done.returncode != 0 and clue in done.stderr, done.stderr
