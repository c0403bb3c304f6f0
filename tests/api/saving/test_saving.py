"""A saved fit comes back whole, and a file that is not one gets a clear message."""

import datetime as dt
import json
import shutil
import subprocess
import sys
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import bayescurve as bc

FIXTURE = Path(__file__).parent / "released" / "line.nc"
RNG = np.random.default_rng(0)
X = np.linspace(1, 5, 30)
Y = 2 + np.sin(X) + 0.05 * RNG.normal(size=30)
INPUTS = RNG.uniform(1, 3, (30, 2))
DATES = pd.date_range("2024-03-20", periods=30, tz="Europe/Berlin")
FITS = {
    "default": {},
    "nuts": {"engine": "nuts"},
    "nuts on the weights": {"engine": "nuts", "order": 3, "alpha": 0.1, "beta": 400.0},
    "robust": {"engine": "nuts", "noise": "robust", "order": 4},
    "varying": {"engine": "nuts", "noise": "varying", "order": 4},
    "robust and varying": {"engine": "fast", "noise": ["robust", "varying"], "order": 4},
    "correlated": {"engine": "nuts", "noise": "correlated", "order": 4},
    "flat": {"order": 3, "prior": "flat"},
    "ridge through": {"alpha": 0.1, "through": (0, 2)},
    "spline": {"basis": "spline"},
    "fourier": {"basis": "fourier", "period": 2 * np.pi},
    "transforms": {"powers": [0, 1, 3], "x_transform": "log", "y_transform": "reciprocal"},
    "extra": {"sigma": np.linspace(0.02, 0.04, 30), "sigma_mode": "extra", "order": 4},
    "covariance": {"sigma": np.eye(30) * 0.002 + 0.001, "sigma_mode": "relative"},
    "surface": {"x": INPUTS, "through": ([1, 1], 2), "max_order": 3},
    "dates": {"x": DATES},
    "durations": {"x": DATES - DATES[0]},
    "constant": {"y": np.full(30, 7.0)},
    "one row": {"x": [1.0], "y": [2.0], "order": 0, "sigma": 0.1},
    "huge": {"y": Y * 1e90},
}


def quick(x=X, y=Y, **options):
    return bc.fit(
        x, y, **{"basis": "polynomial", "engine": "exact", "draws": 100, "chains": 2} | options
    )


def again(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    return bc.load(tmp_path / "fit.nc")


def assert_same(a, b):
    """To the last bit, through every field."""
    if is_dataclass(a):
        assert type(a) is type(b)
        for part in fields(a):
            assert_same(getattr(a, part.name), getattr(b, part.name))
    elif callable(a):
        assert_same(a(), b())
    elif isinstance(a, tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, dict):
        assert list(a) == list(b)
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    elif isinstance(a, pd.Index):
        assert (a.tolist(), a.names, a.dtype) == (b.tolist(), b.names, b.dtype)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        assert a == b


@pytest.mark.parametrize("options", FITS.values(), ids=FITS)
def test_a_loaded_fit_gives_identical_answers(options, tmp_path):
    fit = quick(**options)
    loaded = again(fit, tmp_path)
    assert_same(fit._fitted, loaded._fitted)
    x = options.get("x", X)
    questions = [
        lambda f: f.predict(x),
        lambda f: f.curve_draws(x),
        lambda f: f.coefficients,
        lambda f: f.covariance,
        lambda f: f.residuals,
        lambda f: (f.summary(), f.checks, f.equation(), f.noise_sd, f.x_range, f.log_evidence),
    ]
    if options is FITS["default"] or "noise" in options:
        questions += [lambda f: f.solve(2.5), lambda f: f.derivative(x), lambda f: f.extrema()]
    for question in questions:
        assert_same(question(fit), question(loaded))
    assert fit.idata.identical(loaded.idata)


def test_a_new_process_loads_it_and_saves_over_the_same_path(tmp_path):
    fit, path = quick(), tmp_path / "fit.nc"
    fit.save(path)
    script = (
        "import sys, bayescurve as bc; fit = bc.load(sys.argv[1]); fit.save(sys.argv[1]); "
        "print(fit.predict([0.5, 2.5]).to_csv()); assert 'pymc' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert printed.split() == fit.predict([0.5, 2.5]).to_csv().split()
    assert_same(bc.load(path)._fitted, fit._fitted)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 70, 2, name="line"),
        pd.Index([f"=S{j}/\0µ" for j in range(30)], name=("a", 1)),
        pd.Index([1, "b", (2, "c"), 2.5, None] * 6, dtype=object),
        pd.Index([dt.date(2024, 1, j + 1) for j in range(30)]),
        pd.MultiIndex.from_arrays([list("abc") * 10, DATES], names=["batch", None]),
        pd.CategoricalIndex(list("abc") * 10, ordered=True),
        pd.period_range("2020-01", periods=30, freq="M"),
        pd.interval_range(0, 30),
        DATES,
        DATES.tz_convert(dt.timezone(dt.timedelta(hours=5, minutes=30))).as_unit("ns"),
    ],
    ids=lambda index: f"{type(index).__name__}-{index.dtype}",
)
def test_row_labels_survive(index, tmp_path):
    fit = quick(X, pd.Series(np.where(np.arange(30) == 3, np.nan, Y), index), order=1)
    assert_same(again(fit, tmp_path)._fitted.data, fit._fitted.data)


def test_a_time_zone_keeps_its_summer_time(tmp_path):
    loaded = again(quick(DATES, order=1), tmp_path)
    assert loaded.x_range[1].isoformat() == "2024-04-18T00:00:00+02:00"


def test_hostile_names_survive(tmp_path):
    names = "<script>/=1+1\0\x1b[2J", "cost $ per $m_ \udcff温度"
    data = again(quick(*names, data=dict(zip(names, (X, Y), strict=True))), tmp_path)._fitted.data
    assert (data.axis.name, data.y_name) == names


def test_arviz_opens_the_file_as_it_is(tmp_path):
    import arviz as az

    fit = bc.fit(X, Y, order=3, draws=500)
    fit.save(tmp_path / "fit.nc")
    with az.from_netcdf(tmp_path / "fit.nc") as tree:
        assert set(tree.children) == {*fit.idata.children, "bayescurve"}
        assert tree.attrs["bayescurve_format"] == 4
        assert_same(az.summary(tree, round_to="none"), az.summary(fit.idata, round_to="none"))
        assert tree.posterior.to_dataset().identical(fit.idata.posterior.to_dataset())
        assert tree.log_likelihood["t"].coords.identical(fit.idata.log_likelihood["t"].coords)
        assert tree.sample_stats["diverging"].dtype == bool
        assert tree.log_likelihood["t"].dtype == np.float32
        assert az.loo(tree).elpd == pytest.approx(az.loo(fit.idata).elpd, abs=1e-4)


def test_precise_readings_are_not_rounded_away(tmp_path):
    fit = quick(X, 1e7 + Y)
    fit.save(tmp_path / "fit.nc")
    with h5py.File(tmp_path / "fit.nc") as file:
        assert_same(file["posterior_predictive/t"][...], fit.idata.posterior_predictive["t"].values)


def test_the_file_grows_only_by_the_data(tmp_path):
    x = RNG.random(100_000)
    fit = bc.fit(x, x + RNG.normal(size=len(x)), sigma=1.0, engine="exact")
    assert again(fit, tmp_path).n == len(x)
    assert (tmp_path / "fit.nc").stat().st_size < 9e6 + 16 * len(x)


def test_the_first_format_still_opens():
    """The file holds a straight line through six points with sigma 0.1, under a flat prior."""
    fit = bc.load(FIXTURE)
    row = fit.predict(2.5, sigma=0.5).iloc[0]
    assert fit.coefficients["estimate"].tolist() == pytest.approx([1.057143, 1.977143], abs=1e-6)
    assert [row.estimate, row.curve_err, row.obs_err] == pytest.approx(
        [6.0, 0.1 / 6**0.5, (0.5**2 + 0.1**2 / 6) ** 0.5], abs=1e-9
    )
    assert fit.curve_draws(2.5).mean() == pytest.approx(6.0, abs=5 * 0.041 / 20**0.5)


def rewritten(tmp_path, change):
    """A saved fit with its description changed, as another release would have written it."""
    quick(order=1).save(path := tmp_path / "fit.nc")
    with h5py.File(path, "r+") as file:
        group = file["bayescurve"]
        manifest = json.loads(group["manifest"][...].tobytes())
        change(manifest["fit"]["dict"]["posterior"]["dict"]["model"]["dict"]["curve"]["dict"])
        text = json.dumps(manifest).encode()
        del group["manifest"]
        group["manifest"], group.attrs["crc32"] = np.frombuffer(text, np.uint8), zlib.crc32(text)
    return path


@pytest.mark.parametrize(
    "change",
    [lambda curve: curve.update(z_transform="log"), lambda curve: curve.update(kind="Popen")],
    ids=["key", "kind"],
)
def test_an_unknown_part_is_neither_ignored_nor_built(change, tmp_path):
    with pytest.raises(bc.InputError, match=r"newer bayescurve.*upgrade"):
        bc.load(rewritten(tmp_path, change))


def test_a_newer_format_is_refused(tmp_path):
    path = shutil.copy(FIXTURE, tmp_path)
    with h5py.File(path, "r+") as file:
        file.attrs["bayescurve_format"] = 5
    with pytest.raises(bc.InputError, match=r"newer bayescurve.*format 5"):
        bc.load(path)


def test_foreign_files_are_refused_and_left_alone(tmp_path):
    fit = quick(order=1)
    fit.idata.to_netcdf(tmp_path / "trace.nc")
    (tmp_path / "data.csv").write_text("x,y\n1,2\n")
    for path in (tmp_path / "trace.nc", tmp_path / "data.csv"):
        before = path.read_bytes()
        with pytest.raises(bc.InputError, match="is not a saved fit"):
            bc.load(path)
        with pytest.raises(bc.InputError, match="not overwritten"):
            fit.save(path)
        assert path.read_bytes() == before
    for path in (tmp_path / "absent.nc", tmp_path):
        with pytest.raises(bc.InputError, match="cannot read the saved fit"):
            bc.load(path)


def test_damage_never_changes_an_answer_silently(tmp_path):
    whole, path, expected = FIXTURE.read_bytes(), tmp_path / "fit.nc", bc.load(FIXTURE)._fitted
    with h5py.File(FIXTURE) as file:
        weights = file["bayescurve/solution.posterior.mean"].id.get_offset()

    def flipped(at):
        return whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]

    for content in (whole[:100], whole[:-1], flipped(weights)):
        path.write_bytes(content)
        with pytest.raises(bc.InputError, match="damaged"):
            bc.load(path)
    for at in range(0, len(whole), len(whole) // 60):
        path.write_bytes(flipped(at))
        try:
            loaded = bc.load(path)
        except bc.InputError:
            continue
        assert_same(loaded._fitted, expected)


def test_a_new_process_opens_a_fit_of_the_fast_engine(tmp_path):
    bc.fit(range(6), [1.1, 2.9, 5.2, 6.8, 9.1, 10.9], engine="fast").save(tmp_path / "fit.nc")
    code = "import sys, bayescurve as bc; assert bc.load(sys.argv[1]).n == 6"
    subprocess.run([sys.executable, "-c", code, tmp_path / "fit.nc"], check=True)
