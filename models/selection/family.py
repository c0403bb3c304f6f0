"""A family of curves, as a map from the unit cube. A uniform point is a draw from its prior."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from bayescurve.models.curves.curve import Curve


@dataclass(frozen=True, eq=False)
class Family:
    """`curve` takes a coordinate for each entry of `cells`: all numbers, or all (G, 1).

    Families of one `kin` have their peaks at the same points, and are refined together. Where the
    evidence is worked out for only one place of a jump or a kink, `moved` takes a curve to the
    `quantiles` of those places.
    """

    curve: Callable[..., Curve]
    cells: tuple[int, ...]
    probability: float
    kin: Hashable = field(default_factory=object)
    moved: Callable[[Any], list[Curve]] | None = None


def single(
    curve: Curve, probability: float, moved: Callable[[Any], list[Curve]] | None = None
) -> Family:
    return Family(lambda: curve, (), probability, moved=moved)
