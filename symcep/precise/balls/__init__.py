"""A record's formulas in Arb's ball arithmetic, where every result is a proven enclosure."""

from importlib.util import find_spec

from symcep.precise.enclosure import UnprovedError

if find_spec("flint") is None:
    raise UnprovedError("proofs need python-flint; install it with pip install 'symcep[certify]'")
