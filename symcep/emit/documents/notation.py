"""Which letter stands for each symbol.

A user's name is kept if it reads as letters with subscripts, as `sigma`, `n_{1}` and `events` do.
`df` and the usual arguments of a prior get their customary letters, and any other name a letter of
its own, which the table of symbols explains. So nothing that a user wrote can act as markup.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from string import digits

from sympy import Basic, Symbol

from symcep.emit.documents.characters import GREEK

_LETTERS = "A-Za-z" + "".join(GREEK.values())
_NAME = re.compile(
    rf"\\?(?P<base>[{_LETTERS}]+?)(?P<accent>(?:bar|hat|tilde|[\u0302-\u0304])*)(?P<digits>[0-9]*)"
    rf"(?P<subs>(?:_\{{?[{_LETTERS}0-9,]+\}}?)*)(?:\^\{{?(?P<sup>[-+±*0-9]+)\}}?)?(?P<primes>['′]*)"
)
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}

# These would be ambiguous as a user's symbol, and take a tilde.
_RESERVED = (*"BeπψφΦΓ", "m_0", "m_1", "F_0", "F_1", "G_0", "G_1", "H_0", "H_1", "P_0", "P_1")
# The theory's letters for values of B give way to a user's, by taking B as a subscript.
_YIELDING = (*"racSUs", "s'")
_CUSTOMARY = {
    "df": "ν",
    "prior_df": "νm",
    "prior_shape": "α",
    "prior_rate": "βλ",
    "prior_scale": "βγ",
    "prior_mean": "μm",
    "prior_location": "μm",
    "prior_sd": "τσ",
    "prior_variance": "v",
    "prior_minimum": "m",
    "prior_a": "αA",
    "prior_b": "β",
    "background": "βμ",
}
_LONGEST_NAME = 16
_SPARE = "xyvwqsκηζω"


@dataclass(frozen=True)
class Glyph:
    """A letter and what is attached to it."""

    base: str
    subscripts: tuple[str, ...] = ()
    superscript: str = ""

    @property
    def tex(self) -> str:
        below = ",".join(map(_upright, self.subscripts))
        above = self.superscript
        primes = above if not above.strip("′") else ""
        scripts = (("_", below), ("^", "" if primes else above))
        return self.base + primes + "".join(f"{mark}{{{text}}}" for mark, text in scripts if text)


def _upright(word: str) -> str:
    word = GREEK.get(word, word)
    return rf"\mathrm{{{word}}}" if re.fullmatch("[A-Za-z]{3,}[0-9]*", word) else word


def _parse(name: str) -> Glyph | None:
    match = _NAME.fullmatch(unicodedata.normalize("NFKC", name))
    if match is None:
        return None
    base = GREEK.get(match["base"].removesuffix("_"), match["base"])
    if len(base) > 1:
        base = rf"\mathrm{{{base}}}" if base.isascii() else base
    for accent in re.findall("bar|hat|tilde|.", match["accent"]):
        base = f"\\{_ACCENTS.get(accent, accent)}{{{base}}}"
    subscripts = re.findall(r"[^_{},]+", f"{match['digits']}{match['subs']}")
    above = (match["sup"] or "").replace("-", "−") + "′" * len(match["primes"])
    return Glyph(base, tuple(subscripts), above)


def _as_written(name: str) -> Glyph | None:
    """The name as it stands, if a person would put it in a formula."""
    glyph = _parse(name.rstrip("_"))
    if glyph is None or len(name) > _LONGEST_NAME or name.rstrip(digits) in _CUSTOMARY:
        return None
    return None if glyph.superscript.strip("′*") else glyph


def _stand_ins(name: str) -> Iterator[Glyph]:
    """Letters for a name, the most telling first."""
    if written := _as_written(name):
        yield replace(written, base=rf"\tilde{{{written.base}}}")
    index = tuple(re.findall("(?<![0-9])[0-9]{1,2}$", name))
    customary = _CUSTOMARY.get(name.rstrip(digits), "")
    yield from (Glyph(letter, index) for letter in customary)
    if customary and (written := _parse(name)):
        yield written
    words = re.findall("[a-z]+", unicodedata.normalize("NFKD", name).lower())
    initials = "".join(word[0] for word in reversed(words))
    yield from (Glyph(letter, index) for letter in initials + _SPARE if letter not in "abcdeilors")
    yield from (Glyph("w", (str(index),)) for index in count(1))


class Notation:
    """The letters of one document. A user's symbol is known by name, whatever its assumptions."""

    def __init__(self, declared: Sequence[Symbol], level: Symbol, others: Iterable[str]) -> None:
        """Give distinct letters to the user's symbols, apart from the derivation's `others`."""
        self._own: dict[str, Glyph] = {}
        self._indexed: dict[str, Glyph] = {}
        self._heads: dict[str, type] = {}
        self._taken = {_parse(name) for name in _RESERVED}
        for symbol in declared:
            written = _as_written(symbol.name)
            if written and written not in self._taken:
                self._own[symbol.name] = self._first_free([written])
        self._added: dict[Symbol | str, Glyph] = {}
        for name in _YIELDING:
            glyph = _parse(name) or Glyph(name)
            marked = Glyph(glyph.base) in self._own.values()
            self._added[Symbol(name)] = replace(glyph, subscripts=("B",) * marked)
        self._taken |= {*self._added.values(), *(_parse(name) for name in others)}
        self._added[level] = self._first_free(map(Glyph, "byvw"))
        for symbol in declared:
            if symbol.name not in self._own:
                self._own[symbol.name] = self._first_free(_stand_ins(symbol.name))

    def _first_free(self, choices: Iterable[Glyph]) -> Glyph:
        glyph = next(glyph for glyph in chain(choices, _stand_ins("")) if glyph not in self._taken)
        self._taken.add(glyph)
        return glyph

    def introduce(self, symbol: Symbol, letters: str, index: str = "", of: str = "") -> None:
        """Give a new symbol the first of `letters` that is free, an `index`, and arguments."""
        used = {glyph.base for glyph in self._taken if glyph and not index}
        glyph = self._first_free(Glyph(x, tuple(index)) for x in letters if x not in used)
        self.spell(symbol, glyph.tex + of)

    def spell(self, symbol: Symbol, tex: str) -> None:
        """Write a symbol in our own TeX."""
        self._added[symbol] = Glyph(tex)

    def subscript(self, name: str, indices: str, stem: str) -> None:
        """Write the symbol of this name as the letter of the user's `stem`, with some indices."""
        letter = self._own[stem]
        self._indexed[name] = replace(
            letter, subscripts=letter.subscripts + (indices,) * bool(indices)
        )

    def glyph(self, symbol: Symbol) -> Glyph:
        """A symbol's letter. One named after a user's, as `xbar_i` is, shares that letter."""
        name = symbol.name
        if symbol in self._added:
            return self._added[symbol]
        if name in self._indexed:
            return self._indexed[name]
        # The theory's own symbols are the ones without assumptions.
        if name in _RESERVED and symbol == Symbol(name):
            return _parse(name) or Glyph(name)
        if name in self._own:
            return self._own[name]
        for stem in sorted(self._own, key=len, reverse=True):
            own, rest = self._own[stem], name.removeprefix(stem)
            if (
                rest != name
                and stem not in _RESERVED
                and rest.startswith(("_", "^", "bar"))
                and (added := _parse(f"x{rest}"))
            ):
                base = added.base.replace("x", own.base)
                return Glyph(
                    base, own.subscripts + added.subscripts, own.superscript + added.superscript
                )
            if name == f"W_{stem}":
                return Glyph("W", (own.tex,))
        return self.function(name)

    def function(self, name: str) -> Glyph:
        """The letter of something that the derivation names, which no user's symbol has."""
        if name not in self._added:
            glyph = _parse(name)
            clashes = glyph is None or glyph in self._own.values()
            self._added[name] = (
                self._first_free(_stand_ins(name)) if clashes else glyph or Glyph("")
            )
        return self._added[name]

    def head(self, head: str, function: Basic) -> str:
        """A special function's letter, in script if a user's symbol or another function has it."""
        letter = re.match(r"(?:\\mathrm\{)?([A-Z])\}?(?=$|\^)", head)
        if letter is None:
            return head
        mine = letter[1] in {glyph.base for glyph in self._own.values()}
        if not mine and self._heads.setdefault(head, type(function)) is type(function):
            return head
        return rf"\mathcal{{{letter[1]}}}" + head[letter.end() :]


def function_name(name: str) -> str:
    """The TeX for a function that the derivation names, such as `psi^-1`."""
    return (_parse(name) or Glyph(rf"\mathrm{{{re.sub('[^A-Za-z0-9]', '', name)}}}")).tex


def identifier(glyph: Glyph) -> str:
    """A letter of ours as a Python name, such as nu1."""
    spelt = {letter: name for name, letter in GREEK.items()}
    return "".join(spelt.get(c, c) for c in re.sub(r"[_{}]|\(.*", "", glyph.tex))
