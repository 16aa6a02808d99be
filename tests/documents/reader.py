"""Reads printed mathematics back as a reader would, so that tests can compare values."""

import re

import sympy as sp

from symcep.emit.documents.characters import GREEK

_LETTER = r"\\(?:mathrm|mathcal|bar|hat|tilde)\{[^{}]*\}|[^\W\d_]"
_NAME = re.compile(rf"(?:{_LETTER})′*(?:_\{{(?:\\mathrm\{{\w+\}}|[\w,])+\}})?")
_CLOSERS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}", "|": "|", "⌊": "⌋", "⌈": "⌉"}
_FENCED = {"|": sp.Abs, "⌊": sp.floor, "⌈": sp.ceiling}


def normal_cdf(x):
    return sp.erfc(-x / sp.sqrt(2)) / 2


def incomplete_beta(x, a, b):
    return x**a * sp.hyper((a, 1 - b), (a + 1,), x) / (a * sp.beta(a, b))


def student_cdf(df, x):
    return (1 + sp.sign(x) * incomplete_beta(x**2 / (df + x**2), sp.S.Half, df / 2)) / 2


_FUNCTIONS = {
    "φ": lambda x: sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi),
    "Φ": normal_cdf,
    "Γ": lambda s, *x: sp.uppergamma(s, *x) if x else sp.gamma(s),
    r"\mathrm{Beta}": lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    r"\mathrm{P}": lambda s, x: sp.lowergamma(s, x) / sp.gamma(s),
    r"\mathrm{Q}": lambda s, x: sp.uppergamma(s, x) / sp.gamma(s),
}
_FUNCTIONS[r"\mathcal{Q}"] = _FUNCTIONS[r"\mathrm{Q}"]
_INDEXED = {
    "T": student_cdf,
    "I": incomplete_beta,
    "W": lambda k, x: sp.LambertW(x, k),
    "D": sp.Function("pcfd"),
}
_OPERATORS = {"exp": sp.exp, "log": sp.log, "arctan": sp.atan, "min": sp.Min, "max": sp.Max}


def read(tex, symbols):
    """The value of `tex`, given the symbol for each printed letter."""
    if cases := re.fullmatch(r"\\begin\{cases\}(.*)\\end\{cases\}", tex):
        rows = (
            re.split(r"\\text\{\s*(?:if|and|otherwise)\s*\}", row) for row in cases[1].split(";")
        )
        return sp.Piecewise(*((read(v, symbols), _all_hold(cs, symbols)) for v, *cs in rows))
    reader = _Reader(re.sub(r"\\[Bb]igg?[lr]", "", tex).replace(r"\,\mathrm{d}", "ⅆ"), symbols)
    value = reader.sum()
    assert not reader.rest, f"could not read {reader.rest!r} in {tex!r}"
    return value


def _all_hold(conditions, symbols):
    signs = {"<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}
    sides = (re.split("([<≤>≥])", condition) for condition in conditions if condition.strip())
    return sp.And(*(signs[sign](read(x, symbols), read(y, symbols)) for x, sign, y in sides))


class _Reader:
    def __init__(self, tex, symbols):
        self.rest = tex
        self.symbols = {"π": sp.pi, "e": sp.E} | symbols
        self.open = []

    def take(self, text, skip=True):
        if skip:
            self.rest = re.sub(r"^(?: |\\,|·)+", "", self.rest)
        found = self.rest.startswith(text)
        self.rest = self.rest.removeprefix(text)
        return found

    def sum(self):
        total = -self.product() if self.take("−") else self.product()
        while True:
            if self.take("+"):
                total += self.product()
            elif self.take("−"):
                total -= self.product()
            else:
                return total

    def product(self):
        value = self.power()
        while self.take("") and self.rest and self.rest[0] not in "+−,;ⅆ":
            if self.open and self.rest.startswith(self.open[-1]):
                break
            if self.take("/"):
                value /= self.power()
                ends = ("+", "−", ",", ";", "ⅆ", *self.open[-1:])
                assert self.take("") and (not self.rest or self.rest.startswith(ends)), "a/b c"
            else:
                value *= self.power()
        return value

    def power(self):
        value = self.primary()
        if self.take("!", skip=False):
            value = sp.gamma(value + 1)
        return value ** self.arguments()[0] if self.take("^", skip=False) else value

    def arguments(self):
        opening = next(sign for sign in _CLOSERS if self.take(sign))
        self.open.append(_CLOSERS[opening])
        values = [self.sum()]
        while self.take(",") or self.take(";"):
            values.append(self.sum())
        assert self.take(self.open.pop())
        return [_FENCED[opening](*values)] if opening in _FENCED else values

    def primary(self):
        if self.take("∞"):
            return sp.oo
        if number := re.match(r"\d+", self.rest):
            self.take(number[0])
            return sp.Integer(number[0])
        if self.take(r"\frac"):
            return self.arguments()[0] / self.arguments()[0]
        if self.take("{}_{2}F_{1}"):
            a, b, c, z = self.arguments()
            return sp.hyper((a, b), (c,), z)
        if self.take("{}_{1}F_{1}"):
            a, b, z = self.arguments()
            return sp.hyper((a,), (b,), z)
        if self.take(r"\binom"):
            return sp.binomial(self.arguments()[0], self.arguments()[0])
        if self.take(r"\sqrt"):
            return sp.sqrt(self.arguments()[0])
        if self.take("∫_"):
            (lower,), _, (upper,) = self.arguments(), self.take("^"), self.arguments()
            body, _, variable = self.product(), self.take("ⅆ"), self.primary()
            return sp.Integral(body, (variable, lower, upper))
        if self.take("∑_{"):
            variable = sp.Symbol(self.rest[0], integer=True)
            self.symbols[variable.name], self.rest = variable, "{" + self.rest[2:]
            (lower,), _, (upper,) = self.arguments(), self.take("^"), self.arguments()
            return sp.Sum(self.product(), (variable, lower, upper))
        for name, function in _OPERATORS.items():
            if self.take(f"\\{name}"):
                return (
                    function(self.primary()) if self.rest[0] == " " else function(*self.arguments())
                )
        if self.rest.startswith(tuple(_CLOSERS)):
            return self.arguments()[0]
        for name in sorted(self.symbols, key=len, reverse=True):
            if self.rest.startswith(name) and not self.rest[len(name) :].startswith(("_", "(")):
                self.take(name)
                return self.symbols[name]
        for letter, function in _INDEXED.items():
            if self.take(f"{letter}_"):
                return function(*self.arguments(), *self.arguments())
        name = _NAME.match(self.rest)[0]
        self.take(name)
        return _FUNCTIONS[name](*self.arguments())


def in_unicode(tex):
    commands = {"varphi": "φ", "int": "∫", "sum": "∑", "infty": "∞", "cdot": "·", "times": "·"}
    commands |= GREEK | {"le": "≤", "ge": "≥", "displaystyle": ""}
    text = re.sub(r"\\([A-Za-z]+)", lambda m: commands.get(m[1], m[0]), tex)
    return " ".join(text.replace("[2.5ex]", "").replace("-", "−").split())


def inline_equations(text):
    return dict(re.findall(r"\$([^$=]+) = ([^$]+)\$", text))


def definitions(text):
    """The equations of a LaTeX document, as {left side: right side}."""
    text = re.sub(r"(\\notag)?\\\\\*? (& ?)?\\quad \{\}", "", text)
    text = re.sub(r"\\begin\{cases\}.*?\\end\{cases\}", lambda m: m[0].replace("\\\\", ";"), text)
    displays = re.findall(r"\\begin\{(?:equation|align)\}(.*?)\\end\{(?:equation|align)\}", text)
    lines = [line for display in displays for line in re.split(r"\\\\|\\qquad", display)]
    sides = (line.replace("&", "").strip(" ,.").partition(" = ") for line in lines)
    clauses = "".join(re.findall(r"\} where (.*?)\. ", text))
    return inline_equations(clauses) | {left.strip(): right for left, _, right in sides if right}
