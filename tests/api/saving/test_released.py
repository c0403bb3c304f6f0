"""Fits that earlier releases saved open with the answers that they gave then."""

import json
import zipfile
from pathlib import Path

import pytest
from archive import X, answers

import bayescurve as bc

SAVED = [
    member
    for archive in sorted((Path(__file__).parent / "released").glob("format*.zip"))
    for member in zipfile.Path(archive).iterdir()
    if member.suffix == ".nc"
]
# Answers that were wrong when they were saved. Each has a test of the right one below.
MENDED = {("format2", "auto-jump", "solve"), ("format2", "auto-jump", "extrema")}


@pytest.mark.parametrize("again", ["as it is", pytest.param("saved again", marks=pytest.mark.long)])
@pytest.mark.parametrize("saved", SAVED, ids=lambda saved: f"{saved.parent.stem}-{saved.stem}")
def test_the_answers_are_those_of_the_release_that_saved_it(saved, again, tmp_path):
    path = tmp_path / "fit.nc"
    path.write_bytes(saved.read_bytes())
    expected = json.loads((saved.parent / f"{saved.stem}.json").read_text())
    if again == "saved again":
        bc.load(path).save(path)
    found = answers(saved.stem, fit := bc.load(path))
    for question, values in expected.items():
        if (saved.parent.stem, saved.stem, question.split(":")[0]) in MENDED:
            continue
        if not any(isinstance(value, str) for value in values):
            values = pytest.approx(values, rel=1e-7, abs=1e-10, nan_ok=True)
        assert found[question] == values, question
    assert f"{fit.n:,} rows used" in fit.summary()


def test_a_saved_jump_is_crossed_once_and_has_a_foot_and_a_top(tmp_path):
    (saved,) = (own for own in SAVED if (own.parent.stem, own.stem) == ("format2", "auto-jump"))
    (tmp_path / "fit.nc").write_bytes(saved.read_bytes())
    fit = bc.load(tmp_path / "fit.nc")  # of 2 + sin x, which jumps up by 3 at x = 3
    (root,), turns = fit.solve(3.5).itertuples(), fit.extrema().head(3)
    assert X[11] < root.lower < root.estimate < root.upper < X[12]
    assert root.probability > 0.99
    assert turns.kind.tolist() == ["maximum", "minimum", "maximum"]
    assert turns.estimate.tolist() == pytest.approx([1.57, 3, 3], abs=X[1] - X[0])
