"""A stream gives the answer of the fit in memory, and its checks hold on the sample."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import Chebyshev
from scipy.signal import lfilter

import bayescurve as bc
from bayescurve.models.linear import reduction
from bayescurve.streams import streaming, tally

N = 12_000
PLAIN = {"engine": "exact", "basis": "polynomial"}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(tally, "KEPT", 1500)
    monkeypatch.setattr(tally, "RUN", 10)
    monkeypatch.setattr(streaming, "BATCH", 1000)


def blocks(*columns, size=700):
    for start in range(0, len(columns[0]), size):
        yield tuple(column[start : start + size] for column in columns)


def stream(*columns, size=700, **options):
    return bc.fit_stream(blocks(*columns, size=size), **PLAIN | options)


def in_memory(x, y, **options):
    return bc.fit(x, y, **PLAIN | options)


def wave(seed=0, n=N, noise=0.1):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(1, 4, n))
    return x, 3 + np.sin(2 * x) + rng.normal(0, noise, n)


def assert_same(streamed, held, at):
    assert streamed._fitted.data.streamed is not None
    assert (streamed.n, streamed.order, streamed.x_range) == (held.n, held.order, held.x_range)
    assert streamed._fitted.data.axis == held._fitted.data.axis
    assert streamed.log_evidence == pytest.approx(held.log_evidence, abs=1e-6)
    ours, theirs = streamed.predict(at), held.predict(at)
    assert (np.abs(ours.estimate - theirs.estimate) <= 1e-6 * theirs.curve_err + 1e-13).all()
    np.testing.assert_allclose(ours.curve_err, theirs.curve_err, rtol=1e-6, atol=1e-13)


def failed(fit):
    return [check.name for check in fit.checks if not check.passed]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": 7, "prior": "flat"},
        {"order": 5, "alpha": 0.01, "beta": 100.0},
        {"through": (0.0, 3.0)},
        {"powers": [0, 1, 3]},
        {"x_transform": "reciprocal", "y_transform": "log", "sigma": 0.1},
        {"basis": "fourier", "period": np.pi, "max_order": 3},
    ],
    ids=str,
)
def test_sorted_rows_give_the_answer_in_memory(options):
    x, y = wave()
    fit = stream(x, y, **options)
    assert_same(fit, in_memory(x, y, **options), x[::1000])
    assert "12,000 rows used" in fit.summary()


def test_sigmas_several_inputs_and_a_spline():
    x, y = wave()
    sigma = 0.05 + 0.02 * x
    assert_same(stream(x, y, sigma), in_memory(x, y, sigma=sigma), x[::1000])
    both = np.column_stack([x, np.arange(N) // 4000])  # the second input starts out constant
    assert_same(stream(both, y, order=2), bc.fit(both, y, order=2, engine="exact"), both[::1000])
    spline = {"basis": "spline", "order": 20}
    held = bc.fit(x, y, engine="exact", **spline)
    assert_same(stream(x, y, x_range=(x[0], x[-1]), **spline), held, x[::1000])
    roomy = stream(x, y, x_range=(0, 5), **spline)
    assert roomy.predict([0.5, 2.0]).extrapolated.tolist() == [True, False]


@pytest.mark.parametrize("step", [1, -1])
def test_a_range_that_widens_by_twelve_decades(step):
    x = np.geomspace(1e-6, 1e6, N)[::step]
    y = np.cos(x / 3e5) + np.random.default_rng(1).normal(0, 0.01, N)
    assert_same(stream(x, y), in_memory(x, y), x[::1000])


def test_faint_noise_survives_hundreds_of_widenings(monkeypatch):
    monkeypatch.setattr(streaming, "BATCH", 40)
    x = np.linspace(0, 1, N)
    noise = np.random.default_rng(2).normal(0, 1e-10, N)
    fit = stream(x, Chebyshev(np.ones(10), (0, 1))(x) + noise, size=40)
    assert fit.order == 9
    assert fit.noise_sd == pytest.approx(noise.std(), rel=2e-3)


def test_threads_reduce_as_exactly_as_one_factorisation():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 1, 2 * reduction.SHARE + 5)
    noise, sigma = rng.normal(0, 1e-10, len(x)), rng.uniform(0.5, 2, len(x))
    y = Chebyshev(np.ones(10), (0, 1))(x) + sigma * noise
    fit = bc.fit(x, y, order=9, prior="flat", sigma=sigma, sigma_mode="relative", engine="exact")
    direct = Chebyshev.fit(x, y, 9, w=1 / sigma)
    np.testing.assert_allclose(fit.predict(x[:9]).estimate, direct(x[:9]), rtol=0, atol=1e-13)
    assert fit._fitted.posterior.variance[0] == pytest.approx(noise.var(), rel=1e-3, abs=0)


def test_odd_first_blocks_and_true_counts():
    x, y = wave()
    x[:4000], y[:1400], y[5000:5003] = 2.5, np.nan, np.nan
    fit = bc.fit_stream([([], []), *blocks(x, y)], **PLAIN)
    assert_same(fit, in_memory(x, y), x[::1000])
    assert "1,403 rows left out" in " ".join(fit.summary().split())
    assert "1,398 more" in " ".join(fit.summary().split())


@pytest.mark.parametrize("options", [{}, {"basis": "fourier", "period": "7h", "order": 2}], ids=str)
@pytest.mark.parametrize("step", [1, -1])
def test_dates_get_the_origin_and_unit_that_they_have_in_memory(step, options):
    seconds = np.geomspace(1, 3e6, N)[::step]
    when = pd.Series(pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(seconds, "s"))
    y = np.sin(seconds * 2 * np.pi / 25_200) * bool(options) + seconds / 3e6 + wave()[1] % 0.1
    when[:700], y[seconds < 1.1] = pd.NaT, np.nan
    parts = [
        (a.dt.tz_convert("UTC") if j > 3 else a, b) for j, (a, b) in enumerate(blocks(when, y))
    ]
    fit = bc.fit_stream(parts, **PLAIN | options)
    assert_same(fit, in_memory(when, y, **options), when[1000::1000])


def test_a_short_stream_is_the_fit_in_memory():
    x, y = wave(n=200)
    y[7] = np.nan
    fit, held = stream(x, y, size=9, basis="auto"), bc.fit(x, y, engine="exact")
    assert fit.summary() == held.summary()
    pd.testing.assert_frame_equal(fit.residuals, held.residuals)


def test_a_reused_buffer_is_copied_at_once():
    x, y = wave()

    def refilled(buffer):
        for buffer[:] in blocks(x, y, size=100):
            yield tuple(buffer)

    assert_same(bc.fit_stream(refilled(np.empty((2, 100))), **PLAIN), stream(x, y), x[:3])


def test_the_sample_is_seeded_even_and_holds_the_extremes():
    x, y = wave()
    rows = stream(x, y).residuals
    assert rows.columns.name == "sample of 12,000 rows"
    np.testing.assert_array_equal(rows.y, y[rows.index])
    assert {0, N - 1, y.argmax(), y.argmin()} <= set(rows.index)
    assert abs(np.mean(rows.index) / N - 0.5) < 4 * np.sqrt(1 / 12 / 150)  # 150 runs
    assert len(rows.index.intersection(stream(x, y, size=333).residuals.index)) >= 1500
    assert len(rows.index.intersection(stream(x, y, seed=1).residuals.index)) < 600


def test_memory_does_not_grow_with_the_stream():
    def peak(count):
        tracemalloc.start()
        bc.fit_stream((wave(j, 4000) for j in range(count)), order=3, engine="exact")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(60) < 1.2 * peak(6)


def test_clean_streams_pass_and_each_fault_is_named():
    x, y = wave()
    assert failed(stream(x, y, sigma=0.1)) == []
    assert failed(stream(x, 1 + x**2)) == []
    assert failed(stream(x, y, sigma=0.07)) == ["stated noise"]
    assert failed(stream(x, y + 50 * (np.arange(N) == 4321)))[0] == "outliers"
    drift = lfilter([0.05], [1, -0.8], np.random.default_rng(4).normal(size=N))
    assert "autocorrelation" in failed(stream(np.linspace(0, 1, N), drift))


def test_faults_that_only_all_rows_show():
    n, rng = 150_000, np.random.default_rng(5)
    x, noise = rng.uniform(-1, 1, n), rng.normal(0, 1, n)
    bent = stream(x, x + 0.07 * x**2 + noise, size=50_000, order=1)
    assert failed(bent) == ["order"]
    assert failed(bc.fit("x", "y", data=bent.residuals, order=1, engine="exact")) == []
    assert failed(stream(x, x + 0.025 + noise, size=50_000, through=(0, 0)))[0] == "fixed point"

    y = 1000 * x + noise
    unseen = np.setdiff1d(np.flatnonzero(abs(x) < 0.1), stream(x, y, size=n).residuals.index)
    y[unseen[:3]] += 300
    assert failed(stream(x, y, size=n)) == ["sample"]


def test_a_sparse_tail_is_no_gap_and_a_real_gap_is_exact():
    x, y = wave()
    x[5000:5020] = np.linspace(10, 1000, 20)
    assert stream(x, y, order=1)._fitted.gap is None
    x[5000:5020] = 1000
    assert stream(x, y, order=1)._fitted.gap == (x[-1], 1000)


def test_it_is_sampled_saved_and_reported(tmp_path):
    x, y = wave()
    y[:1200] = np.nan
    fit = bc.fit_stream(blocks(x, y), order=6, prior="flat", engine="exact", draws=100)
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    assert (loaded.n, loaded.summary()) == (10_800, fit.summary())
    assert loaded.idata["observed_data"].attrs["rows_fitted"] == 10_800
    loaded.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"a sample of {len(fit.residuals):,} of them" in page
    assert "which is rounding" in page  # the MAP beside least squares on all rows


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    stream(*wave(), progress=True)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    stream(*wave(), progress=True)
    assert "Reading blocks" in capsys.readouterr().err


GOOD = [1.0, 2.0, 3.0], [1.0, 2.0, 4.0]
DAYS = pd.date_range("2024-01-01", periods=3)
PAIR = pd.DataFrame({"a": GOOD[0], "b": [5.0, 3.0, 4.0]})


@pytest.mark.parametrize(
    ("chunks", "options", "message"),
    [
        ([GOOD], {"x_sigma": 0.1}, "x_sigma needs all rows"),
        ([GOOD], {"sigma": 0.1, "sigma_mode": "extra"}, "needs all rows"),
        ([(*GOOD, np.eye(3))], {}, "covariance matrix"),
        ([GOOD], {"sigma": [1, 1, 1]}, "come in its blocks"),
        ([(*GOOD, 0.1)], {"sigma": 0.1}, "give it once"),
        ([GOOD], {"basis": "spline"}, "x_range"),
        ([GOOD], {"x_range": (0, 1)}, "go together"),
        ([GOOD], {"basis": "spline", "x_range": (0, 2.5)}, "row 2: 3.0 lies outside"),
        ([], {}, "no blocks"),
        ([([1.0], [np.nan])], {}, "no row with a value"),
        ([np.ones((3, 2))], {}, "block 0 is not"),
        ([GOOD, (pd.Series([1, 2]), [1, np.inf])], {}, "row 4: inf is not finite"),
        ([GOOD, ([1, 2], [1])], {}, "row 4 has no partner"),
        ([GOOD, ([1, -2], [1, 1])], {"x_transform": "log"}, "row 4: the log"),
        ([GOOD, (*GOOD, 0.1)], {}, "row 3 differs"),
        ([(PAIR, GOOD[1]), (PAIR[["b", "a"]], GOOD[1])], {"order": 1}, "row 3 .* one order"),
        ([GOOD, (DAYS, GOOD[1])], {}, "row 3: .* kind of x"),
        ([(DAYS, GOOD[1]), (DAYS.tz_localize("UTC"), GOOD[1])], {}, "row 3: .* kind of x"),
    ],
)
def test_refusals(chunks, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit_stream(chunks, **options)


def test_an_unknown_keyword_is_refused_before_any_row_is_read():
    chunks = iter([GOOD])
    with pytest.raises(TypeError, match="degree"):
        bc.fit_stream(chunks, degree=3)
    assert next(chunks) is GOOD


def test_a_short_stream_is_sampled_as_in_memory_under_any_noise():
    x, y = wave(n=60)
    options = {"engine": "nuts", "order": 4, "noise": "robust", "draws": 200}
    streamed, held = stream(x, y, size=25, **options), in_memory(x, y, **options)
    assert "convergence" in [check.name for check in streamed.checks]
    pd.testing.assert_frame_equal(streamed.predict(x), held.predict(x))
