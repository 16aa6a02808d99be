"""What a result shows: its words, its tables, its plots and its reports."""

import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

import symcep
from symcep.analysis.data.display.report import report_files
from symcep.analysis.data.numerals import from_log, number
from symcep.analysis.figures import new_figure
from symcep.files import write_files
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_LOG_B01

ODD_NAME = r"<b>a</b> & 5% $x_1$ \input{z} [l](u) *μ* é 体 --"
RESULTS = {
    "t": lambda side: symcep.ttest_rel(DRUG_2, DRUG_1, alternative=side),
    "far t": lambda side: symcep.ttest_from_t(-90, 30, alternative=side),
    "correlation": lambda side: symcep.pearsonr(DRUG_2, DRUG_1, alternative=side),
    "variance": lambda side: symcep.variance_test(DRUG_1, 1, alternative=side),
    "ratio": lambda side: symcep.variance_ratio_test_from_stats(1, 9, 2, 15, alternative=side),
    "binomial": lambda side: symcep.binomtest(3, 20, alternative=side),
}


def test_the_decision_and_its_error_come_first():
    text = str(symcep.ttest_rel(DRUG_2, DRUG_1))
    parts = [
        "Reject H0: the mean difference is not 0.",
        "wrong is 0.0515",
        "B01 = 0.0543: the data are 18.4 times as likely under H1",
        "B01 >= 2.6",
        "0.00283",
        "Cohen's d = 1.28, 95% confidence interval 0.415 to 2.12",
        "10 pairs",
        "Cauchy",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places) and places[0] == 0
    assert "BF" not in text


def test_no_decision_has_no_error_probability():
    result = symcep.ttest_ind(DRUG_1, DRUG_2)
    for text in (str(result), result._repr_html_(), result.methods()):
        assert "no decision" in text.lower()
        assert not re.search(r"wrong is|probability of \d|nan", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (from_log(np.log(9.9996) - 500 * np.log(10)), "1e-499"),
        (from_log(np.log(0.0515)), "0.0515"),
        (number(1234.5678), "1235"),
        (number(-0.0), "0"),
        (number(1.5e-7), "1.5e-7"),
    ],
)
def test_numbers(text, expected):
    assert text == expected


def test_conversions():
    result = symcep.ttest_rel(DRUG_2, DRUG_1)
    assert result.posterior_null(3) == approx(1 / (1 + 3 / np.exp(PAIRED_LOG_B01)))
    assert {type(value) for value in result.to_dict().values()} <= {float, int, str}
    batch = symcep.ttest_1samp([DRUG_1, DRUG_2, [1] * 10], 0, axis=1, invalid="flag")
    assert str(batch).startswith("3 tests: 1 reject H0, 1 no decision, 0 accept H0, 1 without")
    for library in ("pandas", "polars"):
        assert list(batch.to_frame(library)["decision"])[:2] == ["no decision", "reject"]


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("name", RESULTS)
def test_regions_and_plot_hold_the_observation(name, side):
    result = RESULTS[name](side)
    observed = 3 if name == "binomial" else result.statistic
    assert any(low <= observed <= high for low, high in result.regions()[result.decision])
    ax = result.plot(new_figure().add_subplot())
    curve, point = ax.lines[0], ax.lines[-1]
    assert point.get_xydata()[0] == approx([observed, np.log10(result.b01)])
    assert np.abs(curve.get_xydata() - point.get_xydata()).sum(axis=1).min() < 1e-9


@pytest.mark.parametrize(
    "result",
    [
        lambda: symcep.variance_ratio_test_from_stats(1e4, 25, 1, 25),
        lambda: symcep.variance_test_from_stats(30, 25, 1),
        lambda: symcep.poisson_test(5000, 2, 3),
    ],
)
def test_a_far_statistic_leaves_the_plot_legible(result):
    result = result()
    ax = result.plot(new_figure().add_subplot())
    ax.figure.draw_without_rendering()
    left, right = ax.get_xlim()
    labels = [text for text in ax.get_xticklabels() if left <= text.get_position()[0] <= right]
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) > 2 and not any(a.overlaps(b) for a, b in pairwise(boxes))
    ((low, high),) = result.regions()["accept"]
    assert np.ptp(ax.transData.transform([(low, 0), (high, 0)])[:, 0]) > 5


def test_methods_name_the_rule():
    text = symcep.ttest_from_t(2, 20, prior_odds10=3, loss_ratio=2).methods()
    assert "the prior odds for H1 set to 3 and the loss ratio set to 2." in text


def test_sensitivity_is_the_test_at_other_scales():
    varied = symcep.ttest_ind(DRUG_1, DRUG_2, prior_scale=1).sensitivity([0.5, 10])
    direct = symcep.ttest_ind(DRUG_1, DRUG_2, prior_scale=[0.5, 10])
    assert varied.log_b01 == approx(direct.log_b01)
    assert list(varied.decision) == ["reject", "accept"]


def write_report(path):
    result = symcep.ttest_rel(DRUG_2, DRUG_1)
    write_files(report_files(result, path, [("Data", ODD_NAME)], "symcep test 'a b'"))
    return path.read_text()


def test_html_report_stands_alone(tmp_path):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes).get("src")))

        def handle_data(self, data):
            texts.append(data)

    tags, texts = [], []
    Page().feed(write_report(tmp_path / "r.html"))
    assert ODD_NAME in texts and ("b", None) not in tags
    assert [source[:5] for _, source in tags if source] == ["data:"] * 4
    assert symcep.__version__ in "".join(texts) and "symcep test 'a b'" in texts
    assert len(list(tmp_path.iterdir())) == 1


def test_markdown_report_links_its_pictures(tmp_path):
    text = write_report(tmp_path / "my (first) report.md")
    assert "<b>" not in text and "[l](u)" not in text
    pictures = re.findall(r"!\[.*\]\((.*)\)", text)
    assert [(tmp_path / name).read_bytes()[1:4] for name in pictures] == [b"PNG"] * 4


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_report_compiles(tmp_path):
    write_report(tmp_path / "r.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "r.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-800:]
    assert "Overfull" not in run.stdout
