"""`symcep show`: a derivation in the terminal."""

import sys

from symcep.cli.arguments import ModelArgument


def command(model: ModelArgument) -> None:
    """Print a model's derivation, its test and a table of critical values."""
    from symcep.derivation import derive

    text = derive(model).document("text")
    # A redirected stream may have a legacy encoding, which lacks the mathematics.
    sys.stdout.buffer.write(text.encode())
