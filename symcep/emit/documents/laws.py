"""How a named law is written."""

from collections.abc import Callable, Sequence

from sympy import Expr

from symcep.emit.documents.layout import Math, atom, fenced, gap, joined, scripted

# Books differ on the arguments of most laws, so they are named unless everyone agrees.
_ARGUMENTS = {
    "Exponential": ("rate",),
    "Gamma": ("shape", "scale"),
    "GammaInverse": ("shape", "scale"),
    "Cauchy": ("location", "scale"),
    "Laplace": ("location", "scale"),
    "Logistic": ("location", "scale"),
    "LogNormal": ("log-mean", "log-s.d."),
    "NegativeBinomial": ("size", "probability"),
    "Pareto": ("minimum", "shape"),
    "Weibull": ("scale", "shape"),
    "Rayleigh": ("scale",),
}
_AGREED = ("Normal", "Beta", "BetaPrime", "Binomial", "Poisson", "Uniform", "FDistribution")
_NAMES = {"Normal": "N", "GammaInverse": "InverseGamma", "FDistribution": "F"}
_INDEXED = {"ChiSquared": "χ^{2}", "StudentT": "t", "Chi": "χ"}
_NONCENTRAL = {"NoncentralT": "t", "NoncentralChiSquared": "χ^{2}", "NoncentralF": "F"}


def law(
    name: str, arguments: Sequence[Expr], labels: Sequence[str], show: Callable[[Expr], Math]
) -> Math:
    """A `sympy.stats` law. `labels` are SymPy's names for the arguments, if they are known."""
    if name == "Normal":
        arguments = (arguments[0], arguments[1] ** 2)
    printed = [show(argument).deeper(1) for argument in arguments]
    if name in _NONCENTRAL:
        degrees = joined(printed[:-1], atom(","))
        return scripted(atom(_NONCENTRAL[name]), "_", degrees) + fenced(printed[-1])
    if name in _INDEXED:
        return scripted(atom(_INDEXED[name]), "_", printed[0])
    for index, label in enumerate(() if name in _AGREED else _ARGUMENTS.get(name, labels)):
        if len(label) > 2 and str(arguments[index]) != label:
            printed[index] = atom(rf"\text{{{label.replace('_', ' ')} }}") + printed[index]
    head = atom(rf"\mathrm{{{_NAMES.get(name, name)}}}")
    return head + fenced(joined(printed, atom(",") + gap(r"\, ")))
