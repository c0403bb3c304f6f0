"""The report says what the fit says, for every kind of fit, and stands alone in a browser."""

import base64
import hashlib
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import arviz as az
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import bayescurve as bc
from bayescurve.analysis.arviz import loo
from bayescurve.analysis.report import answers, model, page, record, render, sampling

RNG = np.random.default_rng(0)
X = np.linspace(1, 5, 40)
Y = 2 + np.sin(X) + 0.05 * RNG.normal(size=40)
X_NAME, Y_NAME = '<script>document.title="x"</script> cost $ per $m_', '=1+1 温度 &amp; "{{7*7}}"'
SECTIONS = [
    *("coefficients", "residuals", "checks", "data", "record", "approval"),
    *("answers", "order", "map", "exact", "summary", "chains", "loo", "predictive"),
]


def fit(x=X, y=Y, **options):
    return bc.fit(x, y, **{"basis": "polynomial", "engine": "exact", "draws": 100} | options)


def words(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", markup)).split())


def section(document, anchor):
    return re.search(rf'(?s)<section id="{anchor}">.*?</section>', document)[0]


def rows(markup):
    """The cells of all tables, by the name of their row; the first table's come first."""
    found = {}
    for name, rest in re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', markup):
        found.setdefault(html.unescape(name), re.findall(r"<td[^>]*>(.*?)</td>", rest))
    return found


def figures(markup):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', markup)
    return [ElementTree.fromstring(base64.b64decode(image)) for image in images]


@pytest.fixture(scope="module")
def result():
    """A default fit, with awkward names, a missing value and an outlier."""
    frame = pd.DataFrame({X_NAME: X, Y_NAME: Y}, index=[f"<b>{i}" for i in range(40)])
    frame.iloc[3, 1], frame.iloc[20, 1] = np.nan, 3.5
    return bc.fit(X_NAME, Y_NAME, data=frame, order=3, prior="flat")


@pytest.fixture(scope="module")
def document(result):
    return render(result._review)


def test_the_parts_come_in_order_each_with_a_guide(document):
    assert '<meta name="generator" content="bayescurve">' in document[:200]
    assert re.findall(r'<section id="(\w+)">', document) == SECTIONS
    guides = re.findall(
        r'<section[^>]*>\s*<header>\s*<h2>.*\s*<p class="bc-guide">[^<]{40,}</p>', document
    )
    assert len(guides) == len(SECTIONS)
    assert "Not shown" not in document


def test_the_first_screen_has_the_verdict_the_bands_and_the_equation(result, document):
    first = document.partition("<nav")[0]
    formulas = [html.unescape(code) for code in re.findall("<code>(.*?)</code>", first)]
    assert formulas == [result.equation(name) for name in ("python", "c", "spreadsheet", "latex")]
    failure = next(check.message for check in result.checks if not check.passed)
    for expected in (failure, "Valid for x from 1 to 5", "39 rows used", "(row <b>3)"):
        assert expected in words(first)
    texts = {text.strip() for text in figures(first)[0].itertext()}
    assert {"95% band: the curve", "95% band: a new reading", "outlier"} <= texts


def test_the_tables_hold_the_fits_numbers(result, document):
    listed = rows(section(document, "coefficients"))
    for power, row in result.coefficients.iterrows():
        expected = row[["estimate", "err", "lower", "upper"]]
        np.testing.assert_allclose(np.float64(listed[str(power)]), expected, atol=row["err"] / 20)
    covariance = rows(section(document, "coefficients").partition("Covariance")[2])
    np.testing.assert_allclose(np.float64(covariance["3"]), result.covariance.loc[3], rtol=1e-3)

    used = result.residuals
    both = np.float64(list(rows(section(document, "map")).values()))
    expected = np.polynomial.polynomial.polyfit(used["x"], used["y"], 3)
    np.testing.assert_allclose(both, np.c_[expected, expected], rtol=1e-7)
    assert "<b>20" in rows(section(document, "residuals"))
    assert all(check.message in words(section(document, "checks")) for check in result.checks)


def test_the_answers_are_those_of_the_fit(result, document):
    listed = rows(section(document, "answers"))
    reading = next(name for name in listed if name[0].isdigit())
    tables = {
        "area": result.integral(1, 5),
        "maximum at": result.extrema().query("kind == 'maximum'"),
        reading: result.solve(float(reading)),
    }
    for name, table in tables.items():
        assert float(listed[name][0]) == pytest.approx(
            table["estimate"].iloc[0], abs=table["err"].iloc[0] / 20
        )


def test_a_periodic_curves_first_extrema_are_those_of_the_whole_search():
    x = np.linspace(3, 23, 40)
    result = fit(x, np.sin(x) + Y - 2 - np.sin(X), basis="fourier", period=2 * np.pi, order=1)
    listed = rows(page.fragment(answers.answers(result._review).blocks))
    for _, row in result.extrema()[:2].iterrows():
        shown = float(listed[f"{row['kind']} at"][0])
        assert shown == pytest.approx(row["estimate"], abs=row["err"] / 10)


def test_arviz_gives_the_same_diagnostics(result, document):
    with loo.quietly():
        summary = az.summary(result.idata, var_names=["beta"], round_to="none").loc["beta"]
        expected = az.loo(result.idata, pointwise=True)
    shown = rows(section(document, "summary"))["noise precision β"]
    assert shown[:2] == [f"{summary['r_hat']:.3f}", f"{summary['ess_bulk']:,.0f}"]
    text = words(section(document, "loo"))
    assert float(re.search(r"elpd_loo (\S+)", text)[1]) == pytest.approx(expected.elpd, abs=0.5)
    assert f"{int((expected.pareto_k > 0.7).sum())} of 39 readings" in text
    assert "noise sd" in rows(section(document, "exact"))
    assert "not MCMC" not in document


def test_the_record_names_options_versions_and_the_data(result, document):
    used, text = result.residuals, words(section(document, "data") + section(document, "record"))
    digest = hashlib.sha256(np.concatenate([used["x"], used["y"]]).astype("<f8").tobytes())
    for expected in (
        digest.hexdigest(),
        "order=3, prior='flat'",
        "Seed 0",
        f"arviz {az.__version__}",
    ):
        assert expected in text


def test_the_hash_tells_apart_sigmas_and_shifted_dates():
    days = pd.date_range("2024-01-01", periods=40)
    fits = fit(days), fit(days + pd.Timedelta(days=1)), fit(days, sigma=0.1)
    assert len({record.data_hash(each._fitted.data) for each in fits}) == 3


def test_names_stay_text_in_the_page_and_its_figures(document):
    assert "<script" not in document
    assert "<b>3" not in document
    assert f"{Y_NAME} against {X_NAME}" in words(document)
    labels = {text for figure in figures(document) for text in figure.itertext()}
    assert {X_NAME, Y_NAME} <= labels


def test_reading_notes_are_shown(result):
    fitted = result._fitted
    noted = replace(fitted, data=replace(fitted.data, notes=("Read <i> as day first",)))
    assert "Read &lt;i&gt; as day first." in bc.Fit(noted)._repr_html_()


def test_a_notebooks_styles_reach_nothing_else(result):
    fragment = result._repr_html_()
    css = re.sub(r"/\*.*?\*/", "", re.search(r"(?s)<style>(.*?)</style>", fragment)[1])
    selectors = [s.strip() for rule in re.findall(r"([^{}]+)\{", css) for s in rule.split(",")]
    assert selectors
    assert all(selector.startswith(".bayescurve") for selector in selectors)
    assert result.equation() in words(fragment)
    assert len(figures(fragment)) == 1
    assert "<script" not in fragment


def test_code_keeps_its_lines_and_other_control_characters_are_spelled_out():
    markup = page.fragment([page.Code("a = 1\nb = 2"), page.Text("bell \x07 \ud800")])
    assert "a = 1\nb = 2" in html.unescape(markup)
    assert r"bell \x07 \ud800" in markup


def test_learned_noise_parameters_are_listed():
    result = fit(sigma=0.03, sigma_mode="extra", order=4)
    shown = rows(page.fragment(model._noise(result._review)))["extra scatter"]
    expected = float(result.idata["posterior"]["extra_sd"].median())
    assert float(shown[0]) == pytest.approx(expected, abs=float(shown[1]) / 20)


def test_a_reading_at_the_fixed_point_is_left_out_of_loo():
    blank = fit(np.arange(4), [0, 2.1, 3.9, 6.1], order=1, sigma=0.1, through=(0, 0))
    text = words(page.fragment(sampling.leave_one_out(blank._review).blocks))
    assert "of 3 readings" in text
    assert "Left out 1 reading" in text


KINDS_OF_FIT = {
    "dates": (lambda: fit(pd.date_range("2024-01-01", periods=40, tz="UTC")), "maximum at 2024-01"),
    "durations": (lambda: fit(pd.to_timedelta(X, "h"), basis="spline"), "Places are x in "),
    "transforms": (lambda: fit(10**X, x_transform="log", y_transform="reciprocal"), "reciprocal"),
    "inputs": (lambda: fit(np.c_[X, np.cos(7 * X)], alpha=0.1), "need a single x"),
    "constant": (lambda: fit(y=0 * X + 7), "No noise was seen"),
    "correlated": (lambda: fit(noise="correlated", order=4), "correlated noise, has learned"),
    "one row": (lambda: fit([1], [2], order=0, sigma=0.1), "1 row used"),
    "no variance": (lambda: fit(X[:3], Y[:3], order=1, prior="flat"), "no finite covariance"),
    "few draws": (lambda: fit(X * 1e-9, Y * 1e-30, chains=1, draws=10), "at least 100 draws"),
}


@pytest.mark.parametrize("kind", KINDS_OF_FIT)
def test_every_kind_of_fit_has_a_whole_report(kind):
    make, expected = KINDS_OF_FIT[kind]
    document = render(make()._review)
    assert re.findall(r'<section id="(\w+)">', document) == SECTIONS
    assert expected in words(document)
    assert "independent, not MCMC" in document
    assert not re.findall(r"\b(?:nan|NaT|inf|None)\b", words(document))


def test_a_report_is_repeatable_and_leaves_matplotlib_alone(result, document):
    with matplotlib.rc_context({"axes.facecolor": "black", "text.usetex": True}):
        before, windows = dict(matplotlib.rcParams), pyplot.get_fignums()
        assert render(result._review) == document
        assert dict(matplotlib.rcParams) == before
        assert pyplot.get_fignums() == windows


@pytest.mark.long
def test_a_million_rows_make_a_small_file():
    x = RNG.uniform(0, 6, 10**6)
    document = render(fit(x, np.sin(x) + 0.2 * RNG.normal(size=len(x)), draws=1000)._review)
    assert len(document.encode()) < 3e6
    assert "sample of 1,000 of the 1,000,000 rows" in document


MEASURE = """<script>
function measure(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const seen = {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: all("img").map(image => image.complete && image.naturalWidth > 0),
    addresses: all("[src], [href]").map(e => (e.getAttribute("src") ?? e.getAttribute("href"))),
    fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
    scripts: all("script").length,
    titles: [page.title, page.querySelector("h1").textContent],
    firstScreen: Math.max(...all("main > .bc-columns").map(e => e.getBoundingClientRect().bottom)),
  };
  seen.addresses = seen.addresses.filter(address => !/^(data:|#)/.test(address));
  frame.replaceWith(Object.assign(document.createElement("output"), {
    id: frame.id, textContent: JSON.stringify(seen),
  }));
}
</script>"""


def test_in_a_real_browser(document, tmp_path):
    names = "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"
    if not (browser := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("neither Chromium nor Chrome is on PATH")
    # Frames, because a headless window cannot be as narrow as a phone.
    frames = [
        f'<iframe id="{name}" width={width} height=800 onload="measure(this)" '
        f'srcdoc="{html.escape(document)}"></iframe>'
        for name, width in (("narrow", 340), ("wide", 1280))
    ]
    harness = tmp_path / "harness.html"
    harness.write_text(f'<meta charset="utf-8">{MEASURE}{"".join(frames)}', encoding="utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [browser, *flags, harness.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90, check=True)
    found = re.findall(r'<output id="(\w+)">(.*?)</output>', dom.stdout)
    views = {name: json.loads(html.unescape(text)) for name, text in found}
    for seen in (views["narrow"], views["wide"]):
        assert seen["overflow"] == 0
        assert seen["images"] == [True] * len(figures(document))
        assert (seen["addresses"], seen["fetched"], seen["scripts"]) == ([], 0, 0)
        assert seen["titles"] == [f"{Y_NAME} against {X_NAME}"] * 2
    assert views["wide"]["firstScreen"] <= 800
