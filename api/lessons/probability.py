"""Lesson 6: the rules of probability, on a table of counts."""

import numpy as np
from matplotlib.figure import Figure

from bayescurve.analysis.plots import style
from bayescurve.analysis.report.page import Block, Heading, Section, Table, Text, beside
from bayescurve.lessons import drawing
from bayescurve.lessons.lecture import Lecture, Variables, equations, num
from bayescurve.models.arrays import Floats


def from_counts() -> Variables:
    """Every distribution of two variables."""
    X, T = np.array([1, 2, 3]), np.array([-1, 0, 1])
    counts = np.array([[2, 8, 40], [6, 18, 6], [14, 4, 2]])  # a row for each X

    joint = counts / counts.sum()
    p_X, p_T = joint.sum(axis=1), joint.sum(axis=0)  # the sum rule
    T_given_X = joint / p_X[:, None]  # the product rule
    X_given_T = T_given_X * p_X[:, None] / p_T  # Bayes' theorem
    return locals()


def averages(
    seed: int, X: Floats, T: Floats, joint: Floats, p_X: Floats, p_T: Floats, T_given_X: Floats
) -> Variables:
    """By sums over the table, and from draws."""
    cells = np.random.default_rng([seed, 3]).choice(9, size=10_000, p=joint.ravel())
    Xs, Ts = X[cells // 3], T[cells % 3]
    moments = {  # exactly, and from the draws
        "E[T]": (p_T @ T, Ts.mean()),
        "E[T | X = 1]": (T_given_X[0] @ T, Ts[Xs == 1].mean()),
        "E[T | X = 3]": (T_given_X[2] @ T, Ts[Xs == 3].mean()),
        "var[T]": (p_T @ T**2 - (p_T @ T) ** 2, Ts.var()),
        "cov[X, T]": (X @ joint @ T - (p_X @ X) * (p_T @ T), np.cov(Xs, Ts)[0, 1]),
    }
    return locals()


def rules(lecture: Lecture) -> Section:
    codes, v = [lecture.run(from_counts), lecture.run(averages)], lecture.v
    totals = np.column_stack([v.counts, v.counts.sum(axis=1)])
    totals = np.vstack([totals, totals.sum(axis=0)])
    names = [*(f"X = {value}" for value in v.X), "any X"]
    counts = Table(
        ["", *(f"T = {num(value)}" for value in v.T), "any T"],
        [[name, *map(str, row)] for name, row in zip(names, totals, strict=True)],
        f"{v.counts.sum()} invented trials, each with a setting X and a reading T",
    )
    moments = [[name, *(num(value, ".3f") for value in pair)] for name, pair in v.moments.items()]
    blocks: list[Block] = [
        Text(
            "Pick one trial from the table at random. A cell's share of the whole is a joint "
            "probability, a row's or a column's share is a marginal one, and a cell's share of its "
            "own row or column is a conditional one. Two rules connect them, and Bayes' theorem "
            "follows by writing the product rule both ways round."
        ),
        equations(
            "sum rule: p(T) = ∑_{X} p(X, T)",
            "product rule: p(X, T) = p(T | X) p(X)",
            "Bayes: p(X | T) = p(T | X) p(X) / p(T)",
        ),
        beside(
            [
                counts,
                Text(
                    f"Before we see the reading, X = 3 has probability {v.p_X[2]:.2f}: its prior. "
                    f"The reading turns out to be −1. That happens with probability "
                    f"{v.T_given_X[2, 0]:.2f} when X = 3 (the likelihood), and {v.p_T[0]:.2f} "
                    f"overall. So the posterior probability of X = 3 is {v.T_given_X[2, 0]:.2f} × "
                    f"{v.p_X[2]:.2f} / {v.p_T[0]:.2f} = {v.X_given_T[2, 0]:.2f}. Check it by "
                    f"counting: {v.counts[2, 0]} of the {v.counts[:, 0].sum()} trials in that "
                    "column. Lesson 9 reasons in the same way from readings to weights."
                ),
            ],
            [
                lecture.show(
                    "06-distributions",
                    _distributions(lecture),
                    "The joint distribution, its two marginals and a conditional",
                    "Conditioning takes one column of the joint table and rescales it to sum to 1.",
                )
            ],
        ),
        codes[0],
        Heading("Averages"),
        Text(
            "An expectation is an average weighted by probability; a conditional one uses the "
            "conditional probabilities. Variance measures spread, and covariance whether two "
            "variables rise together. An average over S draws comes close to each of them."
        ),
        equations(
            "E[T] = ∑_{T} p(T) T ≈ ∑_{s} T_{s} / S",
            "E[T | X] = ∑_{T} p(T | X) T",
            "var[T] = E[T^{2}] − E[T]^{2}",
            "cov[X, T] = E[X T] − E[X] E[T]",
        ),
        beside(
            [
                Table(["", "exactly", f"from {len(v.Ts):,} draws"], moments),
                Text(
                    "The covariance is negative because a high X goes with a low T. E[T | X], as a "
                    "function of X, is the regression curve: the very thing that we are fitting."
                ),
            ],
            [
                lecture.show(
                    "06-sampling",
                    _running_mean(lecture),
                    "The mean of the draws settling towards the exact expectation",
                    "The error shrinks as 1/√S. MCMC rests on this: draws stand in for sums that "
                    "we cannot do.",
                )
            ],
        ),
        codes[1],
    ]
    return Section("probability", "6. Probability", "Two rules are all that we need.", blocks)


def _distributions(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, (table, *axes) = drawing.panels(2, 2, share=False)
    table.imshow(v.joint, cmap="Blues", vmin=0, aspect="auto")
    for (row, column), share in np.ndenumerate(v.joint):
        colour = "white" if share > v.joint.max() / 2 else style.INK
        table.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour, size=9)
    table.set_xticks(range(3), list(map(num, v.T)))
    table.set_yticks(range(3), list(map(num, v.X)))
    table.set(title="joint p(X, T)", xlabel="T", ylabel="X")
    table.grid(False)
    bars = [
        ("marginal p(X)", "X", v.X, v.p_X, style.BLUE),
        ("marginal p(T)", "T", v.T, v.p_T, style.BLUE),
        ("conditional p(X | T = −1)", "X", v.X, v.X_given_T[:, 0], style.ORANGE),
    ]
    for ax, (title, name, values, shares, colour) in zip(axes, bars, strict=True):
        ax.bar_label(ax.bar(values, shares, color=colour), fmt="%.2f", size=9)
        ax.set(title=title, xlabel=name, xticks=values, ylim=(0, 0.8))
        ax.grid(False, axis="x")
    return figure


def _running_mean(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, ax = drawing.single()
    count = np.unique(np.geomspace(10, len(v.Ts), 400).round().astype(int))
    mean, error = v.moments["E[T]"][0], np.sqrt(v.moments["var[T]"][0] / count)
    ax.plot(count, np.cumsum(v.Ts)[count - 1] / count, color=style.NAVY, label="mean of the draws")
    ax.axhline(mean, color=style.GREEN, ls="--", label="E[T]")
    band = ax.fill_between(count, mean - 2 * error, mean + 2 * error, label="± 2 standard errors")
    band.set(color=style.SKY, alpha=0.25, linewidth=0)
    ax.set(xlabel="number of draws S", ylabel="mean of T")
    drawing.log_x(ax, (1,))
    style.legend(ax)
    return figure
