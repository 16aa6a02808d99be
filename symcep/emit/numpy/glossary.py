"""What a reader of a module must be told of the runtime's functions."""

import re

_MEANINGS = {
    "total(a, b, …)": "the sum, or NaN if its terms cancel too far",
    "subtotal(a, b, …)": "a stricter `total`, for a sum that other terms may cancel",
    "relative_total(a, b, …)": "a `total` that keeps its relative precision near 0",
    "number(x)": "x in the precision at hand",
    "log_add_exp(a, b, …)": "log(exp(a) + exp(b) + …)",
    "log_diff_exp(a, b)": "log(exp(a) − exp(b))",
    "log_ratio(a, b, a − b)": "log(a/b)",
    "log_rising(x, d)": "log Γ(x + d) − log Γ(x)",
    "stirling_remainder(x)": "log Γ(x) − (x − ½)·log x + x − ½·log 2π",
    "log_poisson(k, mean)": "the log of a Poisson probability",
    "deviance(y, its coefficient)": "y − 1 − log y",
    "exp_excess(u)": "exp(u) − 1 − u",
    "log_tail(side, x, *shapes)": "log P(X ≤ x) if the side is -1, and log P(X > x) if it is 1",
    "log_mills(side, x, *shapes)": "the log of that tail over the density at x (Mills' ratio)",
    "log_between(a, b, *shapes)": "log P(a < X < b)",
    "log_interval(a, b, b − a, *shapes)": "log P(a < X < b)",
    "log_chi_normal(df, slope, x)": "the log density of slope·R + Z, for R ~ χ(df) and Z ~ N(0, 1)",
    "chi_normal_mean(df, slope, x)": "E[R | slope·R + Z = x]",
    "mean_excess(x)": "E[X − x | X > x]",
    "beta": "the law of the odds X/(1 − X) of a beta variable",
    "log_integral(terms, arguments, breakpoints)": (
        "log ∫ exp(the sum of the terms), or the log of a sum of `count` values. The breakpoints"
        " show where the mass may lie, and `spiky` says that it may be in a narrow feature"
    ),
    "average(value, terms, arguments, breakpoints)": "the mean of a value under such a weight",
    "inside(xp, x, *design)": "another `Kernel`'s value",
    "exactly(xp, x, *design)": "another `Kernel`'s value, in the precision at hand",
}


def glossary(source: str) -> dict[str, str]:
    """The meaning of each function that the source calls and NumPy lacks."""
    used = set(re.findall(r"\.(\w+)", source))
    return {term: meaning for term, meaning in _MEANINGS.items() if term.split("(")[0] in used}
