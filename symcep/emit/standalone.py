"""Inline the runtime into a generated module, from the runtime's own source."""

import ast
import re
import sys
from collections import defaultdict
from importlib.resources import files

from symcep.emit.source import LINE_LENGTH

_PACKAGE = "symcep.runtime"


def inlined(names: list[str], imports: str) -> tuple[str, str]:
    """The import block and the definitions that stand in for importing `names` from the runtime.

    Args:
        imports: The module's own other imports, to be merged with the runtime's.
    """
    homes = {
        alias.name: node.module
        for node in _imports(_source("__init__"))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    bodies: dict[str, str] = {}
    outside = _imports(imports)

    def include(module: str) -> None:
        if module in bodies:
            return
        source = _source(module.removeprefix(f"{_PACKAGE}."))
        found = _imports(source)
        for node in found:
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith(_PACKAGE):
                include(str(node.module))
            else:
                outside.append(node)
        body = "\n".join(source.splitlines()[found[-1].end_lineno :]).strip()
        body = re.sub(r"^__all__ = \[.*?\]\s*", "", body, flags=re.MULTILINE | re.DOTALL)
        bodies[module] = f"# ---- {module} ----\n\n\n{body}"

    for name in names:
        include(str(homes[name]))
    return _import_block(outside), "\n\n\n".join(bodies.values())


def _source(module: str) -> str:
    path = f"runtime/{module.replace('.', '/')}.py"
    return files("symcep").joinpath(path).read_text(encoding="utf-8")


def _imports(source: str) -> list[ast.Import | ast.ImportFrom]:
    return [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]


def _import_block(nodes: list[ast.Import | ast.ImportFrom]) -> str:
    """The imports merged and in the linter's order: the standard library, then other packages."""
    whole: set[str] = set()
    parts: defaultdict[str, set[str]] = defaultdict(set)
    for node in nodes:
        names = {ast.unparse(alias) for alias in node.names}
        (parts[str(node.module)] if isinstance(node, ast.ImportFrom) else whole).update(names)
    sections: tuple[list[str], list[str]] = ([], [])
    lines = [(module, f"import {module}") for module in sorted(whole)]
    lines += [(module, from_import(module, names)) for module, names in sorted(parts.items())]
    for module, line in lines:
        sections[module.split()[0].partition(".")[0] not in sys.stdlib_module_names].append(line)
    return "\n\n".join("\n".join(section) for section in sections)


def from_import(module: str, names: set[str]) -> str:
    """A `from` import, with constants first, then classes, then functions."""
    order = sorted(names, key=lambda name: (not name.isupper(), name[0].islower(), name.lower()))
    line = f"from {module} import {', '.join(order)}"
    if len(line) <= LINE_LENGTH:
        return line
    return "\n".join([f"from {module} import (", *(f"    {name}," for name in order), ")"])
