"""Lesson 10: the posterior predictive distribution, and the evidence."""

import numpy as np
from matplotlib.figure import Figure

import bayescurve as bc
from bayescurve.analysis.plots import marks, style
from bayescurve.analysis.report.cells import said
from bayescurve.analysis.report.page import Block, Heading, Section, Table, Text, beside
from bayescurve.lessons import drawing
from bayescurve.lessons.lecture import Lecture, Variables, equations, num, weight
from bayescurve.models.arrays import Floats


def sample(
    x: Floats, t: Floats, alpha: float, beta: float, seed: int, x_test: Floats, t_test: Floats
) -> Variables:
    """MCMC at order 9."""
    bayes = bc.fit(x, t, order=9, alpha=alpha, beta=beta, seed=seed)
    band = bayes.predict(x_test)
    held = np.mean((band["obs_lower"] < t_test) & (t_test < band["obs_upper"]))
    curves = bayes.curve_draws(x_test)[::160]
    return locals()


def diagnose(bayes: bc.Fit, x: Floats, t: Floats, alpha: float, beta: float) -> Variables:
    """ArviZ's summary, and the closed form."""
    import arviz as az

    summary = az.summary(bayes.idata, var_names="w", round_to="none")
    divergences = int(bayes.idata.sample_stats["diverging"].sum())
    exact = bc.fit(x, t, order=9, alpha=alpha, beta=beta, engine="exact").coefficients
    return locals()


def weigh_the_orders(x: Floats, t: Floats, alpha: float, beta: float) -> Variables:
    """The evidence for each order."""
    rivals = [bc.fit(x, t, order=M, alpha=alpha, beta=beta, engine="exact") for M in range(10)]
    evidence = np.array([fit.log_evidence for fit in rivals])
    chances = np.exp(evidence - evidence.max())
    chances /= chances.sum()  # Bayes' theorem, with the same prior for every order
    return locals()


def predictive(lecture: Lecture) -> Section:
    code, v = lecture.run(sample), lecture.v
    curves, ax = drawing.single()
    drawing.scene(ax, v.x, v.t, v.noise)
    lines = ax.plot(v.x_test, v.curves.T, color=style.BLUE, lw=0.7, alpha=0.5, zorder=1.8)
    lines[0].set_label(f"{len(lines)} draws of the curve")
    style.legend(ax)
    bands, ax = drawing.single()
    drawing.scene(ax, v.x, v.t, v.noise)
    marks.draw_bands(ax, v.band.iloc[::3], on_top=v.n > marks.MOST_VECTOR_POINTS)
    style.legend(ax)
    blocks: list[Block] = [
        Text(
            "The MAP is still one curve. The sum and product rules say to average the predictions "
            "of all curves, each weighted by its posterior probability. Markov chain Monte Carlo "
            "(MCMC) draws weights from the posterior, and the integral becomes an average over the "
            "draws. The variance of a prediction has two parts: the noise, which stays, and the "
            "doubt about the curve, which more data remove."
        ),
        equations(
            "p(t | x, *t*) = ∫ p(t | x, *w*) p(*w* | *t*) d*w*",
            "var[t] = 1/β + var[y(x, *w*)]",
        ),
        beside(
            [
                lecture.show(
                    "10-draws",
                    curves,
                    "Curves drawn from the posterior",
                    f"Order 9 with α = {v.alpha:g} and β = {num(v.beta, ',g')}. Each curve is one "
                    "that the data and the prior allow.",
                )
            ],
            [
                lecture.show(
                    "10-predictive",
                    bands,
                    "The posterior predictive bands",
                    f"The outer band holds {v.held:.0%} of the test readings. Unlike the band of "
                    "lesson 8, it was told the true β.",
                )
            ],
        ),
        code,
        *_diagnostics(lecture),
        *_evidence(lecture),
    ]
    guide = "Average over the weights, and do not choose them."
    return Section("bayes", "10. The Bayesian curve", guide, blocks)


def _diagnostics(lecture: Lecture) -> list[Block]:
    code, v = lecture.run(diagnose), lecture.v
    table = v.summary.assign(exact=v.exact["estimate"].to_numpy())
    forms = {"exact": ".3f", "mean": ".3f", "mcse_mean": "#.2g", "sd": ".3f"}
    forms |= {"ess_bulk": ",.0f", "r_hat": ".3f"}
    rows = [
        [weight(power), *(num(row[name], form) for name, form in forms.items())]
        for power, row in enumerate(table.to_dict("records"))
    ]
    r_hat, ess = table["r_hat"].max(), table["ess_bulk"].min()
    sound = r_hat < 1.01 and ess > 400 and not v.divergences
    trace, ax = drawing.single()
    v.bayes.plot(ax, kind="trace")
    return [
        Heading("Did the sampler work?"),
        Text(
            said(
                "ArviZ compares four independent chains. R-hat should be below 1.01, the effective "
                "sample size (ESS) above 400, and no step should diverge. Here the worst R-hat is "
                f"{r_hat:.3f}, the least ESS {ess:,.0f}, and the count of divergences "
                f"{v.divergences}:",
                "all is well." if sound else "not good enough, so take more draws.",
                "This posterior is Gaussian and has a closed form, so each sampled mean should "
                "lie within about three Monte Carlo standard errors (MCSE) of the exact one.",
            )
        ),
        beside(
            [Table(["", "exact", "mean", "MCSE", "sd", "ESS", "R-hat"], rows)],
            [
                lecture.show(
                    "10-trace",
                    trace,
                    "The value of the curve at one x, draw by draw, in four chains",
                    "The curve at one x, in a colour for each chain. Healthy chains overlap and do "
                    "not drift.",
                )
            ],
        ),
        code,
    ]


def _evidence(lecture: Lecture) -> list[Block]:
    code, v = lecture.run(weigh_the_orders), lecture.v
    first, second = np.argsort(-v.evidence)[:2]
    rows = [
        [str(order), num(value, ",.4f"), f"{v.chances[order]:.1%}"]
        for order, value in enumerate(v.evidence)
    ]
    return [
        Heading("Choosing the order with no test set"),
        Text(
            "The evidence is the probability that a model gave to our readings before it saw them. "
            "One that is too stiff cannot produce them. A very flexible one can, but spreads its "
            "probability over many other data sets too. So the evidence charges for complexity by "
            "itself, and every point is used for fitting."
        ),
        equations("p(*t* | M) = ∫ p(*t* | *w*) p(*w* | M) d*w*"),
        beside(
            [
                lecture.show(
                    "10-evidence",
                    _evidence_figure(v.evidence),
                    "Log evidence against order",
                    f"If all ten orders start equal, order {first} ends with probability "
                    f"{v.chances[first]:.1%}, and order {second} with {v.chances[second]:.1%}. The "
                    "evidence depends on α: a vaguer prior charges more for each weight.",
                )
            ],
            [Table(["order", "ln evidence", "probability"], rows)],
        ),
        code,
        Text(
            "We need not pick a winner, nor know α and β. Left to itself, bc.fit(x, t) averages "
            "over the order and both precisions, with a prior that is free of units."
        ),
    ]


def _evidence_figure(evidence: Floats) -> Figure:
    figure, ax = drawing.single()
    best, floor = int(evidence.argmax()), evidence.max() - 40
    ax.plot(evidence, "o-", ms=4, color=style.NAVY)
    ax.plot(best, evidence[best], "o", ms=11, mfc="none", mec=style.VERMILION, label="greatest")
    ax.margins(y=0.08)
    # A hopeless order can lie thousands below the rest, and would flatten their differences.
    if len(hopeless := np.flatnonzero(evidence < floor)):
        ax.plot(hopeless, 0 * hopeless + floor, "v", color=style.GREY, label="below the scale")
        ax.set_ylim(floor - 1.5, evidence.max() + 3)
    ax.set(xlabel="order M", ylabel="ln evidence", xticks=range(len(evidence)))
    style.legend(ax)
    return figure
