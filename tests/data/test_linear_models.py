"""`linear_test`. The values in linear_results.csv were computed without symcep."""

import pickle
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest
from pytest import approx
from scipy import stats

import symcep
from tests.data import frames
from tests.data.frames import CARS, PLANTS, SLEEP

KNOWN = pandas.read_csv(Path(__file__).with_name("linear_results.csv"), keep_default_na=False)
MODELS = KNOWN.groupby(["data", "formula", "subject", "ss_type", "sphericity"], sort=False)
MIXED = "uptake ~ Type * C(conc)"


def evidence(table):
    return [result.log_b01 for result in table.values()]


def assert_same_test(found, expected):
    assert found.decision == expected.decision
    for field in ("log_b01", "r", "a", "error_probability", "pvalue"):
        assert getattr(found, field) == approx(getattr(expected, field), rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("model", MODELS.groups, ids=str)
def test_known_results(model):
    data, formula, subject, ss_type, sphericity = model
    table = symcep.linear_test(formula, getattr(frames, data), subject or None, ss_type, sphericity)
    known = MODELS.get_group(model)
    assert table.terms == known.term.tolist()
    found = [(x.statistic, *x.df, x.design["n"], x.log_b01, x.a) for x in table.values()]
    assert np.array(found) == approx(known.loc[:, "statistic":].to_numpy(), rel=1e-8)


def test_it_agrees_with_the_simpler_tests():
    groups = [rows.qsec for _, rows in CARS.groupby("cyl")]
    term, anova = symcep.linear_test("qsec ~ C(cyl)", CARS)["C(cyl)"], symcep.f_oneway(*groups)
    assert_same_test(term, anova)
    assert term.posterior.interval(0.9) == approx(anova.posterior.interval(0.9))
    slope = symcep.linear_test("qsec ~ wt", CARS, prior_scale="medium")["wt"]
    assert_same_test(slope, symcep.regression(CARS.wt, CARS.qsec, "medium"))
    assert_same_test(slope, symcep.pearsonr(CARS.wt, CARS.qsec, "medium"))
    assert slope.difference == approx(stats.linregress(CARS.wt, CARS.qsec).slope)


@pytest.mark.parametrize(("subject", "name"), [(None, "ttest_ind"), ("ID", "ttest_rel")])
def test_two_levels_give_the_t_tests(subject, name):
    data = SLEEP if subject else SLEEP[3:]
    expected = getattr(symcep, name)(*(rows.extra.to_numpy() for _, rows in data.groupby("group")))
    table = symcep.linear_test("extra ~ C(group)", data, subject)
    for result in (table["C(group)"], table.pairwise("group")["1 - 2"]):
        assert_same_test(result, expected)
        assert result.difference_interval() == approx(expected.confidence_interval())


@pytest.mark.parametrize("seed", range(4))
def test_f_compares_nested_fits_whatever_the_units_labels_and_order(seed):
    rng = np.random.default_rng(seed)
    a, b, (x, y) = rng.integers(3, size=90), rng.integers(2, size=90), rng.normal(size=(2, 90))
    first = np.eye(3)[a, 1:]
    columns = {"x": x, "a": first, "b": b, "a:b": first * b[:, None]}

    def squares(*names):
        return np.linalg.lstsq(np.column_stack([np.ones(90), *map(columns.get, names)]), y)[1][0]

    data = pandas.DataFrame({"y": y, "x": x, "a": a.astype(str), "b": b == 1})
    table = symcep.linear_test("y ~ x + C(a) * b", data)
    explained = [
        squares("a", "b", "a:b") - squares(*columns),
        (squares("x", "b") - squares("x", "a", "b")) / 2,
        squares("x", "a") - squares("x", "a", "b"),
        (squares("x", "a", "b") - squares(*columns)) / 2,
    ]
    assert [x.statistic for x in table.values()] == approx(explained / squares(*columns) * 83)
    moved = data.assign(y=1e4 - 3 * y, x=1e-150 * x, a=np.array([*"qzc"])[a], b=b == 0)
    again = symcep.linear_test("y ~ x + a * b", moved.sample(frac=1, random_state=seed))
    assert evidence(again) == approx(evidence(table), rel=1e-9)


def test_a_comparison_uses_the_whole_models_error():
    groups = [rows.qsec.to_numpy() for _, rows in CARS.groupby("cyl")]
    variance = sum(len(x) * x.var() for x in groups) / 29
    comparisons = symcep.linear_test("qsec ~ C(cyl)", CARS, level=0.01).pairwise("C(cyl)")
    assert [*comparisons] == ["4 - 6", "4 - 8", "6 - 8"]
    found, difference = comparisons["4 - 8"], groups[0].mean() - groups[2].mean()
    assert (found.difference, found.df) == approx((difference, 29))
    assert found.statistic == approx(difference / np.sqrt(variance * (1 / 11 + 1 / 14)))
    assert found.b01 < 0.05 and found.decision == "no decision"


def test_a_comparison_within_subjects_is_the_paired_test():
    wide = PLANTS.pivot(index="Plant", columns="conc", values="uptake")
    found = symcep.linear_test("uptake ~ C(conc)", PLANTS, "Plant").pairwise("conc")["250 - 500"]
    assert_same_test(found, symcep.ttest_rel(wide[250], wide[500]))


def test_pandas_polars_and_dicts_give_one_result():
    columns = PLANTS.to_dict("list")
    expected, frame = symcep.linear_test(MIXED, PLANTS, "Plant"), polars.DataFrame(columns)
    for data in (
        columns,
        frame,
        frame.cast({"Type": polars.Categorical, "conc": polars.Int16}),
        PLANTS.convert_dtypes(),
        PLANTS.astype({"Type": pandas.CategoricalDtype(["Quebec", "unused", "Mississippi"])}),
    ):
        assert evidence(symcep.linear_test(MIXED, data, "Plant")) == approx(evidence(expected))
    assert expected.to_frame("polars")["term"].to_list() == expected.terms
    assert pickle.loads(pickle.dumps(expected)).to_frame().equals(expected.to_frame())


def test_incomplete_rows_are_left_out_and_counted():
    data = CARS.assign(wt=CARS.wt.mask(CARS.index < 3), am=CARS.am.mask(CARS.index == 3))
    expected = evidence(symcep.linear_test("mpg ~ wt + C(am)", CARS[4:]))
    for frame in (data, polars.DataFrame(data.to_dict("list")).fill_nan(None)):
        table = symcep.linear_test("mpg ~ wt + C(am)", frame)
        assert evidence(table) == approx(expected) and "4 of 32 rows dropped" in str(table)


@pytest.mark.parametrize(
    "name", ["my weight", "class", "µg", "a:b", "x ~ y | z^2", "it's", "a\\b", "open('made', 'w')"]
)
def test_a_columns_name_is_only_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for form in ("{}", "C({})", "log({})"):
        term = form.format(f"`{name}`")
        table = symcep.linear_test(f"mpg ~ {term}", CARS.rename(columns={"cyl": name}))
        assert table.terms == [term] and name in table[term].hypotheses()[0]
        assert evidence(table) == evidence(symcep.linear_test(f"mpg ~ {form.format('cyl')}", CARS))
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("call", ["open('made', 'w')", "{open('made', 'w')}", "I(wt.to_csv('x'))"])
def test_a_formula_runs_nothing(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="is not allowed in a formula"):
        symcep.linear_test(f"mpg ~ {call}", CARS)
    assert not [*tmp_path.iterdir()]


def test_terms_keep_their_spelling_and_are_found_by_another():
    table = symcep.linear_test("mpg ~ wt + I(wt^2+1) + hp*C(am)", CARS)
    assert table.terms == ["wt", "I(wt^2+1)", "hp", "C(am)", "hp:C(am)"]
    assert table["I(wt ** 2 + 1)"] is table["I(wt^2+1)"] and "C(am):hp" in table
    plain = symcep.linear_test("mpg ~ wt + square + hp*C(am)", CARS.assign(square=CARS.wt**2))
    assert evidence(table) == approx(evidence(plain))
    with pytest.raises(KeyError, match="there are 'wt'"):
        table["am"]


@pytest.mark.parametrize(
    ("formula", "data", "options", "cause"),
    [
        ("mpg ~ C(cyl) * a", CARS.assign(a=CARS.hp > 150), {}, "empty cell.*cyl = '4', a = 'True'"),
        ("mpg ~ wt + hp + s", CARS.assign(s=CARS.wt - CARS.hp), {}, "collinear.*s .*wt and hp"),
        (MIXED, PLANTS.drop(12), {"subject": "Plant"}, "incomplete subject.*'Qn2'.*conc = '675'"),
        (MIXED, PLANTS.iloc[[0, *range(84)]], {"subject": "Plant"}, "repeated subject.*'Qn1'"),
        (MIXED, PLANTS[21:63], {"subject": "Plant"}, "too few subjects.*sphericity=True"),
        ("uptake ~ conc", PLANTS, {"subject": "Plant"}, "conc varies within Plant 'Qn1'"),
        ("mpg ~ wt", CARS, {"sphericity": True}, "needs subject"),
        ("mpg ~ wt", CARS, {"ss_type": 1}, "ss_type"),
        ("mpg ~ wt", CARS.assign(wt=1), {}, "wt is constant"),
        ("mpg ~ wt", CARS.assign(wt=CARS.mpg / 3), {}, "the fit is exact"),
        ("mpg ~ wt", CARS.assign(wt=["?", *CARS.wt[1:]]), {}, "neither plain numbers nor"),
        ("mpg ~ wt", CARS.mask(CARS == 21), {"nan_policy": "raise"}, "mpg is missing"),
        ("mpg ~ log(am)", CARS, {}, "not a finite number at am = 0"),
        ("mpg ~ weight", CARS, {}, "no column 'weight'"),
        ("mpg ~ wt + wt:hp", CARS, {}, "wt:hp without hp"),
        ("mpg ~ wt - 1", CARS, {}, "intercept is always fitted"),
        ("mpg ~ wt + (1 | cyl)", CARS, {}, "no random effects"),
        ("mpg - hp ~ wt", CARS, {}, "arithmetic goes in I"),
        ("mpg^2 ~ wt", CARS, {}, "arithmetic goes in I"),
        ("mpg ~ wt + wt^2", CARS, {}, "a power of a variable goes in I"),
        ("mpg ~ log(wt) ** 2", CARS, {}, "a power of a variable goes in I"),
        ("mpg ~ .", CARS, {}, "name each predictor"),
        ("mpg ~ C(cyl, levels=[4, 6])", CARS, {}, "lists levels"),
        (f"mpg ~ I(wt * {10**400})", CARS, {}, "not allowed"),
        ("mpg ~ g", CARS.assign(g=["a", "b", "b", "NA"] * 8), {}, "a level or a missing value"),
        ("mpg ~ my weight", CARS, {}, "backticks"),
        ("mpg ~ " + "*".join("abcdefghijklmnopqrst"), CARS, {}, "too many variables"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(formula, data, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.linear_test(formula, data, **options)


def test_blank_text_is_missing_and_north_america_is_not():
    blank = CARS.assign(g=["a", "b", "b", " "] * 8)
    expected = stats.f_oneway(CARS.mpg[blank.g == "a"], CARS.mpg[blank.g == "b"]).statistic
    for data in (blank, polars.from_pandas(blank).to_arrow()):
        (found,) = symcep.linear_test("mpg ~ as.factor(g)", data).values()
        assert (found.statistic, found.dropped.number) == approx((expected, 8))
    assert symcep.linear_test("mpg ~ g", CARS.assign(g=["EU", "NA"] * 16))["g"].n == 32


def test_the_pooled_f_says_what_it_assumes():
    assert "sphericity" not in symcep.linear_test(MIXED, PLANTS, "Plant").methods()
    pooled = symcep.linear_test(MIXED, PLANTS, "Plant", sphericity=True).to_dict()
    assert pooled["caution"][1:] == ["assumes sphericity"] * 2


def test_a_report_has_the_users_names_as_text(tmp_path):
    data = CARS.assign(**{"<b>$x": np.where(CARS.am, "<i>manual", "automatic")})
    table = symcep.linear_test("mpg ~ `<b>$x`", data)
    table.report(tmp_path / "model.html")
    page = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    for html in (page, table._repr_html_()):
        assert "mpg by &lt;b&gt;$x" in html and "&lt;i&gt;manual" in html and "<b>" not in html
