"""From a record to the source of its NumPy module."""

import ast
from functools import lru_cache
from types import ModuleType

from jinja2 import Environment, PackageLoader, StrictUndefined
from sympy import S

from symcep import runtime
from symcep.emit.numpy import glossary
from symcep.emit.printer import ScalarPrinter
from symcep.emit.source import (
    compacted,
    formula_lines,
    literal,
    prose,
    with_calls_broken,
    wrapped_literal,
)
from symcep.emit.standalone import inlined
from symcep.emit.vectors import VectorPrinter
from symcep.files import BANNER
from symcep.symbolic.declaration.design import keyword_for
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord

# The version of the runtime's interface that the template is written for.
INTERFACE = 3

_ENVIRONMENT = Environment(
    loader=PackageLoader("symcep.emit"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.globals.update(banner=BANNER, nan=S.NaN)
_ENVIRONMENT.filters.update(
    literal=literal, wrapped=wrapped_literal, prose=prose, broken=formula_lines
)
_ENVIRONMENT.filters["keyword"] = lambda symbol: keyword_for(symbol.name)
_ENVIRONMENT.filters["formula"] = lambda formula, printer: printer.text(formula)


def render_module(record: AnyRecord, *, standalone: bool = False) -> str:
    """Return the module's source. A standalone module holds its own copy of the runtime."""
    body = _body(record)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    names = sorted(name for name in used.intersection(runtime.__all__) if name[0].isupper())
    typing = ", ".join(sorted(used & {"NoReturn", "Required", "TypedDict", "Unpack"}))
    imports = [f"from typing import {typing}", "from numpy.typing import ArrayLike"]
    if "Mapping" in used:
        imports[0] = f"from collections.abc import Mapping\n{imports[0]}"
    from_runtime = f"from symcep.runtime import {', '.join(names)}"
    return _ENVIRONMENT.get_template("module.py.jinja").render(
        record=record,
        imports=imports,
        runtime_names=names,
        runtime=inlined(body, [*imports, from_runtime]) if standalone else None,
        body=body,
        interface=INTERFACE,
    )


@lru_cache(maxsize=16)
def load_module(record: AnyRecord) -> ModuleType:
    """Return the module that `render_module` writes, without writing it."""
    return runtime.module_from_source(record.name, render_module(record))


@lru_cache(maxsize=16)
def _body(record: AnyRecord) -> str:
    """All that follows the imports: the public functions, the formulas and how they fit."""
    printer = VectorPrinter(record) if isinstance(record, VectorRecord) else ScalarPrinter(record)
    vector = isinstance(record, VectorRecord)
    context = {"record": record, "printer": printer, "interface": INTERFACE, "vector": vector}
    template = _ENVIRONMENT.get_template("vector_model.py.jinja" if vector else "model.py.jinja")
    model = with_calls_broken(compacted(template.render(context)))
    formulas = "\n\n\n".join(printer.sources)
    return _ENVIRONMENT.get_template("functions.py.jinja").render(
        context, formulas=formulas, glossary=glossary(formulas), model=model.rstrip()
    )
