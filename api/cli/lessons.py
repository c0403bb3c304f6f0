"""`bayescurve lessons`: the course as one page, and its figures as files."""

import sys
from argparse import Namespace
from pathlib import Path

from bayescurve.cli import terminal
from bayescurve.lessons import build
from bayescurve.saving import kinds
from bayescurve.saving.atomic import check_target, write_all

PAGE, FIGURES = "lessons.html", "figures"
_FORMS = {".png": (kinds.PICTURE, kinds.marked_png), ".svg": (kinds.DRAWING, kinds.marked_svg)}


def lessons(args: Namespace) -> None:
    """Everything is written as one set, or nothing is."""
    page = Path(args.out, PAGE)
    check_target(page, kinds.REPORT)
    if sys.stderr.isatty():
        terminal.say("Computing the lessons…")
    course = build(seed=args.seed, n=args.n, noise=args.noise)
    contents = {page: course.html.encode()}
    check_target(page, kinds.REPORT)  # again, as a file may have arrived meanwhile
    for name, figure in course.figures.items():
        path = Path(args.out, FIGURES, name)
        kind, marked = _FORMS[path.suffix]
        check_target(path, kind)
        contents[path] = marked(figure)
    write_all(contents)
    for note in course.notes:
        terminal.say(note)
    count = len(course.figures) // len(_FORMS)
    terminal.say(f"Wrote {page}, and {count} figures as PNG and SVG in {page.parent / FIGURES}")
