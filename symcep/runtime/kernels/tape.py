"""A closed form at one design, recorded once as ufunc calls and then replayed in place.

That saves the temporary arrays, and the checks on each value: the processor's flags tell of any
overflow, underflow or undefined result at no cost.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from symcep.runtime.lanes import blocks_of
from symcep.runtime.numbers.extended import Floats

# A number times a traced array, or, with None, the number alone.
_Multiple: TypeAlias = tuple[Any, Any]
_ONE = np.float64(1)
# So many doubles, in all the arrays that a tape writes to, stay in the cache.
_TAPED_IN_THE_CACHE = 98304


class _Traced(NDArrayOperatorsMixin):
    """Stands for an array while a formula runs. All but plain ufunc calls raise a `TypeError`."""

    __hash__ = object.__hash__

    def __init__(self, guards: list["_Traced"], ufunc: Any = None, *operands: Any) -> None:
        self.guards, self.ufunc, self.operands = guards, ufunc, operands
        self.inputs = [x for x in operands if isinstance(x, _Traced)]
        self.real = ufunc is None or f"{'d' * len(operands)}->d" in ufunc.types

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        numbers = [x for x in operands if not isinstance(x, _Traced)]
        # A constant that has overflowed would raise no flag.
        if (
            method != "__call__"
            or options
            or any(np.ndim(x) or not np.isfinite(x) for x in numbers)
        ):
            return NotImplemented
        return _Traced(self.guards, ufunc, *operands)

    def __array__(self, *_: object, **__: object) -> Floats:
        raise TypeError("the values are not known yet")

    def __bool__(self) -> bool:
        """Formulas ask if a condition holds anywhere. The tape serves where it holds nowhere."""
        self.guards.append(self)
        return False


def _in_order_of_need(roots: Iterable[_Traced]) -> list[_Traced]:
    """The calls that the roots need, each after its inputs."""
    found: dict[_Traced, None] = {}

    def visit(node: _Traced) -> None:
        if node.ufunc and node not in found:
            for part in node.inputs:
                visit(part)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


def _multiplied_out(factor: Any, node: _Traced | None) -> Any:
    return factor if node is None else node if factor == 1 else node * factor


def _gathered(ufunc: Any, *operands: _Multiple) -> _Multiple:
    """A call's result, with what constant factor can be left for a later call to take in."""
    (a, x), (b, y) = operands[0], operands[-1]
    if ufunc is np.negative:
        return -a, x
    if ufunc in (np.square, np.absolute):
        return ufunc(a), ufunc(x)
    if ufunc is np.multiply:
        return a * b, y if x is None else x if y is None else x * y
    if ufunc is np.divide:
        return a / b, x if y is None else (1.0 if x is None else x) / y
    if ufunc is np.subtract:
        return _gathered(np.add, (a, x), (-b, y))
    if ufunc is np.add:
        if x is None or (a == -1 and y is not None):
            (a, x), (b, y) = operands[::-1]
        if y is None:
            return a, x + b / a if b else x
        if b == -1:
            return _ONE, _multiplied_out(a, x) - y
    return _ONE, ufunc(*(_multiplied_out(*operand) for operand in operands))


def _shortened(roots: list[_Traced], x: _Traced) -> list[_Traced]:
    """The same values from fewer calls.

    What is used twice is left as it is, since a stable form may rely on both uses having the same
    rounding error.
    """
    calls = _in_order_of_need(roots)
    uses = Counter([*roots, *(part for call in calls for part in call.inputs)])
    forms: dict[_Traced, _Multiple] = {x: (_ONE, x)}
    for call in calls:
        operands = (forms[v] if isinstance(v, _Traced) else (v, None) for v in call.operands)
        form = _gathered(call.ufunc, *operands)
        forms[call] = form if uses[call] == 1 or form[0] == -1 else (_ONE, _multiplied_out(*form))
    return [_multiplied_out(*forms[root]) for root in roots]


class Tape:
    """The calls that give a formula's value, and the conditions under which they do not.

    A step is a ufunc, the places of its operands and its target, and whether it is a guard. Places
    count through x, the output, a scratch array, and then the constants and other arrays.
    """

    def __init__(self, x: _Traced, guards: list[_Traced], result: _Traced) -> None:
        calls = _in_order_of_need([*guards, result])
        last_use = {part: call for call in calls for part in call.inputs if part.real}
        self._steps: list[tuple[Any, list[int], int, bool]] = []
        self._rest: list[Any] = []
        places, free = {x: 0}, {1, 2}

        def new_place(value: Any) -> int:
            self._rest.append(value)
            return 2 + len(self._rest)

        for call in calls:
            operands = [
                places[v] if isinstance(v, _Traced) else new_place(np.array(v))
                for v in call.operands
            ]
            free |= {places[v] for v in call.inputs if last_use.get(v) is call and v is not x}
            # All else has ended by the last call, which therefore writes to the output.
            places[call] = target = min(free) if free and call.real else new_place(None)
            free.discard(target)
            self._steps.append((call.ufunc, operands, target, call in {*guards}))
        arrays = len({target for _, _, target, _ in self._steps})
        self._at_once = _TAPED_IN_THE_CACHE // min(arrays, 3) // 8 * 8

    @np.errstate(all="raise")
    def __call__(self, x: Floats, otherwise: Callable[[Floats], Floats]) -> Floats | None:
        """The values, from `otherwise` in blocks where the tape fails; None if the first does."""
        result, scratch = _aligned(len(x)), _aligned(self._at_once)
        for rows in blocks_of(len(x), self._at_once):
            out, part = result[rows], x[rows]
            if not self._replayed([part, out, scratch[: len(out)], *self._rest]):
                if not rows.start:
                    return None
                with np.errstate(all="ignore"):
                    out[...] = otherwise(part)
        return result

    def _replayed(self, values: list[Any]) -> bool:
        try:
            for ufunc, operands, target, guard in self._steps:
                values[target] = ufunc(*[values[place] for place in operands], out=values[target])
                if guard and values[target].any():
                    return False
        except FloatingPointError:
            return False
        return True


def _aligned(count: int) -> Floats:
    """An empty array that starts on a cache line, which makes ufuncs a sixth quicker."""
    room = np.empty(count + 8)
    return room[-room.ctypes.data // 8 % 8 :][:count]


def recorded(formula: Callable[[Any], Any]) -> Tape | None:
    """The formula's tape, if it is no more than ufunc calls that turn NaN into NaN."""
    x = _Traced([])
    try:
        result = formula(x)
        if not (isinstance(result, _Traced) and result.real) or any(g.real for g in x.guards):
            return None
        with np.errstate(all="raise"):
            *guards, result = _shortened([*x.guards, result], x)
    except (TypeError, AttributeError, FloatingPointError):
        return None
    # The result must come from the last call, even if it is x itself or a guard has used it.
    if result is x or any(call is result for call in _in_order_of_need(guards)):
        result = +result
    tape = Tape(x, guards, result)
    probe = tape(np.full(1, np.nan), np.copy)
    return tape if probe is None or np.isnan(probe[0]) else None
