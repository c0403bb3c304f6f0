"""The figures show the numbers that the fit returns, and leave the user's Matplotlib alone."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot
from matplotlib.figure import Figure
from PIL import Image

import bayescurve as bc
from bayescurve.analysis import plots

RNG = np.random.default_rng(0)
X = np.linspace(1, 5, 40)
Y = 2 + np.sin(X) + 0.05 * RNG.normal(size=40)
CURVE, READING = "band: the curve", "band: a new reading"


def fit(x=X, y=Y, **options):
    return bc.fit(x, y, engine="exact", draws=100, **options)


def drawn(result, **options):
    return result.plot(Figure().add_subplot(), **options)


def labelled(ax, ending):
    return [artist for artist in ax.get_children() if str(artist.get_label()).endswith(ending)]


def band(ax, ending):
    """x, lower and upper of a filled band."""
    (polygon,) = labelled(ax, ending)
    edges = pd.DataFrame(polygon.get_paths()[0].vertices).groupby(0)[1]
    return edges.min().index.to_numpy(), edges.min().to_numpy(), edges.max().to_numpy()


@pytest.mark.parametrize(
    ("options", "prob"),
    [
        ({}, 0.95),
        ({"sigma": 0.03 * X}, 0.8),
        ({"x_transform": "log", "y_transform": "reciprocal", "order": 4}, 0.9),
        ({"through": (0, 2)}, 0.5),
        ({"basis": "fourier", "period": 2 * np.pi}, 0.95),
    ],
)
def test_drawn_bands_equal_the_returned_intervals(options, prob):
    result = fit(**options)
    ax = drawn(result, prob=prob)
    for name, ending in (("curve", CURVE), ("obs", READING)):
        x, lower, upper = band(ax, f"{prob:.0%} {ending}")
        expected = result.predict(x, prob)
        np.testing.assert_allclose(lower, expected[f"{name}_lower"], rtol=1e-12)
        np.testing.assert_allclose(upper, expected[f"{name}_upper"], rtol=1e-12)
    np.testing.assert_allclose(labelled(ax, "fitted curve")[0].get_ydata(), expected["estimate"])
    assert x[0] < result.x_range[0] < result.x_range[1] < x[-1]
    assert ax.get_ylim()[0] < Y.min() < Y.max() < ax.get_ylim()[1]


def test_residual_and_slope_figures_equal_their_tables():
    result = fit()
    ax = drawn(result, kind="residuals")
    x, lower, _ = band(ax, READING)
    expected = result.predict(x)
    np.testing.assert_allclose(lower, expected["obs_lower"] - expected["estimate"])
    np.testing.assert_allclose(labelled(ax, "data")[0].get_ydata(), result.residuals["residual"])
    x, *edges = band(drawn(result, kind="slope", prob=0.9), "90% band")
    np.testing.assert_allclose(np.transpose(edges), result.derivative(x, 0.9)[["lower", "upper"]])


def test_order_and_correlation_figures_equal_their_tables():
    result = fit()
    heights = [bar.get_height() for bar in drawn(result, kind="orders").patches]
    np.testing.assert_allclose(heights, result.order_probs)
    line = fit(order=1, prior="flat")
    image = drawn(line, kind="correlation").images[0].get_array()
    assert image[0, 1] == pytest.approx(-X.mean() / np.sqrt(np.mean(X**2)))


def test_every_kind_draws_on_the_users_axes_and_changes_nothing_else():
    result, windows = fit(), pyplot.get_fignums()
    before = dict(matplotlib.rcParams)
    for kind in plots.KINDS:
        ax, other = Figure().subplots(2)
        assert result.plot(ax, kind=kind) is ax
        assert ax.has_data() or ax.child_axes[0].has_data()
        assert not other.has_data()
    plots.picture(result._review)
    assert dict(matplotlib.rcParams) == before
    assert pyplot.get_fignums() == windows


def test_without_axes_a_pyplot_figure_opens_unless_the_figure_is_refused():
    windows = pyplot.get_fignums()
    with pytest.raises(bc.InputError, match="only one"):
        fit(chains=1).plot(kind="rank")
    assert pyplot.get_fignums() == windows
    ax = fit().plot()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_a_second_fit_leaves_the_first_in_view():
    ax = fit(X + 10, Y + 10).plot(drawn(fit()))
    assert ax.get_xlim()[0] < 1 < 15 < ax.get_xlim()[1]
    assert ax.get_ylim()[0] < Y.min() < Y.max() + 10 < ax.get_ylim()[1]
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_lie_where_matplotlib_puts_the_users_own(zone):
    days = pd.date_range("2024-03-01", periods=40, freq="3D", tz=zone)
    ax = drawn(fit(days))
    placed = labelled(ax, "data")[0].get_xdata()
    np.testing.assert_allclose(placed, dates.date2num(days.to_pydatetime()), rtol=0, atol=1e-9)
    assert "Apr" in [tick.get_text() for tick in ax.get_xticklabels()]


def test_durations_are_counted_in_a_named_unit():
    ax = drawn(fit(pd.to_timedelta(np.arange(40), "min")))
    assert ax.get_xlabel() == "x in minutes"
    np.testing.assert_allclose(labelled(ax, "data")[0].get_xdata(), np.arange(40))


def test_log_axes_follow_transforms_that_span_a_decade():
    wide = drawn(fit(10**X, np.exp(3 * Y), x_transform="log", y_transform="log"))
    narrow = drawn(fit(x_transform="log", y_transform="log"))
    assert (wide.get_xscale(), wide.get_yscale()) == ("log", "log")
    assert (narrow.get_xscale(), narrow.get_yscale()) == ("linear", "linear")


def test_a_band_without_an_upper_end_is_still_drawn():
    result = fit([1, 2, 3, 40], [1, 3, 2, 50], y_transform="reciprocal")
    ax = drawn(result)
    x, _, upper = band(ax, READING)
    endless = np.isinf(result.predict(x)["obs_upper"])
    assert endless.any()
    assert (upper[endless] > ax.get_ylim()[1]).all()


def test_sigmas_are_error_bars_unless_they_are_only_relative():
    sigma = 0.02 * X
    for stated in (sigma, np.diag(sigma**2)):
        bars = drawn(fit(sigma=stated)).containers[0].lines[2][0].get_segments()
        np.testing.assert_allclose(np.array(bars)[:, :, 1], np.c_[Y - sigma, Y + sigma])
    assert not drawn(fit(sigma=sigma, sigma_mode="relative")).containers


def test_errors_in_x_are_horizontal_bars():
    ax = drawn(bc.fit(X, Y, x_sigma=0.02 * X, order=1, draws=100))
    bars = np.array(ax.containers[0].lines[2][0].get_segments())
    np.testing.assert_allclose(bars[:, :, 0], np.c_[0.98 * X, 1.02 * X])


def test_an_outlier_is_ringed():
    y = Y + 3 * (np.arange(40) == 17)
    for kind in ("curve", "residuals", "leave_one_out"):
        assert labelled(drawn(fit(y=y), kind=kind), "outlier")[0].get_xdata().tolist() == [X[17]]


def test_all_that_predict_calls_extrapolated_is_hatched():
    result = fit(np.append(X, 500), np.append(Y, 3))
    ax = drawn(result)
    x, hatched = band(ax, CURVE)[0], False
    for span in labelled(ax, "extrapolated"):
        hatched |= (x > span.get_x() + 1e-9) & (x < span.get_x() + span.get_width() - 1e-9)
    np.testing.assert_array_equal(hatched[1:-1], result.predict(x)["extrapolated"][1:-1])
    assert ax.get_xscale() == "log"


def test_several_inputs_show_observed_against_fitted():
    inputs = RNG.uniform(1, 3, (40, 2))
    y = inputs.prod(axis=1) + 0.1 * RNG.normal(size=40)
    result = fit(inputs, y)
    ax, expected = drawn(result), result.predict(inputs)
    np.testing.assert_allclose(labelled(ax, "data")[0].get_xydata(), np.c_[expected["estimate"], y])
    np.testing.assert_allclose(band(ax, READING)[2], expected.sort_values("estimate")["obs_upper"])
    with pytest.raises(bc.InputError, match="single x"):
        drawn(result, kind="slope")


def test_a_crowd_is_a_density_of_every_point_under_the_bands():
    x = RNG.uniform(0, 6, 20_000)
    ax = drawn(fit(x, np.sin(x) + 0.2 * RNG.normal(size=len(x))))
    mesh = ax.collections[0]
    assert mesh.get_array().sum() == len(x)
    assert mesh.get_zorder() < labelled(ax, READING)[0].get_zorder()


@pytest.mark.parametrize("name", ["<script>", "=1+1", "cost $ per $m_", r"$\frac$", "温度 (℃) 🌡"])
def test_names_are_drawn_as_they_are(name):
    result = bc.fit(name, f"{name}!", data={name: X, f"{name}!": Y}, engine="exact")
    ax = drawn(result)
    ax.figure.savefig(io.BytesIO(), format="png")
    assert (ax.get_xlabel(), ax.get_ylabel()) == (name, f"{name}!")


def test_the_picture_is_a_png_that_the_users_style_does_not_reach():
    review = fit()._review
    plain = plots.picture(review)
    with matplotlib.rc_context({"figure.facecolor": "black", "text.usetex": True}):
        assert plots.picture(review) == plain
    assert Image.open(io.BytesIO(plain)).format == "PNG"


@pytest.mark.parametrize(
    ("doses", "scale"), [([0, 10, 20, 40, 80, 160], "symlog"), ([0, 10, 20, 30, 40, 160], "linear")]
)
def test_doublings_with_a_control_get_a_log_axis(doses, scale):
    x = np.repeat(doses, 2)
    ax = drawn(fit(x, 4 / (1 + x / 40) + 0.1 * np.sin(np.arange(12))))
    assert ax.get_xscale() == scale
    assert 0 in ax.get_xticks()
