"""Lesson 7: the Gaussian in one dimension and in two."""

from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

import bayescurve as bc
from bayescurve.analysis.plots import style
from bayescurve.analysis.report.page import Block, Heading, Section, Table, Text, beside
from bayescurve.lessons import drawing
from bayescurve.lessons.lecture import Lecture, Variables, equations, num
from bayescurve.models.arrays import Floats


def two_weights(x: Floats, t: Floats, noise: float, seed: int) -> Variables:
    """The posterior of a straight line, exactly and by MCMC."""
    alpha, beta = 0.005, float(f"{1 / noise**2:.3g}")  # precisions of the prior and the noise
    line = bc.fit(x, t, order=1, alpha=alpha, beta=beta, engine="exact")
    mu, Sigma = line.coefficients["estimate"].to_numpy(), line.covariance.to_numpy()

    sampled = bc.fit(x, t, order=1, alpha=alpha, beta=beta, seed=seed)
    pairs = sampled.idata.posterior["w"].to_numpy().reshape(-1, 2)
    distance = np.sqrt(np.sum((pairs - mu) @ np.linalg.inv(Sigma) * (pairs - mu), axis=1))
    inside = {d: (1 - np.exp(-(d**2) / 2), np.mean(distance < d)) for d in (1, 2, 3)}
    return locals()


def gaussian(lecture: Lecture) -> Section:
    code, v = lecture.run(two_weights), lecture.v
    correlation = v.Sigma[0, 1] / np.sqrt(v.Sigma[0, 0] * v.Sigma[1, 1])
    rows = [[f"Δ < {d}", *(f"{share:.1%}" for share in pair)] for d, pair in v.inside.items()]
    blocks: list[Block] = [
        beside(
            [
                Text(
                    "A Gaussian has a mean μ, where it peaks, and a variance σ², whose root is its "
                    "width. The precision β = 1/σ² says the same thing upside down, and is handier "
                    "because precisions add when evidence is combined."
                ),
                equations("𝒩(t | μ, β^{−1}) = √(β / 2π) exp(−½ β (t − μ)^{2})"),
                Text(
                    f"Our noise has μ = 0 and σ = {v.noise:g}, so its variance is "
                    f"{num(v.noise**2)} and its precision {num(v.beta, ',g')}."
                ),
            ],
            [
                lecture.show(
                    "07-gaussian",
                    _bells(v.noise),
                    "Two Gaussian densities",
                    "Four times the precision is half the width. The area is always 1.",
                )
            ],
        ),
        Heading("In two dimensions"),
        Text(
            "The mean becomes a vector and the variance a covariance matrix Σ. The density depends "
            "on w only through the Mahalanobis distance Δ, which counts standard deviations in "
            "whichever direction w lies. So it is constant on ellipses. Their axes point along the "
            "eigenvectors of Σ, with lengths in proportion to the roots of its eigenvalues."
        ),
        equations(
            "Δ^{2} = (*w* − *μ*)^{T} *Σ*^{−1} (*w* − *μ*)",
            "𝒩(*w* | *μ*, *Σ*) = exp(−½ Δ^{2}) / (2π √det *Σ*)",
        ),
        beside(
            [
                lecture.show(
                    "07-ellipses",
                    _ellipses(lecture),
                    "MCMC draws of intercept and slope inside three tilted ellipses",
                    "The ellipses are exact. The dots come from the sampler of lesson 10.",
                )
            ],
            [
                Text(
                    "The figure shows how probable each intercept and slope is, for a straight "
                    "line through our data: their posterior, which lesson 9 explains. Their "
                    f"correlation is {num(correlation, '.2f')}, because a line that starts higher "
                    "must slope down more to stay among the points."
                ),
                Table(
                    ["ellipse", "probability", f"of {len(v.pairs):,} draws"],
                    rows,
                    "Inside Δ lies a probability of 1 − exp(−Δ²/2), less than in one dimension",
                ),
            ],
        ),
        code,
    ]
    guide = "One distribution serves for the noise, the prior and the posterior."
    return Section("gaussian", "7. The Gaussian", guide, blocks)


def _bells(sd: float) -> Figure:
    figure, ax = drawing.single()
    at = np.linspace(-4 * sd, 4 * sd, 321)
    for width, colour, dash in ((sd, style.NAVY, "-"), (sd / 2, style.ORANGE, "-.")):
        density = np.vectorize(NormalDist(0, width).pdf)(at)
        name = f"σ = {width:g}, β = {num(float(f'{width**-2:.3g}'), ',g')}"
        ax.plot(at, density, color=colour, ls=dash, label=name)
    noise, within = NormalDist(0, sd), np.linspace(-sd, sd, 81)
    ax.fill_between(within, np.vectorize(noise.pdf)(within), color=style.SKY, alpha=0.3, lw=0)
    share = f"μ ± σ\n{noise.cdf(sd) - noise.cdf(-sd):.0%}"
    ax.text(0, noise.pdf(0) / 2.5, share, ha="center", va="center", size=9)
    ax.set(xlabel="noise on a reading", ylabel="probability density", ylim=(0, None))
    style.legend(ax)
    return figure


def _ellipses(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, ax = drawing.single(drawing.TALL)
    w0, w1 = v.pairs.T
    ax.scatter(w0, w1, s=4, c=style.SKY, alpha=0.6, lw=0, rasterized=True, label="MCMC draws")
    values, vectors = np.linalg.eigh(v.Sigma)
    half_axes, turn = vectors * np.sqrt(values), np.linspace(0, 2 * np.pi, 200)
    for d, dash in zip(v.inside, ("-", "--", ":"), strict=True):
        ring = v.mu[:, None] + d * half_axes @ [np.cos(turn), np.sin(turn)]
        ax.plot(*ring, color=style.NAVY, ls=dash, lw=1.3, label=f"Δ = {d}")
    ends = np.array([v.mu + 3 * half_axes[:, 0], v.mu, v.mu + 3 * half_axes[:, 1]])
    ax.plot(*ends.T, color=style.VERMILION, lw=1.4, label="eigenvectors of Σ")
    ax.set(xlabel="intercept w₀", ylabel="slope w₁")
    ax.set_aspect("equal", adjustable="datalim")
    style.legend(ax)
    return figure
