"""What a document says, in each format."""

import doctest
import html
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from sympy import Rational

import symcep
from symcep.emit.documents.article import render
from symcep.emit.documents.characters import latex_text
from symcep.emit.documents.numbers import Numbers
from symcep.emit.documents.rounding import fixed, significant
from symcep.runtime import AccuracyError
from tests.documents.models import CITATION, TITLE, UNSEEN, derived

FORMATS = ("latex", "fragment", "markdown", "text")


def document(name, format="text"):
    return render(derived(name).record, format)


def prose(name):
    return " ".join(document(name).split())


def test_the_z_test_is_as_short_as_in_the_paper():
    text = prose("z_two_sided")
    assert "m₀(z) = φ(z)" in text
    assert "m₁(z) = φ((z + √u δ)/√h)/√h, where u = k n and h = 1 + u" in text
    assert "B(z) = √h exp{δ²/2 − (√u z − δ)²/(2 h)}" in text
    assert "z_b^± = δ/√u ± √(h [δ² + log(h/b²)]/u)" in text
    assert "Φ(−zₐ⁺) + Φ(zₐ⁻) = Φ((√u δ + zᵣ⁺)/√h) − Φ((√u δ + zᵣ⁻)/√h)" in text
    assert "ψ(1) ≤ 1" not in text and "ψ⁻¹(1)" not in text
    assert "r = 1 and a = 3.260, so the test rejects if |z| ≥ 1.951" in text
    assert "accepts if |z| ≤ 1.176" in text


def test_the_analysis_of_variance_names_its_parts():
    text = prose("anova")
    for definition in ("ν₁ = p − 1", "ν₂ = p (n − 1)", "h = 1 + n ξ"):
        assert text.count(definition) == 1
    assert "10 1 2.976 F ≥ 3.215" in text
    assert "as n varies, with p = 3 held fixed" in text


def test_a_cut_is_not_named_like_a_distribution_function():
    text = prose("anova")
    assert "F₁(b) = 1 − G₁(t_b)" in text
    assert not re.search(r"(?<![₁₂])F[₀₁](?!\()", text)


def test_the_users_names_are_kept_and_exponents_are_tidy():
    text = prose("hazard")
    assert "u = deaths p (1 − p)" in text
    assert "G₁(z) = Φ((z − √u log guess)/√h)" in text
    assert "guess^" not in text and "√p" not in text


def test_the_theory_gives_way_to_the_users_letters():
    text = prose("clashing")
    assert "σ ~ Beta(a, b)" in text and "B ≥ a_B" in text and "F₀(y) =" in text


def test_the_example_and_the_figure_stay_where_the_statistic_is_likely():
    numbers = Numbers(derived("far_cut").record)
    # The test also rejects below −17, where neither law has any mass to speak of.
    assert numbers.example.regions["reject"][0][1] < -17
    assert numbers.span[0] > -7 and 2 < float(numbers.worked().statistic) < 6


def test_each_case_of_the_design_has_its_own_formulas():
    text = prose("far_cut")
    assert all(f"Case {case}." in text for case in ("v < 1", "v > 1", "v = 1"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("binomial", "p | x ~ Beta(α + x, n + β − x)"),
        ("hyper_g", "₂F₁("),
        ("z_one_sided", "Owen’s"),
    ],
)
def test_known_laws_and_functions_are_named(name, words):
    assert words in prose(name)


@pytest.mark.parametrize("format", FORMATS)
def test_every_step_is_there_with_its_status(format):
    record = derived("mixture").record
    text = " ".join(document("mixture", format).split())
    found = re.findall(r"Step (\d+)\W+(?:emph\{)?([\w '-]+)\W*; (\w+)\)", text)
    assert found == [(str(i), s.rule, s.status) for i, s in enumerate(record.steps, 1)]


def test_a_prior_average_is_called_one():
    averaged = "probability of a Type I error, as a prior average over H₀"
    assert averaged in prose("mixture")
    assert averaged not in prose("z_two_sided")
    assert "prior average" not in prose("exponential_pair")


@pytest.mark.parametrize("name", UNSEEN)
def test_the_worked_example_runs(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, derived(name).module)
    example = doctest.DocTestParser().get_doctest(document(name), {}, name, None, None)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 3)


def test_a_jump_of_the_bayes_factor_belongs_to_one_region():
    # B is 0 only above θ0 = 1, and is at its largest at θ0 itself.
    assert re.search(
        r"rejects if T ≤ \S+ or T > 1, and accepts if \S+ ≤ T ≤ 1", prose("uniform_pareto")
    )


@pytest.mark.parametrize("shift", [12, 10_000])
def test_hypotheses_that_lie_far_apart_have_a_figure(shift):
    record = symcep.derive("normal_pair").record
    design = {"n": 1, "d0": 0, "d1": shift}
    example = tuple(Rational(design[p.keyword]) for p in record.parameters)
    record = replace(record, examples=(example,))
    b, partner = Numbers(record).pairing()
    assert b[-1] == pytest.approx(1) and b * partner == pytest.approx(1)
    assert "addplot" in render(record, "latex")


def test_an_example_at_which_b_is_constant_is_passed_over():
    record = symcep.derive("binomial").record
    one_trial = (Rational(1), *record.examples[0][1:])
    numbers = Numbers(replace(record, examples=(one_trial, record.examples[0])))
    assert tuple(numbers.example.design.values()) == record.examples[0]


def test_a_derivation_outlives_numbers_that_cannot_be_computed(monkeypatch):
    def refuse(_):
        raise AccuracyError("no value can be computed to full accuracy")

    monkeypatch.setattr(Numbers, "worked", refuse)
    text = prose("z_two_sided")
    assert "No numerical values are shown, as no value can be computed" in text
    assert "Reject H₀ B ≤ r" in text
    assert "3.260" not in text


def test_a_cut_at_zero_or_infinity_is_not_printed_as_rounding_error():
    checked = " ".join(derived("cauchy_pair").document("text").split())
    assert "rejects if x ≥ 1, and accepts if x ≤ 1" in checked
    assert "× 10" not in prose("normal_variance")


@pytest.mark.parametrize("noise", [0, 1e-13, -1e-13])
def test_rounding_error_does_not_change_a_digit(noise):
    assert significant(0.65625 + noise) == "0.6562"
    assert significant(1000 + noise) == "1000"
    assert significant(3.25961) == "3.260"
    assert significant(5.53217e14) == "5.532 × 10^{14}"
    assert significant(-0.0) == "0"
    assert fixed(0.0625 + noise) == "0.062"
    assert fixed(noise) == "0.000"


def test_text_stays_text_in_markdown():
    page = MarkdownIt().enable("table").render(document("markup", "markdown"))
    tags = set(re.findall(r"<(\w+)", page))
    assert not tags & {"script", "a", "ol", "ul"}
    shown = html.unescape(re.sub(r"<[^>]*>", "", page))
    for text in (TITLE, CITATION, r"\input{secret}", "Is *this* `a` [link](x)", "50%_é"):
        assert text in shown


def test_text_stays_text_in_latex():
    tex = document("markup", "latex")
    assert tex.isascii()
    assert r"\input" not in tex
    assert tex.count(r"\end{document}") == 1
    assert latex_text("Łódź, 5% -- x_1") == r"\L{}\'{o}d\'{z}, 5\% -{}- x\_1"


def test_text_stays_text_in_a_terminal():
    assert "\x1b" not in document("markup")
    assert TITLE in prose("markup")


@pytest.mark.parametrize("name", ["anova", "clashing", "mixture"])
def test_markdown_leaves_the_mathematics_alone(name):
    # GitHub reads the Markdown first, and only then looks for dollar signs.
    source = document(name, "markdown")
    page = html.unescape(MarkdownIt().enable("table").render(source))
    formulas = re.findall(r"\$\$\n([^$]+)\n\$\$|\$([^$\n]+)\$", source)
    assert len(formulas) > 50
    assert all(block + inline in page for block, inline in formulas)


@pytest.mark.parametrize("name", ["anova", "mixture"])
def test_text_fits_a_terminal_and_has_no_tex(name):
    text = document(name)
    # A table is as wide as the user's own names make it.
    lines = [x for x in text.splitlines() if name == "anova" or not re.match(r"  .*\S  +\S", x)]
    assert max(map(len, lines)) <= 80
    assert "\\" not in text


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="unknown format 'html'; choose from latex"):
        document("z_two_sided", "html")


def test_show_prints_the_same_bytes_in_any_process(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "symcep", "show", "z_two_sided"]
    shown = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert shown == derived("z_two_sided").document("text")
