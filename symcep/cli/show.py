"""`symcep show`: a derivation in the terminal."""

from symcep.cli.arguments import ModelArgument, progress_of


def command(model: ModelArgument) -> None:
    """Print a model's derivation, its test and a table of critical values."""
    from symcep.derivation import derive

    print(derive(model, progress=progress_of(model)).document("text"), end="")
