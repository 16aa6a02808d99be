"""Lists and ranges of values, as a table's command line gives them."""

import re
from collections.abc import Iterator
from itertools import islice, product

from gmpy2 import mpq

from symcep.precise.inputs import read_number
from symcep.precise.results import exact_value

MOST_ROWS = 100_000


def read_list(name: str, text: str) -> list[str]:
    """The values in a list such as "1,2,5:20:5", each as text that is read exactly.

    START:STOP[:STEP] includes STOP. A step of "*K" or "xK" multiplies.
    """
    values: list[str] = []
    for item in (part.strip() for part in text.split(",")):
        if not item:
            raise ValueError(f"{name}={text} has an empty entry")
        for value in _range(name, item) if ":" in item else [item]:
            values.append(value)
            if len(values) > MOST_ROWS:
                raise ValueError(f"{name}={text:.40} has more than {MOST_ROWS:,} values")
    return values


def read_arrays(name: str, text: str) -> list[str]:
    """The arrays in a list such as "12,6 0:17,8", each as text.

    Spaces part the arrays, since commas part their cells. A cell may be a range.
    """
    values: list[str] = []
    for item in re.sub(r"\s*([,;])\s*", r"\1", text).split():
        parts = re.split(r"([,;\[\]]+)", item)
        choices = (read_list(name, part) if ":" in part else [part] for part in parts)
        values += map("".join, islice(product(*choices), MOST_ROWS + 1))
        if len(values) > MOST_ROWS:
            raise ValueError(f"{name}={text:.40} has more than {MOST_ROWS:,} values")
    return values


def _range(name: str, item: str) -> Iterator[str]:
    parts = [part.strip() for part in item.split(":")]
    if len(parts) > 3:
        raise ValueError(f"{name}={item} is not START:STOP or START:STOP:STEP")
    step_text = parts[2] if len(parts) == 3 else "1"
    geometric = step_text.startswith(("*", "x"))
    value, stop, step = numbers = [
        read_number(name, part) for part in (*parts[:2], step_text[geometric:])
    ]
    if any(type(number) is not mpq for number in numbers):
        raise ValueError(f"the range {name}={item} needs finite decimals or fractions")
    if geometric and not (value > 0 and step > 0 and stop > 0):
        raise ValueError(f"the range {name}={item} multiplies, so it needs positive numbers")
    heading = step - 1 if geometric else step
    if not heading or heading * (stop - value) < 0:
        raise ValueError(f"the range {name}={item} is empty or endless: check its step")
    if not geometric and (stop - value) / step >= MOST_ROWS:
        raise ValueError(f"the range {name}={item} has more than {MOST_ROWS:,} values")
    while heading * (stop - value) >= 0:
        length = sum(part.bit_length() for part in mpq(value).as_integer_ratio())
        if length > 8000:
            raise ValueError(f"the range {name}={item} reaches numbers that are too long")
        shown = exact_value(value, max(length, 16))
        yield shown.fraction if shown.rounded_fraction else shown.text
        value = value * step if geometric else value + step
