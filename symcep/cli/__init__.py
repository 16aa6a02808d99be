"""The command line: arguments in, text out. Each subcommand is a module with a `command`."""

import atexit
import gc
import io
import signal
import sys
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from symcep import __version__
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
    "test-vectors": "test_vectors",
    "test": "testing",
    "plan": "plan",
    "theory": "theory",
    "handbook": "handbook",
}


class _Command(TyperCommand):
    """A command that refuses a single option given twice, where Click would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                raise ValueError(
                    f"{option.opts[0]} is given {times} times, but may be given only once"
                )
        return super().parse_args(ctx, args)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"symcep {__version__}")
        raise typer.Exit


def _build(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def about(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Derive, evaluate and run the unified Bayesian and conditional frequentist test."""

    for name in names:
        command = import_module(f"symcep.cli.{_COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = _Command
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_Command)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Bad input ends with status 2 and one short message."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Imports and SymPy make many objects and few cycles, so collections are mostly wasted.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        Terminated.on_sigterm()
        # Python makes a closed stream None. What is written to one is simply dropped.
        sys.stdout, sys.stderr = (
            stream or io.TextIOWrapper(io.BytesIO()) for stream in (sys.stdout, sys.stderr)
        )
    # Loading only the subcommand that was asked for keeps start-up short.
    wanted = [name for name in arguments[:1] if name in _COMMANDS]
    if not wanted and arguments != ["--version"]:
        wanted = list(_COMMANDS)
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
