"""In a checkout, this finds the modules in the top-level `generated/`. A wheel holds them here."""

from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

__path__ = [str(Path(__file__).parents[2] / "generated")]

if TYPE_CHECKING:
    # Type checkers do not follow `__path__`.
    def __getattr__(name: str) -> ModuleType: ...
