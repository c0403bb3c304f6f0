"""Files read in blocks give what they give when read whole, or an error."""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from bayescurve import InputError
from bayescurve.cli import main
from bayescurve.streams import streaming, tally
from bayescurve.tables import delimited, parquet, read, read_blocks, read_table, source

N = 5000


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    for module, name, value in [
        (delimited, "BLOCK", 8000),
        (delimited, "NEAR", 1100),
        (parquet, "BLOCK", 700),
        (read, "LARGE_TEXT", 20_000),
        (read, "LARGE_PARQUET", 2000),
        (source, "SPOOLED", 10_000),
        (streaming, "BATCH", 1000),
        (tally, "KEPT", 1000),
    ]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "table.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def in_blocks(path, **options):
    tables = [table for table, _ in read_blocks(path, **options)]
    assert len(tables) > 1
    return pd.concat([table.frame for table in tables]), tables[-1].notes


def lines(form, count=N):
    return "".join(form.format(j) + "\n" for j in range(count))


PLAIN = "x;y\n" + lines("{0};{0}.5")
ALIKE = {
    "title and footer": ("Run 7\n\nx;y\n(s);(V)\n" + lines("{0};{0},25") + "\nTotal;12\n", {}),
    "a late comment": (PLAIN + "# paused\n" + lines("{0};1.5"), {}),
    "a mark that comes late": ("x;y\n" + lines("{0};7") + lines("{0};2,5") + "1;1.234\n", {}),
    "thousands that come late": (PLAIN + "1;1,234.5\n2;1,234\n", {}),
    "values that come late": ("x;y\n" + "0;1\n" * 1100 + lines("{0};") + "1;2,5\n", {}),
    "an order that comes late": ("t;y\n" + lines("2024-01-02;{0}") + "01/13/2024;1\n", {}),
    "line breaks in quotes": ("x;y;note\n" + lines('{0};1.5;"a\nb"'), {}),
    "UTF-16 and CRLF": (PLAIN.replace("\n", "\r\n").encode("utf-16"), {}),
    "UTF-8 after ASCII": (PLAIN + "1;−2.5\n", {}),
    "a proof far down": ("x;y\n" + lines("{0};1.234", 1020) + "0;0.5\n" + lines("{0};1.234"), {}),
    "padding and codes": (PLAIN + "1;M\n2;-9\n" + "0;\n" * 900, {"missing": ["M", "-9"]}),
    "a late heading": (PLAIN + PLAIN, {}),
    "rows far down": ("x;y\n" + lines("{0};{0}.5", 9000), {"rows": "4000:8000"}),
}


@pytest.mark.parametrize("name", ALIKE)
def test_blocks_read_as_the_whole_file_does(file, name):
    content, options = ALIKE[name]
    whole = read_table(file(content), **options)
    frame, notes = in_blocks(file(content), **options)
    pd.testing.assert_frame_equal(frame, whole.frame)
    assert sorted(notes) == sorted(whole.notes)


def test_rows_far_down_keep_their_numbers(file):
    frame, _ = in_blocks(file("x;y\n" + lines("{0};{0}.5", 9000)), rows="4000:8000")
    assert frame.index.tolist() == (frame["x"] + 2).tolist() == list(range(4000, 8001))


CONTRADICTIONS = {
    "row 5002: '2,5' .* decimal": PLAIN + "1;2,5\n",
    "row 5002: '1,234' has either": "x;y\n" + lines("{0};7") + "1;1,234\n",
    "row 5002: '1.234' has either": "x;y\n" + lines("{0};7") + "1;1.234\n",
    "row 2: '1.234' has either": "x,y\n" + lines("{0},1.234") + '1,"1,234"\n',
    "row 5002: '2,5' changes the decimal": "x,y\n" + lines("{0},1.234") + '1,"2,5"\n',
    "row 5002: '01/02/2024' may have": "t;y\n" + lines("2024-01-02;{0}") + "01/02/2024;1\n",
    "row 5002: '01/13/2024' is not a date": "t;y\n" + lines("13/01/2024;{0}") + "01/13/2024;1\n",
    "row 5002: '5' is not a date": "t;y\n" + lines("20240102;{0}") + "5;1\n",
    "row 5002: '2024-01-01' is not a number": PLAIN + "2024-01-01;1\n",
    "row 5002 has 3 cell": PLAIN + "1;2;3\n",
    "--encoding": PLAIN.encode() + "# 5 µm\n".encode("cp1252"),
}


@pytest.mark.parametrize("message", CONTRADICTIONS)
def test_a_later_block_that_contradicts_the_first_is_an_error(file, message):
    with pytest.raises(InputError, match=message):
        in_blocks(file(CONTRADICTIONS[message]))


def test_notes_do_not_grow_with_the_file(file, monkeypatch):
    monkeypatch.setattr(read, "MOST_NOTES", 4)
    notes = in_blocks(file("x;y\n" + lines("{0};1.5\n# tick", 2 * N)))[1]
    assert len(notes) == 5
    assert "not shown" in notes[3]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    days, sigma = np.sort(rng.uniform(0, 30, N)), rng.uniform(0.1, 0.2, N)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D").round("s")
    level = np.where(np.arange(N) == 4000, np.nan, np.sin(days / 5) + rng.normal(0, sigma))
    return pd.DataFrame({"when": when, "level": level, "u": sigma})


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.csv", ["--through", "2023-12-31", "-0.2", "--order", "5"]),
        ("a.parquet", ["--basis", "spline", "--order", "12", "--rows", "900:"]),
        ("-", ["--order", "6"]),
    ],
)
def test_the_command_streams_by_itself(frame, name, flags, capsys, monkeypatch):
    frame.to_csv("a.csv", index=False)
    frame.to_parquet("a.parquet", row_group_size=1900)
    monkeypatch.setattr("bayescurve.cli.folder.Folder.write", lambda *own: (own[-1](), []))
    results = []
    for extra in [], ["--no-stream"]:
        piped = io.BytesIO(frame.to_csv(index=False).encode())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        common = ["fit", name, "--sigma", "u", "--engine", "exact", "--json", *flags]
        assert main(common + extra) == 0
        results.append(json.loads(capsys.readouterr().out))
    streamed, held = results
    assert streamed["n_sampled"] < 1100 < held["n_sampled"] == held["n"]
    for key in "n", "x_range", "equation_x", "rows_left_out", "n_left_out", "notes":
        assert streamed[key] == held[key]
    assert streamed["log_evidence"] == pytest.approx(held["log_evidence"], abs=1e-6)
    np.testing.assert_allclose(streamed["coefficients"], held["coefficients"], rtol=1e-6)


def test_a_model_that_needs_all_rows_reads_them_all(frame, capsys):
    frame.to_parquet("a.parquet")
    flags = ["fit", "a.parquet", "--sigma", "u", "--sigma-mode", "extra", "--order", "1"]
    assert main([*flags, "--engine", "exact", "--json", "--no-report", "--draws", "50"]) == 0
    assert json.loads(capsys.readouterr().out)["n_sampled"] == N - 1
    assert main([*flags, "--scheduler", "tcp://127.0.0.1:0"]) == 2
    assert "--sigma-mode extra needs all rows" in capsys.readouterr().err


def test_errors_name_the_line_of_the_file(file, capsys):
    assert main(["fit", str(file(PLAIN + "1;-1\n")), "--y-transform", "log"]) == 2
    assert "row 5002: the log transform" in capsys.readouterr().err


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_quoted_cells_are_those_that_were_written(file, delimiter):
    labels = ["a", "a, b;  c", 'say "a"', 'a, "b"', "two\nlines", "ÿ µ", "a\n\nb"] * 700
    frame = pd.DataFrame({"id": labels, "x": range(len(labels)), "y": 1.5, "z": 2.5})
    path = file(frame.to_csv(sep=delimiter, index=False, lineterminator="\n"))
    found, _ = in_blocks(path, x=["x"], y="y", labels=["id"], delimiter=delimiter)
    assert found["id"].tolist() == labels
    assert np.diff(found.index).tolist() == [1 + label.count("\n") for label in labels[:-1]]


def test_a_stray_quote_is_named_unless_it_lies_beyond_the_rows(file):
    path = file(PLAIN + '1;"2\n' + lines("{0};1.5", 30_000))
    with pytest.raises(InputError, match="row 5002: a quote"):
        in_blocks(path)
    assert len(in_blocks(path, rows=":5001")[0]) == N
