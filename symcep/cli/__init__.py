"""The command line: arguments in, text out. Each subcommand is a module with a `command`."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module

import typer

from symcep.errors import Terminated
from symcep.text import printable

# A subcommand's module exposes `command`: a function, or a `typer.Typer` of further subcommands.
_COMMANDS = {
    "derive": "deriving",
    "list": "listing",
    "show": "show",
    "check": "check",
    "value": "value",
    "table": "table",
    "test": "testing",
    "plan": "plan",
    "theory": "theory",
    "handbook": "handbook",
}


def _build(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def about() -> None:
        """Derive, evaluate and run the unified Bayesian and conditional frequentist test."""

    for name in names:
        command = import_module(f"symcep.cli.{_COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Bad input ends with status 2 and one short message."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Imports and SymPy make many objects and few cycles, so collections are mostly wasted.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        Terminated.on_sigterm()
    # Loading only the subcommand that was asked for keeps start-up short.
    wanted = [name for name in arguments[:1] if name in _COMMANDS] or list(_COMMANDS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name need not be valid in any encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _build(wanted)(arguments, prog_name="symcep")
    except (ValueError, OSError) as error:
        print(printable(f"symcep: {error}", sys.stderr.encoding), file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Terminated:
        sys.exit(128 + signal.SIGTERM)
