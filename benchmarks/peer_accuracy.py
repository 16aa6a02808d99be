"""The errors of symcep, pingouin and R's BayesFactor in log B, on the same random inputs.

Run `python -m benchmarks.peer_accuracy`. It prints the table of docs/accuracy.md.
"""

import shutil
import subprocess
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pingouin

import symcep

_COUNT = 150
_DIGITS = 18

Row = dict[str, float]


def _t_rows(rng: np.random.Generator) -> list[Row]:
    """One-sample t tests: n from 2 to 10⁹, scales from 0.01 to 100, t from 0.1 to 1000."""
    rows = []
    for _ in range(_COUNT):
        n = round(10 ** (9 * rng.random() ** 2)) + 1
        t, scale = 10 ** (4 * rng.random() ** 1.5 - 1), 10 ** rng.uniform(-2, 2)
        rows.append({"at": _short(t), "n": n, "df": n - 1, "scale": _short(scale)})
    return rows


def _f_rows(rng: np.random.Generator) -> list[Row]:
    """Regressions on 1 to 20 predictors, with F = t² for such a t."""
    rows = []
    for row in _t_rows(rng):
        df1, df2 = int(rng.integers(1, 21)), row["n"]
        design = {"n": df1 + df2 + 1, "df1": df1, "df2": df2, "scale": row["scale"]}
        rows.append({"at": _short(row["at"] ** 2), **design})
    return rows


def _short(x: float) -> float:
    return float(f"{x:.3g}")


def _pingouin(rows: Sequence[Row]) -> list[float]:
    found = [np.nan] * len(rows)
    for index, row in enumerate(rows):
        with warnings.catch_warnings(action="ignore"), suppress(ArithmeticError):
            factor = pingouin.bayesfactor_ttest(row["at"], row["n"], r=row["scale"])
            found[index] = -np.log(float(factor))
    return found


def _bayes_factor(call: str) -> Callable[[Sequence[Row]], list[float]]:
    def run(rows: Sequence[Row]) -> list[float]:
        lines = ["suppressMessages(library(BayesFactor))"]
        for row in rows:
            value = f"tryCatch(-{call.format(**row)}$bf, error = function(e) NaN)"
            lines.append(f'cat(sprintf("%.17g", as.numeric({value})), "\\n")')
        done = subprocess.run(
            ["Rscript", "-"], input="\n".join(lines), capture_output=True, text=True, check=True
        )
        return [float(word.replace("NA", "nan")) for word in done.stdout.split()]

    return run


def _line(model: str, tool: str, rows: Sequence[Row], errors: np.ndarray) -> str:
    finite = np.isfinite(errors)
    worst = int(np.argmax(np.where(finite, errors, -1)))
    place = ", ".join(f"{k}={v:.10g}" for k, v in rows[worst].items()).removeprefix("at=")
    figures = f"{np.median(errors[finite]):.0e} | {errors[worst]:.0e}"
    counts = f"{(errors[finite] > 1e-3).sum()} | {(~finite).sum()}"
    return f"| `{model}` | {tool} | {figures} | {counts} | `{place}` |"


def main() -> None:
    rng = np.random.default_rng(0)
    r_t = _bayes_factor("ttest.tstat({at}, {n}, rscale = {scale})")
    r_squared = "{df1} * {at} / ({df1} * {at} + {df2})"
    r_f = _bayes_factor(f"linearReg.R2stat({{n}}, {{df1}}, {r_squared}, rscale = {{scale}})")
    print("| model | tool | typical | peak | above 1e-3 | no answer | worst input |")
    print("|---|---|---|---|---|---|---|")
    for model, rows, peers in (
        ("t_two_sided", _t_rows(rng), {"pingouin": _pingouin, "BayesFactor": r_t}),
        ("f_test", _f_rows(rng), {"BayesFactor": r_f}),
    ):
        derivation = symcep.derive(model)
        exact = [{name: Fraction(value) for name, value in row.items()} for row in rows]
        truth = np.array([float(derivation.value("log_b01", digits=_DIGITS, **e)) for e in exact])
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        found = {"symcep": derivation.module.log_b01(columns.pop("at"), **columns)}
        if not shutil.which("Rscript"):
            del peers["BayesFactor"]
        found |= {tool: np.array(run(rows)) for tool, run in peers.items()}
        for tool, values in found.items():
            print(_line(model, tool, rows, abs(values - truth) / np.maximum(1, abs(truth))))


if __name__ == "__main__":
    main()
