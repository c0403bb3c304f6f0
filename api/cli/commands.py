"""Every command: its arguments, its help, and the job ("module:function") that runs it."""

import re
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

import bayescurve
from bayescurve.cli import flags, terminal

EXAMPLES = {
    "fit": [
        "fit standards.xlsx",
        "fit run.csv --x volts --y kelvin --sigma error --out results",
        "fit run.csv --order 2 --prior flat --engine exact --json --no-report",
        "fit plate.xlsx --law logistic4 --priors bottom=0",
        "fit standards.csv --samples unknowns.csv",
        "fit sensors.csv --by sensor --order 3",
        "fit growth.csv --by subject --pool",
        "fit today.csv --prior last-year/fit.nc",
    ],
    "predict": [
        "predict standards/fit.nc -1.5 0 2e3",
        "predict drift/fit.nc 2025-01-31 --prob 0.9",
        "predict standards/fit.nc --points new.csv --out predicted.csv",
    ],
    "solve": [
        "solve standards/fit.nc 0.412 --readings 3",
        "solve standards/fit.nc samples.csv --y absorbance --label sample",
    ],
    "limits": [
        "limits standards/fit.nc",
        "limits standards/fit.nc --false-positive 0.01 --false-negative 0.01 --readings 3",
    ],
    "derivative": ["derivative standards/fit.nc 0 5 10"],
    "integral": ["integral standards/fit.nc 0 10"],
    "extrema": ["extrema peak/fit.nc"],
    "derive": ['derive decay/fit.nc "log(2)*tau"', "derive plate/fit.nc"],
    "compare": [
        "compare january june",
        "compare january/fit.nc june/fit.nc --at 5 50 --out drift.html",
    ],
    "laws": ["laws"],
    "report": [
        "report standards/fit.nc",
        "report standards --samples monday.csv --out monday.html",
    ],
    "lessons": ["lessons --out course", "lessons --out course --seed 1 --n 25 --noise 0.2"],
}


class Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break, or change meaning, with the next flag.
        super().__init__(
            allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings
        )
        # Before Python 3.14, argparse takes -1e-3 for a flag, and has no public way to say not.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        terminal.say(f"{self.prog}: {message} (see {self.prog} --help)")
        self.exit(2)


class Version(Action):
    """argparse's own action needs the version beforehand, and looking it up slows every run."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        terminal.show(f"bayescurve {bayescurve.__version__}")
        parser.exit()


def parse(argv: Sequence[str]) -> Namespace:
    """The arguments, with `job`. Exits for help and for mistakes, as argparse does."""
    parser = Parser(
        prog="bayescurve",
        description="Fit a curve to a table, with error bands, and ask questions of it.",
        epilog=_examples([lines[0] for lines in EXAMPLES.values()])
        + "\n\nEach command has its own --help.",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, job: str, purpose: str) -> ArgumentParser:
        own = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=_examples(EXAMPLES[name]),
        )
        own.set_defaults(job=job)
        return own

    _fit(command("fit", "fitting:fit", "fit a table; write the report, the fit and predictions"))
    _predict(command("predict", "questions:predict", "give the curve and a new reading at x"))
    _solve(command("solve", "questions:solve", "find the x that gave a reading"))
    _limits(
        command("limits", "questions:limits", "give the limits of detection and quantification")
    )
    _at_points(command("derivative", "questions:derivative", "give the slope at x"), sigma=False)
    _integral(command("integral", "questions:integral", "give the area under the curve"))
    _question(command("extrema", "questions:extrema", "find the maxima and minima"))
    _derive(command("derive", "questions:derive", "give the parameters, or functions of them"))
    _compare(command("compare", "comparison:compare", "say whether and where two fits differ"))
    command("laws", "laws:laws", "list the built-in laws with their formulas")
    _report(command("report", "fitting:report", "write the report of a saved fit"))
    _lessons(command("lessons", "lessons:lessons", "write a course, as a page and notebooks"))

    if argv and argv[0] in commands.choices:
        # Only a parser with no commands of its own lets values and flags come in any order.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])


def _examples(lines: Sequence[str]) -> str:
    return "examples:" + "".join(f"\n  bayescurve {line}" for line in lines)


def _fit(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--x COL] [--y COL] [--out DIR] [options]"
    parser.add_argument("file", metavar="FILE", help="text, Excel or Parquet; - is standard input")
    _x_columns(parser)
    parser.add_argument("--y", metavar="COL", help="the column of y")
    meaning = "fit a curve to each group of rows that this column labels; it may be repeated"
    parser.add_argument("--by", action="append", metavar="COL", help=meaning)
    meaning = "with --by: the groups come from one population, whose mean curve is written too"
    parser.add_argument("--pool", action="store_const", const=True, help=meaning)
    meaning = "with --by: a parameter that all groups have in common; it may be repeated"
    parser.add_argument("--share", action="append", metavar="NAME", help=meaning)
    add = parser.add_argument_group("results").add_argument
    add("--out", metavar="DIR", help="the folder to write to (default: named after FILE)")
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    add("--no-report", action="store_true", help="skip report.html and fit.png")
    add("--no-progress", action="store_true", help="show no progress on the terminal")
    add("--at", nargs="+", action="extend", metavar="X", help="predict here, not on a grid")
    add("--points", metavar="FILE", help="predict at the x in this file")
    add("--no-stream", action="store_true", help="hold every row in memory, however many")
    add("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")
    for title, section in flags.SECTIONS.items():
        flags.declare(parser, title, section)
    _assay(parser)
    _reader(parser)


def _report(parser: ArgumentParser) -> None:
    _saved_fit(parser)
    parser.add_argument("--out", metavar="FILE", help="the HTML file (default: beside FIT)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the summary")
    _assay(parser)
    _reader(parser)


def _assay(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("unknown samples").add_argument
    add("--samples", metavar="FILE", help="their readings; rows with one name are replicates")
    add("--sample-y", metavar="COL", help="the column of readings (default: named as y is)")
    add("--sample-label", metavar="COL", help="the column of names")
    _criteria(parser, "the limits in the report")


def _limits(parser: ArgumentParser) -> None:
    _question(parser, prob=False)
    _criteria(parser, "what the limits mean")


def _criteria(parser: ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    for flag, metavar, meaning in (
        ("--false-positive", "P", "the share of blanks beyond the decision limit (default 0.05)"),
        ("--false-negative", "P", "the share missed at the detection limit (default 0.05)"),
        ("--precision", "SHARE", "half the interval over x, where x is quantified (default 1/3)"),
        ("--blank", "X", "the x of a blank (default 0)"),
    ):
        add(flag, type=float, metavar=metavar, help=meaning)
    add("--readings", type=int, metavar="N", help="for a mean of N readings (default 1)")


def _lessons(parser: ArgumentParser) -> None:
    meaning = "the folder to write to (default: lessons)"
    parser.add_argument("--out", default="lessons", metavar="DIR", help=meaning)
    add = parser.add_argument_group("new points on a sine curve, in place of Bishop's").add_argument
    add("--seed", type=int, metavar="S", help="of the random numbers (default 0)")
    add("--n", type=int, metavar="N", help="how many, from 10 to 10,000 (default 10)")
    add("--noise", type=float, metavar="SD", help="their noise, from 0.01 to 10 (default 0.3)")


def _question(parser: ArgumentParser, prob: bool = True) -> None:
    _saved_fit(parser)
    add = parser.add_argument
    if prob:
        meaning = "the probability of the intervals (default 0.95)"
        add("--prob", type=float, metavar="P", help=meaning)
    add("--json", action="store_true", help="give one JSON object in place of the table")
    add("--out", metavar="FILE", help="write to this file in place of standard output")


def _for_each(parser: ArgumentParser, metavar: str, meaning: str, sigma: bool) -> None:
    """A question that is asked of values, typed or in a file."""
    parser.usage = f"%(prog)s FIT ({metavar}... | FILE) [options]"
    _question(parser)
    add = parser.add_argument
    add("values", nargs="*", metavar=metavar, help=f"{meaning}, or a file of them")
    add("--points", metavar="FILE", help="the file of values; - is standard input")
    add("--label", action="append", metavar="COL", help="copy this column of the file")
    if sigma:
        add("--sigma", metavar="COL|NUMBER", help="the standard deviation of a new reading")
    _reader(parser)


def _at_points(parser: ArgumentParser, sigma: bool = True) -> None:
    _for_each(parser, "X", "numbers, ISO dates or durations (several inputs: 1.5,20)", sigma)
    _x_columns(parser)


def _predict(parser: ArgumentParser) -> None:
    _at_points(parser)
    meaning = "the readings continue the data, and share any correlated noise with them"
    parser.add_argument("--same-run", action="store_true", help=meaning)


def _solve(parser: ArgumentParser) -> None:
    _for_each(parser, "Y", "readings", sigma=True)
    add = parser.add_argument
    add("--y", action="append", metavar="COL", help="the column of readings in the file")
    add("--readings", type=int, metavar="N", help="each Y is the mean of N readings (default 1)")
    add("--curve", action="store_true", help="find where the curve itself equals Y")


def _derive(parser: ArgumentParser) -> None:
    _question(parser)
    meaning = "a formula of the parameters (default: each parameter itself)"
    parser.add_argument("formulas", nargs="*", metavar="FORMULA", help=meaning)


def _compare(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s A B [options]"
    add = parser.add_argument
    add("a", metavar="A", help="a saved fit, or the folder that holds fit.nc")
    add("b", metavar="B", help="another; differences are A - B, and ratios A / B")
    add("--at", nargs="+", action="extend", metavar="X", help="compare the curves here too")
    add("--prob", type=float, metavar="P", help="the probability of the intervals (default 0.95)")
    add("--names", nargs=2, metavar="NAME", help="what to call the two (default: as their files)")
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    add("--out", metavar="FILE", help="write a page with the figures to this HTML file")


def _integral(parser: ArgumentParser) -> None:
    _question(parser)
    parser.add_argument("start", metavar="A", help="from this x")
    parser.add_argument("end", metavar="B", help="to this x")


def _saved_fit(parser: ArgumentParser) -> None:
    parser.add_argument("fit", metavar="FIT", help="a saved fit, or the folder that holds fit.nc")


def _x_columns(parser: ArgumentParser) -> None:
    meaning = "the column of x, by name or number; repeat it for several inputs"
    parser.add_argument("--x", action="append", metavar="COL", help=meaning)


def _reader(parser: ArgumentParser) -> None:
    flags.declare(parser, "reading the file (needed only where a message asks)", flags.READER)
