"""What the data may choose."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Freedom:
    """Whether the curve is theirs to choose, and whether the noise is.

    Attributes
    ----------
    period
        If it is given, the curves are cycles of that period.
    near
        If the rows were pooled by the phase of a cycle, the curves are cycles of about its period.
    folded
        Whether that cycle is one in pieces.
    count
        If the rows are a sample, of how many.
    """

    curve: bool
    noise: bool
    period: float | None = None
    near: float | None = None
    folded: bool = False
    count: int = 0
