"""Choose the noise model: Gaussian, unless the evidence for another is decisive.

A quick screen keeps clean data from paying for the comparison.
"""

from dataclasses import replace

import numpy as np

from bayescurve.models import sampled
from bayescurve.models.arrays import Floats
from bayescurve.models.basis import Basis
from bayescurve.models.compress import compress
from bayescurve.models.conditional import components
from bayescurve.models.likelihoods import LOG_TAU, Likelihood, Robust, Varying
from bayescurve.models.pilot import StandIn, first_guess, likeliest_noise
from bayescurve.models.polynomials import Polynomial
from bayescurve.models.posterior import Posterior
from bayescurve.models.priors import candidates
from bayescurve.models.problem import Problem, condition, pose
from bayescurve.models.quadrature import integrate
from bayescurve.models.reduction import reduce, reduce_chain
from bayescurve.models.settings import pose_correlated
from bayescurve.models.spec import NoiseName, Spec
from bayescurve.models.spline import Spline, usual_order
from bayescurve.models.transforms import TRANSFORMS

DECISIVE = float(np.log(100))
PROMISING = 1.0  # the gain in log density, in the screen, that earns a full comparison
CURVE_MARGIN = 5.0  # by which a spline must beat a noise model to show that it was the curve
LEAST_ROWS = 8
LEAST_VARYING_ROWS = 30  # with fewer, the noise level can follow single rows
MOST_ROWS = {"robust": 2000, "varying": 2000, "correlated": 50_000}


def choose(
    basis: Basis, x: Floats, y: Floats, sigma: Floats | None, spec: Spec
) -> tuple[NoiseName, float]:
    """The noise model, and the log odds for it over Gaussian noise. y is on the fitted scale."""
    if not LEAST_ROWS <= len(y) <= max(MOST_ROWS.values()):
        return "gaussian", 0.0
    # With the level free, sigmas that are merely too small cannot pass for heavy tails.
    free = replace(spec, sigma_mode="relative")
    stated = np.ones(len(y)) if sigma is None else sigma
    plain = pose(basis, reduce(basis, x, y, stated), free)
    evidence: dict[NoiseName, float] = {"gaussian": integrate(plain)[1]}
    if plain.spectrum.rss.min() < 1e4 * plain.precisions.s0**2 and len(y) > basis.size + 2:
        return "gaussian", 0.0  # nothing is left but rounding
    for kind in _promising(plain, evidence["gaussian"], x, y, stated):
        if kind == "correlated":
            problem = pose_correlated(basis, x, y, stated, replace(free, noise=kind))
            nodes, value = integrate(problem)
            if _steps_look_random(components(problem, *compress(nodes)), x, y, stated):
                evidence[kind] = value
        elif kind == "robust" or spec.learns_beta:
            own = with_noise(free, kind, x)
            narrower = replace(basis, order=own.top_order)
            target = sampled.prepare(narrower, x, y, stated, None, own)
            if not _misses_form_a_feature(target, x):
                evidence[kind] = target.rough_evidence
    best = max(evidence, key=lambda kind: evidence[kind])
    odds = evidence[best] - evidence["gaussian"]
    if odds < DECISIVE or _is_the_curve(basis, x, y, stated, free, evidence[best]):
        return "gaussian", 0.0
    return best, odds


def with_noise(spec: Spec, kind: NoiseName, x: Floats) -> Spec:
    """`spec` under another noise model, with the orders that suit it."""
    spec = replace(spec, noise=kind)
    if not spec.needs_sampling:
        return spec
    return replace(spec, max_order=sampled.usual_max_order(len(x), spec, x.size // len(x)))


def _promising(
    plain: Problem, evidence: float, x: Floats, y: Floats, sigma: Floats
) -> list[NoiseName]:
    basis, spec, found = plain.basis, plain.spec, []
    if len(y) <= MOST_ROWS["robust"]:
        fit = sampled.even_start(basis, x, y / sigma, sigma, spec)
        robust = Robust.of(basis, x, y, sigma, spec)
        if _gain(robust, spec, fit) > PROMISING or _an_end_is_far(fit, x, y / sigma, spec):
            found.append("robust")
        can_vary = x.ndim == 1 and len(y) >= LEAST_VARYING_ROWS
        if can_vary and _gain(Varying.of(basis, x, y, sigma, spec), spec, fit) > PROMISING:
            found.append("varying")
    if x.ndim == 1 and _neighbours_agree(plain, evidence, x, y, sigma):
        found.append("correlated")
    return found  # type: ignore[return-value]


def _gain(likelihood: Likelihood, spec: Spec, fit: StandIn) -> float:
    """How much better than a Gaussian the likelihood explains the residuals of the plain fit."""
    w, blur = fit.moments
    squares = (likelihood.y - fit.columns @ w) ** 2 + blur
    v = np.log(squares.mean() + likelihood.floor / len(blur))
    gaussian = -(len(blur) * (v + LOG_TAU) + squares.sum() * np.exp(-v)) / 2
    best = likeliest_noise(likelihood, fit, first_guess(likelihood, spec, fit))[1]
    return float(best - gaussian - likelihood.level_prior(v, np))


def _an_end_is_far(fit: StandIn, x: Floats, ratio: Floats, spec: Spec) -> bool:
    inner = sampled.without_ends(fit, x, ratio, spec)
    w, blur = inner.moments
    squares, ends = (ratio - inner.columns @ w) ** 2, inner.variance > fit.variance
    noise = (squares + blur)[~ends].mean() if not ends.all() else np.inf
    # Beyond the other rows, the rare high orders inflate the curve's variance.
    return bool((squares > 12 * (noise + np.minimum(blur, 10 * noise)))[ends].any())


def _neighbours_agree(plain: Problem, evidence: float, x: Floats, y: Floats, sigma: Floats) -> bool:
    """Residuals would not show it, for a high order takes such noise for signal."""
    by_x, basis = np.argsort(x), plain.basis
    steps = np.abs(np.diff(basis.scaled(x[by_x])))
    if not steps.all():
        return False
    prior = candidates(basis, plain.spec, plain.scale)
    for decay in (1.0, 0.2):
        reduced = reduce_chain(
            basis, x[by_x], y[by_x], sigma[by_x], decay * steps / np.median(steps)
        )
        spectrum = condition(reduced, prior, plain.scale, plain.noise_unit)
        if integrate(replace(plain, spectrum=spectrum))[1] > evidence + DECISIVE / 2:
            return True
    return False


def _misses_form_a_feature(target: sampled.Target, x: Floats) -> bool:
    """Whether the largest residuals lie side by side on one side of the curve, as a peak's do."""
    if x.ndim > 1:
        return False
    fit, by_x = target.pilot.stand_in, np.argsort(x)
    miss = (target.likelihood.y - fit.columns @ fit.moments[0])[by_x]
    miss /= np.linalg.norm(miss)
    pairs = miss[1:] * miss[:-1] * (np.diff(x[by_x]) > 0)
    # A few outliers that meet by chance agree strongly too, but in too few pairs to count.
    return bool(pairs.sum() > max(0.45, 1.7 * np.linalg.norm(pairs)))


def _steps_look_random(posterior: Posterior, x: Floats, y: Floats, sigma: Floats) -> bool:
    """Whether what is new in each residual is noise, and not a smooth drift or a single jump."""
    by_x, weight, size = np.argsort(x), posterior.weight, posterior.basis.size
    curve = posterior.basis.columns(x) @ (weight @ posterior.mean[:, :size])
    miss, u = ((y - curve) / sigma)[by_x], posterior.basis.scaled(x[by_x])
    assert posterior.noise.length is not None
    decay = np.abs(np.diff(u)) * (weight @ (1 / posterior.noise.length))
    fresh = (miss[1:] - np.exp(-decay) * miss[:-1]) / np.sqrt(-np.expm1(-2 * decay))
    fresh /= np.sqrt(np.mean(fresh**2))
    return bool(np.mean(fresh[1:] * fresh[:-1]) < 0.7 and np.mean(fresh**4) < 10)


def _is_the_curve(
    basis: Basis, x: Floats, y: Floats, sigma: Floats, spec: Spec, best: float
) -> bool:
    """Whether a freer curve with Gaussian noise does better still.

    A peak that the curve is too stiff for looks like outliers, and a missed bend like correlation.
    Calling either noise would hide the fault, which the checks name instead.
    """
    rivals: list[tuple[Basis, Spec, float]] = []
    if x.ndim == 1:
        order = usual_order(len(y))
        spline = Spline(basis.lower, basis.upper, order, basis.transform)
        rivals.append((spline, replace(spec, order=order, powers=None), CURVE_MARGIN))
    if spec.basis != "spline" and (x.ndim == 1 or spec.order is not None):
        top = max(spec.top_order, Spec.max_order) if x.ndim == 1 else spec.top_order + 1
        rivals.append(
            (replace(basis, order=top), replace(spec, order=None, max_order=top, powers=None), 0.0)
        )
    if spec.x_transform is None and spec.period is None and x.ndim == 1:
        for name, transform in TRANSFORMS.items():
            if name and transform.allows(np.array(basis.lower)):
                rescaled = Polynomial(basis.lower, basis.upper, Spec.max_order, name)
                options = replace(spec, order=None, max_order=Spec.max_order, powers=None)
                rivals.append((rescaled, options, 0.0))
    return any(
        integrate(pose(rival, reduce(rival, x, y, sigma), options))[1] > best + margin
        for rival, options, margin in rivals
    )
