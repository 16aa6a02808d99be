"""Writing documents. They have no peer, so only their own times are reported."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import symcep
from benchmarks.harness import Case, run_symcep
from symcep.emit.documents.article import render
from symcep.emit.pdf import compile_pdf


def _handbook(name: str) -> None:
    with TemporaryDirectory() as folder:
        run_symcep("handbook", "--out", Path(folder, name))


def cases(rng: np.random.Generator) -> Iterator[Case]:
    conjugate = str(rng.choice(["z_two_sided", "binomial", "poisson_rate", "normal_variance"]))
    for name in (conjugate, "anova"):
        record = symcep.derive(name).record
        for format in ("latex", "markdown"):
            yield Case(f"{format} document of {name}", partial(render, record, format))
        yield Case(f"symcep show {name}", partial(run_symcep, "show", name))
    yield Case("symcep handbook, source", partial(_handbook, "handbook.tex"))
    if shutil.which("pdflatex"):
        yield Case("PDF of anova", partial(compile_pdf, render(record, "latex")))
        yield Case("symcep handbook, PDF", partial(_handbook, "handbook.pdf"))
