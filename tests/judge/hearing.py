"""One model's hearing: ask both back ends, and hold each answer to the brute-force bounds."""

import dis
import re
import signal
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

import symcep
from tests.judge.cells import Bounds, Grid, solved
from tests.judge.models import designs

RIGHT, REFUSED, WRONG, HANG, RAW = "right", "refused", "wrong", "hang", "raw exception"
FAULTS = (WRONG, HANG, RAW)
# Processor seconds for one call. A derivation gives up by itself after 30, and is then checked.
PATIENCE, DERIVING = 60, 120
_DIGITS = 10
# Bounds this close make a comparison a sharp one.
_SHARP = 1e-5


class Hang(BaseException):
    """A call has had its time. No handler of ordinary errors catches this."""


@dataclass
class Hearing:
    """What came of one model.

    Attributes:
        remarks: Triples (outcome, kind, detail) for all that was not right.
        counts: The numbers compared, how many of them sharply, and the decisions compared.
        seconds: Processor time, by who spent it.
    """

    source: str = ""
    remarks: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    seconds: Counter = field(default_factory=Counter)

    @property
    def outcome(self):
        found = {outcome for outcome, _, _ in self.remarks}
        return next((outcome for outcome in (*FAULTS, REFUSED) if outcome in found), RIGHT)

    @contextmanager
    def asking(self, stage, call, seconds=PATIENCE):
        """Note a refusal, a hang, a warning or any other exception, and go on."""

        def interrupt(*_):
            raise Hang

        start, before = time.process_time(), signal.signal(signal.SIGPROF, interrupt)
        signal.setitimer(signal.ITIMER_PROF, seconds, 1)
        try:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                yield
            for warning in warned[:1]:
                where = f"{warning.filename}:{warning.lineno}"
                self.remarks.append(
                    (RAW, f"{stage}: warning", f"{call}: {warning.message} {where}")
                )
        except Hang:
            self.remarks.append((HANG, stage, f"{call}\n{traceback.format_exc(limit=-12)}"))
        except Exception as error:
            kind = f"{stage}: {type(error).__name__}"
            if _is_refusal(error):
                words = re.sub(r"\S*\d\S*", "#", str(error)).split()[:12]
                self.remarks.append((REFUSED, f"{kind}: {' '.join(words)}", f"{call}: {error}"))
            else:
                self.remarks.append((RAW, kind, f"{call}\n{traceback.format_exc(limit=-6)}"))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, before)
            self.seconds[stage] += time.process_time() - start

    def require(self, stage, name, holds, describe):
        """Note the first place, if any, at which an answer does not hold."""
        if (missed := np.flatnonzero(~np.atleast_1d(holds))).size:
            more = f" (and {missed.size - 1} more)" if missed.size > 1 else ""
            self.remarks.append((WRONG, f"{stage}: {name}", describe(missed[0]) + more))

    def compare(self, stage, name, call, found, bounds, at=None):
        found, low, high = np.broadcast_arrays(np.atleast_1d(found), bounds.low, bounds.high)
        bounds = Bounds(low, high)
        with np.errstate(all="ignore"):
            holds = bounds.holds(found)
            self.counts["sharply"] += int(
                ((low == high) | (high - low < _SHARP * np.maximum(1, abs(low)))).sum()
            )
        self.counts["numbers"] += found.size

        def describe(i):
            place = "" if at is None else f" at {float(at[i])!r}"
            return f"{call}: {name}{place} is {found[i]:.12g}, not in {bounds[i]}"

        self.require(stage, name, holds, describe)


def _is_refusal(error):
    """Whether symcep raised a `ValueError` itself, and not a library or an operation."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    raised = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    own = re.match(r"symcep|.*random_\d", frame.f_globals.get("__name__", ""))
    return isinstance(error, ValueError) and raised and bool(own)


class Truth:
    """The judge's answers at some points of its grid."""

    def __init__(self, cells, indices):
        grid, self.cells = cells.grid, cells
        self.x, levels = grid.x[indices], cells.points[indices]
        log_b, error = grid.log_b[indices], grid.error[indices] + 1e-9
        # A density that SciPy rounds to 0 may only be very small.
        self.log_b = Bounds(np.minimum(log_b - error, 500), np.maximum(log_b + error, -500))
        self.pvalue = cells.below(0, levels)
        (rejects, may_reject), (accepts, may_accept) = cells.rejects(levels), cells.accepts(levels)
        self.allowed = {
            "reject": may_reject,
            "accept": may_accept,
            "no decision": ~rejects & ~accepts,
        }
        odds = np.log(cells.odds)
        ends = [1 / (1 + np.exp(odds - log_b + side * error)) for side in (1, -1)]
        self.reports = {
            "reject": Bounds(*ends),
            "accept": Bounds(1 - ends[1] - 1e-15, 1 - ends[0] + 1e-15),
        }

    def allows(self, decisions):
        return np.array([self.allowed[decision][i] for i, decision in enumerate(decisions)])

    def choices(self, i):
        return " or ".join(name for name, allowed in self.allowed.items() if allowed[i])

    def allows_report(self, reports):
        """Whether each error probability is that of a decision that is allowed; NaN for none."""
        holds = self.allowed["no decision"] & np.isnan(reports)
        for name, bounds in self.reports.items():
            holds |= self.allowed[name] & bounds.holds(reports)
        return holds


def hear(seed):
    """Judge the module at two designs, and `value` at one of them."""
    cases, rng = designs(seed), np.random.default_rng([seed, 2])
    hearing, derivation = Hearing(cases[0].source), None
    with hearing.asking("derive", "derive(model)", DERIVING):
        exec(hearing.source, namespace := {"__name__": "model_file"})
        derivation = symcep.derive(namespace["model"])
    if derivation is None:
        return hearing
    exact = rng.integers(len(cases))
    for index, case in enumerate(cases):
        weights = _weights(rng) if index and (rng.random() < 0.6 or not case.design) else {}
        judge(hearing, derivation, case, weights, rng, exact=index == exact)
    return hearing


def _weights(rng):
    drawn = {
        "prior_odds10": rng.choice([0.25, 0.5, 0.8, 1, 1, 1.25, 2]),
        "loss_ratio": rng.choice([0.2, 0.5, 0.7, 1, 1.5, 2, 4]),
    }
    return {name: float(value) for name, value in drawn.items() if value != 1}


def judge(hearing, derivation, case, weights, rng, exact=True, observed=()):
    """Judge one design."""
    start = time.process_time()
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        grid = Grid(case.family, case.hypotheses)
        observed = np.array(observed or _observations(grid, rng), float)
        odds, loss = weights.get("prior_odds10", 1), weights.get("loss_ratio", 1)
        cells = solved(grid, odds, loss, observed)
        usable = ~np.isnan(grid.log_b) & ~grid.at_break(grid.x)
        others = rng.choice(np.flatnonzero(usable), 60)
        chosen = np.searchsorted(grid.x, observed)
        truths = [
            Truth(cells, at) for at in (np.flatnonzero(usable), np.r_[chosen, others], chosen[2:3])
        ]
        critical = {name: getattr(cells, name) for name in ("r", "a", "u_star")}
    hearing.seconds["judge"] += time.process_time() - start
    keywords = case.design | weights
    _judge_module(hearing, derivation.module, keywords, critical, *truths)
    if exact:
        _judge_value(hearing, derivation, case.design, weights, critical, truths[1])


def _observations(grid, rng):
    """Statistics drawn under each hypothesis in turn, with few digits as users give them."""
    found = []
    for law in grid.laws * 2:
        index = np.searchsorted(law.cdf, rng.uniform(0.002, 0.998))
        inner = grid.x[index] if grid.family.discrete else grid.x[index - 1 : index + 1].mean()
        short = float(f"{inner:.4g}")
        same_piece = np.searchsorted(grid.breaks, short) == grid.piece[index]
        kept = same_piece and not grid.at_break(np.array([short]))[0] and not grid.family.discrete
        found.append(short if kept else inner)
    return found


def _listed(keywords):
    return ", ".join(f"{name}={value}" for name, value in keywords.items())


def _judge_module(hearing, module, keywords, critical, everywhere, sample, single):
    call = f"test(x, {_listed(keywords)})"

    def require(name, holds, describe):
        hearing.require("module", name, holds, lambda i: f"{call}: {describe(i)}")

    def judge_decisions(truth, x):
        result = module.test(x, **keywords)
        decisions, reports = np.atleast_1d(result.decision, result.error_probability)
        hearing.compare("module", "log_b01", call, result.log_b01, truth.log_b, truth.x)
        require(
            "decision",
            truth.allows(decisions),
            lambda i: f"decision at {truth.x[i]} is {decisions[i]}, not {truth.choices(i)}",
        )
        require(
            "error_probability",
            truth.allows_report(reports),
            lambda i: f"error_probability at {truth.x[i]} is {reports[i]}, for {truth.choices(i)}",
        )
        return result

    def judge_regions(result):
        for name, bounds in critical.items():
            hearing.compare("module", name, call, getattr(result.critical, name), bounds)
        regions = {
            name: getattr(result.critical, name.replace(" ", "_")) for name in sample.allowed
        }
        shown = "; ".join(f"{name} {region}" for name, region in regions.items())
        for name, region in regions.items():
            require(
                "regions",
                ~region.contains(everywhere.x) | everywhere.allowed[name],
                lambda i: f"{everywhere.x[i]} should be {everywhere.choices(i)}, but: {shown}",
            )
        hearing.counts["decisions"] += int((sum(everywhere.allowed.values()) == 1).sum())
        # At a break the density is a matter of convention, but a result must agree with itself.
        breaks = sample.cells.grid.inner_breaks
        x = np.r_[sample.x, breaks]
        decisions = [*result.decision, *(module.test(at, **keywords).decision for at in breaks)]
        require(
            "own regions",
            np.array([regions[name].contains(at) for at, name in zip(x, decisions, strict=True)]),
            lambda i: f"decision at {x[i]} is {decisions[i]}, but: {shown}",
        )

    for truth, x in ((sample, sample.x), (single, single.x[0])):
        result = None
        with hearing.asking("module", call):
            result = judge_decisions(truth, x)
            if truth is sample:
                judge_regions(result)
        if result is None:
            return
        with hearing.asking("module", f"{call}.pvalue"):
            hearing.compare("module", "pvalue", call, result.pvalue, truth.pvalue, truth.x)


def _judge_value(hearing, derivation, design, weights, critical, observed):
    def ask(name, keywords):
        call = f'value("{name}", {_listed(keywords)})'
        # A hang or a refusal is likely to be repeated, at a cost.
        if not any(kind.startswith("value") and o != WRONG for o, kind, _ in hearing.remarks):
            with hearing.asking("value", call):
                return call, float(derivation.value(name, digits=_DIGITS, **keywords))
        return call, None

    for name in ("r", "a"):
        call, found = ask(name, design | weights)
        if found is not None:
            hearing.compare("value", name, call, found, critical[name])
    call, found = ask("pvalue", {"at": float(observed.x[0])} | design)
    if found is not None:
        hearing.compare("value", "pvalue", call, found, observed.pvalue[0])
    call, found = ask("error_probability", {"at": float(observed.x[1])} | design | weights)
    if found is not None:
        hearing.counts["decisions"] += int(sum(observed.allowed.values())[1] == 1)
        holds = observed.allows_report(np.full(len(observed.x), found))[1]
        detail = f"{call} is {found}, for {observed.choices(1)} at log B in {observed.log_b[1]}"
        hearing.require("value", "error_probability", holds, lambda _: detail)
