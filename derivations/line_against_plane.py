"""Two normal values with one mean, against two means."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Normal

from symcep import Model

y1, y2, theta1, theta2 = symbols("y1 y2 theta1 theta2", real=True)
sigma = Symbol("sigma", positive=True)

model = Model(
    "line_against_plane",
    data=[Normal(y1, theta1, 1), Normal(y2, theta2, 1)],
    null=[Eq(theta2, theta1), Normal(theta1, 0, sigma)],
    alternative=[Normal(theta1, 0, sigma), Normal(theta2, 0, sigma)],
    example={sigma: 1},
    title="A line against a plane",
    question="Do two normal observations have different means?",
)
