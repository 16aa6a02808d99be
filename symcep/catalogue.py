"""The built-in models. Their names are known without loading any of them."""

from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from symcep import derivations

if TYPE_CHECKING:
    from symcep.runtime import Info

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


def by_question() -> dict[str, list["Info"]]:
    """Return the models' descriptions under the questions that they answer, both in order."""
    infos = (import_module(f"symcep.generated.{name}").INFO for name in names())
    groups: dict[str, list[Info]] = {}
    for info in sorted(infos, key=lambda info: info.question.casefold()):
        groups.setdefault(info.question, []).append(info)
    return groups
