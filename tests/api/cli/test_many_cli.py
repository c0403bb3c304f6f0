"""`bayescurve fit --by` and its overview."""

import csv
import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescurve as bc
from bayescurve.analysis.report import overview
from bayescurve.cli import main

NAMES = ["<script>", "=1+1", "cost $ per $m_", "007", "7", "NA", "\x1b[2J"]
COMMAND = ["fit", "in.csv", "--noise", "gaussian", "--by", "order", "--order", "1"]


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """Seven odd names; then a noisy group, a steep one, one that fails, and rows with no label."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(overview, "CURVES", 2)
    rng = np.random.default_rng(0)
    names = [*NAMES, *"abcdefgh", "noisy", "steep", "stuck", None]
    frame = pd.DataFrame({"order": np.repeat(names, 12), "t": rng.uniform(0, 5, 12 * len(names))})
    noise = np.where(frame.order == "noisy", 2.0, 0.1) * rng.normal(size=len(frame))
    frame["v"] = np.where(frame.order == "steep", 3, 1) * frame.t + noise
    frame.loc[frame.order == "stuck", "t"] = 1.0
    frame.to_csv("in.csv", index=False)
    return frame


def rows(name):
    with Path("in", name).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_results_and_names(frame, capsys, monkeypatch):
    monkeypatch.setattr(overview, "CURVES", 20)
    frame[frame.order.isin([*NAMES, "stuck"])].to_csv("in.csv", index=False)
    assert main(COMMAND) == 0
    shown, page = capsys.readouterr().out, Path("in/overview.html").read_text("utf-8")
    assert "Fitted 7 of 8 groups; 1 failed." in shown
    assert "stuck: every x is the same, so the data show no curve: --order 0" in shown
    results = rows("groups.csv")
    assert [row["group"] for row in results] == [NAMES[0], "'=1+1", *NAMES[2:], "stuck"]
    expected = bc.fit("t", "v", data=frame[frame.order == "007"], order=1, engine="exact")
    slope = expected.coefficients.loc[1]
    assert float(results[3]["w1"]) == pytest.approx(slope.estimate, abs=0.02 * slope.err)
    assert len(rows("group-predictions.csv")) == 7 * 25
    assert all(f"<h3>{html.escape(name)}</h3>" in page for name in NAMES[:-1])
    assert "<script" not in page
    assert "\x1b" not in page + shown


def test_json_and_given_points(capsys):
    assert main([*COMMAND, "--json", "--no-report", "--at", "2", "9"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["fitted"], result["failed"]) == (17, 2)
    assert [row["group"] for row in result["groups"]][:7] == NAMES
    assert result["groups"][-1]["group"] is None
    assert "label is missing" in result["groups"][-1]["error"]
    assert {row["group"] for row in result["unusual"]} == {"noisy", "steep"}
    first = rows("group-predictions.csv")[:2]
    assert [(row["x"], row["extrapolated"]) for row in first] == [("2", "false"), ("9", "true")]


def test_only_our_own_files_are_replaced(capsys):
    assert main(COMMAND) == 0
    assert main([*COMMAND[:-1], "2", "--no-report"]) == 0
    assert sorted(path.name for path in Path("in").iterdir()) == [
        "group-predictions.csv",
        "groups.csv",
    ]
    edited = Path("in/groups.csv").read_text("utf-8").replace("error\n", "error,mine\n", 1)
    Path("in/groups.csv").write_text(edited, "utf-8")
    assert main(COMMAND) == 2
    assert "not overwritten" in capsys.readouterr().err
    assert Path("in/groups.csv").read_text("utf-8") == edited


@pytest.mark.parametrize("flags", [["--by", "none"], ["--by", "order", "--prior", "flat"]])
def test_a_mistake_writes_nothing(flags):
    assert main(["fit", "in.csv", *flags]) == 2
    assert not Path("in").exists()


def test_dates_and_two_labels(frame):
    frame = frame.dropna().assign(site="north")
    frame["t"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((frame.t * 1e3).round(), "h")
    frame.to_csv("in.csv", index=False)
    assert main([*COMMAND, "--by", "site"]) == 0
    first = rows("groups.csv")[0]
    assert (first["group1"], first["group2"], first["x_unit"]) == ("<script>", "north", "day")
    assert first["x_origin"] == first["x_min"]
    assert main([*COMMAND, "--by", "site", "--no-report"]) == 0


def test_the_overview_stays_small_and_calls_no_ordinary_group_unusual(monkeypatch):
    monkeypatch.setattr(overview, "CURVES", 8)
    y = np.random.default_rng(1).normal(size=(20, 10_000))
    y[:, 17] *= 10
    bc.fit_many(np.arange(20), y, order=1, noise="gaussian").report("all.html")
    page = Path("all.html").read_text("utf-8")
    assert "All 10,000 groups were fitted. 1 group stands out." in page
    assert len(page) < 3e6


def test_by_default_each_group_chooses_its_model_and_is_checked(capsys):
    x = np.linspace(0, 1, 30)
    noise = np.random.default_rng(0).normal(0, 0.02, (3, 30))
    curves = {"line": x, "peak": np.exp(-((x - 0.5) ** 2) / 0.005), "spoilt": x + (x == x[9])}
    tables = [
        pd.DataFrame({"g": g, "t": x, "v": curves[g] + e})
        for g, e in zip(curves, noise, strict=True)
    ]
    pd.concat([*tables, pd.DataFrame({"g": "short", "t": [0, 1, 2], "v": [1.1, 2.3, 1.7]})]).to_csv(
        "in.csv", index=False
    )
    for _ in range(2):  # the second run must know the first one's table for its own
        assert main(["fit", "in.csv", "--by", "g"]) == 0
    line, peak, spoilt, short = rows("groups.csv")
    assert (line["curve"], line["noise"], line["checks"]) == ("polynomial", "gaussian", "passed")
    assert (peak["curve"], peak["w0"]) == ("trend with a peak", "")
    assert eval(peak["equation"].lstrip("'"), vars(np) | {"x": 0.5}) == pytest.approx(1, abs=0.05)
    assert (spoilt["noise"], float(spoilt["w1"])) == ("robust", pytest.approx(1, abs=0.05))
    assert short["checks"] == "prior"
    assert "Checks: 1 group failed (short): prior in 1 group." in capsys.readouterr().out
    assert "Failed checks" in Path("in/overview.html").read_text("utf-8")


def test_pooling_writes_the_population_and_a_later_run_clears_it(capsys):
    command = [*COMMAND, "--engine", "fast", "--draws", "50", "--json"]
    assert main([*command, "--pool", "--share", "w0"]) == 0
    found, population = json.loads(capsys.readouterr().out), bc.load("in/population.nc")
    assert found["population"]["coefficients"] == population.coefficients["estimate"].tolist()
    assert found["spread"]["w0"]["estimate"] == 0 < found["spread"]["w1"]["estimate"]
    assert len({row["w0"][:10] for row in rows("groups.csv") if not row["error"]}) == 1
    page = Path("in/population.html").read_text("utf-8")
    assert all(words in page for words in ("Between the groups", "in.csv", "&lt;script&gt;"))
    assert main([*command, "--no-report"]) == 0
    assert not list(Path("in").glob("population.*"))
    assert main(["fit", "in.csv", "--pool"]) == 2
    assert "--pool needs groups" in capsys.readouterr().err


def test_an_earlier_fit_and_a_direction_are_flags(frame, capsys):
    for name, group in ("old", "a"), ("new", "b"):
        frame.loc[frame.order == group, ["t", "v"]].to_csv(f"{name}.csv", index=False)
    quick = ["--engine", "exact", "--draws", "50", "--no-report"]
    assert main(["fit", "old.csv", "--order", "1", *quick]) == 0
    assert main(["fit", "new.csv", "--prior", "old", "--monotone", "either", *quick]) == 0
    assert [check.name for check in bc.load("new/fit.nc").checks[:2]] == ["earlier fit", "monotone"]
    assert main(["fit", "new.csv", "--prior", "old", "--out", "old", *quick]) == 2
    assert bc.load("old/fit.nc").summary().count("earlier") == 0
