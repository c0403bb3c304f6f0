"""The lessons: their numbers, the page, both notebooks in a real kernel, and the files written."""

import ast
import html
import re
import symtable
import sys
from xml.etree import ElementTree

import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.image import imread
from scipy import stats

import bayescurve as bc
from bayescurve.cli import lessons as command
from bayescurve.cli import main
from bayescurve.lessons import digits, ipynb
from bayescurve.lessons.course import build
from bayescurve.lessons.parts import Listing, Output, Plot, items
from bayescurve.lessons.toolbox import compare

EVIDENCE = [
    -23.1027, -17.8842, -20.3088, -13.9341, -13.7129,
    -14.3587, -14.9812, -15.4811, -15.9059, -16.2903,
]  # fmt: skip
ROUNDING = 0.005
ERRORS = 4.5  # Monte Carlo standard errors
NOTEBOOKS = ["lessons.ipynb", "solutions.ipynb"]
LESSONS = range(1, 15)


@pytest.fixture(scope="module")
def made():
    return build()


@pytest.fixture(scope="module")
def v(made):
    return made.variables


@pytest.fixture
def write(made, monkeypatch, tmp_path):
    """The command, with the course that is already built."""
    monkeypatch.setattr(command, "build", lambda **_: made)
    return lambda: main(["lessons", "--out", str(tmp_path)])


@pytest.fixture
def execute(monkeypatch, tmp_path):
    """Run a notebook in a new kernel, and return its code cells. None may fail or warn."""
    monkeypatch.delenv("MPLBACKEND")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))

    def run(content):
        notebook = nbformat.reads(content.decode(), nbformat.NO_CONVERT)
        nbformat.validate(notebook)
        nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert not [text for cell in code if (text := printed(cell, "stderr"))]
        return code

    return run


def printed(cell, stream="stdout"):
    return "".join(output.text for output in cell.outputs if output.get("name") == stream)


def pictures(cell):
    return sum("image/png" in output.get("data", {}) for output in cell.outputs)


def cells_of(course):
    parts = [item for lesson in course.lessons for item in items(lesson.parts)]
    return [*course.setup, *(p.cell for p in parts if isinstance(p, Listing | Output | Plot))]


def numbers(text):
    return np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?|nan|inf", text), dtype=float)


def count_agreements(output):
    """Require every table that `compare` printed to agree with itself, and count them."""
    tables = re.findall(r"^\S.*\n((?:  \S.{23} [-\d\[ni].*\n(?: {27}.*\n)*){2,})", output, re.M)
    for table in tables:
        rows = {
            row[:25].strip(): numbers(row[25:]) for row in re.split(r"(?m)^  (?=\S)", table)[1:]
        }
        error = rows.pop("its standard error", 0)
        first, *others = rows.values()
        for other in others:
            assert (abs(other - first) <= ERRORS * error + 2e-4 * abs(first)).all(), table
    return len(tables)


def assert_sound_and_failed_runs(v):
    assert (v["both"]["gap in MCSE"].abs() < ERRORS).all()
    assert (
        abs(v["summary"]["sd"] - np.sqrt(np.diag(v["S"]))) < ERRORS * v["summary"].mcse_sd
    ).all()
    sound, failed = (row for _, row in v["health"].iterrows())
    assert sound["largest R-hat"] < 1.01
    assert sound["smallest ESS"] > 400
    assert sound["divergences"] == 0
    assert failed["largest R-hat"] > 1.3
    assert failed["smallest ESS"] < 40


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_ten_points_are_those_of_the_example_file(v, bishop):
    np.testing.assert_allclose(v["x"], bishop[0], atol=1e-15)
    np.testing.assert_array_equal(v["t"], bishop[1])


def test_two_printed_columns_belong_to_other_penalties_than_their_headings(made, v):
    book = v["book"].to_numpy()
    assert book[:, 1::2] == pytest.approx(book[:, ::2], rel=2e-7, abs=ROUNDING)
    assert v["by_lam"][-18].coefficients[1] == pytest.approx(5.77, abs=ROUNDING)
    assert v["by_lam"][0].coefficients[0] == pytest.approx(0.46, abs=ROUNDING)
    assert "<td>4.74</td><td>4.74</td>" in made.html


def test_the_evidence_and_the_probabilities_of_orders_that_start_equal(made, v):
    assert v["evidence"] == pytest.approx(EVIDENCE, abs=5e-5)
    chances = np.exp(EVIDENCE) / np.exp(EVIDENCE).sum()
    assert v["weighed"]["probability"].to_numpy() == pytest.approx(chances, rel=2e-4)
    assert all(f"<td>−{-value:.4f}</td>" in made.html for value in EVIDENCE)


def test_every_number_beside_a_step_confirms_it(made):
    output = "".join(cell.printed for cell in cells_of(made.course))
    calls = sum(len(re.findall(r"(?<!def )compare\(", cell.code)) for cell in cells_of(made.course))
    assert count_agreements(output) >= calls > 35


@pytest.mark.parametrize(
    "ways",
    [
        {"a": 1, "b": 1.001},
        {"a": 1, "b": np.nan},
        {"a": np.eye(2), "b": [[1, 0], [0.1, 1]]},
        {"a": 1, "b": 1.5, "its standard error": 0.1},
    ],
)
def test_numbers_that_disagree_would_be_noticed(ways, capsys):
    compare("A wrong formula", ways)
    with pytest.raises(AssertionError):
        count_agreements(capsys.readouterr().out)


def test_the_sampler_finds_the_closed_form_and_the_second_run_fails(made, v):
    assert_sound_and_failed_runs(v)
    assert "The first run passes every check" in made.html


def test_what_the_text_claims_of_the_fits_is_so(v):
    assert v["drift"]["w₀ free"] < 1e-12 < 1 < v["drift"]["w₀ penalised"]
    peak = v["posterior"].argmax()
    assert [v["w0"].flat[peak], v["w1"].flat[peak]] == pytest.approx(v["m2"], abs=0.05)
    assert v["m"] == pytest.approx(v["w_map"])
    assert v["ml_coverage"][10] < 80 < 90 < v["bayes_coverage"][10]


def test_the_flat_prior_gives_the_classical_prediction_interval(v):
    fit = bc.fit(v["x"], v["t"], order=3, prior="flat", noise="gaussian", engine="exact")
    band = fit.predict(v["x"])
    leverage = np.diag(v["Phi"] @ np.linalg.pinv(v["Phi"]))
    spare = v["n"] - 4
    reach = stats.t.ppf(0.975, spare) * np.sqrt(2 * v["cubic"].error / spare * (1 + leverage))
    assert (band["obs_upper"] - band["estimate"]).to_numpy() == pytest.approx(reach, rel=1e-3)


def test_the_cubic_is_flat_under_the_ridge_prior_for_the_reason_given(v):
    raw, smooth = (v[name].predict(v["x"])["estimate"] for name in ("raw", "smooth"))
    assert np.ptp(raw) < 0.6 * np.ptp(smooth)
    assert v["raw"].noise_sd > 1.5 * v["smooth"].noise_sd
    powers, chebyshev = v["profiles"].values()
    assert powers.idxmax() > 0
    assert powers.index[0] < chebyshev.idxmax() < powers.index[-1]
    assert chebyshev.max() > powers.max() + 3
    # The same evidence as one Gaussian density over the readings.
    covariance = v["Phi"] @ v["Phi"].T / np.exp(-5) + np.eye(10) / v["betas"][:, None, None]
    direct = max(stats.multivariate_normal.logpdf(v["t"], cov=each) for each in covariance)
    assert powers[-5.0] == pytest.approx(direct)


def test_features_help_and_digits_are_read_well_on_every_split(v):
    assert len(v["test"]) == 540
    assert not set(v["test"]) & set(v["train"])
    assert v["on_pixels"] + 0.03 < v["on_features"] < v["accuracy"]
    assert min(v["accuracy"], *v["accuracies"]) >= 0.98


@pytest.mark.parametrize(
    ("words", "lesson"),
    [
        ("feature extraction", 1),
        ("reinforcement", 1),
        (r"posterior|\bprior\b|𝔼", 7),
        (r"bc\.fit\(", 11),
        (r"MCMC|pm\.sample|idata", 12),
    ],
)
def test_nothing_is_used_before_the_lesson_that_teaches_it(made, words, lesson):
    sections = re.sub(r'src="[^"]*"', "", made.html).split("<section")[1:]
    assert [bool(re.search(words, text)) for text in sections].index(True) + 1 == lesson


def test_the_page_is_whole_and_stands_alone(made):
    assert re.findall(r"<h2>(\d+)\.", made.html) == [str(k) for k in LESSONS]
    assert not re.search(r'<script|(src|href)="(?!data:|#)', made.html)
    assert 2 * made.html.count("<figure>") == len(made.figures)
    assert {int(name[:2]) for name in made.figures} == set(LESSONS)
    assert "Bishop, Pattern Recognition and Machine Learning" in made.html
    assert not made.notes
    listings = re.findall(r'<pre tabindex="0"><code>(.*?)</code>', made.html, re.DOTALL)
    assert list(map(html.unescape, listings)) == [cell.code for cell in cells_of(made.course)]


def test_listings_use_only_the_public_names_of_the_library(made):
    for notebook in (made.notebook, made.solutions):
        code = "\n".join(
            cell.source
            for cell in nbformat.reads(notebook.decode(), 4).cells
            if cell.cell_type == "code"
        )
        assert re.findall(r".*bayescurve.*", code) == ["import bayescurve as bc"]


def test_no_fit_leaves_the_kind_of_curve_or_noise_to_the_defaults(made):
    solutions = [e.solution for lesson in made.course.lessons for e in lesson.exercises]
    calls = [
        {keyword.arg for keyword in node.keywords}
        for cell in [*cells_of(made.course), *solutions]
        for node in ast.walk(ast.parse(cell.code))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "bc.fit"
    ]
    assert calls
    assert all("noise" in given and given & {"order", "max_order", "basis"} for given in calls)


def test_no_cell_or_solution_overwrites_a_variable_that_another_needs(made):
    solutions = [e.solution for lesson in made.course.lessons for e in lesson.exercises]
    cells = [*cells_of(made.course), *solutions]
    makers = {(name, maker) for cell in cells for name, maker in cell.needs.items()}
    for cell in cells:
        symbols = symtable.symtable(cell.code, "cell", "exec").get_symbols()
        assigned = {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
        assert not {name for name, maker in makers if maker is not cell} & assigned, cell.code


@pytest.mark.long
def test_the_notebook_runs_and_prints_and_draws_what_the_page_shows(made, execute):
    ran = execute(made.notebook)
    blank = [cell for cell in ran if cell.source == "# Your answer"]
    assert all(len(lesson.exercises) in (2, 3) for lesson in made.course.lessons)
    assert len(blank) == sum(len(lesson.exercises) for lesson in made.course.lessons)
    listings = [cell for cell in ran if cell not in blank]
    for cell, shown in zip(listings, cells_of(made.course), strict=True):
        assert cell.source == shown.code
        assert printed(cell) == shown.printed, shown.code
        assert pictures(cell) == (shown.figure is not None), shown.code
        assert cell.outputs or shown in made.course.setup


@pytest.mark.long
def test_the_solutions_run_on_their_own_and_bear_out_their_answers(made, execute):
    ran = {cell.source: cell for cell in execute(made.solutions)}
    output = {}
    for number, lesson in enumerate(made.course.lessons, 1):
        for k, exercise in enumerate(lesson.exercises, 1):
            assert ran[exercise.solution.code].outputs
            assert exercise.answer not in made.notebook.decode()
            output[f"{number}.{k}"] = printed(ran[exercise.solution.code])
    assert count_agreements("".join(output.values())) == 6
    from_pixels, from_features = numbers(output["1.2"])
    assert from_pixels < from_features
    assert "4.7%" in output["7.1"]
    r_hat, ess, divergences, _, sd = numbers(output["12.1"].replace(",", ""))
    assert (r_hat < 1.01, ess > 400, divergences) == (True, True, 0)
    assert sd > 5 * np.ptp(made.variables["failed"].posterior["w"].sel(power=5).to_numpy())
    assert numbers(output["12.3"])[0] > 0
    assert output["13.1"].endswith("order 0\n")
    ridge, smooth = np.array(re.findall(r": (.*)", output["13.2"]), dtype=float).reshape(4, 2).T
    assert ridge[0] > 2 * smooth[0]
    assert ridge[-1] < 1.1 * smooth[-1]
    assert output["13.3"].endswith("smooth prior: changes by up to 0.0000\n")
    _, passed_on, mistakes = numbers(output["14.1"]).reshape(3, 3).T
    assert passed_on[-1] < 0.1 * len(made.variables["test"])
    assert mistakes[-1] < mistakes[0] / 2
    assert numbers(output["14.2"])[0] > 50


@pytest.mark.long
def test_many_new_points_without_scikit_learn(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    built = []
    monkeypatch.setattr(command, "build", lambda **kw: built.append(build(**kw)) or built[0])
    options = ["--seed", "7", "--n", "5000", "--noise", "0.05"]
    assert main(["lessons", "--out", str(tmp_path), *options]) == 0
    assert digits.SKIPPED in capsys.readouterr().err
    page = (tmp_path / "lessons.html").read_text("utf-8")
    text = html.unescape(re.sub(r'src="[^"]*"|<code>.*?</code>', "", page))
    assert digits.SKIPPED in text
    assert "reinforcement" in text
    assert "little over-fitting" in text
    assert not re.search(r"printed|it over-fits|\bnan\b", text)
    assert not [*tmp_path.glob("figures/01-*"), *tmp_path.glob("figures/14-*")]
    assert not any("sklearn" in (tmp_path / name).read_text("utf-8") for name in NOTEBOOKS)
    v = built[0].variables
    assert (len(v["t"]), v["seed"], v["beta"]) == (5000, 7, 400)
    sd = np.std(v["t"] - np.sin(2 * np.pi * v["x"]))
    assert sd == pytest.approx(0.05, rel=ERRORS / np.sqrt(2 * 5000))
    assert count_agreements("".join(cell.printed for cell in cells_of(built[0].course))) > 35
    assert_sound_and_failed_runs(v)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--n=4", "order 9 has ten coefficients"),
        ("--n=10001", "from 10 to 10,000"),
        ("--noise=0", "from 0.01 to 10"),
        ("--noise=nan", "from 0.01 to 10"),
        ("--seed=-1", "seed must be a whole number"),
    ],
)
def test_unusable_options_are_refused(option, message, tmp_path, capsys):
    assert main(["lessons", "--out", str(tmp_path / "new"), option]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_files_open_and_a_second_run_replaces_them(write, made, tmp_path):
    assert write() == 0
    first = files(tmp_path)
    assert {path.name for path in first} == {"lessons.html", *NOTEBOOKS, *made.figures}
    for path in tmp_path.glob("figures/*.svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
        assert imread(path.with_suffix(".png")).shape[1] > 1000
    (tmp_path / "lessons.ipynb").write_bytes(ipynb.notebook([ipynb.code("# another release")]))
    assert write() == 0
    assert files(tmp_path) == first


@pytest.mark.parametrize(
    "name", ["lessons.html", *NOTEBOOKS, "figures/06-folds.svg", "figures/06-folds.png"]
)
def test_a_file_that_is_not_ours_stops_all_writing(name, write, tmp_path, capsys):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_bytes(b"<svg>mine</svg>")
    assert write() == 2
    assert "not overwritten" in capsys.readouterr().err
    assert files(tmp_path) == {tmp_path / name: b"<svg>mine</svg>"}


def answer_in_jupyter(path):
    notebook = nbformat.read(path, 4)
    notebook.cells[-1].source += "my work"
    nbformat.write(notebook, path)


def change_one_character(path):
    path.write_bytes(path.read_bytes().replace(b"seed = 0", b"seed = 1"))


@pytest.mark.parametrize("change", [answer_in_jupyter, change_one_character])
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_changed_notebook_is_never_lost(name, change, write, tmp_path, capsys):
    assert write() == 0
    change(tmp_path / name)
    before = files(tmp_path)
    assert write() == 2
    assert f"{name}' is not an unchanged notebook" in capsys.readouterr().err
    assert files(tmp_path) == before


def test_a_notebook_that_is_saved_during_the_run_is_not_lost(write, made, tmp_path, monkeypatch):
    assert write() == 0
    path = tmp_path / "lessons.ipynb"
    monkeypatch.setattr(command, "build", lambda **_: answer_in_jupyter(path) or made)
    assert write() == 2
    assert "my work" in path.read_text("utf-8")
