"""Finding the generated module that a user means, and carrying it through a pickle."""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from inspect import getsource
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Protocol, TypeAlias, Union

import symcep
from symcep import catalogue, files
from symcep.runtime import module_from_source, unpickled_module

if TYPE_CHECKING:
    from symcep.model import Model

_BUILT_IN = "symcep.generated."


class HasModule(Protocol):
    """A `Derivation`, which this layer may not import."""

    @property
    def module(self) -> ModuleType: ...


ModelLike: TypeAlias = Union[str, Path, ModuleType, HasModule, "Model"]


def load(model: ModelLike) -> ModuleType:
    """Return the generated module for a catalogue name, a file, a `Model` or a derivation."""
    if isinstance(model, Path) or (isinstance(model, str) and model.endswith(".py")):
        if not (path := Path(model)).is_file():
            raise ValueError(f"there is no file {path}")
        if not files.is_generated(path):
            return _derived(path.resolve(), path.read_bytes())
        return module_from_source(path.stem, path.read_text(encoding="utf-8"), str(path))
    if isinstance(model, str):
        return _load_built_in(model)
    module = getattr(model, "module", model)
    if isinstance(module, ModuleType) and hasattr(module, "INFO"):
        return module
    if isinstance(model, symcep.Model):
        return _derived(model)
    raise ValueError(
        "expected a catalogue name, a Model, a derivation, a generated module, or the path of a "
        f"model file or of a generated one, but got a {type(model).__name__}"
    )


@lru_cache(maxsize=16)
def _derived(model: "Path | Model", contents: bytes = b"") -> ModuleType:
    """Derive once, and again if the file's contents change. Only this loads the compiler."""
    return symcep.derive(model).module


@cache
def _load_built_in(name: str) -> ModuleType:
    return import_module(_BUILT_IN + catalogue.require(name))


def reduced(module: ModuleType) -> tuple[Callable[..., ModuleType], tuple[str, ...]]:
    """A call that gives the module again in any process. A user's own travels as its source."""
    if module.__name__.startswith(_BUILT_IN):
        return import_module, (module.__name__,)
    source = getattr(module, "__source__", None) or getsource(module)
    return unpickled_module, (module.__name__, source)
