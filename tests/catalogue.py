"""The catalogue's names, by the kind of statistic."""

from importlib import import_module

from symcep import catalogue

VECTORS = [x for x in catalogue.names() if import_module(f"symcep.generated.{x}").INFO.components]
SCALARS = [x for x in catalogue.names() if x not in VECTORS]
