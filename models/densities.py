"""Log densities and sums of them.

`xp` is `numpy`, `pytensor.tensor` or `engines.tape.functions`: one formula serves all.
"""

from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints

LOG_TAU = float(np.log(2 * np.pi))


def special_functions(xp: Any) -> Any:
    """The module that has `gammaln`, `erfc` and `softplus` for arrays of `xp`."""
    return special if xp is np else xp


def log_normal(squares: Any) -> Any:
    """Of a standard normal value, given its square."""
    return -(squares + LOG_TAU) / 2


def log_student(squares: Any, dof: Any, xp: Any = np) -> Any:
    """Of a value from Student's t with finite degrees of freedom, given its square."""
    gammaln = special_functions(xp).gammaln
    peak = gammaln((dof + 1) / 2) - gammaln(dof / 2) - xp.log(np.pi * dof) / 2
    return peak - (dof + 1) / 2 * xp.log(1 + squares / dof)


def log_t(squares: Floats, dof: Any) -> Floats:
    """`log_student` for degrees of freedom of any size, up to the Gaussian's infinity."""
    large = np.asarray(dof) > 1e7
    student = log_student(squares, np.where(large, 1.0, dof))
    return np.asarray(np.where(large, log_normal(squares), student))


def normalise(
    log_weight: Floats, axis: int | tuple[int, ...] | None = None
) -> tuple[Floats, Floats]:
    """Weights that sum to 1 over `axis`, and the log of their sum before."""
    top = log_weight.max(axis=axis, keepdims=True)
    weight = np.exp(log_weight - top)
    total = weight.sum(axis=axis, keepdims=True)
    return weight / total, np.squeeze(top + np.log(total), axis=axis)


def log_sum_exp(terms: Any, xp: Any = np) -> Any:
    """Over the last axis, without overflow."""
    return normalise(terms, axis=-1)[1] if xp is np else xp.logsumexp(terms, axis=-1)


def log_mean_exp(values: Floats) -> float:
    return float(normalise(values)[1] - np.log(len(values)))


def truncated(log_weight: Floats) -> Floats:
    """n log importance weights, none above √n times their mean (Ionides, 2008)."""
    return np.asarray(
        np.minimum(log_weight, log_mean_exp(log_weight) + np.log(len(log_weight)) / 2)
    )


def pick(rng: np.random.Generator, probs: Floats) -> Any:
    """One index from each row of probabilities."""
    below = np.cumsum(probs[:, :-1], axis=1)
    return (below < rng.random((len(probs), 1))).sum(axis=1)


def systematic(weight: Floats, count: int, offset: float = 0.5) -> Ints:
    """Rising indices in proportion to their weights, at even marks that start at `offset` steps."""
    below = np.cumsum(weight)
    return np.asarray(np.searchsorted(below, (np.arange(count) + offset) / count * below[-1]))
