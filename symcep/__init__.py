"""Bayes-factor tests whose error probabilities are both Bayesian and conditional frequentist."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Model": "model",
    "Sample": "model",
    "Mixture": "model",
    "ModelError": "errors",
    "Derivation": "derivation",
    "derive": "derivation",
    "Result": "runtime",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"symcep.{_HOMES[name]}"), name)
    if not name.startswith("_") and name not in {
        "generated",
        "derivations",
        "runtime",
        "analysis",
        "symbolic",
        "precise",
        "emit",
        "verify",
        "cli",
        "files",
        "catalogue",
    }:
        for home in ("analysis.data", "analysis.theory"):
            try:
                package = import_module(f"symcep.{home}")
            except ImportError:
                continue
            if name in getattr(package, "__all__", ()):
                return getattr(package, name)
    raise AttributeError(f"module 'symcep' has no attribute {name!r}")
