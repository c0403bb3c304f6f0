"""The spreadsheet formula gives `predict`, by Excel's calendar and in LibreOffice."""

import re
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayescurve as bc

DAY = pd.Timedelta(days=1)
TIMES = {
    "from 1880": pd.date_range("1880-01-01", periods=60, freq="YS"),
    "before 1900, with hours": pd.date_range("1899-12-29 06:30", periods=60, freq="2h"),
    "around the false leap day": pd.date_range("1900-02-01 12:00", periods=60, freq="D"),
    "into summer": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin"),
    "into winter": pd.date_range("2024-11-02", periods=60, freq="2h", tz="America/New_York"),
    "half an hour": pd.date_range("2024-10-05", periods=60, freq="h", tz="Australia/Lord_Howe"),
    "a fixed offset": pd.date_range("2024-03-30 01:00+05:30", periods=60, freq="h"),
}


def fitted(times):
    u = np.linspace(0, 1, len(times))
    noise = np.random.default_rng(0).normal(0, 1e-3, len(u))
    return bc.fit(times, 50 * u + 9 * u**2 + noise, order=2, engine="exact")


def excel_cell(time):
    """What Excel makes of a typed date: text before 1900, and a day too many from March 1900."""
    if time.year < 1900:
        return str(time)
    return (time - pd.Timestamp("1899-12-31")) / DAY + (time >= pd.Timestamp("1900-03-01"))


def in_excel(formula, time):
    names = {
        "A2": excel_cell(time),
        "DATE": lambda y, m, d: excel_cell(pd.Timestamp(y + 1900 * (y < 1900), m, d)),
        "ISTEXT": lambda cell: isinstance(cell, str),
        "LEFT": lambda text, count: int(text[:count]),
        "MID": lambda text, start, count: text[start - 1 :][:count],
        "VALUE": lambda text: excel_cell(pd.Timestamp(text)),
        "IF": lambda test, one, other: one() if test else other(),
    }
    code = formula[1:].replace("^", "**").replace("VALUE(", "lambda: VALUE(str")
    code = code.replace("&", "+").replace("730485,", "730485,lambda: ")
    if named := re.fullmatch(r"LET\(t,(.*?\)),(.*)\)", code):
        names["t"], code = eval(named[1], names), named[2]
    return eval(code, names)


def assert_predicts(values, fit, times):
    """Of an hour that comes twice, the formula takes the first."""
    first = times.tz_localize(None).tz_localize(times.tz, ambiguous=[True] * len(times))
    table = fit.predict(first)
    assert (np.abs(values - table["estimate"]) < 0.15 * table["curve_err"]).all()


@pytest.mark.parametrize("name", TIMES)
def test_by_excels_calendar(name, tmp_path):
    times, fit = TIMES[name], fitted(TIMES[name])
    if times.tz is not None:
        times = times.append([times[:1] - 200 * DAY, times[:1] + 200 * DAY])
    fit.save(tmp_path / "fit.nc")
    formula = bc.load(tmp_path / "fit.nc").equation("spreadsheet")
    assert_predicts([in_excel(formula, time) for time in times.tz_localize(None)], fit, times)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is absent")
def test_in_libreoffice(tmp_path):
    book, fits = openpyxl.Workbook(), [(times, fitted(times)) for times in TIMES.values()]
    row = 0
    for times, fit in fits:
        for j, time in enumerate(times.tz_localize(None)):
            cell = str(time) if time.year < 1900 and j % 2 else (time - pd.Timestamp(1899, 12, 30))
            row += 1
            formula = fit.equation("spreadsheet").replace("A2", f"A{row}")
            book.active.append([cell if isinstance(cell, str) else cell / DAY, formula])
    book.save(tmp_path / "book.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "csv", "book.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    values = pd.read_csv(tmp_path / "book.csv", header=None)[1].to_numpy().reshape(len(fits), -1)
    for computed, (times, fit) in zip(values, fits, strict=True):
        assert_predicts(computed, fit, times)


def test_decades_of_summer_time_are_written_once():
    times = pd.date_range("1985-01-01 12:00", periods=200, freq="71D", tz="Europe/Berlin")
    u = np.linspace(0, 1, 200)
    fit = bc.fit(times, np.sin(6 * u) + 1e-6 * np.cos(999 * u), order=9, engine="exact")
    formula = fit.equation("spreadsheet")
    assert len(formula) <= 8192
    assert_predicts([in_excel(formula, time) for time in times.tz_localize(None)], fit, times)


@pytest.mark.long
def test_a_formula_that_no_cell_holds_is_refused_and_the_report_says_so(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(1000, 1001, (900, 6))
    y = np.sin(x.sum(axis=1)) + rng.normal(0, 0.01, 900)
    fit = bc.fit(x, y, order=5, engine="exact", noise="gaussian", draws=50)
    with pytest.raises(bc.InputError, match="Excel holds 8,192"):
        fit.equation("spreadsheet")
    fit.report(tmp_path / "report.html")
    assert "Excel holds 8,192" in (tmp_path / "report.html").read_text("utf-8")
