"""The manual's examples run, its commands parse and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from bci_online.cli.app import app
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from benchmarks.lab import write_study
from tools import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language, *, runnable=False):
    pattern = rf"(<!-- not run -->\n)?```{language}\n(.*?)```"
    found = re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL)
    return [code for skipped, code in found if not (runnable and skipped)]


def over(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def succeeds(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@over([page for page in PAGES if blocks(page, "python", runnable=True)])
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python", runnable=True)), "utf-8")
    assert succeeds([sys.executable, "example.py"], tmp_path)


@pytest.mark.timeout(400)
def test_the_tutorial_runs(tmp_path):
    page = ROOT / "docs/tutorial.md"
    (tmp_path / "study.toml").write_text(blocks(page, "toml")[0], encoding="utf-8")
    script = "".join(blocks(page, "sh", runnable=True))
    assert "no mismatch" in succeeds(
        ["bash", "-ec", script.replace("--people 8", "--people 3 --jobs 1")], tmp_path
    )
    assert "default − published" in (tmp_path / "group-report.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("export/bids/sub-*"))) == 3


def test_the_reference_pages_are_those_of_the_code():
    for path, page in reference.pages().items():
        assert path.read_text(encoding="utf-8") == page, "Run python -m tools.reference"


@over(
    [
        ROOT / "docs" / f"{name}.md"
        for name in ("study-file", "designs", "stimuli", "extending", "speller")
    ]
)
def test_the_study_examples_are_valid(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    for text in blocks(page, "toml"):
        path = write_study(tmp_path, short=False, **tomllib.loads(text))
        assert isinstance(StudyFile.load(path).study, Study)


def test_every_command_line_parses():
    scripts = "".join(code for page in PAGES for code in blocks(page, "(?:sh)?"))
    lines = re.findall(r"(?m)^bci-online (.*)", scripts.replace("\\\n", " "))
    assert len(lines) > 20
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@over(PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, target
