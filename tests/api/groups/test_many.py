"""`fit_many` against each group's own fit, and against least squares."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import polynomial

import bayescurve as bc
from bayescurve.cli import main
from bayescurve.groups import kept, results, scheduling
from bayescurve.options import MANY_FITS

PLAIN = {"basis": "polynomial", "noise": "gaussian"}


def long_table(sizes, *, noise=0.1, shift=0.0, unit=1.0, seed=0):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    u, w = rng.uniform(-1, 1, len(group)), rng.normal(size=(4, len(sizes)))
    s = 0.1 * rng.uniform(0.5, 2, len(u))
    y = 20 + polynomial.polyval(u, w[:, group], tensor=False) + noise * rng.normal(size=len(u))
    frame = pd.DataFrame({"g": group, "x": (u + 1.5 + shift) * unit, "y": y, "s": s})
    return frame.sample(frac=1, random_state=seed)


@pytest.fixture
def looped(monkeypatch):
    """The calls that fell back on a fit of their own."""
    calls = []

    def counting(*args, **keywords):
        calls.append(keywords)
        return bc.fit(*args, **keywords)

    monkeypatch.setattr(results, "fit", counting)
    return calls


def assert_agrees(fits, frame, options, at=None):
    table, predictions = fits.table, fits.predict(at)
    for group, rows in frame.groupby("g"):
        own, row = bc.fit("x", "y", data=rows, **MANY_FITS | options), table.loc[group]
        assert (row.n, row.order) == (own.n, own.order)
        assert row.order_prob == pytest.approx(own.order_probs.max(), abs=1e-3)
        assert row.noise_sd == pytest.approx(own.noise_sd, rel=0.03 / np.sqrt(own.n))
        if own.log_evidence is None:
            assert np.isnan(row.log_evidence)
        else:
            assert row.log_evidence == pytest.approx(own.log_evidence, abs=1e-3)
        assert (row.x_min, row.x_max) == own.x_range
        expected = own.coefficients
        estimate, err = row.filter(regex=r"^w\d").dropna().to_numpy(float).reshape(-1, 2).T
        assert (np.abs(estimate - expected["estimate"]) <= 0.03 * expected["err"]).all()
        np.testing.assert_allclose(err, expected["err"], rtol=0.02)
        found = predictions.loc[[group]].reset_index(drop=True)
        bands = own.predict(found["x"] if at is None else at)
        assert list(found) == list(bands)
        assert found["extrapolated"].equals(bands["extrapolated"])
        for name in ("estimate", "curve_lower", "curve_upper", "obs_lower", "obs_upper"):
            # An interval's end is about two errs out, and further where tails are heavy.
            width = np.maximum(bands["curve_err"], (bands[name] - bands["estimate"]).abs() / 2)
            assert (np.abs(found[name] - bands[name]) <= 0.05 * width).all(), name


BATCHED = {
    "cubic": ([50] * 8, {}, {"order": 3}),
    "unequal": ([12, 30, 12, 31, 400, 30], {}, {"order": 2}),
    "short": ([3, 4, 5, 6, 7, 9, 10, 11] * 2, {}, {"order": 3}),
    "constant": ([2, 5, 30], {}, {"order": 0}),
    "line": ([8, 8, 20, 20], {}, {"order": 1}),
    "mere noise": ([14] * 8, {"noise": 30.0}, {"order": 5}),
    "precise": ([20] * 4, {"noise": 1e-9}, {"order": 3}),
    "far from zero": ([11, 11, 25, 25, 25], {"shift": 2000.0}, {"order": 4}),
    "huge x": ([20] * 3, {"unit": 1e60}, {"order": 3}),
    "automatic": ([6, 10, 10, 40, 40, 40], {}, {}),
    "bounded": ([25] * 6, {"noise": 0.5}, {"max_order": 4}),
    "flat": ([5, 9, 9, 40], {}, {"order": 3, "prior": "flat"}),
    "flat with sigma": ([4, 9, 9], {}, {"order": 3, "prior": "flat", "sigma": "s"}),
    "sigma": ([3, 20, 20, 300], {}, {"order": 3, "sigma": "s"}),
    "one sigma": ([20] * 3, {}, {"sigma": 0.2}),
    "relative": ([20, 20, 300], {}, {"order": 3, "sigma": "s", "sigma_mode": "relative"}),
    "beta": ([20] * 3, {}, {"order": 3, "beta": 50}),
    "log": ([20] * 3, {}, {"order": 2, "x_transform": "log", "y_transform": "log", "sigma": "s"}),
    "reciprocal": ([20] * 3, {}, {"order": 2, "x_transform": "reciprocal", "y_transform": "sqrt"}),
}
LOOPED = {
    "ridge": {"order": 3, "alpha": 1e-3},
    "through": {"order": 3, "through": (0, 20)},
    "powers": {"powers": [0, 1, 3]},
    "spline": {"basis": "spline"},
    "extra": {"order": 2, "sigma": "s", "sigma_mode": "extra"},
}


@pytest.mark.parametrize("case", BATCHED)
def test_a_batch_agrees_with_each_group_s_own_fit(case, looped):
    sizes, shape, options = BATCHED[case]
    frame, options = long_table(sizes, **shape), options | PLAIN
    fits = bc.fit_many("x", "y", by="g", data=frame, **options)
    assert not looped
    assert_agrees(fits, frame, options)


@pytest.mark.parametrize("case", LOOPED)
def test_other_models_go_one_by_one(case):
    frame = long_table([20, 25])
    assert_agrees(bc.fit_many("x", "y", by="g", data=frame, **LOOPED[case]), frame, LOOPED[case])


def test_given_points_and_gaps_are_flagged_as_extrapolated():
    frame = long_table([20] * 3)
    frame.loc[frame.index[frame.g == 1][0], "x"] = 100.0
    fits = bc.fit_many("x", "y", by="g", data=frame, order=2, **PLAIN)
    assert_agrees(fits, frame, {"order": 2} | PLAIN, at=[0.0, 1.5, 50.0])
    with pytest.raises(bc.InputError, match="too far outside"):
        fits.predict([1e90])


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "duration"])
def test_each_group_counts_time_as_its_own_fit_does(zone, looped):
    frame = long_table([20] * 3)
    elapsed = pd.to_timedelta((frame.x * 100.0**frame.g * 60).round(), "s")
    frame["x"] = elapsed if zone == "duration" else pd.Timestamp("2024-03-30", tz=zone) + elapsed
    fits = bc.fit_many("x", "y", by="g", data=frame, order=2, **PLAIN)
    assert not looped
    assert fits.table["x_unit"].nunique() == 3
    assert_agrees(fits, frame, {"order": 2} | PLAIN)
    assert_agrees(fits, frame, {"order": 2} | PLAIN, at=frame.x[frame.g == 0].iloc[:3])


def test_the_flat_prior_gives_least_squares_for_each_column():
    rng = np.random.default_rng(1)
    x, y = np.linspace(0, 3, 15), rng.normal(size=(15, 3000))
    table = bc.fit_many(x, y, order=2, prior="flat", **PLAIN).table
    np.testing.assert_allclose(table[["w0", "w1", "w2"]].T, polynomial.polyfit(x, y, 2), atol=1e-12)


@pytest.mark.parametrize("shift", [0.0, 30.0, 2000.0])
def test_the_coefficients_redraw_the_curve(shift):
    fits = bc.fit_many(
        "x", "y", by="g", data=long_table([12, 30] * 100, shift=shift), order=3, **PLAIN
    )
    bands = fits.predict()
    w = fits.table.loc[bands.index, ["w0", "w1", "w2", "w3"]].to_numpy().T
    drawn = polynomial.polyval(bands["x"].to_numpy(), w, tensor=False)
    miss = (np.abs(drawn - bands["estimate"]) / bands["curve_err"]).groupby("g").max()
    # A miss beyond a tenth of the err is that of the average, which a group's own fit gives too.
    assert miss.max() < 0.5
    for group in miss.nlargest(10).index:
        own = bands.loc[group]
        drawn = polynomial.polyval(own["x"], fits[group].coefficients["estimate"])
        assert (
            miss[group]
            < max((np.abs(drawn - own["estimate"]) / own["curve_err"]).max(), 0.1) + 0.02
        )


def test_readings_without_noise_or_signal():
    x = np.linspace(0, 1, 12)
    table = bc.fit_many(x, np.column_stack([1 + 2 * x, 0 * x + 3, 0 * x]), order=1, **PLAIN).table
    np.testing.assert_allclose(table[["w0", "w1"]], [[1, 2], [3, 0], [0, 0]], atol=1e-12)
    assert (table["noise_sd"] < 1e-12).all()


@pytest.mark.parametrize(
    "options", [{"order": 2} | PLAIN, {"order": 2, "prior": "flat"} | PLAIN, {"powers": [0, 2]}]
)
def test_a_group_that_fails_does_not_stop_the_rest(options):
    good = long_table([12] * 8).sort_values("g").reset_index(drop=True)
    frame = good.astype({"g": object, "y": object})
    frame.loc[1:11, "y"] = np.nan
    frame.loc[13, "y"] = np.inf
    frame.loc[frame.g == 2, "x"] = 1.0
    frame.loc[40, "y"] = "n/a"
    frame.loc[frame.g == 4, "g"] = None
    frame.loc[61, "y"] = np.nan
    fits = bc.fit_many("x", "y", by="g", data=frame, **options)
    assert list(fits) == [5, 6, 7]
    causes = {1: "row 13: inf", 2: "every x is the same", 3: "row 40: 'n/a'", None: "in 12 rows"}
    assert list(fits.failures) == [0, *causes]
    assert all(cause in fits.failures[group] for group, cause in causes.items())
    assert fits.table["error"].notna().tolist() == [True] * 5 + [False] * 3
    assert fits.table.loc[5, ["n", "left_out"]].tolist() == [11, 1]
    alone = bc.fit_many("x", "y", by="g", data=good[good.g > 5], **options).table
    np.testing.assert_allclose(fits.table["w2"].iloc[6:], alone["w2"], rtol=1e-5)
    with pytest.raises(KeyError, match="every x is the same"):
        fits[2]
    assert fits.get(99) is None


def test_too_few_distinct_x_for_a_flat_prior_fail_alone(looped):
    frame = long_table([12] * 3)
    frame.loc[frame.g == 1, "x"] = [1.0, 2.0] * 6
    fits = bc.fit_many("x", "y", by="g", data=frame, order=2, prior="flat", **PLAIN)
    assert "well-separated" in fits.failures[1]
    assert (len(fits), len(looped)) == (2, 1)


def test_the_mapping_holds_the_fit_of_each_group_s_rows():
    frame = long_table([15, 20])
    expected = bc.fit("x", "y", data=frame[frame.g == 1], sigma="s", order=2, engine="exact")
    fits = bc.fit_many("x", "y", by="g", data=frame, sigma="s", order=2, **PLAIN)
    frame.loc[:, "y"] = 0.0
    table = fits.table
    table["n"] = 0
    for own in (fits, pickle.loads(pickle.dumps(fits))):
        pd.testing.assert_frame_equal(own[1].coefficients, expected.coefficients)
        pd.testing.assert_frame_equal(own[1].residuals, expected.residuals)
        assert own.table["n"].sum() == 35
    with pytest.raises(TypeError):
        fits[1] = expected


def test_ways_to_give_the_groups():
    import polars

    frame = long_table([10] * 4).sort_values("g").reset_index(drop=True)
    frame = frame.assign(a=frame.g // 2, b=np.array(["007", "7"])[frame.g % 2])
    x, y = frame.x.to_numpy(), frame.y.to_numpy()
    several = bc.fit_many("x", "y", by=["a", "b"], data=frame, order=1, **PLAIN)
    assert list(several) == [(0, "007"), (0, "7"), (1, "007"), (1, "7")]
    assert several[1, "7"].n == 10
    for fits in (
        bc.fit_many(x, y, by=frame.g.to_numpy(), order=1, **PLAIN),
        bc.fit_many(x, y, by=list(zip(frame.a, frame.b, strict=True)), order=1, **PLAIN),
        bc.fit_many("x", "y", by=[f"s{g}" for g in frame.g], data=frame, order=1, **PLAIN),
        bc.fit_many("x", "y", by=pd.Categorical(frame.g, range(9)), data=frame, order=1, **PLAIN),
        bc.fit_many("x", "y", by="g", data=polars.from_pandas(frame), order=1, **PLAIN),
    ):
        np.testing.assert_array_equal(fits.table["w1"], several.table["w1"])


def test_columns_of_y_share_x_and_its_sigmas():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(9, 3)), columns=["x", "p", "q"])
    frame.loc[3, "q"] = np.nan
    each, covariance = rng.uniform(1, 2, (9, 2)), np.eye(9) + 0.3
    for sigma, own in ((each, each[:, 1]), (each[:, 0],) * 2, (covariance,) * 2):
        fits = bc.fit_many("x", ["p", "q"], data=frame, order=1, sigma=sigma, **PLAIN)
        expected = bc.fit("x", "q", data=frame, order=1, sigma=own, engine="exact")
        assert fits["q"].summary() == expected.summary()
        assert fits.table.loc["q", "log_evidence"] == pytest.approx(expected.log_evidence, abs=1e-3)


def test_several_inputs_and_nuts():
    frame = long_table([20, 20])
    surface = bc.fit_many(["x", "s"], "y", by="g", data=frame, order=1, **PLAIN)
    assert surface.table.loc[1, "x2_max"] == frame.s[frame.g == 1].max()
    assert list(surface.predict())[:2] == ["x1", "x2"]
    sampled = bc.fit_many("x", "y", by="g", data=frame, order=1, engine="nuts", draws=100)
    assert sampled.table.loc[1, "w1"] == sampled[1].coefficients["estimate"][1]
    assert sampled.table.loc[1, "noise"] == sampled[1].noise


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": -1}, "^order"),
        ({"prior": "flat"}, "^a flat prior"),
        ({"noise": "robust", "engine": "exact"}, "engine=.nuts"),
        ({"by": "nothing"}, "no column 'nothing'"),
        ({"by": [1, 2]}, "has no partner"),
        ({"by": 3}, "by must be"),
        ({"by": None}, "give by="),
        ({"by": "x"}, "no group could be fitted"),
        ({"sigma": -1}, "^sigma must be"),
        ({"x": np.ones((4, 2)), "y": np.ones((4, 2)), "by": None}, "share one x"),
        ({"x": [1, 2], "y": np.ones((2, 2)), "sigma": np.eye(2), "by": None}, "could be a cov"),
    ],
)
def test_a_mistake_for_all_groups_is_raised_once(change, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit_many(**{"x": "x", "y": "y", "by": "g", "data": long_table([5, 5])} | change)


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="degree"):
        bc.fit_many("x", "y", by="g", data=long_table([5]), degree=2)


def test_parts_change_nothing_and_bound_the_memory(monkeypatch):
    def peak(count):
        y = np.random.default_rng(0).normal(size=(20, count))
        tracemalloc.start()
        table = bc.fit_many(np.arange(20), y, order=3, **PLAIN).table
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used, table

    _, whole = peak(3000)
    monkeypatch.setattr(scheduling, "PART_ROWS", 20_000)
    (small, parted), (large, _) = peak(3000), peak(9000)
    pd.testing.assert_frame_equal(parted, whole, rtol=1e-4, atol=1e-6)
    assert large - small < 10 * 6000 * 20 * 8  # a few copies of the further readings


def test_groups_are_spread_over_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask.dataframe

    frame = long_table([15, 20] * 20).reset_index(drop=True)
    frame.loc[frame.g == 3, "x"] = 1.0
    frame["g"] = frame.g.map("s{:02}".format).mask(frame.g == 5)
    here = bc.fit_many("x", "y", by="g", data=frame, order=2, sigma="s", **PLAIN)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        options = {
            "by": "g",
            "order": 2,
            "sigma": "s",
            "scheduler": cluster.scheduler_address,
        } | PLAIN
        spread = bc.fit_many("x", "y", data=frame, **options)
        with distributed.Client(cluster) as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(executed) == 2
        assert min(executed.values()) > 0
        lazy = bc.fit_many("x", "y", data=dask.dataframe.from_pandas(frame, 5), **options)
        frame.to_csv(tmp_path / "in.csv", index=False)
        flags = [f"--{name}={value}" for name, value in options.items()]
        assert main(["fit", f"{tmp_path}/in.csv", *flags, f"--out={tmp_path}", "--no-report"]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "groups.csv").w2, here.table.w2, rtol=1e-4)
    pd.testing.assert_frame_equal(spread.table, here.table, rtol=1e-4)
    expected = here.table.sort_index().reset_index(drop=True)
    pd.testing.assert_frame_equal(lazy.table.reset_index(drop=True), expected, rtol=1e-4)
    assert dict(lazy.failures).keys() == {"s03", None}
    pd.testing.assert_frame_equal(lazy["s07"].coefficients, here["s07"].coefficients)


@pytest.mark.parametrize(("room", "again"), [(kept.MOST_BYTES, 0), (1, 3)])
def test_fits_are_kept_for_later_questions_as_far_as_there_is_room(
    looped, monkeypatch, room, again
):
    monkeypatch.setattr(kept, "MOST_BYTES", room)
    frame, options = long_table([15, 15, 15]), {"noise": "gaussian"}
    fits = bc.fit_many("x", "y", by="g", data=frame, **options)
    predictions = fits.predict([1.0, 2.0])
    assert len(looped) == 3 + again
    assert list(predictions.index.unique()) == list(fits)
    for group, rows in frame.groupby("g"):
        own = bc.fit("x", "y", data=rows, **MANY_FITS | options)
        assert fits[group].equation() == own.equation()
        np.testing.assert_array_equal(predictions.loc[group], own.predict([1.0, 2.0]))
    assert pickle.loads(pickle.dumps(fits)).predict([1.0, 2.0]).equals(predictions)
