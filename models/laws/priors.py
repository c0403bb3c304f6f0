"""The priors on a law's θ. Each maps a standard normal z to the parameter, and can map it back."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.laws import formula, parsing, printing
from bayescurve.models.laws.catalogue import Entry
from bayescurve.models.laws.scales import Scale
from bayescurve.models.parameters import Parameter

SIZE_DOUBT, EXPONENT_DOUBT = 3.0, 1.0  # standard deviations of a logarithm
WAVY = ("frequency", "period")
STEP = 0.05
GRID: Floats = STEP * np.arange(-110, 111, dtype=np.float64)  # of z, at which a prior is tabulated


class LawParameter(Parameter):
    """Its `meaning` says where the prior came from, and is empty for a default."""

    kind: ClassVar[str]

    @abstractmethod
    def standard(self, value: Any) -> Any:
        """The z of a value; not finite for one that the prior excludes."""

    def log_density(self, value: Any) -> Any:
        z, h = self.standard(np.asarray(value)), 1e-5  # `value` may be labelled, and stays so
        return 0 * value - z**2 / 2 - np.log(np.abs(self.value(z + h) - self.value(z - h)) / 2 / h)

    def variable(self, pm: Any, **more: Any) -> Any:
        return pm.Deterministic(self.name, self.value(pm.Normal(f"{self.name}_z", **more), pm.math))

    def settings(self) -> tuple[Any, ...]:
        """What a file holds of it."""
        return self.kind, *(getattr(self, field.name) for field in fields(self))

    def is_like(self, other: "LawParameter") -> bool:
        """Whether the two priors are the same."""
        return bool((self.value(GRID) == other.value(GRID)).all())


class OneSided(LawParameter):
    """Log-normal about `centre`, which may be below 0."""

    kind = "log-normal"

    def value(self, z: Any, xp: Any = np) -> Any:
        return self.centre * xp.exp(self.width * z)

    def standard(self, value: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.log(value / self.centre) / self.width


@dataclass(frozen=True, eq=False)
class TwoSided(LawParameter):
    """Johnson's SU: flat within `unit` of `centre`, and as a log-normal on either side beyond."""

    unit: Any = 1.0

    kind = "Johnson SU"

    def value(self, z: Any, xp: Any = np) -> Any:
        return self.centre + self.unit * xp.sinh(self.width * z)

    def standard(self, value: Any) -> Any:
        return np.arcsinh((value - self.centre) / self.unit) / self.width


@dataclass(frozen=True, eq=False)
class Tabulated(LawParameter):
    """Any prior, by its quantiles at `GRID`, which are interpolated on a scale that has no bounds.

    That scale is exact for a normal and a log-normal prior. Its `support` is the "line"; the "ray"
    from `centre` in the direction `width`; or the "interval" from `centre` of length `width`.
    """

    support: str = "line"
    table: Any = None

    kind = "tabulated"

    @classmethod
    def of(cls, name: str, meaning: str, quantiles: Floats, lower: float, upper: float) -> Any:
        support = ("line", "ray", "interval")[int(np.isfinite([lower, upper]).sum())]
        start = float(next(filter(np.isfinite, (lower, upper, 0.0))))
        width = upper - lower if support == "interval" else -1.0 if start == upper else 1.0
        table = cls(name, meaning, start, float(width), None, support)._unbounded(quantiles)
        sound = np.isfinite(table)  # the outermost may have been rounded onto a bound
        return cls(
            name,
            meaning,
            start,
            float(width),
            None,
            support,
            _line(GRID, GRID[sound], table[sound]),
        )

    def value(self, z: Any, xp: Any = np) -> Any:
        place = (z - GRID[0]) / STEP
        cell = xp.clip(xp.floor(xp.where(xp.isnan(place), 0.0, place)), 0, len(GRID) - 2)
        low, high = (xp.take(self.table, cell.astype("int64") + j) for j in (0, 1))
        free = low + (place - cell) * (high - low)
        if self.support == "interval":
            free = (1 + xp.tanh(free / 2)) / 2
        return self.centre + self.width * (xp.exp(free) if self.support == "ray" else free)

    def standard(self, value: Any) -> Any:
        order = slice(None, None, 1 if self.table[0] < self.table[-1] else -1)
        return _line(self._unbounded(value), self.table[order], GRID[order])

    def _unbounded(self, value: Any) -> Any:
        share = (value - self.centre) / self.width
        with np.errstate(all="ignore"):
            return {"line": np.asarray, "ray": np.log, "interval": special.logit}[self.support](
                share
            )


@dataclass(frozen=True, eq=False)
class Phase(Tabulated):
    """Uniform over one turn of the wave at the centre of the data.

    The parameter is the phase at x = 0, which moves with the frequency when the data lie elsewhere.
    It is `value` plus `drift`, a formula of the other θ that is 0 at the best fit.
    """

    drift: str = "0"

    kind = "phase"

    @classmethod
    def drifting(cls, turn: LawParameter, drift: formula.Node) -> "Phase":
        return cls(*turn.settings()[1:], printing.written(drift))  # type: ignore[call-arg]

    def standard(self, value: Any) -> Any:
        return super().standard(self.centre + (value - self.centre) % self.width)

    def log_density(self, value: Any) -> Any:
        return 0 * value - np.log(self.width)

    def drifted(self, values: Mapping[str, Any], xp: Any = np) -> Any:
        return formula.evaluate((_parsed(self.drift),), values, xp)[0]


KINDS = {kind.kind: kind for kind in (OneSided, TwoSided, Tabulated, Phase)}
_parsed = lru_cache(maxsize=256)(parsing.parse)


def with_drift(priors: Sequence[Parameter], values: Mapping[str, Any], xp: Any = np) -> Any:
    """The parameters themselves, from the `value` of each prior."""
    phases = [own for own in priors if isinstance(own, Phase)]
    return {**values, **{own.name: values[own.name] + own.drifted(values, xp) for own in phases}}


def standardised(priors: Sequence[LawParameter], values: Mapping[str, Any]) -> list[Any]:
    """The z of each of these parameters."""
    with np.errstate(all="ignore"):
        return [
            own.standard(values[own.name] - (own.drifted(values) if isinstance(own, Phase) else 0))
            for own in priors
        ]


def _line(at: Any, x: Floats, y: Floats) -> Any:
    """Linear interpolation, which runs on beyond the ends."""
    cell = np.clip(np.searchsorted(x, at) - 1, 0, len(x) - 2)
    with np.errstate(all="ignore"):
        return y[cell] + (at - x[cell]) * (y[cell + 1] - y[cell]) / (x[cell + 1] - x[cell])


def default(name: str, scale: Scale, entry: Entry, estimate: float) -> LawParameter:
    """A vague prior on the scale of the data.

    The `estimate` only chooses among mirror images: a sign, a turn of an angle, or an alias.
    """
    if name in entry.shares:
        return Tabulated.of(name, "", special.ndtr(GRID), 0.0, 1.0)  # type: ignore[no-any-return]
    if is_one_sided(name, scale, entry):
        sign = 1.0 if name in entry.positive or estimate >= 0 else -1.0
        if name in entry.exponents:
            size = scale.size if name in (entry.dose_response or ()) else 1.0
            return OneSided(name, "", sign * size, EXPONENT_DOUBT)
        prior = OneSided(name, "", sign * scale.size, min(SIZE_DOUBT, scale.log_range))
        return _without_aliases(prior, scale, estimate) if scale.role in WAVY else prior
    if scale.places is not None:
        lower, upper = float(scale.places.min()), float(scale.places.max())
        return TwoSided(name, "", (lower + upper) / 2, 1.0, unit=(upper - lower) / 2)
    if scale.role == "angle":
        lower, upper = estimate - scale.turn / 2, estimate + scale.turn / 2
        return Tabulated.of(name, "", lower + scale.turn * special.ndtr(GRID), lower, upper)  # type: ignore[no-any-return]
    return TwoSided(name, "", 0.0, SIZE_DOUBT, unit=scale.size)


def is_one_sided(name: str, scale: Scale, entry: Entry) -> bool:
    by_form = scale.role in WAVY or (scale.one_sided and scale.role == "size")
    return by_form or name in entry.positive + entry.exponents


def _without_aliases(prior: LawParameter, scale: Scale, estimate: float) -> LawParameter:
    """Cut off at the Nyquist frequency, unless uneven rows or a hint have led beyond that."""
    power = 1 if scale.role == "frequency" else -1
    cycles = (abs(estimate) / scale.size) ** power
    most = scale.most_cycles if cycles < scale.most_cycles else 1.5 * cycles
    ends = prior.centre * np.array([0.0 if power > 0 else np.inf, most**power])
    return replace(bounded(prior, *np.sort(ends)), meaning="")


def bounded(prior: LawParameter, lower: float, upper: float) -> LawParameter:
    """The part of a prior that lies between two bounds, which may be infinite."""
    from scipy import stats

    with np.errstate(all="ignore"):
        reach = np.sort(prior.value(np.array([-1e4, 1e4])))
        ends = np.array([max(lower, reach[0]), min(upper, reach[1])])
        z = np.sort(np.clip(prior.standard(ends), -1e3, 1e3))
    quantiles = np.sort(prior.value(stats.truncnorm.ppf(special.ndtr(GRID), *z)))
    meaning = f"held between {lower:.6g} and {upper:.6g}"
    return Tabulated.of(prior.name, meaning, quantiles, *ends)  # type: ignore[no-any-return]
