"""Many curves of one law, with the noise chosen and the checks made for all at once."""

import numpy as np
import pytest
from law_cases import CASES
from scipy import signal

import bayescurve as bc
from bayescurve.analysis.validation import refit
from bayescurve.groups import results
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.noise.parts import Part
from bayescurve.models.rows import Rows
from bayescurve.models.selection.odds import NOISES

DOSES = np.repeat(np.geomspace(1e-9, 1e-4, 12), 2)


def plate(law, x, count, seed=0):
    """In turn: clean, an outlier, proportional noise, a wave, correlated noise and skewed noise."""
    case, rng = CASES[law], np.random.default_rng(seed)
    curve, rows = case.function(x, **case.truth), np.arange(len(x))
    faults = [
        lambda e: e,
        lambda e: e + rng.uniform(4, 12) * (rows == rng.integers(len(x))),
        lambda e: e * np.hypot(0.5, rng.uniform(1, 6) * curve / curve.max()),
        lambda e: e + rng.uniform(1, 3) * np.sin(12 * rows / len(x)),
        lambda e: signal.lfilter([1], [1, -0.6], e),
        lambda e: 2 * np.exp(0.6 * e) - 2.4,
    ]
    noise = [faults[g % len(faults)](rng.normal(size=len(x))) for g in range(count)]
    return (curve + case.noise / 2 * np.array(noise)).T


def verdict(fit):
    return fit.noise, ", ".join(own.name for own in fit.checks if not own.passed) or "passed"


@pytest.fixture
def alone(monkeypatch):
    """The groups that get a fit of their own. Each of those weighs every noise in full."""
    found, one_by_one = [], results._one_by_one

    def recorded(groups, positions, *rest):
        found.extend(positions)
        return one_by_one(groups, positions, *rest)

    monkeypatch.setattr(results, "_one_by_one", recorded)
    monkeypatch.setattr(refit, "_is_plain", lambda *_: False)
    return found


def test_the_table_has_the_noise_and_the_checks_of_each_fit(alone):
    fits = bc.fit_many(DOSES, plate("logistic4", DOSES, 7), law="logistic4", draws=250)
    table = fits.table
    together = [g for g in fits if g not in alone]
    assert {0, 6} <= set(together)
    assert table["noise"][alone].ne("gaussian").any()
    assert table["checks"][together].str.contains("law").any()
    for g in together:
        assert (table["noise"][g], table["checks"][g]) == verdict(fits[g])


@pytest.mark.long
@pytest.mark.parametrize(("law", "x"), [("logistic4", DOSES), ("decay", np.linspace(0, 10, 40))])
def test_the_table_agrees_over_many_faults(alone, law, x):
    fits = bc.fit_many(x, plate(law, x, 60), law=law)
    table = fits.table
    assert [verdict(fits[g]) for g in fits] == list(
        zip(table["noise"], table["checks"], strict=True)
    )


@pytest.mark.parametrize(("name", "column"), [("robust", 1), ("varying", 2), ("correlated", 4)])
def test_the_quick_evidence_for_a_noise_is_near_the_full_one(alone, name, column):
    x = np.linspace(0, 10, 40)
    y = plate("decay", x, 5)[:, column]
    fit = bc.fit(x, y, law="decay", noise="gaussian", engine="fast", draws=100)
    full = refit.likeliest_noise(fit._fitted)[1][name]
    best = {own: np.array([[value]]) for own, value in fit.parameters["map"].items()}
    law = Linearised.at(fit._fitted.law.form, best, Rows(x, y[None]))
    quick = law.log_odds(law.over_rows(Part.kinds[name], y[None])).item() + np.log(NOISES[name])
    assert quick == pytest.approx(full, abs=1.0)
