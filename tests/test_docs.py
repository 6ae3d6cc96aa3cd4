"""The examples of the manual run, in a copy of examples/data."""

import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest

from docs import reference
from lodfeat.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_page(page, scratch):
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        else:
            run("bash", "-euc", code)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_script(script, scratch):
    run(sys.executable, script)


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run: make reference"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_command_has_help_and_a_guide(cli):
    manual = "".join(page.read_text() for page in PAGES)
    for command in COMMANDS:
        assert f"lodfeat {command}" in manual
        assert cli(command, "--help").code == 0


@pytest.mark.parametrize("package", ["lodfeat", "lodfeat.learn", "lodfeat.sefnet"])
def test_editors_can_show_every_public_signature(package):
    module = importlib.import_module(package)
    public = [getattr(module, name) for name in module.__all__]
    methods = [method for _, method in chain(*map(inspect.getmembers, public))]
    ours = [f for f in public + methods if inspect.isfunction(f) and "lodfeat" in f.__module__]
    assert ours and all(inspect.signature(function) for function in ours)
