"""Monitors of two samples and of t, in Python and on a growing file."""

import json
import pickle
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

import symcep
from symcep.cli import main

A, B = 1e6 + np.random.default_rng(5).normal([[0.0], [0.9]], 1, (2, 40))


@cache
def designed(name, **options):
    return symcep.sequential(name, **{"max_n": 24, "first": 4, "every": 2} | options)


def like(run):
    """Its state, but for the rounding of B, which depends on the looks that share a call."""
    return {name: pytest.approx(value, abs=1e-12) for name, value in run.to_dict().items()}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ttest_1samp", {"popmean": 1e6 + 0.7}),
        ("ztest", {"popmean": 1e6 + 0.7, "sigma": 1.2, "alternative": "less"}),
        ("ttest_rel", {"alternative": "less"}),
        ("ttest_ind", {"prior_location": -0.5, "prior_df": np.inf}),
        ("ttest_ind", {"ratio": 1.5}),
        ("ttest_ind", {"ratio": 0.3}),
    ],
)
def test_each_look_is_the_fixed_test_in_any_portions(name, options):
    test, samples = designed(name, **options), [A] if "popmean" in options else [A, B]
    whole = test.monitor().update(*samples)
    own = {key: value for key, value in options.items() if key != "ratio"}
    for n, log_b01 in zip(whole.sizes, whole.path, strict=True):
        counts = np.ceil(n * np.array([1, options.get("ratio", 1)])).astype(int)
        so_far = (x[:count] for x, count in zip(samples, counts, strict=False))
        assert log_b01 == pytest.approx(getattr(symcep, name)(*so_far, **own).log_b01, abs=1e-8)
    assert whole.stopped and whole.sizes.size > 1
    assert (np.log(0.1) < whole.path[:-1]).all()

    run, rng = test.monitor(), np.random.default_rng(1)
    cuts = [np.sort(rng.integers(0, 40, 12)) for _ in samples]
    cuts = cuts[:1] * 2 if name == "ttest_rel" else cuts
    for portions in zip(*map(np.split, samples, cuts), strict=True):
        run = pickle.loads(pickle.dumps(run)).update(*portions)
    assert run.to_dict() == like(whole)


def test_a_sample_that_is_ahead_waits():
    run = designed("ttest_ind").monitor().update(A[:7], B[:4])
    assert (run.n, run.waiting, run.sizes.tolist()) == (4, 3, [4])
    assert run.update([], B[4:6]).sizes.tolist() == [4, 6]
    columns = designed("ttest_ind").monitor().update(np.c_[A[:6], B[:6]])
    assert columns.path == pytest.approx(run.path)


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("ttest_ind", ([1, 2], [1, np.nan]), "observation 6 of sample 2 is nan"),
        ("ttest_ind", ([np.inf], [1]), "observation 5 of sample 1 is inf"),
        ("ttest_ind", ([1], ["x"]), "real number"),
        ("ttest_ind", ([1, 2],), "two samples"),
        ("ttest_rel", ([1, 2],), "for differences, use ttest_1samp"),
        ("ttest_rel", ([1, 2], [1]), "differ in number"),
        ("proportions_test", ([1, 0], [0, 2]), "observation 6 of sample 2 is 2"),
    ],
)
def test_a_bad_observation_loses_nothing(name, bad, cause):
    first, second = [1, 0, 1, 1, 0, 1], [0, 0, 1, 0, 1, 0]
    run = designed(name).monitor().update(first[:4], second[:4])
    with pytest.raises(ValueError, match=cause):
        run.update(*bad)
    clean = designed(name).monitor().update(first, second)
    assert run.update(first[4:], second[4:]).to_dict() == like(clean)


def test_a_look_at_equal_values_is_passed_over():
    run = designed("ttest_rel").monitor().update([0.3, 1.3, 2.3, 7.3], [0.1, 1.1, 2.1, 7.1])
    assert (run.decision, run.sizes.size) == ("continue", 0)
    assert run.update([1, 2], [2, 1]).sizes.tolist() == [6]
    with pytest.raises(ValueError, match="zero variance"):
        designed("ttest_rel").monitor().update([2] * 24, [1] * 24)


def test_a_model_is_monitored_if_its_samples_are_plain():
    def model(share, count):
        sizes = {"n": lambda m: share * m, "df": lambda m: count * m - 2}
        return symcep.sequential("t_two_sided", max_n=6, first=4, every=2, size="m", **sizes)

    run = pickle.loads(pickle.dumps(model(1 / 2, 2).monitor())).update(A[:4], B[:4])
    assert run.b01 == pytest.approx(symcep.ttest_ind(A[:4], B[:4], prior_scale=1).b01)
    with pytest.raises(ValueError, match="unequal allocation"):
        model(2 / 3, 3).monitor()


def test_the_table_and_the_plot():
    run = designed("ttest_ind").monitor().update(A, B)
    assert run.table().to_dict()["b01"] == pytest.approx(np.exp(run.path))
    assert str(run.table()).splitlines()[1].split()[:2] == ["4", f"{np.exp(run.path[0]):.6g}"]
    ax = run.plot(Figure().add_subplot())
    assert ax.lines[0].get_ydata()[1:] == pytest.approx(run.path / np.log(10))
    assert ax.get_xlabel() == "observations in each group"


def monitored(capsys, *words):
    design = ["--max-n=24", "--first=4", "--every=2", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["theory", "monitor", *map(str, words), *design])
    return json.loads(capsys.readouterr().out)


def test_a_growing_file(tmp_path, capsys):
    rows = [
        f"{arm};{x}".replace(".", ",")
        for pair in zip(A, B, strict=True)
        for arm, x in zip("ab", pair, strict=True)
    ]
    for count in (1, 9, 80):
        (file := tmp_path / "trial.csv").write_text("\n".join(["Arm;Score", *rows[:count]]))
        found = monitored(
            capsys, "ttest_ind", file, "alternative=less", "--value=score", "--group=arm"
        )
        run = designed("ttest_ind", alternative="less").monitor()
        assert found == like(run.update(A[: (count + 1) // 2], B[: count // 2]))
    assert found["decision"] == "reject"


def test_two_columns_of_labels_with_one_behind(tmp_path, capsys):
    (file := tmp_path / "ab.csv").write_text("new,old\nyes,no\nyes,no\nno,yes\nyes,no\nyes,\n")
    found = monitored(capsys, "proportions_test", file, "--value=new,old", "--success=yes")
    assert (found["n"], found["waiting"]) == (4, 1)
    assert found["b01"] == pytest.approx(symcep.proportions_test(3, 4, 1, 4).b01)
