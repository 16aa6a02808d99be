"""The laws of B at any of a model's designs, each found once."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import (
    BLOCK_SIZE,
    NAN,
    NO,
    YES,
    anywhere,
    apply_where,
    batch_size,
    blocks_of,
    blockwise,
    distinct_rows,
    negated,
    rows_of,
    where,
)
from symcep.runtime.designs import Info, as_batch, as_shaped, show_values
from symcep.runtime.domain import DESIGNS_KEPT, Checked, Domain
from symcep.runtime.formulas.evaluation import Work
from symcep.runtime.law_of_b.retry import Solved, with_retry
from symcep.runtime.laws import Law
from symcep.runtime.level_sets.cuts import LevelSets
from symcep.runtime.level_sets.law import LevelSetLaw
from symcep.runtime.level_sets.pieces import find_pieces, is_constant
from symcep.runtime.level_sets.shape import BayesFactor
from symcep.runtime.level_sets.tables import fits_a_table, tabulated, wants_tables
from symcep.runtime.regions import Region

# Up to these numbers of problems, the calls on arrays cost more than they save.
_FEW, _FEW_COSTLY, _FEW_DISCRETE = 12, 7, 40


class Family:
    """With `must_vary`, a design at which B is always 1 raises a `ValueError`."""

    def __init__(
        self, info: Info, domain: Domain, factor: BayesFactor, laws: tuple[Law, Law]
    ) -> None:
        self._info, self._domain, self._factor, self._laws = info, domain, factor, laws
        self._seen: Callable[..., tuple[LevelSetLaw, Mask]] = lru_cache(DESIGNS_KEPT)(self._new)
        # A test asks for the same batch several times, and its tables are most of the work.
        self._last: tuple[tuple[Batch, ...], tuple[LevelSetLaw, Mask]] | None = None

    def solved(self, problem: tuple[Batch, ...]) -> Solved:
        """The test for batches of ρ, ℓ and the design."""
        return Solved.of(self._law_at(problem[2:], must_vary=True), problem[0], problem[1])

    def alone(self, design: tuple[Batch, ...], count: int) -> Mask:
        """Which of `count` problems are quicker one at a time than in a batch."""
        few = _FEW_DISCRETE if self._info.discrete else _FEW
        if count <= (_FEW_COSTLY if self._factor.log_b01.work > Work.INTEGRAL else few):
            return YES
        # Without a table, the sums at each design need that design's interpolants.
        tables = wants_tables(self._factor, self._info.discrete)
        return negated(fits_a_table(self._domain.setting(design))) if tables else NO

    def level(self, design: Checked, t: Batch) -> Batch:
        """log B for a test, from the tables that its decision will need if there are any."""
        if design.shape and wants_tables(self._factor, self._info.discrete):
            shape = np.broadcast_shapes(design.shape, np.shape(t))
            if math.prod(shape) <= BLOCK_SIZE:
                return self.apply(LevelSets.level_at, design, shape, t)
        return self._factor.log_b01(t, *design.values.values())

    def region(self, design: Checked, shape: tuple[int, ...], b: Batch, *, strict: bool) -> Region:
        """{B ≤ b}, or {B < b}."""

        @np.errstate(all="ignore")
        def block(part: tuple[tuple[Batch, ...], Batch], shape: tuple[int, ...]) -> Region:
            law = self._law_at(part[0], must_vary=not self._info.has_atoms)
            # The ends of a region are doubles in any case.
            return law.region(None, LevelSets.level_set(law, np.log(part[1]), None, strict), shape)

        problems, count = (design.batches(shape), as_batch(b, shape)), math.prod(shape)
        if count <= BLOCK_SIZE:
            return block(problems, shape)
        blocks = [block(rows_of(problems, x), (x.stop - x.start,)) for x in blocks_of(count)]
        return Region.concatenated(blocks).arranged(slice(None), shape)

    def apply(
        self,
        function: Callable[..., Batch],
        design: Checked,
        shape: tuple[int, ...],
        *arguments: Batch,
        must_vary: bool = False,
    ) -> Batch:
        """`function(law, *arguments)` in blocks, and NaN where the first argument is NaN."""

        def with_retry_of(law: LevelSetLaw, *rest: Batch) -> Batch:
            return with_retry(function, law, *rest)

        def block(values: tuple[Batch, ...], *rest: Batch) -> Batch:
            law, given = self._law_at(values, must_vary=must_vary), not rest or rest[0] == rest[0]
            return apply_where(given, NAN, with_retry_of, law, *rest)

        def singly(values: tuple[Batch, ...], *rest: Batch) -> Batch:
            chosen, places = distinct_rows(values)
            found, order = np.empty(len(places)), np.argsort(places, kind="stable")
            groups = np.split(order, np.bincount(places).cumsum()[:-1])
            for row, rows in zip(chosen, groups, strict=True):
                own = rows_of(rest, rows if len(rows) > 1 else row)
                found[rows] = block(rows_of(values, row), *own)
            return found

        def either(values: tuple[Batch, ...], *rest: Batch) -> Batch:
            count = batch_size(values)
            if not count or not anywhere(alone := self.alone(values, count)):
                return block(values, *rest)
            found = apply_where(negated(alone), NAN, block, values, *rest)
            return apply_where(alone, found, singly, values, *rest)

        rest = [np.float64(as_batch(argument, shape)) for argument in arguments]
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(either, design.batches(shape), *rest), shape)

    def _law_at(self, design: tuple[Batch, ...], *, must_vary: bool) -> LevelSetLaw:
        if batch_size(design) is None:
            law, constant = self._seen(design)
        else:
            chosen, places = distinct_rows(design)
            law, constant = rows_of(self._of_batch(rows_of(design, chosen)), places)
        if must_vary and anywhere(constant):
            shown = show_values(self._domain.named(design), constant)
            raise ValueError(f"H0 and H1 give the statistic the same law at {shown}: B is always 1")
        return law

    def _of_batch(self, design: tuple[Batch, ...]) -> tuple[LevelSetLaw, Mask]:
        last = self._last
        if last is None or not all(map(np.array_equal, design, last[0])):
            last = self._last = design, self._new(design)
        return last[1]

    @np.errstate(all="ignore")
    def _new(self, design: tuple[Batch, ...]) -> tuple[LevelSetLaw, Mask]:
        setting, values = self._domain.setting(design), self._domain.named(design)
        has_atoms = self._info.has_atoms
        factor, laws, setting = tabulated(self._factor, self._laws, setting)
        pieces = find_pieces(factor, laws, setting, values, has_atoms=has_atoms)
        # Between two breaks, B may be constant at some designs only.
        if factor.breaks and not has_atoms:
            has_atoms = any(anywhere(piece.flat) for piece in pieces)
        law = LevelSetLaw(factor, laws, setting, pieces, has_atoms, setting.discrete)
        return law, is_constant(factor, setting, pieces)


def is_degenerate(law: LevelSets) -> Batch:
    """1 where B is 1 whatever is observed, and 0 elsewhere."""
    return where(is_constant(law.factor, law.setting, law.pieces), 1.0, 0.0)
