"""A few groups on one plot."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from matplotlib.figure import Figure

import bayescurve as bc
from bayescurve.analysis.plots.style import export

PLAIN = {"by": "run", "order": 1, "noise": "gaussian"}


def table(xs):
    rng = np.random.default_rng(0)
    return pd.concat(
        pd.DataFrame({"run": name, "x": x, "y": j + np.arange(len(x)) + rng.normal(0, 0.1, len(x))})
        for j, (name, x) in enumerate(xs.items())
    ).reset_index(drop=True)


def test_each_group_has_its_rows_curve_band_and_name():
    frame = table({"_blank": np.arange(8.0), "$a^$": 2.0 ** np.arange(8), "third": np.arange(3, 9)})
    fits = bc.fit_many("x", "y", data=frame, **PLAIN)
    ax = fits.plot(Figure().add_subplot(), prob=0.5)
    assert ax.get_xscale() == "linear"  # the doublings alone would have a log scale, with no 0
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(fits)
    assert export(ax.figure, "svg").count(b"$a^$") == 1
    assert len({line.get_color() for line in ax.lines}) == 3
    drawn = zip(fits, ax.lines[::2], ax.lines[1::2], ax.collections, strict=True)
    for name, curve, points, band in drawn:
        assert points.get_xydata() == pytest.approx(frame[frame.run == name][["x", "y"]].to_numpy())
        expected = fits[name].predict(curve.get_xdata(), 0.5)
        assert not expected["extrapolated"].any()
        assert curve.get_ydata() == pytest.approx(expected["estimate"].to_numpy())
        top = band.get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx(expected["curve_upper"].max())


def test_two_groups_with_their_own_clocks_share_a_calendar_and_are_compared(tmp_path):
    days, hours = (pd.date_range(f"2024-01-0{d}", periods=8, freq=f) for d, f in ("1D", "3h"))
    fits = bc.fit_many("x", "y", data=table({"days": days, "hours": hours}), **PLAIN)
    ax = fits.plot(Figure().add_subplot())
    assert ax.lines[3].get_xdata() == pytest.approx(dates.date2num(hours), abs=1e-8)
    fits.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "All groups" in page
    assert "Coefficients by group" in page
    assert "Histogram" not in page
    assert bc.compare(*fits.values(), names=list(fits)).verdict in page


def test_of_many_groups_some_must_be_chosen():
    fits = bc.fit_many("x", "y", data=table(dict.fromkeys(range(13), np.arange(8))), **PLAIN)
    for groups, message in [(None, "1 to 12 groups, not 13"), ([13], "no fitted"), (3, "a list")]:
        with pytest.raises(bc.InputError, match=message):
            fits.plot(groups=groups)
    legend = fits.plot(Figure().add_subplot(), groups=[12, 4]).get_legend()
    assert [text.get_text() for text in (legend.get_title(), *legend.texts)] == ["run", "12", "4"]
