"""Sections on the draws: beside the exact answer, and through ArviZ's diagnostics."""

from bayescurve.analysis.arviz.diagnostics import beside_exact
from bayescurve.analysis.formatting import counted, rough, rows_at, to_error
from bayescurve.analysis.noise_words import in_words
from bayescurve.analysis.report.cells import NOTHING, number, or_why_not, said, shown, when
from bayescurve.analysis.report.page import Block, Facts, Section, Table, beside
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences
from bayescurve.models.spelling import option

TALL = (5.2, 3.7)
# The diagnostics come first, as a phone shows no more than those.
SUMMARY = (
    "r_hat",
    "ess_bulk",
    "ess_tail",
    "mean",
    "sd",
    "eti95_lb",
    "eti95_ub",
    "mcse_mean",
    "mcse_sd",
)


def mcmc_beside_exact(review: Review) -> Section:
    fitted, title = review.fitted, "MCMC beside the exact answer"
    if (table := beside_exact(fitted)) is None:
        guide = "This model has no exact answer, so the diagnostics below are the check on MCMC."
        if not fitted.engine.samples and fitted.solution.exact is None:
            guide = "This model has no exact answer. It was approximated, and no MCMC was run."
        elif not fitted.engine.samples:
            guide = (
                "This fit is the exact answer, by numerical integration, and no MCMC was run. "
                f"{option('engine', 'nuts')} samples the same posterior and compares the two here."
            )
        return Section("exact", title, guide, [])
    guide = said(
        "This posterior can also be integrated without sampling. The two should differ only by "
        "the Monte Carlo error: z is their difference in units of it, and rarely passes ±3.",
        _on_fitted_scale(review),
    )
    rows = [
        [str(name), number(z, "z.1f"), to_error(mcmc, mcse), to_error(exact, mcse), rough(mcse)]
        for name, mcmc, exact, mcse, z in table.itertuples()
    ]
    header = ["quantity", "z", "MCMC", "exact", "Monte Carlo error"]
    return Section("exact", title, guide, [Table(header, rows)])


def summary(review: Review) -> Section:
    model, table = review.fitted.model, review.diagnostics.table
    guide = said(
        "ArviZ's summary of the draws. r_hat should be below 1.01, and each ess, the number of "
        "independent draws that they are worth, at least 400.",
        _independent(review),
        when(
            model.order is None or model.prior.has_shapes,
            "Rows for order or shape are labels, whose rare values may look poor harmlessly.",
        ),
        _on_fitted_scale(review),
    )
    rows = []
    for name, row in table.iterrows():
        spread = min(row["sd"], (row["eti95_ub"] - row["eti95_lb"]) / 4) or row["sd"]
        cells = {key: to_error(row[key], spread) for key in ("mean", "eti95_lb", "eti95_ub")}
        cells |= {key: rough(row[key]) for key in ("sd", "mcse_mean", "mcse_sd")}
        cells |= {key: number(row[key], ",.0f") for key in ("ess_bulk", "ess_tail")}
        cells["r_hat"] = number(row["r_hat"], ".3f")
        shown = (cells[key].replace("nan", NOTHING) for key in SUMMARY)
        rows.append([in_words(review.fitted, str(name)), *shown])
    caption = when(review.fitted.engine.samples, sentences.sampling(review))
    return Section("summary", "ArviZ summary", guide, [Table(["", *SUMMARY], rows, caption)])


def chains(review: Review) -> Section:
    from bayescurve.analysis.plots.sampling import MOST_CHAINS

    guide = said(
        "Each colour is a chain, and all should have explored the same posterior. “Curve” is its "
        "height at one x; α is the prior's precision and β that of the noise, where learned.",
        when(
            review.fitted.engine.chains > MOST_CHAINS, f"The first {MOST_CHAINS} chains are shown."
        ),
        _independent(review),
    )
    trace = shown(
        review,
        "trace",
        "Trace plot",
        "Traces should overlap as one fuzzy band, with no drift and no flat stretch. A tick along "
        "the bottom is a divergence.",
        TALL,
    )
    rank = shown(
        review,
        "rank",
        "Rank plot",
        "How far each chain's ranks depart from an even spread. The lines should keep to about the "
        "grey envelope; R-hat puts a number on this.",
        TALL,
    )
    return Section("chains", "Trace and rank plots", guide, [beside(trace, rank)])


def leave_one_out(review: Review) -> Section:
    guide = said(
        "How well each reading is predicted from the others, as ArviZ estimates it from the draws. "
        "A high Pareto k marks a reading with so much pull on the curve that this estimate fails "
        "for it. That is common at the ends of a small data set, and need not be a fault.",
        _sampled(review),
    )
    return Section("loo", "LOO and Pareto k", guide, or_why_not(lambda: _loo(review)))


def _loo(review: Review) -> list[Block]:
    result = review.loo
    high = result.pareto_k["obs"].to_numpy()[~(result.pareto_k.to_numpy() <= result.good_k)]
    rough_figure = when(len(high), " (unreliable, because of the high k)")
    pairs = [
        (
            "elpd_loo",
            f"{to_error(result.elpd, result.se)} ± {rough(result.se)}{rough_figure}. Higher is "
            "better, among fits of the same rows.",
        ),
        ("p_loo", f"{result.p:.1f}: the effective number of parameters, over the rows used here."),
        (
            f"k above {result.good_k:.2g}",
            f"{len(high):,} of {result.n_data_points:,} readings"
            + when(len(high), f": {rows_at(review.fitted.data, high, 10)}")
            + ".",
        ),
    ]
    if idle := review.idata["observed_data"].attrs["rows_idle"]:
        text = f"{counted(idle, 'reading')}, which every draw predicts alike, as at a fixed point."
        pairs.append(("Left out", text))
    picture = shown(review, "pareto_k", "Pareto k of each reading", size=(5.2, 2.6))
    return [beside(picture, [Facts(pairs)])]


def predictive(review: Review) -> Section:
    linked = review.fitted.model.noise.correlation is not None or review.fitted.rows.has_covariance
    guide = said(
        "New data were simulated from the fit, at the same x. If the model describes the data, the "
        "dark line runs among the light ones.",
        when(linked, "As rows share their noise, each reading is simulated given all the others."),
        _sampled(review),
    )
    overall = shown(
        review,
        "predictive",
        "The distribution of the data beside simulated data",
        "The distribution of the readings, which tests the curve.",
    )
    noise = shown(
        review,
        "predictive_noise",
        "The distribution of the residuals beside simulated noise",
        "The same for their distance from the curve, which tests the noise.",
    )
    return Section("predictive", "Predictive check", guide, [beside(overall, noise)])


def _independent(review: Review) -> str:
    text = "These draws are independent, not MCMC: these figures are good by design."
    return when(not review.fitted.engine.samples, text)


def _on_fitted_scale(review: Review) -> str:
    transform = review.fitted.y_scale
    return f"The curve and the noise are on the {transform} scale of y." if transform else ""


def _sampled(review: Review) -> str:
    observed, n = review.idata["observed_data"], review.fitted.data.n_fitted
    used = observed.sizes["obs"] + observed.attrs["rows_idle"]
    return f"This uses a random sample of {used:,} of the {n:,} rows." if used < n else ""
