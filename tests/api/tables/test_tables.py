"""Text files as people save them: the right values, or a message with the cause and the flag."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

from bayescurve import InputError
from bayescurve.inputs import dataset
from bayescurve.tables import delimited, read_points, read_table

NAN = np.nan
XY = [[1.5, 10], [2.5, 20], [-3.5, 1234.5]]
CLEAN = "x,y\n1.5,10\n2.5,20\n-3.5,1234.5\n"
BODY = CLEAN.removeprefix("x,y\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = BODY.replace(",", "  ")


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_table, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, **options)

    return read


def values(table):
    return table.frame[[*table.x, *filter(None, [table.y])]].to_numpy()


SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": GERMAN,
    "thousands dots": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234").encode("cp1252"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "swiss": CLEAN.replace(",", ";").replace("1234", "1'234"),
    "quoted decimal commas": 'x,y\n"1,5",10\n"2,5",20\n"-3,5","1234,5"\n',
    "blanks and decimal commas": GERMAN.replace(";", "  "),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "pipes": "| x | y |\n|---|---|\n| 1.5 | 10 |\n| 2.5 | 20 |\n| -3.5 | 1234.5 |\n",
    "padding": " X , Y \n 1.5, 10\n2.5 ,\t20\n-3.5,  1234.5 \n",
    "quoted": '"x", "y"\n"1.5", "10"\n"2.5", "20"\n"-3.5", "1234.5"\n',
    "closing delimiter": CLEAN.replace("\n", ",\n"),
    "closing delimiter on data": "x,y\n" + BODY.replace("\n", ",\n"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Run 3, bench 2\n\n" + CLEAN,
    "padded title": "Run 3;\n;\n" + GERMAN,
    "title without header": "Calibration\n" + BODY,
    "settings": "Operator,Ann\n" + "".join(f"Gain {k},{k}\n" for k in range(20)) + CLEAN,
    "comments": "# made 2024-01-05\n" + CLEAN.replace("2.5", "#2.0,15\n# why\n2.5"),
    "header in a comment": "# my data\n# x y\n" + SPACED,
    "units after blanks": "time [s]  level (mm)\n" + SPACED,
    "rule": "a  b\n----  ----\n" + SPACED,
    "remarks after blanks": "x y\n" + SPACED.replace("20", "20 # again, 3 times"),
    "no header": BODY,
    "no header, blanks": "  " + SPACED.replace("  ", " \t "),
    "setting named x": "Axis,X\ntime,level\n" + BODY,
    "unknown units": "y,x\nbushels,furlongs\n10,1.5\n20,2.5\n1234.5,-3.5\n",
    "units row": "time,level\ns,mm\n" + BODY,
    "group row": "Input,Output\nx,y\n" + BODY,
    "line break in a name": '"Time\n[s]","Level\n[mm]"\n' + BODY,
    "name that starts with a digit": "2theta,counts\n" + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n , \n"),
    "total": CLEAN + "Total,1264.5\n",
    "statistics": CLEAN + "\nMean,421.5\nMax,1234.5\n",
    "footer": CLEAN + "End of run 3\n\x1a",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "y first": "y,x\n10,1.5\n20,2.5\n1234.5,-3.5\n",
    "row numbers": ",a,b\n0,1.5,10\n1,2.5,20\n2,-3.5,1234.5\n",
    "text column": 'who,a,b\n"Lee, A",1.5,10\n#2,2.5,20\nMax,-3.5,1234.5\n',
    "spellings": "x,y\n+1.5,1E1\n.25D+01,20.\n−3.5,1.2345e+003\n",
    "percent": "x,y\n1.5,10%\n2.5,20 %\n-3.5,1234.5%\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_values_as_a_clean_file(read, content):
    np.testing.assert_array_equal(values(read(content)), XY)


@pytest.mark.parametrize(
    ("content", "message", "remedy", "expected"),
    [
        ('x,y\n1,"1,234"\n2,"2,500"\n', "'y', row 2: '1,234'.*--decimal", {"decimal": "."}, 1234),
        ("x;y\n1;1,234\n2;2,500\n", "'y', row 2: '1,234'.*--decimal", {"decimal": "comma"}, 1.234),
        ("x;y\n1;1.234\n2;2.500\n", "'y', row 2: '1.234'.*--decimal", {"decimal": ","}, 1234),
        ("x\ty\n1\t1.234\n2\t987\n", "'y', row 2: '1.234'.*--decimal", {"decimal": ","}, 1234),
        ("a,b,c\n1,2,3\n4,5,6\n", "--x and --y.*1 'a', 2 'b', 3 'c'", {"x": ["A"], "y": "3"}, 3),
        ("a,b,c\n1,2 V,3\n4,5 V,6\n", "several columns", {"x": ["a"], "y": "c"}, 3),
        ("nm,10\n1,2\n3,4\n", "row 1 .*--header 1", {"header": 1}, 2),
        (",0,1\n0,2,3\n1,4,6\n", "row 1 .*--header 1", {"header": 1}, 3),
        ("Gain,5\n1,2\n3,4\n", "row 1 .*--rows 2:", {"rows": "2:"}, 2),
        ("x,y\n1,2\n3,4\n2 points,2\n", "'x', row 4: '2 points'.*--rows", {"rows": ":3"}, 2),
        ("x,y\n1,2\n3,4\n\nu,v\n5,6\n7,8\n", "'x', row 5: 'u'.*--header", {"header": 5}, 6),
        ("x:y\n1.0:2\n3.0:4\n", "--delimiter", {"delimiter": ":"}, 2),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, 10),
    ],
)
def test_doubt_names_the_flag_that_settles_it(read, content, message, remedy, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert values(read(content, **remedy))[0, 1] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "no rows"),
        ("x,y\n", "no row of numbers"),
        ("x,y\n1,\n2,\n", "'y' has no values"),
        ("x,y\nabout 1,2\n3,4\n5,6\n", "'x', row 2: 'about 1' is not a number"),
        ("x,y\n<1,<2\n3,4\n5,6\n", "'x', row 2: '<1'"),
        ("a,b\nca. 1,ca. 2\n3,4\n5,6\n", "'a', row 2: 'ca. 1'"),
        ("x,y\n1,2\n3,4\n5,n.d.\n", "'y', row 4: 'n.d.'"),
        ("x,y,note\n1,2,\n3,4,\n4,6,Total\n", "row 4 .* may be a total.*--rows :3"),
        ("x,y\n1,2\n3,4\n5?,6?\n", "'x', row 4"),
        ("x,y\n1,2\n3,10²\n5,6\n", "'y', row 3"),
        ("x,y\n1,2\n3,4%\n5,6\n", "'y', row 3"),
        ("x;y\n1;2,5\n3;4.5\n5;6,5\n", "'y', row 3: '4.5' does not fit a decimal comma"),
        ("x,y\n1,2\n3,1,234\n5,6\n", "row 3 has 3 cell"),
        ("x,y,note\n1,2,a\n3,1,234,\n5,6,\n", "row 3 has 4 cell"),
        ("x,y\n1,5,2\n2,5,3\n", "row 2 has 3 cell"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "row 3 has 2 cell"),
        ('x,y,note\n1,2,"\n3,4,\n5,6,"\n7,8,\n', "row 2: a quote"),
        ('x,y,note\n1,2,\n3,4,"open\n5,6,\n', "row 3: a quote"),
        (b"PK\x03\x04 cut short", "not a readable spreadsheet"),
        (b"PAR1 cut short", "damaged"),
        (bytes(range(256)) * 3, "not a spreadsheet, Parquet, or text"),
    ],
)
def test_faults_are_refused_and_located(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "option",
    [
        {"decimal": ";"},
        {"dates": "dym"},
        {"delimiter": "ab"},
        {"encoding": "klingon"},
        {"sheet": "A"},
        {"header": 9, "rows": "2:3"},
        {"rows": "3"},
        {"y": "nothing"},
    ],
)
def test_bad_options_are_named(read, option):
    with pytest.raises(InputError, match=f"--({'|'.join(option)})"):
        read(CLEAN, **option)


def test_german_export_needs_no_flags(read):
    content = (
        "Messreihe Prüfstand 3;\r\n;\r\nDatum;Länge [µm]\r\n"
        "01.02.2024;987\r\n02.02.2024;1.234\r\n\r\n03.02.2024;1.300,25\r\n04.02.2024;#NV\r\n"
    ).encode("cp1252")
    table = read(content)
    assert (table.x, table.y) == (("Datum",), "Länge [µm]")
    assert table.frame["Datum"].tolist() == list(pd.date_range("2024-02-01", periods=4))
    assert any("Row 1 skipped" in note for note in table.notes)
    data = dataset(table.x, table.y, data=table.frame)
    assert (data.y.tolist(), data.rows.tolist()) == ([987, 1234, 1300.25], [4, 5, 7])


@pytest.mark.parametrize("name", ["°C", "µ", "Größe", "é", "½ €", "Fläche [Å²]"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_survive_their_encoding(read, name, encoding):
    assert read(f"t,{name}\n{BODY}".encode(encoding)).y == name


def test_one_column_settles_the_decimal_mark_of_another(read):
    np.testing.assert_array_equal(values(read("x;y\n0,5;1.234\n1,5;2.000\n"))[:, 1], [1234, 2000])
    np.testing.assert_array_equal(values(read("x;y\n0,5;1,234\n1,5;2,000\n"))[:, 1], [1.234, 2])


def test_roles_names_and_row_numbers(read):
    table = read(
        'Title\n Temp [°C] ,U / V,u (V),Site,note\n1,2,0.1,NA,"two\nlines"\n\n3,n/a,0.2,007,\n'
        "5,6,-,,\n7,8\n",
        x=["temp"],
        y="u / v",
        extra={"sigma": "3"},
        labels=["SITE"],
    )
    assert (table.x, table.y, table.extra) == (("Temp [°C]",), "U / V", {"sigma": "u (V)"})
    assert table.frame.index.tolist() == [3, 6, 7, 8]
    np.testing.assert_array_equal(table.frame["U / V"], [2, NAN, 6, 8])
    np.testing.assert_array_equal(table.frame["u (V)"], [0.1, 0.2, NAN, NAN])
    assert table.frame["Site"].fillna("?").tolist() == ["NA", "007", "?", "?"]
    assert any("Row 8 ended early" in note for note in table.notes)


def test_equal_names_need_a_number(read):
    content = "t,v,v\n1,2,3\n4,5,6\n"
    with pytest.raises(InputError, match="more than one column 'v'"):
        read(content, x=["t"], y="v")
    np.testing.assert_array_equal(values(read(content, x=["2"], y="3")), [[2, 3], [5, 6]])
    with pytest.raises(InputError, match="chosen twice"):
        read(content, x=["t"], y="1")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("2024-01-31|2024-02-01 10:30", {}, "2024-01-31|2024-02-01 10:30"),
        ("01/02/2024|13/02/2024", {}, "2024-02-01|2024-02-13"),
        ("1/2/24|1/13/24 12:05 AM", {}, "2024-01-02|2024-01-13 00:05"),
        ("01/02/2024|03/02/2024 1:05 pm", {"dates": "mdy"}, "2024-01-02|2024-03-02 13:05"),
        ("1.2.2024 08:00:01,5|NA", {}, "2024-02-01 08:00:01.5|NaT"),
        (
            "2024/01/31|31-Mar-24|Feb 3, 2024|3. März 2024",
            {},
            "2024-1-31|2024-3-31|2024-2-3|2024-3-3",
        ),
        ("2024-01|Feb 2024", {}, "2024-01-01|2024-02-01"),
        ("Nov-23|Dec-23|Jan-24|Feb-24", {}, "2023-11-1|2023-12-1|2024-1-1|2024-2-1"),
        ("24-Jan|24-Mrz", {}, "2024-1-1|2024-3-1"),
        ("Jan 98|Jan 99|Jan 00", {}, "1998-1-1|1999-1-1|2000-1-1"),
        ("Jan-11|Jan-12", {"dates": "mdy"}, "2011-1-1|2012-1-1"),
        ("2023 DEC|2024M02|2024-Q2|Q3 2024", {}, "2023-12-1|2024-2-1|2024-4-1|2024-7-1"),
        ("Friday, January 5, 2024|5.2.2024 10:00:01:250", {}, "2024-1-5|2024-2-5 10:00:01.25"),
        ("202312|202401", {"x": ["when"]}, "2023-12-1|2024-1-1"),
        ("12.2023|01.2024", {"x": ["when"]}, "2023-12-1|2024-1-1"),
        ("2024013123|2024020100", {"x": ["when"]}, "2024-1-31 23:00|2024-2-1"),
        ("20240131|20240201", {"x": ["when"]}, "2024-01-31|2024-02-01"),
        (
            "2024-03-31T01:00+01:00|2024-03-31T03:00+02:00",
            {},
            "2024-03-31T00:00Z|2024-03-31T01:00Z",
        ),
    ],
)
def test_dates(read, cells, options, expected):
    table = read("y;when\n" + "".join(f"1;{cell}\n" for cell in cells.split("|")), **options)
    assert table.frame["when"].tolist() == [pd.Timestamp(text) for text in expected.split("|")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("01/01/2024|01/02/2024", "row 3: '01/02/2024' may have.*--dates dmy or --dates mdy"),
        ("Jan-11|Jan-12|Jan-13", "row 2: 'Jan-11' may be a day with no year"),
        ("30-Jan|31-Jan|1-Feb", "may be a day with no year"),
        ("Jan-15|Feb-12|Mar-20", "may be a day with no year"),
        ("24-01-13|24-01-14", "--dates ymd"),
        ("13/01/2024|14/01/2024|01/15/2024", "row 4: '01/15/2024' is not a date"),
        ("2024-02-28|2024-02-30", "row 3: '2024-02-30' is not a date"),
        ("9999-01-01 10:00:00.1234567|2024-01-01", "row 2.*nanoseconds"),
        ("2024-02-27|soon|2024-02-28", "row 3: 'soon' is not a date"),
        ("2024-02-28 10:00Z|2024-02-28 11:00", "row 3.*no time zone"),
    ],
)
def test_doubtful_dates(read, cells, message):
    with pytest.raises(InputError, match=message):
        read("when,y\n" + "".join(f"{cell},1\n" for cell in cells.split("|")))


def test_durations_and_a_date_beside_a_time(read):
    content = "day time y\n31.01.2024 23:59:30 1\n01.02.2024 00:00:30 2\n"
    times = read(content, x=["day+time"]).frame["day + time"]
    assert times.tolist() == [pd.Timestamp("2024-01-31 23:59:30"), pd.Timestamp("2024-2-1 0:0:30")]
    with pytest.raises(InputError, match=r"row 3: .* midnight.*--dates none"):
        read(content, x=["time"])
    table = read(content, x=["time"], dates="none")
    assert table.frame["time"].dt.total_seconds().tolist() == [86370, 30]


def test_minutes_and_seconds(read):
    table = read("t;y\n-0:01.5;1\n0:00;1\n01:30,5;2\n75:00.25;3\n1:20:00;4\n")
    assert table.frame["t"].dt.total_seconds().tolist() == [-1.5, 0, 90.5, 4500.25, 4800]
    assert table.notes == ("Column 't' is read as minutes:seconds.",)
    with pytest.raises(InputError, match=r"row 3: .* after the hour"):
        read("t,y\n59:59.5,1\n00:00.5,2\n")


def test_numbers_and_names_that_are_only_like_months(read):
    assert read("x,y\n10.1999,1\n10.2001,2\n").frame["x"].tolist() == [10.1999, 10.2001]
    assert read("Marker 12,Decay 10\n" + BODY).y == "Decay 10"


def test_midnight_is_seen_far_down_a_log(read):
    clock = pd.date_range("2024-01-31 23:00", periods=4000, freq="s").strftime("%H:%M:%S")
    with pytest.raises(InputError, match=r"row 3602: .* midnight"):
        read("x,y\n" + "".join(f"{time},1\n" for time in clock))
    assert len(read("x,y\n0:00,1\n48:00,2\n0:00,1\n25:30,2\n").frame) == 4


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1.5\n2.5\n", {}, [[1.5], [2.5]]),
        ("7", {}, [[7]]),
        ("reading\nNA\n2.5\n", {}, [[NAN], [2.5]]),
        ("Wert\n1,5\n2\n2,5\n", {}, [[1.5], [2], [2.5]]),
        ("1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("sample id,reading\nA,1.5\nB,2.5\n", {}, [[1.5], [2.5]]),
        ("x,y\n1,2\n3,4\n", {"flag": "--y"}, [[2], [4]]),
        ("a,b,c\n1,2,3\n", {"prefer": ["C", "a"]}, [[3, 1]]),
        ("a,b,c\n1,2,3\n", {"x": ["b"], "prefer": ["a"]}, [[2]]),
    ],
)
def test_points(read, content, options, expected):
    np.testing.assert_array_equal(values(read(content, read_points, **options)), expected)


@pytest.mark.parametrize(
    "content", ["v\n<1\n2\n3\n", "v\n2\n3\n<1\n", "v\nlow\n2\n3\n", "v\n2\n3\nlow"]
)
def test_a_faulty_reading_is_no_title_or_footer(read, content):
    with pytest.raises(InputError, match="is not a number"):
        read(content, read_points, x=["v"])


def test_standard_input_and_absent_files(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    np.testing.assert_array_equal(values(read_table("-")), XY)
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="cannot read"):
            read_table(path)


@pytest.mark.parametrize("decimal", ".,")
def test_many_blocks_keep_every_digit_and_row_number(read, monkeypatch, decimal):
    monkeypatch.setattr(delimited, "BLOCK", 20_000)
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(5000, 2)) * 10.0 ** rng.integers(-200, 200, size=(5000, 2))
    lines = [f"{a!r};{b!r};".replace(".", decimal) for a, b in numbers.tolist()]
    lines[3000] += '"' + "a long remark\n" * 2000 + '"'
    table = read("Title\nx;y;note\n" + "\n".join(lines))
    np.testing.assert_array_equal(values(table), numbers)
    assert table.frame.index.tolist() == [*range(3, 3004), *range(5004, 7003)]


def test_late_rows_settle_formats(read):
    table = read("t;y\n" + "01/02/2024;1,234\n" * 3000 + "01/13/2024;0,5\n")
    assert table.frame.iloc[0].tolist() == [pd.Timestamp("2024-01-02"), 1.234]


def test_nist_files_with_their_preambles(shared):
    paths = sorted((shared / "nist" / "original").glob("*.dat"))
    assert paths
    for path in paths:
        expected = np.loadtxt(path, skiprows=60)
        x = [f"x{j}" for j in range(1, 7)] if path.stem == "Longley" else []
        np.testing.assert_array_equal(values(read_table(path, x=x)), np.roll(expected, -1, axis=1))


def test_a_group_whose_label_starts_with_a_hash_is_never_dropped(tmp_path):
    rows = [f"{g},{x},{2 * x}" for g in ("#ff0000", "red", "blue") for x in range(4)]
    (tmp_path / "t.csv").write_text("\n".join(["g,x,y", *rows]))
    with pytest.raises(InputError, match=r"row 2 .* may be a comment or a group"):
        read_table(tmp_path / "t.csv", labels=["g"])
