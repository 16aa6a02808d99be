"""The names of the built-in models, without loading any of them."""

from difflib import get_close_matches
from pathlib import Path

from symcep import derivations

FOLDER = Path(derivations.__path__[0])


def names() -> list[str]:
    """Return the catalogue's names in alphabetical order."""
    return sorted(path.stem for path in FOLDER.glob("[!_]*.py"))


def require(name: str) -> str:
    """Return `name` if the catalogue has it, and raise a `ValueError` with a hint if not."""
    if name not in names():
        close = get_close_matches(name, names(), n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`symcep list` shows the catalogue"
        raise ValueError(f"unknown model {name!r}; {hint}")
    return name
