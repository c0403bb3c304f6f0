"""Many polynomials of one order, with the noise chosen and the checks made for all at once."""

import numpy as np
import pytest

import bayescurve as bc
from bayescurve.groups import results
from bayescurve.models.selection import comparison

ROWS = 24
FAULTS = {
    "outlier": lambda x, e: e + 9 * (x == x[7]),
    "outliers at an end": lambda x, e: e + 7 * (x >= np.sort(x)[-2]),
    "uneven": lambda x, e: e * np.exp(5 * (x - 1.5)),
    "too stiff": lambda x, e: e + 4 * np.sin(14 * x),
}


@pytest.mark.parametrize("more", [{}, {"x_transform": "reciprocal", "y_transform": "log"}])
def test_sound_groups_are_batched_and_agree_with_the_full_choice(more, monkeypatch):
    rng, alone, one_by_one = np.random.default_rng(1), [], results._one_by_one

    def recorded(groups, positions, *rest):
        alone.extend(positions)
        return one_by_one(groups, positions, *rest)

    monkeypatch.setattr(results, "_one_by_one", recorded)
    x, e = rng.uniform(1, 2, (8, ROWS)), rng.normal(size=(8, ROWS))
    x[7] = np.repeat(np.linspace(1, 2, ROWS // 2), 2)
    for g, fault in enumerate(FAULTS.values()):
        e[g] = fault(x[g], e[g])
    y = (5 + x + 0.05 * e).round(2)
    fits = bc.fit_many(x.ravel(), y.ravel(), by=np.repeat(range(8), ROWS), order=2, **more)
    together, bands = sorted(set(fits) - set(alone)), fits.predict([1.5])
    assert set(alone) >= set(range(len(FAULTS)))
    assert len(together) >= 3

    monkeypatch.setattr(comparison, "_has_plain_noise", lambda *_: False)
    for g in together:
        fit, row = fits[g], fits.table.loc[g]
        assert (row.noise, row.checks) == (fit.noise, "passed")
        assert all(check.passed for check in fit.checks)
        assert row.log_evidence == pytest.approx(fit.log_evidence, abs=1e-3)
        band = fit.predict([1.5]).iloc[0]
        assert bands.estimate[g] == pytest.approx(band.estimate, abs=0.02 * band.curve_err)
