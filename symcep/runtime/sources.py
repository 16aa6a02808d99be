"""Modules that exist only as text, as `Derivation.module` does, in a form that pickles can name."""

import linecache
from functools import lru_cache
from types import ModuleType

_SOURCES_KEPT = 32


def module_from_source(name: str, source: str, filename: str | None = None) -> ModuleType:
    """Run a module's text, which it keeps as `__source__` and shows in tracebacks."""
    module, filename = ModuleType(name), filename or f"<{name}>"
    vars(module)["__source__"] = source
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    exec(compile(source, filename, "exec"), vars(module))
    return module


@lru_cache(_SOURCES_KEPT)
def unpickled_module(name: str, source: str) -> ModuleType:
    """`module_from_source`, run once for all the objects that were pickled with the same text."""
    return module_from_source(name, source)
