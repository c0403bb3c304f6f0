"""Tables inside the files of instruments and agencies: every reading, and a note on each skip."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from bayescurve import InputError
from bayescurve.tables import read_points, read_table

X = [400, 410, 420, 430, 440, 450]
Y = [0.11, 0.152, 0.189, 0.233, 0.268, 0.312]


def lines(form, rows=range(6)):
    return "".join(form.format(x=X[k], y=Y[k], k=k + 1) + "\n" for k in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_table, **request):
        (tmp_path / "data.txt").write_text(content, "utf-8")
        return reader(tmp_path / "data.txt", **request)

    return read


COMMAS, TABS, BLANKS = lines("{x},{y}"), lines("{x}\t{y}"), lines("  {x}   {y}")
TOP, REST = lines("{x} {y}", range(3)), lines("{x} {y}", range(3, 6))
SETTINGS = "".join(f"Setting {chr(65 + k)} (nm),{k}.5\n" for k in range(25))

# By name: the text, and the names to ask for. The names that are found must be the last two.
FILES = {
    "a response named x": ("t,x\n" + COMMAS, "", "t x"),
    "a response named X, with units": ("t [s],X [mm]\n" + COMMAS, "", "t_[s] X_[mm]"),
    "an input named y": ("y,u\n" + COMMAS, "", "y u"),
    "a title with x": ("run7.csv,x,lab,bench 2\nnm,A\n" + COMMAS, "", "nm A"),
    "a title with x and y": ("scan,x,y,lab\nnm,A\n" + COMMAS, "", "nm A"),
    "a title with y": ("y,axis scan,v2\nmm,V\n" + COMMAS, "", "mm V"),
    "a title of two cells": ("Axis,x\nPosition,Signal\n" + COMMAS, "", "Position Signal"),
    "a header wider than its rows": ("nm,abs,note\n" + COMMAS, "", "nm abs"),
    "R": ('"dose" "signal"\n' + lines('"{k}" {x} {y}'), "", "dose signal"),
    "R, by name": ('"dose" "signal"\n' + lines('"{k}" {x} {y}'), "dose signal", ""),
    "R, a subset": ('"a"\t"b"\n' + lines('"{x}7"\t{x}\t{y}'), "", "a b"),
    "R, commas": ('"a","b"\n' + lines('"{k}",{x},{y}'), "", "a b"),
    "R, named rows": ('"a" "b"\n' + lines('"Fiat {k}" {x} {y}'), "", "a b"),
    "R, no quotes": ("a\tb\n" + lines("gene{k}\t{x}\t{y}"), "", "a b"),
    "R, printed": ("    a     b\n" + lines("{k} {x} {y}"), "", "a b"),
    "R, a factor": ('"a" "b" "f"\n' + lines('"{k}" {x} {y} "low"'), "", "a b"),
    "a header on each page": (f"year t\n{TOP}\nyear t\n{REST}", "", "year t"),
    "a heading on each page": (f"Log\nt u\ns V\n{TOP}\fLog\nt u\ns V\n{REST}", "", "t u"),
    "files joined": (f"\ufefft u\n{TOP}\ufefft u\n{REST}", "", "t u"),
    "a closing trend": (f"year t\n{TOP}\nyear t\n{REST}Trend 0.04\n", "", "year t"),
    "a closing header, trend and remarks": (
        "Year Mo Globe\n" + lines("{x} {k} {y}") + "Year Mo Globe\n\nTrend 0.13\n\n"
        "NOTE: New reference base is 1991-2020\nGL 90S-90N, NH 0-90N\n",
        "Year Globe",
        "",
    ),
    "a closing example": (
        "  Index in 0.01 degrees  base period: 1951-1980\n\n   AnnMean\nYear Jan J-D Year\n"
        + lines("{x} **** {y} {x}")
        + "\nDivide by 100 to get changes.\n\nExample -- Table Value : 40\n",
        "1 J-D",
        "Year_column_1 J-D",
    ),
    "padding": ("t\tT\tA1\n" + lines("{x}\t30.0\t{y}") + "0\n" * 3000, "t A1", ""),
    "padding with tabs": ("t\tT\tA1\n" + lines("{x}\t30.0\t{y}") + "0\t\t\n" * 300, "t A1", ""),
    "padding that counts on": (
        "t A1\n" + BLANKS + "".join(f"{k}\n" for k in range(460, 760)),
        "",
        "t A1",
    ),
    "padding, then results": ("t,A\n" + COMMAS + "0,\n" * 99 + "\nResults\nMax V,3\n", "", "t A"),
    "settings under the header": (
        "well,a,b\n,0s,0s\n,22.0 °C,22.4 °C\n" + lines("A{k},{x},{y}"),
        "",
        "a b",
    ),
    "named settings under the header": ("t,A\nGain,50\nTemp,22.5\n" + COMMAS, "", "t A"),
    "a quantity under the header": ("t,A\nFilter,450 nm\n" + COMMAS, "t A", ""),
    "field widths under the header": (
        "# stream gauge\nagency\tsite\tstage\tflow\tflag\n5s\t15s\t14n\t14n\t10s\n"
        + lines("USGS\t0164\t{x}\t{y}\tA"),
        "stage flow",
        "",
    ),
    "a data logger": (
        '"TOA5","Station","CR1000","4711","Std.32","CPU:a.CR1","5512","Table1"\n'
        '"RECORD","Temp_Avg"\n"RN","Deg C"\n"","Avg"\n' + COMMAS,
        "RECORD Temp_Avg",
        "",
    ),
    "settings after the data": (
        "Sample 1,,\nWavelength (nm),Abs,\n" + lines("{x},{y},") + "\nSample 1\n" + SETTINGS,
        "",
        "Wavelength_(nm) Abs",
    ),
    "settings before the data": (SETTINGS + "\nnm,Abs\n" + COMMAS, "", "nm Abs"),
    "sections": (
        "[Header]\nDate\t2024-01-05\nPoints\t6\n[Data]\nnm\tAbs\n" + TABS + "[End]\n",
        "",
        "nm Abs",
    ),
    "markers": (
        "Integration Time (sec): 1.0E-1\nNumber of Pixels: 6\n>>>>>Begin Spectral Data<<<<<\n"
        + TABS
        + ">>>>>End Spectral Data<<<<<\n",
        "",
        "column_1 column_2",
    ),
    "JCAMP": ("##TITLE=a\n##NPOINTS=6\n" + lines("{x}, {y}") + "##END=\n", "", "column_1 column_2"),
    "rules": ("t    u\n===  ===\n" + BLANKS + "===  ===\n", "", "t u"),
    "statistics under numbered samples": (
        "n,a,b\n" + lines("{k},{x},{y}") + "SD,18.7,0.07\n",
        "a b",
        "",
    ),
    "a named sample among numbered ones": (
        "n,a,b\n" + lines("{k},{x},{y}", range(5)) + "QC,450,0.312\n",
        "a b",
        "",
    ),
    "a title over quoted cells": ('Run\n"nm","A"\n' + lines('"{x}","{y}"'), "", "nm A"),
    "a title, and a header in a comment": ("Run 3;bench\n\n# t;u\n" + lines("{x};{y}"), "", "t u"),
    "labels like dates": ("id,a,b\n" + lines("1.2.{k},{x},{y}"), "a b", ""),
    "a preamble of bare values": (
        "DATE\t24/01/05\nNPOINTS\t6\nXYDATA\n" + TABS,
        "",
        "column_1 column_2",
    ),
    "results with no x": ("t,A\n" + COMMAS + "\nResults\n,1.264\n", "", "t A"),
    "a count": ("6\n" + COMMAS, "", "column_1 column_2"),
    "a count, saved by a spreadsheet": ("Run A,\n6,\n" + COMMAS, "", "column_1 column_2"),
    "a date and a count": ("2024-01-05\n6\n" + BLANKS, "", "column_1 column_2"),
    "a range": ("400 10 450\n" + BLANKS, "", "column_1 column_2"),
    "a count under the header": ("nm,A\n6\n" + COMMAS, "", "nm A"),
    "results before the data": (
        'Results\n,Peak,Modulus\n"1","120.5","2100"\n\nTime,Strain,Load\n(s),(mm),(N)\n'
        + lines('"{k}","{x}","{y}"'),
        "Strain Load",
        "",
    ),
    "a power cut": ("t,u\n" + COMMAS + "\0" * 500, "", "t u"),
    **{
        f"units as in {name}": (f'"Depth, m","{name}"\n{COMMAS}', "depth temp", f"Depth,_m {name}")
        for name in ("Temp,_°C", "Temp_°C", "Temp:_K", "Temp;_deg_C", "Temp/°C", "Temp_in_K")
    },
}


@pytest.mark.parametrize("name", FILES)
def test_every_reading_is_found_and_every_other_row_reported(read, name):
    content, asked, found = FILES[name]
    if name.startswith("units"):
        content = content.replace("_", " ")
    table = read(content, **({"x": asked.split()[:1], "y": asked.split()[1]} if asked else {}))
    assert table.frame.to_numpy().T.tolist() == [X, Y]
    assert " ".join(n.replace(" ", "_") for n in table.frame) == (found or asked)

    reported = set(table.frame.index)
    for note in table.notes:
        if rows := re.match(r"(?:Rows?|\d+ rows from) ([\d, to]+) skipped", note):
            numbers = list(map(int, re.findall(r"\d+", rows[1])))
            reported |= {*(range(numbers[0], numbers[1] + 1) if "to" in rows[1] else numbers)}
    filled = {k for k, line in enumerate(content.split("\n"), 1) if line.strip("\0")}
    assert len(filled - reported) == ("column_2" not in found)  # the header


def test_a_role_that_goes_against_a_name_gets_a_note(read):
    assert read("t,x\n" + COMMAS).notes == ("'t' is taken as the input; --x names another.",)
    assert read("t,x\n" + COMMAS, x=["x"]).y == "t"
    assert read("t,x,v\n" + lines("{k},{x},{y}"), y="v").x == ("x",)


def test_skipped_rows_that_hold_numbers_are_quoted(read):
    notes = " ".join(read("c,A\nblank,0.002\n" + COMMAS + "End\nTrend,0.04\nR2,0.99\n").notes)
    assert all(text in notes for text in ("'blank 0.002'", "'Trend 0.04'", "'R2 0.99'"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"t u\n{TOP}v w\n{REST}", "row 5: 'v' is not a number"),
        (f"Sample A\nt u\n{TOP}Sample B\nt u\n{REST}", "row 6: 'Sample' is not a number"),
        (f"t u\n{TOP}Trend 0.04\n{REST}", "row 5: 'Trend' is not a number"),
        ("t,u\n390,<0.1\n" + COMMAS, "row 2: '<0.1' .* detection limit"),
        ("t,u\n" + COMMAS + "460,> 2.5\n", "row 8: '> 2.5' .* detection limit"),
        ("t,u\n" + COMMAS + "<LOD,0.1\n", "row 8: '<LOD' .* detection limit"),
        ("id,t,u\nA0,<1,<0.1\n" + lines("A{k},{x},{y}"), "row 2: '<1' .* detection limit"),
        ("t,u\n" + COMMAS + "460,OVER\n", "row 8: 'OVER' is not a number.*--missing"),
        ("y,x\n" + COMMAS + "OVER,0.4\n", "row 8: 'OVER' is not a number"),
        ("t,u\n390 nm,0.1\n" + COMMAS, "row 2: '390 nm' is not a number"),
        ("a,b\n" + lines("{k},{x},5"), "row 2 has 3 cell"),
        ("year t\n" + lines("{x} {y} 7"), "several columns could be meant"),
    ],
)
def test_what_may_be_a_reading_is_refused_by_name(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, missing=["-999"])


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("***", []),
        ("*******", []),
        ("-99.99", ["-99.99"]),
        ("-99.990", ["M", "-99.99"]),
        ("-9.999e+01", ["-99,99"]),
        ("OVRFLW", ["OVRFLW", "-1"]),
    ],
)
@pytest.mark.parametrize("rows", [[0], [5], [1, 2, 3, 4]])
def test_codes_for_a_missing_value(read, cell, codes, rows):
    body = "".join(f"{x},{cell if k in rows else Y[k]}\n" for k, x in enumerate(X))
    frame = read("t,u\n" + body, missing=codes).frame
    np.testing.assert_array_equal(frame, np.c_[X, np.where(np.isin(range(6), rows), np.nan, Y)])


def test_codes_in_other_columns_and_formats(read, tmp_path):
    content = "t;u;id\n31.01.2024;-99,99;M\nM;0,5;M\n01.02.2024;-99.99;b\n02.02.2024;0,5;b\n"
    frame = read(content, labels=["id"], missing=["-99.99", "M"]).frame
    assert frame.isna().sum().to_dict() == {"t": 1, "u": 2, "id": 0}
    pd.DataFrame({"u": np.float32([1, -99.99])}).to_parquet(path := tmp_path / "a.parquet")
    assert read_points(path, missing=["-99.99"]).frame["u"].isna().tolist() == [False, True]


def test_a_date_and_its_clock_are_no_two_columns(read):
    table = read("t,u,flag\n" + lines("01/1{k}/24 12:00 PM,{y},ok"))
    assert table.frame["u"].tolist() == Y


def test_serial_dates_stay_numbers_with_a_note(read):
    table = read("Date,u\n" + lines("45{x},{y}"))
    assert table.frame["Date"].iloc[0] == 45400
    assert "format them as dates" in table.notes[0]


def test_a_clock_padded_with_zeros_has_not_passed_midnight(read):
    body = "".join(f"{4 * k}:00:00\t30.0\t{y}\n" for k, y in enumerate(Y))
    table = read("Time\tTemp\tA1\n" + body + "0:00:00\n" * 300, x=["Time"], y="A1")
    assert table.frame["Time"].tolist() == [pd.Timedelta(hours=4 * k) for k in range(6)]


def test_ten_thousand_columns_take_no_pass_each(read, monkeypatch):
    values = np.random.default_rng(0).uniform(1, 9, (30, 10_000)).round(3)
    frame, passes, match = pd.DataFrame(values).add_prefix("c"), [], pc.match_substring_regex

    def counted(strings, *args, **options):
        passes.append(len(strings))
        return match(strings, *args, **options)

    monkeypatch.setattr(pc, "match_substring_regex", counted)
    read(frame[["c17", "c9000"]].to_csv(index=False), x=["c17"], y="c9000")
    alone = len(passes)
    passes.clear()
    table = read(frame.to_csv(index=False), x=["c17"], y="c9000")
    np.testing.assert_array_equal(table.frame, values[:, [17, 9000]])
    assert len(passes) < 2 * alone
    assert values.size < sum(passes) < 3 * values.size


SAMPLES, NUMBERED = "id,a,b\n" + lines("S{k},{x},{y}"), lines("{k},{x},{y}")


@pytest.mark.parametrize(
    "content",
    [
        SAMPLES + "Mean,425,0.21\nSD,19,0.07\nCV%,4.4,35\n",
        SAMPLES + "Average,425,0.21\nStd. Deviation,19,0.07\nRSD,4.4,35\n\nPrinted by lab 2\n",
        "id,a,b\n" + NUMBERED + "Mean,425,0.21\nSEM,7.6,0.03\n",
        ",a,b\n" + lines(",{x},{y}") + "Mean,425,0.21\n%CV,4.4,35\n",
    ],
)
def test_a_total_is_not_hidden_by_an_unknown_statistic_below_it(read, content):
    with pytest.raises(InputError, match=r"row 8 .* may be a total: .* --rows :7"):
        read(content, x=["a"], y="b")
    assert read(content, x=["a"], y="b", rows=":7").frame["b"].tolist() == Y


def test_named_samples_above_a_total_are_kept(read):
    assert read(SAMPLES + "Mean,425,0.21\n").frame["b"].tolist() == Y
    assert read(SAMPLES.replace("S6", "\nS6") + "\nEnd\n").frame["b"].tolist() == Y


@pytest.mark.parametrize(
    ("body", "row"), [("Gain,50,60\n" + NUMBERED, 2), (NUMBERED + "Slope,0.004,0.1\n", 8)]
)
def test_a_named_row_at_either_end_of_numbered_ones_gets_a_note(read, body, row):
    table = read("n,a,b\n" + body, x=["a"], y="b")
    assert row in table.frame.index
    assert table.notes[0].startswith(f"Row {row} counted as data")


@pytest.mark.parametrize(
    ("heading", "form", "header"),
    [("Well,260,280\n", "A{k},{x},{y}", 1), ("Range,400,450\nn,a,b\n", "{k},{x},{y}", None)],
)
def test_a_repeated_heading_that_holds_numbers_is_no_reading(read, heading, form, header):
    content = heading + lines(form, range(3)) + heading + lines(form, range(3, 6))
    table = read(content, x=["2"], y="3", header=header)
    assert table.frame.to_numpy().T.tolist() == [X, Y]


def test_a_reading_like_one_that_was_left_out_is_kept(read):
    assert len(read(SAMPLES + lines("S{k},{x},{y}"), rows="8:").frame) == 6


def test_a_file_that_quotes_every_cell_has_no_row_names(read):
    with pytest.raises(InputError, match="row 2 has 3 cell"):
        read('"a","b"\n' + lines('"{x}","{y}","{k}"'), x=["a"], y="b")


def test_a_unit_after_an_abbreviation(read):
    assert read("Temp./°C,Mass/%\n" + COMMAS, x=["Temp."], y="Mass").x == ("Temp./°C",)
    assert read("Temp./°C,Mass/%\n" + COMMAS, x=["Temp"], y="Mass").x == ("Temp./°C",)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("a,b\n" + COMMAS + "0,0\n" * 3, "Rows 8 to 10 counted as data, with values far"),
        ("a,b\n" + COMMAS + "400,0\n" * 3, "Rows 8 to 10 counted as data, with an x out of"),
        ("id,a,b\nGain,400,0.2\n" + lines("A{k},{x},{y}"), "Row 2 counted as data, with a label"),
        ("id,a,b\n,400,0.2\n" + lines("A{k},{x},{y}"), "Row 2 counted as data, with a label"),
        ("id,a,b\nGain,50,60\n" + lines("leaf,{x},{y}"), "Row 2 counted as data, with a label"),
        ("a,b\n50,60\n" + COMMAS, "Row 2 counted as data, with values far"),
        ("a,b\n0,1\n" + lines("{k},{y}"), "Row 2 counted as data, with values far"),
        ("a,b\n1,2\n" + lines("{k}.5,{y}"), "Row 2 counted as data, with values far"),
    ],
)
def test_end_rows_unlike_the_rest_get_a_note(read, content, note):
    assert read(content, x=["a"], y="b").notes[0].startswith(note)


def test_dilutions_and_an_origin_are_like_the_rest(read):
    assert not read("a,b\n" + "".join(f"{10**k},{3 * 10**k}\n" for k in range(7))).notes
    assert not read("a,b\n0,0\n" + lines("{k},{y}")).notes
    assert not read("a,b\n0.1,0.3\n0.4,1.2\n1.6,4.7\n6.25,18.9\n25,75\n100,302\n").notes
    assert not read("a,b\n0,1\n1,0.61\n2,0.37\n3,0.22\n4,0.14\n").notes


def test_a_count_that_is_as_wide_as_the_table_gets_a_note(read):
    assert "number of the rows below" in read("6 2\n" + lines("{k}0 {k}")).notes[1]
    assert "number of the rows below" in read("6\n" + lines("{k}"), read_points).notes[1]


def test_a_first_reading_with_a_remark_or_a_gap_is_no_preamble(read):
    assert len(read("390 0.1 # start\n" + BLANKS).frame) == 7
    assert len(read("390,0.1,\n" + lines("{x},{y},{k}"), x=["1"], y="2").frame) == 7


@pytest.mark.parametrize("code", ["..", "...", ":", "-1.#IND"])
def test_the_gaps_of_agencies_and_old_programs(read, code):
    assert read(f"t,u\n{COMMAS}460,{code}\n").frame["u"].isna().tolist() == [False] * 6 + [True]


def test_a_limit_below_a_blank_row_is_no_remark(read):
    with pytest.raises(InputError, match="detection limit"):
        read("v\n2\n3\n\n<1\n", read_points)


def test_a_date_and_a_clock_keep_the_column_beside_them(read):
    content = "day time u\n" + lines("2024-01-0{k} 10:00 -1{k}")
    assert read(content, x=["day+time"]).frame["u"].tolist() == list(range(-11, -17, -1))
    content = "t,u\n" + lines("2024-01-0{k} 10:00:00,{k}")
    assert read(content).frame["u"].tolist() == list(range(1, 7))


def test_long_padding_with_numbers_is_refused(read):
    content = "a,b\n" + COMMAS + "0,0\n" * 300
    with pytest.raises(InputError, match=r"row 8 .* may be padding.* --rows :7"):
        read(content)
    assert [len(read(content, rows=rows).frame) for rows in (":7", ":307")] == [6, 306]


def test_a_date_is_not_plotted_against_its_own_clock(read):
    with pytest.raises(InputError, match="'t', row 2"):
        read("t,v\n" + lines("2024-07-05 10:00:0{k} CEST,{y}"))


def grouped(first, second):
    one, other = lines("A,{x},{y}", range(3)), lines("B,{x},{y}", range(3, 6))
    return f"g,a,b\n{one}{first},1230,0.451\n{other}{second},1320,0.813\n"


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "{} Average", "Total {}", "{} Ergebnis"])
@pytest.mark.parametrize("end", ["", "Grand Total,2550,1.264\n"])
def test_subtotals_are_skipped(read, label, end):
    table = read(grouped(label.format("A"), label.format("B")) + end, x=["a"], y="b")
    assert table.frame.to_numpy().T.tolist() == [X, Y]
    assert table.notes[0].startswith("Rows 5, 9 skipped as subtotals")


@pytest.mark.parametrize("label", ["Mean", "SD", "Annual", "Total A", "Subtotal resection"])
def test_rows_that_may_be_subtotals_or_samples_are_kept_with_a_note(read, label):
    table = read(grouped(label, label), x=["a"], y="b")
    assert len(table.frame) == 8
    assert table.notes[0].startswith("Rows 5, 9 counted as data, but labelled as totals")


def test_a_series_named_total_and_ordinary_labels_get_no_note(read):
    assert not read("g,a,b\n" + lines("Total,{x},{y}")).notes
    assert not read("g,a,b\n" + lines("Summer,{x},{y}\nStd,{x},{y}\nN,{x},{y}")).notes


def test_numbers_that_a_gap_sets_apart_get_a_note(read):
    table = read("a,b\n" + COMMAS + "\n420,0.189\n440,0.268\n")
    assert table.notes[0].startswith("Rows 9 to 10 counted as data, with a gap")
    assert not read("a,b\n" + lines("{x},{y}\n")).notes
    assert not read("a,b\n" + COMMAS + "\n" + COMMAS).notes


@pytest.mark.parametrize("form", ["a;b\n{}", "a\tb\n{}", "a b\n{}"])
def test_three_decimals_before_an_exponent_are_no_thousands(read, form):
    body = "".join(f"{x:.3E}{form[1]}{y:.3E}\n" for x, y in zip(X, Y, strict=True))
    assert read(form.format(body.replace(".", ","))).frame.to_numpy().T.tolist() == [X, Y]


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ("2003-04 2004-05 2005-06", "row 2: '2003-04' .* span of two years"),
        ("1/15/70 1/15/69 1/15/68", "row 4: '1/15/68' is a century"),
        ("2024-11-01 2024-12-01 13/01/2024", "row 2: .* swapped by a spreadsheet"),
    ],
)
def test_dates_that_may_not_be_what_they_seem_are_refused(read, days, message):
    with pytest.raises(InputError, match=message):
        read("t,u\n" + "".join(f"{day},1.5\n" for day in days.split()))


def test_dates_that_only_resemble_those_are_read(read):
    assert read("t,u\n2003-04,1\n2004-04,2\n").frame["t"].dt.month.tolist() == [4, 4]
    table = read("t,u\n2024-11-01,1\n2024-12-01,2\n13/01/2025,3\n", dates="dmy")
    assert table.frame["t"].dt.month.tolist() == [11, 12, 1]


@pytest.mark.parametrize("day", ["", "2024-01-31 ", "31.01.2024 "])
@pytest.mark.parametrize("clock", ["11:30 12:00 12:30 01:00 01:30", "07:00 09:00 11:00 01:00"])
def test_a_12_hour_clock_without_am_and_pm_is_refused(read, day, clock):
    content = "t,u\n" + "".join(f"{day}{time},1.5\n" for time in clock.split())
    with pytest.raises(InputError, match=r"row 5: .*01:00' may lie after noon"):
        read(content)
    assert len(read(content, dates="none").frame) == len(clock.split())
    assert read(content.replace("01:", "13:")).frame["t"].is_monotonic_increasing


def test_times_that_fall_on_a_24_hour_clock_are_kept(read):
    assert len(read("t,u\n0:00,1\n4:00,2\n8:00,3\n0:00,1\n4:00,2\n8:00,3\n").frame) == 6
    assert len(read("t,u\n12:00,1\n10:00,2\n8:00,3\n6:00,4\n").frame) == 4


@pytest.mark.parametrize("row", ["460,1,234", "460,0,35", "1,460,0.35", "460,1,234.5,high"])
def test_a_comma_in_a_number_under_a_spare_name_is_refused(read, row):
    with pytest.raises(InputError, match=r"row 8 .* may hold a number with a comma"):
        read(f"x,y,note,by\n{COMMAS}{row}\n")


@pytest.mark.parametrize("row", ["460,1,high", "460,0.35,22.5", "460,1,"])
def test_other_cells_under_a_spare_name_are_harmless(read, row):
    assert read(f"x,y,note\n{COMMAS}{row}\n").frame["x"].tolist() == [*X, 460]


def test_a_remark_between_the_table_and_its_totals_is_no_reading(read):
    table = read(SAMPLES + "Results\nMean,425,0.21\nN,6,6\n", x=["a"], y="b")
    assert table.frame.to_numpy().T.tolist() == [X, Y]
