"""A progress bar on standard error, which leaves no trace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    title: str, total: float | None, *, shown: bool
) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much is done. Without a `total`, the bar shows that count."""
    if not shown:
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns: list[str | progress.ProgressColumn] = ["{task.description}", progress.BarColumn()]
    if total is None:
        columns += ["{task.completed:,.0f}", progress.TimeElapsedColumn()]
    else:
        columns += [progress.TaskProgressColumn(), progress.TimeRemainingColumn()]
    console = Console(stderr=True)
    with progress.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)
