"""Lesson 5: a validation set, and cross-validation."""

import numpy as np
from matplotlib.figure import Figure

import bayescurve as bc
from bayescurve.analysis.plots import marks, style
from bayescurve.analysis.report.cells import said, when
from bayescurve.analysis.report.page import Block, Section, Table, Text, beside
from bayescurve.classical import Curve
from bayescurve.lessons import drawing
from bayescurve.lessons.data import readings, rms
from bayescurve.lessons.lecture import Lecture, Variables, num
from bayescurve.models.arrays import Floats


def validate(
    seed: int, noise: float, by_order: list[Curve], by_lam: dict[float, Curve], ln_lams: list[int]
) -> Variables:
    """Score the fits of earlier lessons on further readings."""
    x_val = np.linspace(0.025, 0.975, 20)
    t_val = readings(x_val, noise, seed, 2)
    val_order = [rms(fit.predict(x_val) - t_val) for fit in by_order]
    val_lam = [rms(by_lam[ln].predict(x_val) - t_val) for ln in ln_lams]
    return locals()


def cross_validate(x: Floats, t: Floats, seed: int, ln_lams: list[int]) -> Variables:
    """Four folds, and the four fits behind the best order's score."""
    from bayescurve.analysis.crossval import assign_folds

    cv_order = bc.cross_validate(x, t, orders=range(10), folds=4, seed=seed)["rms"]
    cv_lam = bc.cross_validate(x, t, orders=9, lams=np.exp(ln_lams), folds=4, seed=seed)["rms"]

    chosen, fold = int(cv_order.idxmin()), assign_folds(len(x), 4, seed)
    by_fold = [bc.least_squares(x[fold != k], t[fold != k], chosen) for k in range(4)]
    return locals()


def held_out(lecture: Lecture) -> Section:
    codes, v = [lecture.run(validate), lecture.run(cross_validate)], lecture.v
    ways = {
        "validation set": (v.val_order, v.val_lam),
        "cross-validation": (v.cv_order.to_numpy(), v.cv_lam.to_numpy()),
    }
    orders, ax = drawing.errors(range(10), {k: s[0] for k, s in ways.items()}, v.noise, "order M")
    ax.set_xticks(range(10))
    lams, _ = drawing.errors(v.ln_lams, {k: s[1] for k, s in ways.items()}, v.noise, "ln λ")
    rows = []
    for name, (order_scores, lam_scores) in ways.items():
        order, place = int(np.nanargmin(order_scores)), int(np.nanargmin(lam_scores))
        rows.append([name, f"M = {order}", num(v.test_rms[order])])
        rows.append([name, f"M = 9, ln λ = {num(v.ln_lams[place])}", num(v.ridge_test[place])])
    blocks: list[Block] = [
        Text(
            "Training error always favours the most flexible model. And a test set that has been "
            "used to choose is no longer a fair test. So set aside a third batch, a validation set "
            "(here 20 more readings), and keep the order or λ that predicts it best."
        ),
        Text(
            "When readings are too precious for that, cross-validate. Deal the points into four "
            "folds, fit to three and predict the fourth, and let each fold have its turn."
        ),
        beside(
            [
                lecture.show(
                    "05-folds",
                    _folds(lecture),
                    "Four fits, each with a different quarter of the points held out",
                    f"The four runs at order {v.chosen}. Every point is held out exactly once.",
                )
            ],
            [
                Table(["method", "its choice", "test error"], rows, "What each method picks"),
                Text(
                    "Both scores are noisy, so the methods need not agree. Cross-validation also "
                    "costs four fits for each candidate, and the candidates multiply with every "
                    "setting to be chosen. Lesson 10 chooses with nothing held out."
                ),
            ],
        ),
        beside(
            [
                lecture.show(
                    "05-order",
                    orders,
                    "Held-out error against order",
                    said(
                        "Choosing the order, with no penalty.",
                        when(
                            v.cv_order.isna().any(),
                            "Three folds hold too few points to cross-validate orders above "
                            f"{v.cv_order.last_valid_index()}.",
                        ),
                    ),
                )
            ],
            [
                lecture.show(
                    "05-lambda",
                    lams,
                    "Held-out error against ln λ",
                    "Choosing λ at M = 9. Any very large error runs off the top.",
                )
            ],
        ),
        *codes,
    ]
    guide = "Judge a model on points that it has not seen."
    return Section("choosing", "5. Choosing order and λ", guide, blocks)


def _folds(lecture: Lecture) -> Figure:
    v = lecture.v
    figure, axes = drawing.panels(2, 2)
    size, crowded = float(np.clip(1500 / v.n, 1, 28)), v.n > marks.MOST_VECTOR_POINTS
    for k, (ax, fit) in enumerate(zip(axes, v.by_fold, strict=True)):
        out = v.fold == k
        drawing.frame(ax, v.t, v.noise, f"fold {k + 1} held out")
        marks.draw_points(ax, v.x[~out], v.t[~out], name="fitted to")
        held = ax.scatter(v.x[out], v.t[out], size, style.VERMILION, marker="D", label="held out")
        held.set(linewidth=0, zorder=4, rasterized=crowded)
        if v.n <= 100:
            ax.vlines(v.x[out], v.t[out], fit.predict(v.x[out]), style.VERMILION, lw=1)
        drawing.curve(ax, fit)
    drawing.shared_legend(figure)
    return figure
