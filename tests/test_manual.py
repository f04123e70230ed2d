"""Every example in the README and the manual runs, page by page, in an empty folder."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import decision
import posteriors
from decision.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NAMES = [str(page.relative_to(ROOT)) for page in PAGES]


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("$ bayesdecide"):
            words = shlex.split(line, comments=True)[2:]
            result = CliRunner().invoke(main, words)
            assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=NAMES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for language, block in blocks:
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif language == "console":
            run_commands(block)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=NAMES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [each for each in targets if not (page.parent / each).exists()] == []


def test_reference_has_every_public_name():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    listed = set(re.findall(r"^- `(\w+)", page, re.MULTILINE))
    public = {*decision.__all__, *posteriors.__all__, *posteriors.priors.__all__} - {"priors"}
    assert listed - {"bayesdecide"} == public, "run python docs/make_reference.py"
