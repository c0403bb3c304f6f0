"""Every example in the manual and in examples/ runs, and gives what the manual shows.

A page's `python` blocks share one namespace, and run in order with the `$ bayescurve` lines of its
`console` blocks, in a folder that holds a copy of examples/. `shown.py` then compares:

- a comment that holds a number, with the value of the expression on its line;
- a `text` block, with the value of the last expression above it, or what that prints;
- the lines under a command, with what it writes to a terminal.
"""

import ast
import io
import re
import runpy
import shlex
import shutil
import sys
import tokenize
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pytest
from shown import NUMBER, assert_comment, assert_output

from bayescurve.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SCRIPTS = [
    # The Poisson model is slow to compile.
    pytest.param(script, marks=[pytest.mark.long] if "poisson" in script.name else [])
    for script in sorted(ROOT.glob("examples/*.py"))
]
BLOCK = re.compile(r"^```(python|console|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (?:\S*/)?bayescurve\b(.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

# Showing a figure is right in an example, and does nothing without a screen.
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@contextmanager
def comparing(place, found):
    """Name the place of a difference, and give the output with which to mend the page."""
    try:
        yield
    except (AssertionError, ValueError) as error:
        whole = found.to_string() if hasattr(found, "to_string") else found
        raise AssertionError(f"{place}: {error}\n{whole}") from None


def run_command(line):
    with redirect_stdout(Terminal(io.BytesIO(), "utf-8", write_through=True)) as terminal:
        assert main(shlex.split(line, comments=True)) == 0, f"bayescurve{line}"
    return terminal.buffer.getvalue().decode()


def run_code(code, name, namespace):
    """The value of the last statement, or what it prints; None if it is no expression."""
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    comments = (own for own in tokens if own.type == tokenize.COMMENT)
    claims = {own.start[0]: own.string[1:].strip() for own in comments if NUMBER.search(own.string)}
    for statement in ast.parse(code).body:
        if not isinstance(statement, ast.Expr):
            value = exec(compile(ast.Module([statement], []), name, "exec"), namespace)
            continue
        value = eval(compile(ast.Expression(statement.value), name, "eval"), namespace)
        if claim := claims.pop(statement.end_lineno, None):
            with comparing(f"{name}:{statement.end_lineno}", value):
                assert_comment(claim, value)
    assert not claims, f"{name}: no expression gives the numbers in {claims}"
    return value


def printed(*values):
    return values[0] if len(values) == 1 else " ".join(map(str, values))


def run_page(text, name):
    namespace, value = {"__name__": "__main__", "print": printed}, None
    for block in BLOCK.finditer(text):
        (language, body), lines_above = block.groups(), text.count("\n", 0, block.start(2))
        if language == "python":
            value = run_code("\n" * lines_above + body, name, namespace)
        elif language == "text":
            with comparing(f"{name}:{lines_above + 1}", value):
                assert_output(body, value)
        else:
            for line, shown in COMMAND.findall(body.replace("\\\n", " ")):
                output = run_command(line)
                if shown.strip():
                    with comparing(f"{name}: bayescurve{line}", output):
                        assert_output(shown, output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_page(page):
    run_page(page.read_text("utf-8"), str(page))


# A line through five points. By least squares its slope is 2.00, and it is 7.02 at x = 3.
CONTROL = """
```python
import bayescurve as bc

fit = bc.fit(range(5), [1.1, 2.9, 5.1, 6.9, 9.1], order=1, sigma=0.1, prior="flat", engine="exact")
fit.n  # 5
fit.equation()  # 1.02 + 2*x
fit.predict(3)  # estimate 7.020, curve_err 0.055
fit.save("line.nc")
print(fit.parameters)
```

```text
parameter  estimate    err  lower
w0            1.020  0.077  0.868
w1            2.000  0.032  1.938
```

```console
$ bayescurve derivative line.nc 3
x  estimate  upper
3     2.000  2.062
```
"""


def test_a_right_page_passes():
    run_page(CONTROL, "control")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("# 5", "# 6", "5 is not 6"),
        ("1.02 +", "1.04 +", "1.02 is not 1.04"),
        ("1.02 +", "1.02 -", "the page has"),
        ("estimate 7.020", "estimate 7.035", "misses 7.035"),
        ("curve_err 0.055", "curve_err 0.065", "misses 0.065"),
        ("curve_err 0.055", "about 0.055", "no column 'about'"),
        ("0.868", "0.828", "misses 0.828"),
        ("w1            2.000  0.032  1.938\n", "", "there are 2 rows"),
        ("2.062", "2.082", "misses 2.082"),
        ("as bc", "as bc  # 0.5", "no expression gives"),
    ],
)
def test_a_wrong_page_fails(right, wrong, complaint):
    assert CONTROL.count(right) == 1
    with pytest.raises(AssertionError, match=complaint):
        run_page(CONTROL.replace(right, wrong), "control")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_script(script, monkeypatch):
    """The tables that a script generates must be the ones that are bundled."""
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(f"examples/{script.name}", run_name="__main__")
    for bundled in ROOT.glob("examples/*.csv"):
        assert Path("examples", bundled.name).read_text("utf-8") == bundled.read_text("utf-8")
