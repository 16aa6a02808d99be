"""`symcep list`: the catalogue."""

from importlib import import_module

from symcep import catalogue


def command() -> None:
    """List the built-in models, each with its statistic, its design and its question."""
    for name in catalogue.names():
        info = import_module(f"symcep.generated.{name}").INFO
        design = ", ".join(p.name + (f"={p.default}" if p.default else "") for p in info.parameters)
        print(f"{name}({info.statistic}{'; ' if design else ''}{design})\n    {info.question}")
