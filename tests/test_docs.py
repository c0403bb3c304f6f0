"""Every example in the manual and in examples/ runs.

A page's `python` blocks share one namespace, and run in order with the `$ bayescurve` lines of its
`console` blocks, in a folder that holds a copy of examples/.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from bayescurve.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = [
    # The Poisson model is slow to compile.
    pytest.param(script, marks=[pytest.mark.long] if "poisson" in script.name else [])
    for script in sorted(ROOT.glob("examples/*.py"))
]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (?:\S*/)?bayescurve\b(.*)", re.MULTILINE)

# Showing a figure is right in an example, and does nothing without a screen.
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def run_command(line, capsys):
    """One command, which may end in a comment or in `> FILE`."""
    args, target = shlex.split(line, comments=True), None
    if args[-2:-1] == [">"]:
        *args, _, target = args
    capsys.readouterr()
    assert main(args) == 0, f"bayescurve{line}"
    if target:
        Path(target).write_text(capsys.readouterr().out, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_above + code, page, "exec"), namespace)
        else:
            for line in COMMAND.findall(code.replace("\\\n", " ")):
                run_command(line, capsys)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_script(script, monkeypatch):
    """The tables that a script generates must be the ones that are bundled."""
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(f"examples/{script.name}", run_name="__main__")
    for bundled in ROOT.glob("examples/*.csv"):
        assert Path("examples", bundled.name).read_text("utf-8") == bundled.read_text("utf-8")
