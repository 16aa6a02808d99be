"""Text that can be printed to a stream of any encoding."""

import re
import sys
import unicodedata

_SPELLINGS = dict(
    re.findall(
        r"(\S)(\S+)",
        """−- –- —- ≤<= ≥>= ≠!= ≈~= ∼~ ±+/- ×* ·* ⋅* ⁄/ ∣| ′' ’' ‘' “" ”" →-> ↦-> ⇒=> ⇔<=>
        ∞inf √sqrt ∫integral ∑sum ∏product ∂d ∈in ∪or ∩and ∝~ ─- ═= \u0303~ \u0302^ \u0304bar""",
    )
)
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")


def printable(text: str, encoding: str | None = None) -> str:
    """`text` with whatever the encoding lacks spelled in ASCII, as in psi' <= 10^-3.

    The encoding is that of standard output unless given. Other scripts become escapes.
    """
    encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"

    def fits(part: str) -> bool:
        return part.encode(encoding, "replace").decode(encoding) == part

    if fits(text):
        return text
    text = _SUPERSCRIPTS.sub(lambda run: run[0] if fits(run[0]) else "^" + _spelled(run[0]), text)
    return "".join(character if fits(character) else _spelled(character) for character in text)


def _spelled(text: str) -> str:
    """A Greek letter becomes its name. Accents are dropped, but for those of mathematics."""
    parts = []
    for character in text if text in _SPELLINGS else unicodedata.normalize("NFKD", text):
        name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
        if name[:1] == ["GREEK"]:
            parts.append(name[-1].title() if "CAPITAL" in name else name[-1].lower())
        elif character in _SPELLINGS or not unicodedata.combining(character):
            parts.append(_SPELLINGS.get(character, character))
    return "".join(parts).encode("ascii", "backslashreplace").decode()
