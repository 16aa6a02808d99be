"""The driver `derive`, and the public `Derivation` around its record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sympy import Expr

from symcep import catalogue
from symcep.files import write_generated
from symcep.loading import is_path, load_model
from symcep.model import Model
from symcep.symbolic.engine import derive_record
from symcep.symbolic.record import Step
from symcep.symbolic.vectors.record import AnyRecord
from symcep.text import printable

if TYPE_CHECKING:
    from symcep.precise.enclosure import Enclosure
    from symcep.verify.checks import Progress

_SUFFIXES = {"latex": ".tex", "fragment": ".tex", "markdown": ".md"}


def derive(
    model: Model | str | PathLike[str],
    *,
    fixed: Mapping[Any, object] | None = None,
    progress: Progress | None = None,
) -> Derivation:
    """Derive the test for a model, and check the result.

    Args:
        model: A `Model`, a catalogue name, or the path of a file that defines `model`.
        fixed: Numbers for some design parameters, by name or by symbol. This derives a special
            case, whose formulas, module and document no longer have those parameters.
        progress: Called with a few words as each stage begins.

    Raises:
        ModelError: If the model cannot be derived. The message says what to change.
    """
    if progress:
        progress("deriving")
    if isinstance(model, str) and not is_path(model):
        name = catalogue.require(model)
        if fixed is None or fixed == {}:
            # The test suite checks the catalogue, so its checks wait until the steps are wanted.
            return Derivation(_catalogue_record(name), progress)
        model = catalogue.FOLDER / f"{name}.py"
    declared = model if isinstance(model, Model) else load_model(model)
    derivation = Derivation(derive_record(declared, fixed), progress)
    derivation.checked()
    return derivation


@cache
def _catalogue_record(name: str) -> AnyRecord:
    return derive_record(load_model(catalogue.FOLDER / f"{name}.py"))


def _formula(name: str, meaning: str) -> cached_property[Expr]:
    def build(derivation: Derivation) -> Expr:
        from symcep.formulas import formula

        return formula(derivation.record, name)

    build.__doc__ = meaning
    return cached_property(build)


class Derivation:
    """A derived test: its formulas, exact values, generated module and document.

    The formulas are SymPy expressions in the declared symbols, and in `b` if they take a value of
    the Bayes factor. Each stage beyond the symbolic one is loaded when it is first used.
    """

    m0 = _formula("m0", "The statistic's density under H0.")
    m1 = _formula("m1", "The statistic's density under H1.")
    log_b01 = _formula("log_b01", "log B, where B = m0/m1.")
    posterior = _formula(
        "posterior", "The tested parameters' density under H1, given the statistic."
    )
    cdf0 = _formula("cdf0", "F0(b), the probability under H0 that B ≤ b.")
    cdf1 = _formula("cdf1", "F1(b), the probability under H1 that B ≤ b.")
    psi = _formula("psi", "ψ(b) = F0⁻¹(1 − F1(b)).")
    psi_inverse = _formula("psi_inverse", "ψ⁻¹(b) = F1⁻¹(1 − F0(b)).")
    psi_prime = _formula("psi_prime", "The derivative of ψ.")
    conditioning_statistic = _formula("conditioning_statistic", "S = min(b, ψ⁻¹(b)).")
    r = _formula("r", "The test rejects when B ≤ r.")
    a = _formula("a", "The test accepts when B ≥ a.")
    c = _formula("c", "The fixed point of ψ.")

    def __init__(self, record: AnyRecord, progress: Progress | None = None) -> None:
        self.record = record
        self._progress = progress
        self._checked: AnyRecord | None = None

    @property
    def name(self) -> str:
        """The model's name."""
        return self.record.name

    @property
    def b(self) -> Expr:
        """The symbol for a value of B. It is named b, unless the model uses that name."""
        return self.record.level

    @property
    def steps(self) -> tuple[Step, ...]:
        """Each step with its rule, its conditions, and its status: proved, checked or undecided."""
        return self.checked().steps

    @cached_property
    def module(self) -> ModuleType:
        """The generated NumPy module, loaded without writing a file."""
        from symcep.emit.module import load_module

        return load_module(self.record)

    def checked(self) -> AnyRecord:
        """The record after the self-check, which runs once."""
        from symcep.verify.checks import approved, examined

        if self._checked is None:
            self.record, found = examined(self.record, self._progress)
            self._checked = approved(self.record, found)
        return self._checked

    def value(
        self, quantity: str, /, *, at: object = None, digits: int = 15, **design: object
    ) -> Any:
        """A quantity as an `mpmath.mpf` with every digit right.

        Args:
            quantity: A name such as "log_b01", "psi" or "a".
            at: The statistic, or the value b of B, for the quantities that take one. A vector
                statistic is a list, or a list of rows.
            digits: The number of significant digits.
            design: The design parameters. Strings and fractions are exact.
        """
        from symcep.values import settled_values

        return settled_values(self.record, [(quantity, at)], design, digits)[0].number

    def certify(
        self, quantity: str, /, *, at: object = None, digits: int = 15, **design: object
    ) -> Enclosure:
        """Proven bounds on a quantity, from the arguments of `value`. It needs python-flint.

        Raises:
            UnprovedError: If it cannot be proved. The message says why.
        """
        from symcep.precise import problem_of
        from symcep.precise.certify import enclose

        return enclose(problem_of(self.record, [(quantity, at)], design), digits)[0]

    def document(self, format: str = "latex") -> str:
        """The document as "latex", "fragment" (LaTeX without a preamble), "markdown" or "text"."""
        from symcep.emit.documents.article import render

        return render(self.checked(), format)

    def files(
        self, *, standalone: bool = False, formats: Sequence[str] = ("latex",), pdf: bool = False
    ) -> dict[str, str | bytes]:
        """The contents of the generated files, by file name. See `write`."""
        from symcep.emit.module import render_module
        from symcep.emit.pdf import compile_pdf

        if unknown := sorted(set(formats) - set(_SUFFIXES)):
            raise ValueError(f"unknown format {unknown[0]!r}; choose from {', '.join(_SUFFIXES)}")
        if {"latex", "fragment"} <= set(formats):
            raise ValueError("latex and fragment would both be the .tex file; choose one")
        record = self.checked()
        if self._progress:
            self._progress("writing the module and the document")
        files: dict[str, str | bytes] = {".py": render_module(record, standalone=standalone)}
        documents = {format: self.document(format) for format in formats}
        files |= {_SUFFIXES[format]: text for format, text in documents.items()}
        if pdf:
            files[".pdf"] = compile_pdf(documents.get("latex") or self.document("latex"))
        return {self.name + suffix: content for suffix, content in files.items()}

    def write(
        self,
        folder: str | PathLike[str],
        *,
        standalone: bool = False,
        formats: Sequence[str] = ("latex",),
        pdf: bool = False,
    ) -> list[Path]:
        """Write `<name>.py` and `<name>.tex`. Only files that symcep generated are replaced.

        Args:
            folder: Where to write. It is created if need be.
            standalone: Make the module need only NumPy and SciPy, and not symcep.
            formats: Which documents to write: "latex" or "fragment", and "markdown".
            pdf: Also compile the document.

        Returns:
            The paths that were written.
        """
        files = self.files(standalone=standalone, formats=formats, pdf=pdf)
        contents = {Path(folder) / name: content for name, content in files.items()}
        write_generated(contents)
        return list(contents)

    def __repr__(self) -> str:
        return f"<Derivation of {self.name}>"

    def __str__(self) -> str:
        """The text document in ASCII, since the stream that it goes to is not known."""
        return printable(self.document("text"), "ascii")

    def _repr_markdown_(self) -> str:
        return self.document("markdown")
