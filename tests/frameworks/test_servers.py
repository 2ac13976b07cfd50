"""Each framework's server, called directly and through Postern, by its URL or a connector. A user must see the same."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import pytest
from framework import Framework
from gateway import BINARY, ENVIRONMENT, connector, eventually
from model import ANSWER, LONG_ANSWER, REPLY
from route import Route, Seen, see
from table import CHOSEN

one_generation = pytest.mark.parametrize("generation", ["1.0"])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module", params=CHOSEN, ids=lambda row: row.name)
def framework(request) -> Framework:
    return request.param


@pytest.fixture(scope="module")
def url(framework, model, tmp_path_factory) -> Iterator[str]:
    """The framework's server, once it has given its first answer, which can be slow."""
    port, folder = free_port(), tmp_path_factory.mktemp(framework.name)
    command, variables = framework.command("server", str(port)), framework.environment(model.url, folder)
    process = subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True)
    try:
        eventually(lambda: process.poll() is not None or listens(port))
        url, server = f"http://127.0.0.1:{port}{framework.server.path}", framework.server
        assert Route(url, server.generations[0], suffixes=server.suffixes).send("hello").state == "completed"
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(params=["1.0", "0.3"])
def generation(request) -> str:
    """The caller's."""
    return request.param


@pytest.fixture
def case(request) -> str:
    return request.node.get_closest_marker("case").args[0]


@pytest.fixture
def direct(framework, url, generation) -> Route:
    """In the caller's generation if the server speaks it."""
    spoken = framework.server.generations
    return Route(url, generation if generation in spoken else spoken[0], suffixes=framework.server.suffixes)


@pytest.fixture
def agent(gateway, framework, url, case, agent_type) -> Iterator[str]:
    settings = framework.server.settings.get(case, {})
    if agent_type == "a2a":
        yield gateway.expose(type="a2a", remote={"url": url, **settings}).name
    else:
        connected = gateway.expose(type="connected", remote=settings)
        with connector(gateway.url, gateway.agent_key(connected), url):
            yield connected.name


@pytest.fixture
def through(gateway, key, agent, generation) -> Route:
    return Route(f"{gateway.url}/a2a/{agent}", generation, key)


@pytest.fixture
def directly(framework, direct, case) -> Callable[[bool, object], None]:
    """Holds the table to what happened directly. The test goes on if that is something to compare with."""

    def check(worked: bool, seen: object) -> None:
        assert worked == framework.server.can(case, direct.generation), f"unlike the table, directly: {seen}"
        if not worked:
            pytest.skip(f"{case} fails directly, as the table says")

    return check


def reply(framework: Framework, route: Route, asked: Seen, plain: bool = False) -> Seen:
    data = None if plain else framework.server.reply_data
    part = route.data(data(asked.task, REPLY)) if data else REPLY
    return route.send(part, taskId=asked.task["id"], contextId=asked.task["contextId"])


def without_ids(reason: str) -> str:
    return re.sub(r"[0-9a-f-]{12,}", "ID", reason)


def stored_bytes(gateway) -> int:
    with closing(sqlite3.connect(f"file:{gateway.data_dir}/postern.db?mode=ro", uri=True)) as database:
        used = "SELECT (page_count - freelist_count) * page_size"
        return database.execute(f"{used} FROM pragma_page_count, pragma_freelist_count, pragma_page_size").fetchone()[0]


@pytest.mark.case("send")
def test_send(direct, through, directly):
    wanted = direct.send("WEATHER")
    directly(wanted.text.strip() == ANSWER, wanted)

    assert through.send("WEATHER") == wanted


@pytest.mark.case("stream")
def test_stream(direct, through, directly):
    wanted = see(direct.stream("WEATHER"))
    directly(wanted.text.strip() == ANSWER, wanted)

    assert see(through.stream("WEATHER")) == wanted


@pytest.mark.case("turns")
def test_a_second_turn(direct, through, directly):
    def second(route: Route) -> Seen:
        return route.send("two", contextId=route.send("one").task["contextId"])

    wanted = second(direct)
    directly("2 turns" in wanted.text, wanted)

    assert second(through) == wanted


@pytest.mark.case("question")
def test_a_question(framework, direct, through, directly):
    question = direct.send("ASK")
    wanted = reply(framework, direct, question) if question.asks else question
    directly(question.asks and wanted.state == "completed", (question, wanted))

    asked = through.send("ASK")
    assert asked.state == question.state and asked.asks and question.text in asked.text
    if framework.server.reply_data:
        refusal = reply(framework, direct, direct.send("ASK"), plain=True)
        assert refusal.state == "error" and refusal.text in reply(framework, through, asked, plain=True).text
    assert reply(framework, through, asked) == wanted


@pytest.mark.case("cancel")
def test_cancel(framework, model, direct, through, directly):
    def cancel(route: Route) -> Seen:
        # The stream stays open, since some servers cancel on a hang-up.
        with model.holding() as hold, closing(route.stream("SLOW")) as events:
            if not framework.server.can("cancel", direct.generation):
                threading.Timer(2, hold.released.set).start()  # or it would never end
            task = see([next(events)]).task
            hold.started.wait()
            return route.follow(route.call("cancel", {"id": task["id"]}))

    wanted = cancel(direct)
    directly(wanted.state == "canceled", wanted)

    assert cancel(through).state == "canceled"


@pytest.mark.case("file")
def test_a_png_file(direct, through, directly):
    wanted = direct.send("look", direct.png())
    directly("1 images" in wanted.text, wanted)

    assert through.send("look", through.png()) == wanted


@pytest.mark.case("error")
def test_the_reason_for_a_model_error(direct, through, directly):
    wanted = direct.send("BREAK")
    directly(wanted.state in ("failed", "error") and wanted.text != "", wanted)

    seen = through.send("BREAK")
    assert seen.state in ("failed", "error") and without_ids(wanted.text) in without_ids(seen.text)


@one_generation
@pytest.mark.case("metadata")
def test_the_tasks_metadata(direct, through):
    wanted, seen = (route.send("WEATHER").task.get("metadata") or {} for route in [direct, through])

    assert seen.keys() >= wanted.keys()


@one_generation
@pytest.mark.case("send")
def test_a_rule_hides_the_tool_call_and_keeps_the_answer(gateway, agent, through):
    gateway.manage("PATCH", f"/agents/{agent}", rules=[{"output": "answers"}])

    events = list(through.stream("WEATHER"))
    stored = through.call("get", {"id": see(events).task["id"]})

    assert stored.text.strip() == ANSWER
    assert "lookup" not in json.dumps([events, stored.task])


@one_generation
@pytest.mark.case("send")
def test_postern_call(gateway, key, agent, generation):
    variables = ENVIRONMENT | {"POSTERN_URL": gateway.url, "POSTERN_KEY": key}

    assert subprocess.check_output([BINARY, "call", agent, "WEATHER"], env=variables, text=True).strip() == ANSWER


@one_generation
@pytest.mark.case("send")
def test_the_mcp_tool(gateway, key, agent, generation):
    result = gateway.tool(key, "send_message", to=f"@{agent}", message="WEATHER", wait_seconds=50)

    assert (result["state"], result.get("reply", "").strip()) == ("completed", ANSWER)


@one_generation
@pytest.mark.case("send")
def test_its_own_client(framework, model, key, through, tmp_path):
    if not (client := framework.client):
        pytest.skip("the table has no client")
    wanted = [ANSWER, f"{ANSWER} {ANSWER}"] if client.doubles_own else [ANSWER]

    for mode in client.modes + client.own_modes:
        assert framework.run_client(model.url, tmp_path, through.url, key, mode, "WEATHER") in wanted, mode


@one_generation
@pytest.mark.case("long")
def test_6000_words_cost_about_their_size(framework, gateway, direct, through, directly):
    wanted = direct.send("LONG")
    directly(wanted.text.strip() == LONG_ANSWER, wanted)
    before = stored_bytes(gateway)

    assert through.send("LONG") == wanted
    assert through.reply_bytes <= 2 * direct.reply_bytes + 2048
    assert stored_bytes(gateway) - before < framework.server.long_megabytes * 1_000_000
