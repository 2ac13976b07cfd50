"""How well and how fast search finds the evaluation set's agents, with the default model."""

import asyncio
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median, quantiles

from ..lab import HERE, Lab
from ..postern import Postern
from ..report import figure
from ..wire import Caller

EVALUATION_SET = HERE.parent / "crates/catalog/evaluation/set.json"
MODEL = "all-mpnet-base-v2"


async def run(lab: Lab) -> None:
    cases = json.loads(EVALUATION_SET.read_text())
    postern = await Postern.start(lab, POSTERN_SEARCH__MODEL_DIR=str(model_folder(lab)))
    caller = await postern.member()
    for case in cases["agents"]:
        template = json.dumps({"name": case["name"], "skills": [{"name": skill} for skill in case["skills"]]})
        about = {"description": case["description"], "template": template}
        await postern.create("agents", name=case["name"], type="echo", exposed=True, **about)
    await cards_are_embedded(postern, caller)

    found = [(case["name"], *await search(caller, text)) for case in cases["agents"] for text in case["held_out"]]
    for places, what, target in ((1, "first", None), (3, "in the top 3", 90)):
        right = sum(name in names[:places] for name, names, _ in found)
        figure(f"right agent {what}: {right} of {len(found)} held-out", 100 * right / len(found), "%", at_least=target)

    paragraphs = [" ".join(case["indirect"] + case["choice"] + case["tuning"]) for case in cases["agents"]]
    long = [(await search(caller, text))[1] for text in paragraphs]
    for what, times in (("a query", [taken for _, _, taken in found]), ("a query longer than the model reads", long)):
        figure(f"{what}, median", median(times), "ms")
        figure(f"{what}, p99", quantiles(times, n=100, method="inclusive")[-1], "ms", at_most=150)


def model_folder(lab: Lab) -> Path:
    """The one that `BENCH_MODEL_DIR` names, or else a new one that the model is fetched into."""
    if given := os.environ.get("BENCH_MODEL_DIR"):
        return Path(given).resolve()
    data_dir = lab.folder()
    fetch = [os.environ["BENCH_POSTERN"], "model", "fetch", "--model", MODEL, "--data-dir", str(data_dir)]
    subprocess.run(fetch, check=True)
    return data_dir / "models" / MODEL


async def cards_are_embedded(postern: Postern, caller: Caller) -> None:
    """Cards are embedded in order, so this waits until one more is found by its meaning alone."""
    await postern.create("agents", name="zoo", type="echo", exposed=True, description="Feeds giraffes and zebras")
    async with asyncio.timeout(600):
        while "zoo" not in (await search(caller, "safari wildlife"))[0]:
            await asyncio.sleep(0.5)
    await postern.update("agents/zoo", exposed=False)


async def search(caller: Caller, text: str) -> tuple[list[str], float]:
    """The names that were found, and the milliseconds that it took."""
    url, headers = f"{caller.origin}/a2a/v1/agents/search", {"Authorization": f"Bearer {caller.key}"}
    began = time.perf_counter()
    async with caller.http.post(url, json={"query": text}, headers=headers) as reply:
        assert reply.ok, await reply.text()
        page = await reply.json()
    return [agent["id"] for agent in page["resources"]], (time.perf_counter() - began) * 1e3
