"""Fields that are computed when first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Field = TypeVar("_Field")


class computed_once(Generic[_Field]):
    """`functools.cached_property`, which in Python 3.11 holds one lock for all instances.

    Threads that race here compute the same value twice, and none waits for another's.
    """

    def __init__(self, compute: Callable[[Any], _Field]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Field:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value
