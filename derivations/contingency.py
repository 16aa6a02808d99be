"""A table of counts whose row totals are fixed."""

from sympy import Eq, Symbol, symbols

from symcep import Dirichlet, Model, Multinomial

x = Symbol("x", nonnegative=True, integer=True)
n, rows, columns = symbols("n rows columns", positive=True, integer=True)
p, q, prior_a = symbols("p q prior_a", positive=True)

# Each row has its own probabilities p. Under H0 they all equal q.
model = Model(
    "contingency",
    data=Multinomial(x, n, p),
    null=[Eq(p, q), Dirichlet(q, prior_a)],
    alternative=Dirichlet(p, prior_a),
    shapes={x: (rows, columns), p: (rows, columns), n: rows, q: columns},
    where=[rows > 1],
    defaults={prior_a: 1},
    example={n: [10, 12], columns: 3},
    title="A contingency table with fixed row totals",
    question="Do the rows of a table of counts differ in their probabilities?",
    citation="Gunel and Dickey (1974), Biometrika 61(3)",
)
