"""In a checkout, this finds the models in the top-level `derivations/`. A wheel holds them here."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[2] / "derivations")]
