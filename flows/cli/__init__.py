"""The `wordvec` command. Each command imports what it needs when it runs, so that a query starts quickly."""

import os
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from typing import Annotated, NoReturn

import typer
from typer.core import TyperOption

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import redact

from ..failures import explain
from ..notices import log_to_stderr
from ..tuning import tune_process
from . import asking, building, diffing, evaluating, exporting, keeping, serving
from .streams import bear_closed_streams

app = typer.Typer(
    help="Turn a corpus into a vocabulary, co-occurrences, word vectors, a similarity index and skip-gram batches.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in building, serving, asking, evaluating, exporting, keeping, diffing:
    app.add_typer(commands.app)

_INTERRUPTED = 128 + signal.SIGINT
# Prefect warns of a read-only home, but our runs write nothing there.
_NO_HOME = "Failed to create the Prefect home"


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wordvec {version('wordvec')}")
        raise typer.Exit


@app.callback()
def _options(
    debug: Annotated[
        bool, typer.Option("--debug", help="Show Prefect's log and tracebacks. Any command takes it.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> NoReturn:
    bear_closed_streams()
    tune_process()
    # After `--` it would be an argument, such as a word to look up.
    end = [*sys.argv, "--"].index("--")
    debug = "--debug" in sys.argv[:end]
    sys.argv[:end] = [argument for argument in sys.argv[:end] if argument != "--debug"]
    if not debug:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        # After Ctrl-C, the process that cleans up for Dask's workers would announce that it does.
        os.environ.setdefault("PYTHONWARNINGS", f"ignore:resource_tracker,ignore:{_NO_HOME}")
        warnings.filterwarnings("ignore", _NO_HOME)
        os.environ.setdefault("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
    log_to_stderr()
    _hide_the_type_of_flags()
    _exit(_run(debug))


def _hide_the_type_of_flags() -> None:
    """Newer versions of Typer write `<bool>` beside each flag, its own too, as if it took a value."""
    if shown := getattr(TyperOption, name := "display_type_rich", None):
        setattr(TyperOption, name, lambda option, ctx: None if option.is_flag else shown(option, ctx))


def _run(debug: bool) -> int:
    try:
        app(prog_name="wordvec")
    except SystemExit as exit:
        return int(exit.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        # pydantic wraps an interrupt that arrives while it serialises.
        if isinstance(error.__cause__, KeyboardInterrupt):
            return _INTERRUPTED
        if debug:
            print(redact(traceback.format_exc()), file=sys.stderr)
        print(f"Error: {explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    return 0


def _exit(code: int) -> NoReturn:
    """Skip the interpreter's shutdown, which would wait for running kernels and then free every object in turn."""
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)
