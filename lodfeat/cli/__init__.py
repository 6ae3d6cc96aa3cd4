"""The command line. Each command parses its options, calls the Python API and prints.

Commands import that API inside their function, so that `lodfeat --help` answers at once.
"""

import importlib
import io
import signal
import sys
import warnings

import typer

from lodfeat.cli.groups import with_groups
from lodfeat.errors import LodfeatError
from lodfeat.progress import showing_progress

# Each is a function of that name, in the module of that name.
COMMANDS = [
    "demo",
    "inspect",
    "extract",
    "apply",
    "convert",
    "link",
    "learn",
    "predict",
    "evaluate",
    "annotate",
    "compare",
]


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Readable features and models from RDF, SPARQL endpoints and databases.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        module = importlib.import_module(f"lodfeat.cli.{name}")
        app.command(name)(with_groups(getattr(module, name)))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. It always ends in `SystemExit`."""
    # Being terminated unwinds like Ctrl-C, which removes half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe's encoding may lack a user's letters.
    with warnings.catch_warnings(), showing_progress():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Note: {message}", err=True)
        try:
            build_app()(arguments, prog_name="lodfeat")
        except (LodfeatError, OSError) as error:  # What it prints may go to a full disk.
            typer.echo(f"Error: {error}", err=True)
            sys.exit(1)
