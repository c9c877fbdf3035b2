"""Printing: results to stdout, and progress and notices to stderr."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import orjson

from ..notices import printable
from ..progress import watchers


def print_json(value: object) -> None:
    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Plain aligned columns that survive a pipe. Numbers go to the right, and no cell is ever cut or read as markup."""
    from rich.cells import cell_len

    rows = list(rows)
    lines = [[_cell(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(widths))]
    for line in lines:
        padding = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = (pad + text if right else text + pad for text, pad, right in zip(line, padding, numeric, strict=True))
        print("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else printable("" if value is None else str(value))


@contextmanager
def progress_bars() -> Iterator[None]:
    """A bar for each stage of the flows run in this block, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn()
    bars = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    ids = {"": bars.add_task("starting", total=None)}

    def watch(stage: str, finished: int, submitted: int) -> None:
        bars.update(ids[""], visible=False)
        if stage not in ids:
            ids[stage] = bars.add_task(stage, total=submitted)
        bars.update(ids[stage], completed=finished, total=submitted)

    with bars:
        token = watchers.set((watch,))
        try:
            yield
        finally:
            watchers.reset(token)
