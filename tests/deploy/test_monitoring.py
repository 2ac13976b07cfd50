"""deploy/monitoring, with promtool, and in a real Prometheus that scrapes a real server."""

import contextlib
import json
import re
import secrets
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml
from gateway import BINARY, eventually
from server import ROOT, run, serving
from stack import free_address, wait_for_port, wait_for_success

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
CASES = Path(__file__).with_name("alert_cases.yaml")
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
SELECTOR = re.compile(r"\b(?:postern_\w+|up\b)(?:\{[^}]*\})?")
# The server of these tests has no TLS, and answers nothing with 5xx.
NOT_PRODUCED = re.compile(r'postern_tls_certificate_expiry_timestamp_seconds|status=~"5\.\."')


def as_grafana_sends(query):
    return query.replace("$job", "postern").replace("$__rate_interval", "1m").replace("$__range", "1h")


QUERIES = [as_grafana_sends(target["expr"]) for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def test_each_alert_is_valid_and_fires_when_it_should():
    run("promtool", "check", "rules", "--lint-fatal", ALERTS)
    run("promtool", "test", "rules", CASES)

    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == {rule["alert"] for rule in RULES}


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))

    assert f"{len(QUERIES)} rules found" in run("promtool", "check", "rules", tmp_path / "rules.yaml")


def cause_every_metric(server):
    key, echo = server.admin_key(), server.expose(type="echo")
    for token in [key, "wrong"]:
        remote = {"url": echo.card_url, "auth": {"type": "bearer", "token": token}}
        server.send(server.expose(type="a2a", remote=remote).name, key).read()

    mailbox, streams = server.expose(type="mcp"), []
    while not streams or streams[-1].is_success:
        streams.append(server.send(mailbox.name, key, "SendStreamingMessage"))
    assert streams[-1].status_code == 429
    for stream in streams:
        stream.close()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Gives the series with which Prometheus answers a query."""
    folder = tmp_path_factory.mktemp("monitoring")
    address, metrics, web = free_address(), free_address(), free_address()
    variables = {
        "POSTERN_ADMIN_TOKEN": secrets.token_hex(32),
        "POSTERN_METRICS__LISTEN": metrics,
        "POSTERN_METRICS__BY_AGENT": "true",
        "POSTERN_LIMITS__CONNECTIONS": "16",
    }
    job = {"job_name": "postern", "scrape_interval": "1s", "static_configs": [{"targets": [metrics]}]}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "scrape_configs": [job]}))

    def ask(query, **more):
        reply = httpx.get(f"http://{web}/api/v1/query", params={"query": query, **more}, trust_env=False, timeout=60)
        assert reply.is_success, reply.text
        return reply.json()["data"]["result"]

    with contextlib.ExitStack() as running:
        options = ["--config.file=prometheus.yaml", "--storage.tsdb.path=series", f"--web.listen-address={web}"]
        prometheus = running.enter_context(subprocess.Popen(["prometheus", *options], cwd=folder))
        running.callback(prometheus.terminate)
        command = [BINARY, "serve", "--listen", address, "--allow-network", "loopback"]
        server = running.enter_context(serving(command, address, env=variables, cwd=folder))
        server.admin_token = variables["POSTERN_ADMIN_TOKEN"]
        cause_every_metric(server)

        caused = time.time()
        wait_for_port(web, prometheus)
        wait_for_success(f"http://{web}/-/ready")

        def scrape_times():
            return [at for series in ask("postern_ready[5m]") for at, _ in series["values"] if at > caused]

        # A rate needs two samples. A later scrape that timed out would hide them, so the time is fixed.
        second = eventually(lambda: scrape_times()[1:])[0]
        yield lambda query: ask(query, time=second)


def test_each_panel_has_data(ask):
    assert [query for query in QUERIES if not NOT_PRODUCED.search(query) and not ask(query)] == []


def test_each_legend_names_labels_that_its_series_have(ask):
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            named = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
            assert all(named == set(series["metric"]) for series in ask(as_grafana_sends(target["expr"]))), target


def test_each_alert_reads_series_that_the_server_has(ask):
    selectors = {selector for rule in RULES for selector in SELECTOR.findall(rule["expr"])}

    assert len(selectors) >= len(RULES)
    assert [selector for selector in selectors if not NOT_PRODUCED.search(selector) and not ask(selector)] == []
