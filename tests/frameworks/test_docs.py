"""docs/frameworks.md says what the table and the programs do."""

import json
import re
from pathlib import Path
from textwrap import indent

import pytest
from framework import RECIPES, Framework
from table import FRAMEWORKS

PAGE = (Path(__file__).parents[2] / "docs/frameworks.md").read_text()
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda row: row.name)


def section(framework: Framework) -> str:
    return PAGE.split(f"\n## {framework.title}\n")[1].split("\n## ")[0]


def version(framework: Framework) -> str:
    if (manifest := framework.folder / "package.json").exists():
        return json.loads(manifest.read_text())["dependencies"][framework.package]
    return re.findall(
        rf"^{framework.package}==(\S+)", (framework.folder / "requirements.txt").read_text(), re.MULTILINE
    )[0]


def summary(framework: Framework) -> str:
    server = framework.server
    cells = [
        f"[{framework.title}](#{framework.title.lower().replace(' ', '-')})",
        f"`{framework.package}` {version(framework)}",
        f"`{server.path or '/'}`",
        ", ".join(server.generations),
        ", ".join(server.cannot),
    ]
    return f"| {' | '.join(cells)} |"


def test_each_recipe_has_a_row():
    assert sorted(folder.name for folder in RECIPES.iterdir()) == sorted(row.name for row in FRAMEWORKS)


def test_the_summary_is_the_table():
    assert re.findall(r"^\| \[.*", PAGE, re.MULTILINE) == [summary(row) for row in FRAMEWORKS]


@each_framework
def test_the_code_is_from_the_programs(framework):
    programs = [framework.program(role).read_text() for role in ["server", "client"] if getattr(framework, role)]
    blocks = re.findall(r"^```\w+\n(.*?)^```", section(framework), re.MULTILINE | re.DOTALL)

    assert len(blocks) == len(programs)
    for block, program in zip(blocks, programs, strict=True):
        assert block in program or indent(block, "    ") in program


@each_framework
def test_each_setting_that_a_case_needs_is_named(framework):
    settings = [*framework.server.settings.values()]
    settings += [{"answers": value} for value in framework.client.answers.values()] if framework.client else []

    assert re.findall(r'`("\w+": "\w+")`', section(framework)) == [json.dumps(each).strip("{}") for each in settings]
