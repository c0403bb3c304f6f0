"""All that it takes to repeat the fit."""

import hashlib
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from bayescurve.analysis.dataset import Dataset, Provenance
from bayescurve.analysis.formatting import named_rows
from bayescurve.analysis.report.cells import when
from bayescurve.analysis.report.page import Facts, Section
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences

PACKAGES = ("bayescurve", "pymc", "nutpie", "arviz", "numpy", "scipy")
MOST_NAMED_ROWS = 200


def record(review: Review) -> Section:
    fitted = review.fitted
    evidence = fitted.solution.log_evidence
    versions = [f"{name} {version(name)}" for name in PACKAGES]
    pairs = {
        "Options": options(fitted.options),
        "Noise model": fitted.model.noise.name,
        "Priors": sentences.priors(review),
        "Log evidence": "" if evidence is None else f"{evidence:.4f}",
        "Seed": str(fitted.engine.seed),
        "Versions": ", ".join([*versions, f"Python {platform.python_version()}"]),
    }
    guide = (
        "The same data, options, seed and versions give the same numbers. The versions are those "
        "that wrote this page."
    )
    return Section("record", "Record", guide, [Facts([pair for pair in pairs.items() if pair[1]])])


def data_facts(review: Review) -> list[tuple[str, str]]:
    """Where the data came from, which rows were used, and their hash."""
    data = review.fitted.data
    pairs = {
        "Rows": sentences.data_used(review),
        "Left out": when(
            data.n_left_out > 5, named_rows(data.left_out, MOST_NAMED_ROWS, data.n_left_out)
        ),
        f"SHA-256 of the {'values' if data.streamed is None else 'sample'}": data_hash(data),
    }
    return [*file_facts(data.file), *(pair for pair in pairs.items() if pair[1])]


def file_facts(file: Provenance | None) -> list[tuple[str, str]]:
    if file is None:
        return []
    digest = [("SHA-256 of the file", file.sha256)] if file.sha256 else []
    return [("File", f"{file.name}, read on {file.date}"), *digest]


def data_hash(data: Dataset) -> str:
    """SHA-256 of x, y and any sigmas as little-endian doubles, then of what a time x counts."""
    digest = hashlib.sha256()
    for values in (data.x, data.y, data.sigma, data.x_sigma):
        if values is not None:
            digest.update(np.ascontiguousarray(values, "<f8").data)
    if data.axis.unit is not None:
        digest.update(f"{data.axis.unit} {data.axis.origin}".encode())
    return digest.hexdigest()


def options(keywords: Mapping[str, Any]) -> str:
    """The keywords of `fit` that are in force, as Python. The seed has a line of its own."""
    shown = {
        name: value for name, value in keywords.items() if name != "seed" and value is not None
    }
    return ", ".join(f"{name}={value!r}" for name, value in shown.items())
