"""The vocabulary of a record's formulas, beyond arithmetic and the elementary functions.

Densities and probabilities are held as logarithms, so that no back end has to undo an overflow.
Every node here is inert: SymPy never rewrites it, but `diff`, `subs` and `xreplace` work.

A formula may hold the nodes of `totals` and the special functions of `table`; sums, products and
powers; `log`, `exp`, `Abs`, `sign`, `Min`, `Max` and `Piecewise`; and the trigonometric and
hyperbolic functions. A term `c*log(x)` with c = x = 0 means 0, and only the chosen branch of a
`Piecewise` is meaningful.
"""

from symcep.symbolic.nodes.rows import (
    TABLE,
    LogMass,
    Mass,
    Public,
    Row,
    Special,
    Written,
    by_definition,
)
from symcep.symbolic.nodes.table import (
    BetaMass,
    GammaMass,
    LogGamma,
    NormalMass,
    StudentMass,
)
from symcep.symbolic.nodes.totals import (
    Average,
    Bound,
    LogAddExp,
    LogDiffExp,
    LogIntegral,
    LogSum,
    SumAverage,
)

__all__ = [
    "TABLE",
    "Average",
    "BetaMass",
    "Bound",
    "GammaMass",
    "LogAddExp",
    "LogDiffExp",
    "LogGamma",
    "LogIntegral",
    "LogMass",
    "LogSum",
    "Mass",
    "NormalMass",
    "Public",
    "Row",
    "Special",
    "StudentMass",
    "SumAverage",
    "Written",
    "by_definition",
]
