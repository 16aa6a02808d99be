import json

import pytest

from symcep.cli import main
from tests.theory.figures import rounded


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "path", "expected"),
    [
        ("plan z_two_sided k=4/2 --effect 0.5", "n", 69),
        ("plan multisample --goal accept", "probability", 0.8000267),
        ("plan t_two_sided df=n-1 --effect 0.5", "n", 74),
        ("plan t_two_sided n=m/2 df=m/2-1 --size m --effect 0.5", "n", 147),
        ("plan z_two_sided n=20 --effect 0.5", "at_effect no_decision", 0.2434380),
        ("plan exponential_pair", "alternative no_decision", 0.2071068),
        ("theory rules z_two_sided n=20 --at 1 --at -3", "disagreement c1", 5.918856),
        ("theory rules binomial n=10 p0=0.5 --at 2", "rules T1* reject_at", 0.4833984),
        ("theory losses z_two_sided n=20 --prior-odds10 0.5 --at 3", "a", 5.753164),
        ("theory losses z_two_sided n=20 --undecided-losses 0.2 0.2", "bayes_accept_at", 4),
        ("theory losses binomial n=10 p0=1/2", "gamma", 281 / 385),
        (
            "theory conditional z_two_sided n=20 --at 1 --effect 0.5",
            "average_type2_error",
            0.2027845,
        ),
        ("theory sequential z_two_sided --max-n 50 --effect 0.5", "expected_n at_effect", 28.94463),
        ("theory bounds --pvalue 0.05", "b01 unimodal", 0.4093133),
        ("theory bounds binomial n=2 p0=0.5 --at 2", "b01 any", 0.25),
        ("theory true-nulls z_two_sided n=20", "least_share", 0.2109124),
        ("theory range zellner_g df1=1 df2=4 g=9", "least_b01", 0.01),
        ("theory chernoff exponential_pair", "chernoff_rate", 0.05966010),
        ("theory calibrate z_two_sided n=20 --over k", "prior_null", 0.1000530),
        ("theory spike-and-slab z_two_sided n=100 k=1 --at 3", "spike", 0.1045290),
        ("theory line-against-plane 2 -2", "b01", 0.1562717),
        ("theory replication 14 8 8 --copies 16", "b01", 2.511311e-6),
    ],
)
def test_results_as_json_and_as_text(run, line, path, expected):
    status, out, err = run(line + " --json")
    assert (status, err) == (0, "")
    found = json.loads(out, parse_constant=pytest.fail)
    for key in path.split():
        found = found[key]
    assert found == rounded(expected)
    assert f"{found:.6g}" in run(line)[1]


def test_a_model_file(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sympy import Eq, Symbol, sqrt, symbols\n"
        "from sympy.stats import Normal\n"
        "from symcep import Model\n"
        "z, d = symbols('z d', real=True)\n"
        "m, power = symbols('m power', positive=True)\n"
        "prior = Normal(d, 0, sqrt(power))\n"
        "model = Model('mine', data=Normal(z, sqrt(m) * d, 1), null=Eq(d, 0), alternative=prior)\n"
    )
    assert json.loads(run("plan mine.py power=2 --size m --effect 0.5 --json")[1])["n"] == 69
    assert json.loads(run("theory ancillary mine.py m=3 power=2 --json")[1])["ancillary"] is False


@pytest.mark.parametrize("text", ["won\n" + "1\n" * 9, "Games\nday;WON\n\n" + "x;1,0\n" * 9])
def test_monitoring_a_file(run, tmp_path, text):
    (tmp_path / "games.csv").write_text(text)
    line = "theory monitor binomial games.csv p0=0.5 --value won --max-n 20 --plot path.svg --json"
    found = json.loads(run(line)[1])
    assert (found["n"], found["unused"], found["decision"]) == (7, 2, "reject")
    assert found["error_probability"] == pytest.approx(1 / 17)
    assert "reject at n = 7" in (tmp_path / "path.svg").read_text()


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("plan binomial p0=0.5 --effect 0.8", "probability at effect 0.8"),
        ("theory conditional z_one_sided n=20 --at 2.5", "given S = 0.153"),
        ("theory jeffreys-lindley z_two_sided --at 2 --n 10 --n 100", "when z = 2"),
    ],
)
def test_plots(run, tmp_path, line, shown):
    assert run(line + " --plot plot.svg")[0] == 0
    assert shown in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("plan z_two_sided --effect 0", "no n up to"),
        ("plan z_two_sided --level 5", "level must lie"),
        ("plan z_two_sided effect=0.5", "write --effect"),
        ("plan z_two_sided n=20 --power 0.9", "leave out n="),
        ("plan z_two_sided k=two", "not a number"),
        ("plan z_two_sided k=1/0", "not a number"),
        ("plan z_two_sided k=9**9**9", "not a number"),
        ("plan z_two_sided k=0,5", "not a number"),
        ("plan z_two_sided n=10,500", "not a number"),
        ("plan z_two_sided --effect 0,5", "not a number"),
        ("plan z_two_sided --effect 1 --plot plot.doc", ".png"),
        ("plan absent.py", "no file"),
        ("theory bounds z_two_sided n=20", "either"),
        ("theory sequential z_two_sided --max-n 20 --stop-below 3", "boundaries"),
        ("theory losses z_two_sided n=20 --loss-ratio 0", "loss_ratio"),
        ("theory monitor z_two_sided gap.csv --value x --max-n 9", "row 3"),
    ],
)
def test_refusals(run, tmp_path, line, cause):
    (tmp_path / "gap.csv").write_text("x\n1\nNA\n2\n")
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["gap.csv"]
