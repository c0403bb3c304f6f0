"""A law on many rows, through every door, against least squares on all of them."""

import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from law_cases import decay
from scipy import optimize, signal

import bayescurve as bc
from bayescurve.cli import large, main
from bayescurve.models.engines.laws import large as engine
from bayescurve.streams import streaming, tally

ROWS = 12_000
X = np.random.default_rng(0).uniform(0, 10, ROWS)
NOISE = np.random.default_rng(1).normal(size=ROWS)
Y = decay(X, 5, 3, 1) + 0.5 * NOISE
GAUSSIAN = {"engine": "fast", "noise": "gaussian", "draws": 500}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that the sample is a sixth of the rows, and its own answer would fail these tests."""
    monkeypatch.setattr(tally, "KEPT", 4000)
    monkeypatch.setattr(streaming, "BATCH", 5000)
    monkeypatch.setattr(engine, "SAMPLED_ROWS", 2000)


def blocks(x, y):
    return ((x[i : i + 2500], y[i : i + 2500]) for i in range(0, len(y), 2500))


def assert_least_squares(table, function, x, y, start, sigma=None, within=0.15):
    """2,000 draws give an estimate to 0.03 of its err, and that err to 2.5%."""
    best, covariance = optimize.curve_fit(function, x, y, start, sigma)
    errors = np.sqrt(np.diag(covariance))
    np.testing.assert_array_less(np.abs(table["estimate"] - best), within * errors)
    np.testing.assert_allclose(table["err"], errors, rtol=0.12)


@pytest.mark.parametrize("door", ["memory", "stream", "dask"])
def test_every_row_counts(door):
    fit = {
        "memory": lambda: bc.fit(X, Y, law="decay", **GAUSSIAN),
        "stream": lambda: bc.fit_stream(blocks(X, Y), law=decay, **GAUSSIAN),
        "dask": lambda: bc.fit(*(da.from_array(v, 5000) for v in (X, Y)), law="decay", **GAUSSIAN),
    }[door]()
    assert_least_squares(fit.parameters, decay, X, Y, [5, 3, 1])
    assert fit.n == ROWS
    assert fit.noise_sd == pytest.approx(0.5 * NOISE.std(), rel=1e-3)


def test_a_large_file_is_read_in_blocks_and_its_fit_is_saved(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(large, "is_large", lambda source: True)
    pd.DataFrame({"t": X, "v": Y}).to_csv("run.csv", index=False)
    command = (
        "fit run.csv --law decay --engine fast --noise gaussian --draws 500 --no-report --json"
    )
    assert main(command.split()) == 0
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["parameters"]).T
    assert_least_squares(table, decay, X, Y, [5, 3, 1])
    saved = bc.load("run/fit.nc")
    assert len(saved.residuals) < saved.n == ROWS


def test_several_inputs():
    def rate(x, v, k, ki):
        return v * x[0] / (k * (1 + x[1] / ki) + x[0])

    x = np.random.default_rng(2).uniform(1, 5, (ROWS, 2))
    y = rate(x.T, 9, 2, 3) + 0.2 * NOISE
    fit = bc.fit_stream(blocks(x, y), law=rate, **GAUSSIAN)
    assert_least_squares(fit.parameters, rate, x.T, y, [9, 2, 3])


def test_more_cycles_than_cells_could_follow():
    def wave(x, a, w):
        return a * np.sin(w * x)

    y = wave(X, 1, 300) + 0.5 * NOISE
    fit = bc.fit_stream(blocks(X, y), law=wave, start={"w": 300}, **GAUSSIAN)
    assert_least_squares(fit.parameters, wave, X, y, [1, 300])


def test_the_first_blocks_may_share_one_x():
    x = np.sort(np.where(X < 5, 0.0, X.round() - 4))
    y = decay(x, 5, 3, 1) + 0.5 * NOISE
    fit = bc.fit_stream(blocks(x, y), law="decay", **GAUSSIAN)
    assert_least_squares(fit.parameters, decay, x, y, [5, 3, 1])
    with pytest.raises(bc.InputError, match="every x is the same"):
        bc.fit_stream(blocks(0 * x, y), law="decay", **GAUSSIAN)


def test_the_evidence_is_that_of_all_rows(monkeypatch):
    pooled = bc.fit(X[:4000], Y[:4000], law="decay", **GAUSSIAN)
    monkeypatch.setattr(engine, "SAMPLED_ROWS", ROWS)
    whole = bc.fit(X[:4000], Y[:4000], law="decay", **GAUSSIAN | {"draws": 100})
    assert pooled.log_evidence == pytest.approx(whole.log_evidence, abs=0.3)


def test_each_row_is_weighted_by_its_noise():
    curve = decay(X, 5, 3, 1)
    y = curve * (1 + 0.1 * NOISE)
    fit = bc.fit_stream(blocks(X, y), law="decay", noise="proportional", draws=500)
    assert_least_squares(fit.parameters, decay, X, y, [5, 3, 1], curve, within=0.3)
    assert "knee" in fit.idata.posterior


@pytest.mark.long
def test_a_stream_chooses_its_noise_and_nuts_samples_what_is_left():
    y = Y + 40 * (np.arange(ROWS) % 50 == 0)
    fit = bc.fit_stream(blocks(X, y), law="decay")
    sound = np.arange(ROWS) % 50 > 0
    assert fit.noise == "robust"
    assert_least_squares(fit.parameters, decay, X[sound], Y[sound], [5, 3, 1], within=0.6)
    assert all(check.passed for check in fit.checks)


@pytest.mark.long
def test_correlated_noise_widens_a_stream_as_it_does_a_fit_in_memory():
    x = np.linspace(0, 10, ROWS)
    y = decay(x, 5, 3, 1) + signal.lfilter([0.1], [1, -0.8], NOISE)
    keywords = {"law": "decay", "noise": "correlated", "engine": "fast"}
    stream, whole = bc.fit_stream(blocks(x, y), **keywords), bc.fit(x, y, **keywords)
    found, expected = stream.parameters, whole.parameters
    np.testing.assert_array_less(abs(found["estimate"] - expected["estimate"]), expected["err"] / 3)
    np.testing.assert_allclose(found["err"], expected["err"], rtol=0.2)
