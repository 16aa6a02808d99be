"""`symcep show`: a derivation in the terminal."""

import sys

from symcep.cli.arguments import ModelArgument


def command(model: ModelArgument) -> None:
    """Print a model's derivation, its test and a table of critical values."""
    from symcep import derive
    from symcep.emit.documents import render

    # A redirected stream may have a legacy encoding, which lacks the mathematics.
    sys.stdout.buffer.write(render(derive(model).record, "text").encode())
