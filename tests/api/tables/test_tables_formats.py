"""Spreadsheets and Parquet in, CSV and terminal text out."""

import csv
import datetime as dt
import io
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayescurve import InputError
from bayescurve.analysis.escaping import printable
from bayescurve.tables import csv_text, read_blocks, read_points, read_table

TABLE = [["a", "b"], [1, 2], [3, 4]]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def test_german_workbook_with_stored_and_typed_cells(workbook):
    rows = [
        [],
        [None, "Messreihe 3"],
        [None, "Datum", "Weg [µm]"],
        [None, dt.date(2024, 2, 1), 1.234],
        [None, "02.02.2024", "1.300,5"],
        [None, dt.datetime(2024, 2, 3, 6, 30), "#DIV/0!"],
        [None, dt.date(2024, 2, 4), 1e-7],
        [None, "Summe", 1301.734],
    ]
    table = read_table(workbook(Info=[["Notes"], ["Gain", 3]], Daten=rows, Leer=[], Hidden=TABLE))
    assert (table.x, table.y) == (("Datum",), "Weg [µm]")
    assert table.frame.index.tolist() == [4, 5, 6, 7]
    days = ["2024-02-01", "2024-02-02", "2024-02-03 06:30", "2024-02-04"]
    assert table.frame["Datum"].tolist() == [pd.Timestamp(day) for day in days]
    np.testing.assert_array_equal(table.frame[table.y], [1.234, 1300.5, np.nan, 1e-7])
    assert "Sheet 'Daten' was read." in table.notes


def test_several_sheets(workbook):
    path = workbook(One=TABLE, Two=[["a", "c"], [5, 6], [7, 8]])
    with pytest.raises(InputError, match="'One', 'Two' with --sheet"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'Three'"):
        read_table(path, sheet="Three")
    for choice in ({"sheet": "two"}, {"sheet": "2"}, {"y": "c"}):
        assert read_table(path, **choice).frame["c"].tolist() == [6, 8]


@pytest.mark.parametrize("cell", ["1,234", "1.234", "high", True, dt.date(2024, 1, 1)])
def test_a_doubtful_cell_among_stored_numbers(workbook, cell):
    with pytest.raises(InputError, match="column 'b', row 4"):
        read_table(workbook(One=[*TABLE, [5, cell], [6, 7.5]]))


def test_stored_durations(workbook):
    path = workbook(One=[["t"], [dt.time(0, 30)], [dt.timedelta(hours=30, seconds=1.5)]])
    assert read_points(path).frame["t"].dt.total_seconds().tolist() == [1800, 108_001.5]


def test_open_document(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{cell(k)}{cell(k / 4)}</table:table-row>" for k in (1, 2))
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="One">{rows}</table:table>')
    assert read_table(tmp_path / "book.ods").frame.to_numpy().tolist() == [[1, 0.25], [2, 0.5]]


def test_parquet(tmp_path):
    path = tmp_path / "data.parquet"
    when = pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin")
    pd.DataFrame({"v": [1, None, 3], "site": ["a", "b", None]}, index=when).to_parquet(path)
    table = read_table(path, labels=["Site"])
    assert table.frame[table.x[0]].tolist() == list(when)
    assert table.frame.index.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(table.frame["v"], [1, np.nan, 3])
    assert table.frame["site"].isna().tolist() == [False, False, True]

    columns = {"a": [Decimal("1.234"), Decimal("0.1")], "b": ["2.5", "NA"], "c": [[1], [2]]}
    pd.DataFrame(columns, index=[7, 3]).to_parquet(path)
    np.testing.assert_array_equal(read_table(path).frame, [[1.234, 2.5], [0.1, np.nan]])
    with pytest.raises(InputError, match="not one value a row"):
        read_table(path, x=["a"], y="c")


@pytest.mark.parametrize(
    "x",
    [
        [0.1 + 0.2, 5e-324, -1.234, 1e22],
        pd.date_range("1600-01-01", periods=4, unit="s"),
        pd.date_range("2024-01-01", periods=4, freq="1001ns"),
        pd.date_range("2024-03-30 12:00", periods=4, tz="Europe/Berlin"),
        pd.to_timedelta(["-90s", "0s", "50h", "1.000000001s"]),
    ],
)
def test_our_csv_reads_back(tmp_path, x):
    frame = pd.DataFrame(
        {
            "=x": x,
            '-y, "net"': [1 / 3, np.nan, -2.0, 1e-300],
            "@group": ["=1+1", "'+x", "<script>\n", "-5"],
            "outside": [True, False, True, False],
        }
    )
    (tmp_path / "out.csv").write_text(csv_text(frame), encoding="utf-8")
    back = read_table(tmp_path / "out.csv", labels=["@group"]).frame
    assert list(back) == list(frame)[:3]
    assert back["=x"].tolist() == frame["=x"].tolist()
    np.testing.assert_array_equal(back.iloc[:, 1], frame.iloc[:, 1])
    assert back["@group"].tolist() == ["=1+1", "'+x", "<script>", "-5"]


def test_text_is_inert_in_csv_and_otherwise_unchanged():
    formulas = ["=1+1", "+x", "-1+1", "@a", "\t=1", " =1"]
    others = ["<script>", "cost $ per $m_", 'a,"b"\nc', "it's", "-5", "温度"]
    for texts, prefix in ((formulas, "'"), (others, "")):
        written = csv_text(pd.DataFrame([texts], columns=texts))
        assert list(csv.reader(io.StringIO(written))) == [[prefix + text for text in texts]] * 2


def test_csv_of_plain_values():
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-01-31", None]), "v": [-0.1, np.nan]})
    assert csv_text(frame) == "day,v\n2024-01-31,-0.1\n,\n"
    assert csv_text(frame[:0]) == "day,v\n"


def test_printable():
    assert printable("a\x1b[2J\r\n\x9b\u202eb\udcff") == r"a\x1b[2J\r\n\x9b\u202eb\udcff"
    assert printable("Länge [µm] 温度 \\ 👩‍🎨") == "Länge [µm] 温度 \\ 👩‍🎨"


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 25, 5), pd.Index([10, 15, 20])])
def test_a_named_index_in_parquet_is_the_input(tmp_path, index):
    path = tmp_path / "data.parquet"
    pd.DataFrame({"v": [0.1, 0.2, 0.4]}, index.rename("t")).to_parquet(path)
    assert read_table(path).frame.to_dict("list") == {"t": [10, 15, 20], "v": [0.1, 0.2, 0.4]}
    assert read_points(path, x=["t"], rows="2:").frame["t"].tolist() == [15, 20]
    assert [table.frame["t"].tolist() for table, _ in read_blocks(path)] == [[10, 15, 20]]


def test_an_interval_in_parquet_is_refused_only_if_asked_for(tmp_path):
    path = tmp_path / "data.parquet"
    pd.DataFrame({"bin": pd.interval_range(0, 2), "a": [1, 3], "b": [2, 4]}).to_parquet(path)
    assert read_table(path).frame.to_numpy().tolist() == TABLE[1:]
    with pytest.raises(InputError, match=r"'bin' holds .*interval"):
        read_table(path, x=["bin"], y="b")
