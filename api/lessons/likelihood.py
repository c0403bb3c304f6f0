"""Lessons 8 and 9: maximum likelihood, and the mode of the posterior."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

import bayescurve as bc
from bayescurve.analysis.plots import style
from bayescurve.analysis.report.page import Block, Heading, Section, Table, Text, beside
from bayescurve.lessons import drawing
from bayescurve.lessons.data import readings
from bayescurve.lessons.lecture import Lecture, Variables, equations, num, weights_table
from bayescurve.models.arrays import Floats

BAND_ORDERS = (3, 8)


def climb_the_likelihood(Phi: Floats, t: Floats) -> Variables:
    """A general optimiser, which knows nothing of least squares."""
    from scipy import optimize, stats

    def misfit(p: np.ndarray) -> float:  # p holds w₀…w₃ and ln β
        return float(-stats.norm.logpdf(t, Phi @ p[:4], np.exp(-p[4] / 2)).mean())

    peak = optimize.minimize(misfit, np.zeros(5), jac="3-point", tol=1e-9).x
    w_ml, beta_ml = peak[:4], np.exp(peak[4])  # compare cubic.coefficients and cubic.beta_ml
    return locals()


def count_the_hits(
    seed: int, noise: float, by_order: list[Any], x_test: Floats, t_test: Floats
) -> Variables:
    """The share of new readings in the 95% band: for our data, and on average."""
    from bayescurve.classical import LeastSquares

    def hit_rate(fit: LeastSquares) -> float:
        band = fit.predictive(x_test)
        return float(np.mean((band["obs_lower"] < t_test) & (t_test < band["obs_upper"])))

    hits = [hit_rate(fit) for fit in by_order]
    mean_hits = {}
    for size in (7, 10, 15, 30, 100, 300):
        xs = np.linspace(0, 1, size)
        sets = [readings(xs, noise, seed, size, repeat) for repeat in range(40)]
        mean_hits[size] = np.mean([hit_rate(bc.least_squares(xs, ts, 5)) for ts in sets])
    return locals()


def maximum(lecture: Lecture) -> Section:
    codes, v = [lecture.run(climb_the_likelihood), lecture.run(count_the_hits)], lecture.v
    both = weights_table({"greatest likelihood": v.w_ml, "least squares": v.cubic.coefficients}, "")
    precision = ["β", num(v.beta_ml, ",.2f"), num(v.cubic.beta_ml, ",.2f")]
    rates, ax = drawing.single()
    ax.plot(list(v.mean_hits), 100 * np.array([*v.mean_hits.values()]), "o-", ms=4, label="held")
    ax.axhline(95, color=style.GREY, ls=":", label="promised")
    ax.set(xlabel="number of points N", ylabel="% of new readings in the band", ylim=(0, 100))
    drawing.log_x(ax)
    style.legend(ax)
    blocks: list[Block] = [
        Text(
            "Suppose that each reading is the curve plus independent Gaussian noise of precision "
            "β. The likelihood is the probability density of all the readings, and its logarithm "
            "contains w only through E(w). To maximise one is to minimise the other. The best β "
            "is then one over the mean squared miss."
        ),
        equations(
            "ln p(*t* | *w*, β) = −β E(*w*) + ½ N ln(β / 2π)",
            "β_{ML} = N / (2E(*w*_{ML}))",
        ),
        Table(both.header, [*both.rows, precision], "The cubic of lesson 1, found again"),
        codes[0],
        Heading("Its error band promises too much"),
        Text(
            "Treating both estimates as the truth gives a band for new readings. It errs twice. It "
            "allows no doubt about w. And it measures the noise by the very misses that the fit "
            "made small: for a model that contains the true curve, 1/β comes out too low by a "
            "factor of (N − M − 1)/N on average. Both faults fade as N grows."
        ),
        equations("p(t | x) = 𝒩(t | y(x, *w*_{ML}), 1/β_{ML})"),
        beside(
            [
                lecture.show(
                    "08-band",
                    _bands(lecture),
                    "Maximum-likelihood bands at orders 3 and 8",
                    f"The noise is really {v.noise:g}. "
                    + " ".join(
                        f"Order {order} puts it at {num(v.by_order[order].beta_ml ** -0.5)}, and "
                        f"its 95% band holds {v.hits[order]:.0%} of the test readings."
                        for order in BAND_ORDERS
                    ),
                )
            ],
            [
                lecture.show(
                    "08-coverage",
                    rates,
                    "The share of new readings inside the band against the number of points",
                    "One data set may be lucky, so these are averages over 40, at order 5. The "
                    f"band holds {v.mean_hits[10]:.0%} with 10 points, and {v.mean_hits[300]:.0%} "
                    "with 300.",
                )
            ],
        ),
        codes[1],
    ]
    guide = "Least squares is what Gaussian noise asks for."
    return Section("likelihood", "8. Maximum likelihood", guide, blocks)


def _bands(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, axes = drawing.panels(1, 2)
    for ax, order in zip(axes, BAND_ORDERS, strict=True):
        drawing.scene(ax, v.x, v.t, v.noise, f"M = {order}")
        drawing.curve(ax, v.by_order[order], "_")
        band = v.by_order[order].predictive(drawing.GRID)
        shade = ax.fill_between(drawing.GRID, band["obs_lower"], band["obs_upper"], zorder=1)
        shade.set(color=style.SKY, alpha=0.45, linewidth=0, label="95% band")
        ax.plot(v.x_test[::5], v.t_test[::5], ".", c=style.GREY, ms=2, label="some test readings")
    drawing.shared_legend(figure)
    return figure


def multiply() -> Variables:
    """Bayes' theorem at every point of a grid of straight lines."""
    x2, t2 = np.array([0.3, 0.8]), np.array([0.9, -0.5])  # two readings; α = 2, β = 10
    w0, w1 = np.meshgrid(np.linspace(-4.5, 4.5, 181), np.linspace(-4.5, 4.5, 181))
    prior = np.exp(-2 / 2 * (w0**2 + w1**2))
    likelihood = np.exp(-10 / 2 * np.sum((w0[..., None] + w1[..., None] * x2 - t2) ** 2, axis=2))
    posterior = prior * likelihood
    ml_line, map_line = bc.least_squares(x2, t2, 1), bc.ridge(x2, t2, 1, lam=2 / 10)
    return locals()


def climb_the_posterior(x: Floats, t: Floats, alpha: float, beta: float) -> Variables:
    """PyMC's mode, and ridge."""
    model = bc.textbook_model(x, t, order=9, alpha=alpha, beta=beta)  # a plain pm.Model
    w_map = bc.find_map(model)["w"]
    twin = bc.ridge(x, t, order=9, lam=alpha / beta)
    return locals()


def with_prior(lecture: Lecture) -> Section:
    codes, v = [lecture.run(multiply), lecture.run(climb_the_posterior)], lecture.v
    curves, ax = drawing.single()
    drawing.scene(ax, v.x, v.t, v.noise)
    drawing.curve(ax, v.twin, "ridge at λ = α/β", color=style.ORANGE, lw=4.5, zorder=1.8)
    mode = np.polynomial.Polynomial(v.w_map)(drawing.GRID)
    ax.plot(drawing.GRID, mode, color=style.NAVY, lw=1.2, zorder=5, label="MAP")
    style.legend(ax)
    both = {"MAP of the PyMC model": v.w_map, "ridge": v.twin.coefficients}
    gap = np.abs(v.w_map - v.twin.coefficients).max()
    blocks: list[Block] = [
        beside(
            [
                Text(
                    "Now give the weights a distribution too. The prior says that they are "
                    "probably small, with precision α. Bayes' theorem multiplies it by the "
                    "likelihood to give the posterior."
                ),
                equations("p(*w*) = 𝒩(*w* | *0*, α^{−1}*I*)", "p(*w* | *t*) ∝ p(*t* | *w*) p(*w*)"),
                Text(
                    "To see it happen, take a straight line, only two readings, and a firm prior "
                    "(α = 2, β = 10). Each point of the plane is one line. The likelihood favours "
                    "the line through both readings, the prior favours the origin, and the "
                    "posterior is large only where both are. Its peak is the maximum a posteriori "
                    "estimate, or MAP."
                ),
            ],
            [
                lecture.show(
                    "09-bayes",
                    _product(lecture),
                    "Prior, likelihood and posterior over intercept and slope",
                    "Darker is more probable. The prior pulls the peak towards w = 0.",
                )
            ],
        ),
        codes[0],
        Heading("The MAP is ridge"),
        Text(
            "Take the negative logarithm of the posterior and divide by β. What is left is the "
            "penalised error of lesson 4: the penalty was a prior all along."
        ),
        equations("−ln p(*w* | *t*) = β E(*w*) + ½ α ‖*w*‖^{2} + constant", "λ = α / β"),
        beside(
            [
                lecture.show(
                    "09-map",
                    curves,
                    "The MAP curve lying on the ridge curve",
                    f"Order 9 with α = {v.alpha:g} and β = {num(v.beta, ',g')}, so that ln λ = "
                    f"{num(np.log(v.alpha / v.beta))}.",
                )
            ],
            [weights_table(both, f"The largest difference is {num(gap, '.1g')}", ",.4f")],
        ),
        codes[1],
    ]
    return Section("map", "9. Prior and posterior", "Ridge, seen as probability.", blocks)


def _product(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, (*planes, lines) = drawing.panels(2, 2, share=False)
    looks = [
        (v.ml_line, "greatest likelihood", style.VERMILION, "X", "-."),
        (v.map_line, "MAP", style.ORANGE, "o", "-"),
    ]
    densities = {"prior": v.prior, "× likelihood": v.likelihood, "∝ posterior": v.posterior}
    for ax, (title, density) in zip(planes, densities.items(), strict=True):
        ax.contourf(v.w0, v.w1, density / density.max(), np.linspace(0.02, 1, 8), cmap="Blues")
        ax.set(title=title, xlabel="w₀", ylabel="w₁", xlim=(-3.5, 4.5), ylim=(-4.5, 2.2))
        ax.set_aspect("equal")
    for first, (fit, name, colour, marker, dash) in enumerate(looks, 1):
        for ax in planes[first:]:
            ax.plot(*fit.coefficients, marker, color=colour, mec="white", mew=0.5, ms=5)
        drawing.curve(lines, fit, name, color=colour, ls=dash, marker=marker, markevery=[0], ms=5)
    lines.plot(v.x2, v.t2, "o", color=style.INK, ms=5, zorder=6)
    lines.set(title="the two lines", xlabel="x", ylabel="t")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    return figure
