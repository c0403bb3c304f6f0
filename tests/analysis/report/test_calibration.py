"""The pages that are signed: the file, the levels, the limits and the unknown samples."""

import datetime as dt
import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from test_report import rows, section, words

import bayescurve as bc
from bayescurve import calibration as of_user
from bayescurve.analysis.answers import recovery
from bayescurve.analysis.answers.assay import Assay
from bayescurve.analysis.plots.sampling import ENVELOPE, rank_envelope
from bayescurve.analysis.report import calibration, model, page, sampling
from bayescurve.cli import main

X = np.repeat(np.arange(8.0), 3)
NOISE = np.random.default_rng(0).normal(size=len(X))
Y = np.round(5 + 2 * X + 0.3 * NOISE, 3)
LINE = stats.linregress(X, Y)
CLASSICAL = {"order": 1, "prior": "flat", "noise": "gaussian", "engine": "exact", "draws": 50}
FLAGS = [word for key, value in CLASSICAL.items() for word in (f"--{key}", str(value))]
SAMPLES = "day,Sample ID,signal\n1,<b>7,11.9\n1,8,4.9\n1,<b>7,12.1\n1,10,\n1,9,40\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    pd.DataFrame({"conc": X, "signal": Y}).to_csv(folder / "run 7.csv", index=False)
    (folder / "unknowns.csv").write_text(SAMPLES)
    assert (
        main(["fit", str(folder / "run 7.csv"), "--out", str(folder), "--no-report", *FLAGS]) == 0
    )
    return folder


@pytest.fixture(scope="module")
def line(folder):
    return bc.load(folder / "fit.nc")


@pytest.fixture(scope="module")
def document(folder):
    asked = "--samples", str(folder / "unknowns.csv"), "--false-positive", "0.01"
    assert main(["report", str(folder), *asked]) == 0
    return (folder / "report.html").read_text("utf-8")


def results(fit, samples):
    return of_user.assay(fit._fitted, samples, None).results


def test_a_saved_fit_is_reported_with_its_file_and_a_place_to_sign(folder, document):
    signed, _, appendix = document.partition("<h2>Appendix</h2>")
    assert re.findall(r'<section id="(\w+)">', signed) == [
        *("samples", "limits", "levels", "coefficients", "residuals", "checks", "data"),
        *("record", "approval"),
    ]
    assert '<section id="loo">' in appendix
    first = words(signed.partition("<nav")[0])
    assert "run 7.csv" in first
    written = dt.date.fromisoformat(re.search(r"Report of (\S+)", first)[1])
    assert 0 <= (dt.date.today() - written).days <= 1
    assert float(re.search(r"R² ([\d.]+)", first)[1]) == pytest.approx(LINE.rvalue**2, abs=1e-4)
    for name in ("run 7.csv", "unknowns.csv"):
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() in signed
    listed = np.float64(list(rows(section(document, "data")).values()))
    np.testing.assert_array_equal(listed[:, :2], np.c_[X, Y])
    assert "Approved by Name Date Signature" in words(section(document, "approval"))
    assert str(folder) not in document
    assert "<b>7" not in document


def test_its_tables_hold_the_levels_the_limits_and_the_samples(line, document):
    found = (Y[X == 2] - LINE.intercept) / LINE.slope
    shown = [float(cell.rstrip("%")) for cell in rows(section(document, "levels"))["2"][:2]]
    np.testing.assert_allclose(
        shown, [50 * found.mean(), 100 * stats.variation(found, ddof=1)], atol=0.05
    )
    assert rows(section(document, "levels"))["0"][:2] == ["–", "–"]

    limits = np.float64(list(rows(section(document, "limits")).values()))
    np.testing.assert_allclose(limits, line.limits(0.01)[["x", "y"]], rtol=5e-3)
    assert "mean of 2 readings" in document

    samples, solved = rows(section(document, "samples")), line.solve(12, readings=2).iloc[0]
    expected = solved["estimate"], (solved["upper"] - solved["lower"]) / 2, solved["err"], 2
    np.testing.assert_allclose(np.float64(samples["<b>7"][:4]), expected, atol=0.005)
    assert [own[-1] for own in samples.values()] == [
        *("", "not detected; below the lowest standard", "no reading", "above the highest standard")
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_samples_are_flagged_by_the_limits_for_their_own_number_of_readings(sign):
    fit = bc.fit(X, sign * Y, **CLASSICAL)
    single, mean = fit.limits()["y"].to_numpy(), fit.limits(readings=4)["y"].to_numpy()
    step = sign * 0.01
    between = (single[0] + mean[0]) / 2
    cases = {
        "not detected": single[0] - step,
        "detected, but below the detection limit": single[0] + step,
        "below the quantification limit": single[2] - step,
        "": single[2] + 5 * step,
        "above the highest standard": sign * 19.4,
        "not detected; below the lowest standard": sign * -10,
        "the replicates disagree": [sign * 10, sign * 13],
    }
    assert results(fit, cases)["note"].tolist() == list(cases)
    found = results(fit, {"once": between, "often": [between] * 4})
    assert found["note"].str.contains("not detected").tolist() == [True, False]


def test_a_hook_gives_both_solutions_and_calls_only_the_low_one_undetected():
    fit = bc.fit(X, X * (7 - X) + 0.3 * NOISE, **CLASSICAL | {"order": 2})
    found = results(fit, {"low": 0.2, "wild": 30})
    assert found["sample"].tolist() == ["low", "low", "wild"]
    assert found["note"].str.contains("not detected").tolist() == [True, False, False]
    assert "no solution" in found["note"].iloc[2]
    assert not calibration.sections(fit._review, Assay(fit._fitted))


def test_samples_come_in_any_container(line, folder):
    names, y = ["a", "b", "a"], [8.0, 12.0, 8.2]
    expected = results(line, {"a": [8.0, 8.2], "b": 12.0})
    assert expected["readings"].tolist() == [2, 1]
    for same in (
        pd.Series(y, names),
        pd.DataFrame({"dilution": 1, "Sample": names, "Signal": y}),
        pd.DataFrame({"reading": y}, names),
    ):
        pd.testing.assert_frame_equal(results(line, same), expected)
    # Neither a repeated row number nor a column of days makes replicates.
    for apart in (y, pd.Series(y, [0, 1, 0]), pd.DataFrame({"day": "Monday", "signal": y})):
        assert results(line, apart)["readings"].tolist() == [1, 1, 1]
    assert results(line, folder / "unknowns.csv")["readings"].tolist() == [2, 1, 0, 1]
    (folder / "wells.csv").write_text("Probe;signal\nA1;8,0\nA2;12,5\n")
    wells = results(line, folder / "wells.csv")
    assert (wells["sample"].tolist(), wells["y"].tolist()) == (["A1", "A2"], [8.0, 12.5])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"samples": []}, "no reading"),
        ({"samples": [1, "<LOD"]}, "'<LOD' is not a number"),
        ({"samples": pd.DataFrame({"a": [1], "b": [2]})}, "name that of the readings 'signal'"),
        ({"limits": {"alpha": 0.01}}, "any of false_positive"),
    ],
)
def test_bad_samples_and_limits_write_nothing(line, tmp_path, keywords, message):
    with pytest.raises(bc.InputError, match=message):
        line.report(tmp_path / "report.html", **keywords)
    assert not list(tmp_path.iterdir())


def test_the_commands_give_limits_and_samples(folder, line, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(["limits", ".", "--false-negative", "0.01", "--readings", "2", "--json"]) == 0
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["rows"]).set_index("limit")
    pd.testing.assert_frame_equal(found, line.limits(false_negative=0.01, readings=2))

    fit = ["fit", "run 7.csv", "--out", "again", "--no-report", *FLAGS]
    assert main([*fit, "--samples", "unknowns.csv", "--sample-label", "day", "--json"]) == 0
    (sample,) = json.loads(capsys.readouterr().out)["samples"]
    assert (sample["sample"], sample["readings"]) == ("1", 4)
    for flags, message in {
        "--samples absent.csv": "cannot read 'absent.csv'",
        "--samples unknowns.csv --sample-y OD": "--sample-y: there is no column 'OD'",
        "--samples unknowns.csv --by conc": "cannot go with --by",
        "--sample-y signal": "describes the file of --samples",
        "--precision 20": "--precision must be a share",
    }.items():
        assert main([*fit, "--out", "refused", *flags.split()]) == 2
        assert message in capsys.readouterr().err
    assert not Path("refused").exists()


def test_a_law_reads_its_standards_back_and_counts_those_beyond_its_plateau():
    x = np.repeat([1, 2, 4, 8, 16, 5000.0], 4)
    y = 10 * x / (3 + x) + 0.1 * NOISE
    fit = bc.fit(x, y, law="michaelis_menten", noise="gaussian", engine="fast", draws=100)
    top, half = fit.parameters.loc[["Vmax", "Km"], "estimate"]
    found = pd.Series(np.where(y < top, half * y / (top - y), np.nan)).groupby(x)
    table = recovery.levels(fit._fitted, fit._review.best)
    np.testing.assert_allclose(table["recovery"], found.mean() / table.index, rtol=1e-6)
    assert table["lost"].tolist() == (4 - found.count()).tolist()
    assert table["lost"].iloc[-1] > 0
    assert results(fit, [5, 9.75])["note"].str.contains("uncertain by more").tolist() == [
        False,
        True,
    ]


def test_every_standard_of_a_transformed_line_is_read_back():
    x = 0.05 * (X + 1)
    fit = bc.fit(x, np.exp(Y), y_transform="log", **CLASSICAL)
    found = 0.05 * ((Y - LINE.intercept) / LINE.slope + 1)
    table = recovery.levels(fit._fitted, fit._review.best)
    np.testing.assert_allclose(table["found"], pd.Series(found).groupby(x).mean(), rtol=1e-6)


def test_varying_noise_is_given_as_a_standard_deviation_along_x():
    x = np.repeat(np.arange(5.0), 40)
    sd = 0.1 * 2**x
    y = x + sd * np.random.default_rng(0).normal(size=len(x))
    review = bc.fit(x, y, order=1, noise="varying", engine="fast", draws=100)._review
    blocks = [*model._noise_levels(review.fitted), *model._noise(review)]
    shown = np.float64([own[0] for own in rows(page.fragment(blocks)).values()])
    # The standard deviation of 40 readings errs by a ninth.
    np.testing.assert_allclose(np.log(shown / np.unique(sd)), 0, atol=3 / 9)
    text = words(page.fragment([*blocks, *sampling.summary(review).blocks]))
    assert "change of the noise along x, term 1" in text
    assert "noise_profile" not in text


def test_sound_chains_keep_within_the_rank_envelope():
    chains, draws, runs = 4, 250, 2000
    owner = np.tile(np.repeat(np.arange(chains), draws), (runs, 1))
    by_rank = np.random.default_rng(0).permuted(owner, axis=1)
    even = np.arange(1, chains * draws + 1) / (chains * draws)
    gaps = [np.abs((by_rank == j).cumsum(axis=1) / draws - even).max(axis=1) for j in range(chains)]
    outside = np.sum(np.max(gaps, axis=0) > rank_envelope(chains, draws))
    assert stats.binomtest(int(outside), runs, 1 - ENVELOPE).pvalue > 1e-4
