"""Spelling text and mathematics for each format, so that text stays text.

Mathematics is held as TeX in which letters and signs are Unicode: `ψ(b) ≤ \\frac{1}{2}`.
"""

import re
import unicodedata

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho
    sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi
    Omega"""
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))

_SIGN_NAMES = """le ge ne infty sim in notin cup times cdot pm mp to approx propto int sum prod
    partial mid ldots emptyset wedge vee neg lfloor rfloor lceil rceil surd ell"""
_SIGNS = dict(zip(_SIGN_NAMES.split(), "≤≥≠∞∼∈∉∪×·±∓→≈∝∫∑∏∂∣…∅∧∨¬⌊⌋⌈⌉√ℓ", strict=True))
_COMMANDS = {sign: f"\\{name}" for name, sign in (GREEK | _SIGNS).items()} | {
    "ε": r"\varepsilon",
    "φ": r"\varphi",
    "ς": r"\varsigma",
    "−": "-",
    "′": "'",
    **dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True)),
}

_SUBSCRIPTS = dict(
    zip("0123456789+−aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
)
_SUPERSCRIPTS = dict(zip("0123456789+−*′n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻*′ⁿ", strict=True))

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308", "`'^~=u.\"", strict=True))
_ACCENTS |= dict(zip("\u030a\u030b\u030c\u0323\u0326\u0327\u0331", "rHvdccb", strict=True))
_OGONEK = "\u0328"
_TEXT_NAMES = """textbackslash textasciitilde textasciicircum textless textgreater textbar
    textbraceleft textbraceright textasciigrave textendash textemdash textquoteleft textquoteright
    textquotedblleft textquotedblright ss ae AE oe OE o O l L i S P textdegree pounds texteuro
    copyright textregistered textexclamdown textquestiondown textbullet"""
_TEXT = {
    **{sign: f"\\{sign}" for sign in "%$#&_"},
    **{
        sign: f"\\{name}{{}}"
        for sign, name in zip(
            "\\~^<>|{}`–—‘’“”ßæÆœŒøØłŁı§¶°£€©®¡¿•", _TEXT_NAMES.split(), strict=True
        )
    },
    # Braces keep a bracket from being read as the optional argument of what comes before it.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
}
# LaTeX's default encoding, which a user's paper may have, lacks these.
_T1_NAMES = "textquotedbl guillemotleft guillemotright quotedblbase th TH dh DH dj DJ"
_T1 = dict(zip('"«»„þÞðÐđĐ', _T1_NAMES.split(), strict=True))
# Slots in the AMS Cyrillic font, which every TeX installation has.
_CYRILLIC = dict(
    zip(
        "абвгдежзиклмнопрстуфхцчшщъыьэюяієАБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯІЄ",
        b"abvgde\x19ziklmnoprstufhcqxw\x7fy~\x0b\x18\x1f\x0c\x0d"
        b"ABVGDE\x11ZIKLMNOPRSTUFHCQXW_Y^\x03\x10\x17\x04\x05",
        strict=True,
    )
)
_LONGEST_WORD = 24


def one_line(text: str) -> str:
    """The text with no line break, and no control character for a terminal to obey."""
    return "".join(c for c in re.sub(r"\s+", " ", text) if c.isprintable())


def latex_math(math: str) -> str:
    """Mathematics in ASCII."""
    spaced = re.sub(r"([^\x00-\x7f−′])(?=[^\W_])", r"\1 ", math)
    return "".join(_COMMANDS.get(c, c) for c in spaced)


def latex_text(text: str) -> str:
    """Text in ASCII LaTeX. A character that the base fonts lack is shown by its code point."""
    clusters = re.findall(r".[\u0300-\u036f]*", unicodedata.normalize("NFD", one_line(text)))
    spelt, run = [], 0
    for cluster in clusters:
        run = 0 if cluster == " " else run + 1
        if run > _LONGEST_WORD:
            spelt.append(r"\hspace{0pt}")
        spelt.append(_latex_cluster(cluster[0], cluster[1:]))
    # Empty groups stop the ligatures that would turn -- into a dash.
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(spelt))


def _latex_cluster(letter: str, marks: str) -> str:
    if letter + marks == "=\u0338":
        return r"\ensuremath{\ne}"
    spelt = _latex_letter(letter)
    for mark in marks:
        if mark == _OGONEK:
            spelt = rf"{{\fontencoding{{T1}}\selectfont\k{{{spelt}}}}}"
        elif mark in _ACCENTS:
            spelt = f"\\{_ACCENTS[mark]}{{{spelt}}}"
        else:
            spelt += _code_point(mark)
    return spelt


def _latex_letter(letter: str) -> str:
    if letter in _TEXT:
        return _TEXT[letter]
    if letter in _T1:
        return rf"{{\fontencoding{{T1}}\selectfont\{_T1[letter]}}}"
    if letter.isascii():
        return letter
    if letter in _COMMANDS:
        return rf"\ensuremath{{{_COMMANDS[letter]}}}"
    if letter in _CYRILLIC:
        return rf"{{\font\cyrillic=wncyr10 at 1em\cyrillic\char{_CYRILLIC[letter]}}}"
    plain = unicodedata.normalize("NFKC", letter)
    if plain == letter:
        return _code_point(letter)
    kind = unicodedata.decomposition(letter).split()[0]
    script = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}.get(kind, "")
    return script + "{" + latex_text(plain.replace("⁄", "/")) + "}"


def _code_point(character: str) -> str:
    return rf"\hspace{{0pt}}{{[}}U+{ord(character):04X}{{]}}"


def markdown_text(text: str) -> str:
    """Text as Markdown. Entities mean the same to every dialect, which backslashes do not."""
    escaped = re.sub(r"[\\`*_\[\]{}<>&#|~]", lambda sign: f"&#{ord(sign[0])};", one_line(text))
    # An element of its own keeps a dollar from pairing with another as mathematics.
    return escaped.replace("$", "<span>&#36;</span>")


def markdown_code(code: str) -> str:
    """A name as a code span; one that a span would not protect in a table is plain text."""
    return f"`{code}`" if re.fullmatch(r"[\w.= ]+", code) else markdown_text(code)


def markdown_math(math: str) -> str:
    """Mathematics with no sign that GitHub reads as Markdown before it typesets the formula."""
    commands = {
        "\\\\": r"\cr ",
        r"\,": r"\thinspace ",
        r"\{": r"\lbrace ",
        r"\}": r"\rbrace ",
        "<": r"\lt ",
        ">": r"\gt ",
        "*": r"\ast ",
        "|": r"\vert ",
    }
    tex = latex_math(math).replace("[2.5ex]", "")
    tex = re.sub(r"\\[\\,{}]|[<>*|]", lambda sign: commands[sign[0]], tex)
    tex = re.sub(r"(?<![A-Za-z0-9])_", " _ ", tex).replace("](", "] (")
    return " ".join(tex.split())


def plain_math(math: str) -> str:
    """Mathematics that has no stacked fraction, as Unicode text."""
    math = re.sub(r"\\[Bb]igg?[lr]?", "", math).replace(r"\{", "⦃").replace(r"\}", "⦄")
    math = re.sub(
        r"\\binom\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}", r"C(\1, \2)", math
    )
    innermost = re.compile(r"(\\[a-z]+|[_^])?\{([^{}]*)\}")
    while innermost.search(math):
        math = innermost.sub(lambda group: _plain_group(group[1], group[2]), math)
    math = re.sub(r"([_^])(\d|\*)(?![\w.])", lambda m: _plain_group(m[1], m[2]), math)
    math = re.sub(r"\\q?quad|\\[, ]", " ", math).replace("\\", "").replace("∣", "|")
    return " ".join(math.translate(str.maketrans("⦃⦄∼", "{}~")).split())


def _plain_group(command: str | None, body: str) -> str:
    whole = body if re.fullmatch(r"\d+|\D[₀-₉]*", body) else f"({body})"
    if command in ("_", "^"):
        small = _SUBSCRIPTS if command == "_" else _SUPERSCRIPTS
        if all(c in small for c in body):
            return "".join(small[c] for c in body)
        return command + (body if body.isalpha() and command == "_" else whole)
    if command == r"\mathcal":
        return unicodedata.lookup(f"MATHEMATICAL BOLD SCRIPT CAPITAL {body}")
    if command == r"\sqrt":
        return f"√{whole}"
    return body + {r"\bar": "\u0304", r"\hat": "\u0302", r"\tilde": "\u0303"}.get(command or "", "")
