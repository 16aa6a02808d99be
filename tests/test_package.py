"""The package's public names, and its working outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import symcep
from symcep.analysis import data, theory
from symcep.cli import main

ROOT = Path(__file__).parent.parent


def test_every_public_name_is_exported():
    assert set(data.__all__) | set(theory.__all__) <= set(symcep.__all__)
    assert all(callable(getattr(symcep, name)) for name in symcep.__all__)


def test_the_version_is_the_same_everywhere(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert stop.value.code == 0
    version = capsys.readouterr().out.removeprefix("symcep ").strip()
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert changelog.startswith(f"# Changelog\n\n## {version}\n")


def test_running_a_test_imports_no_algebra():
    code = (
        "import sys, symcep; symcep.ttest_1samp([1, 2, 4], 0).decision;"
        "print({'sympy', 'mpmath', 'scipy.stats', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_main_job_runs_once_installed(source, tmp_path):
    if source == "wheel":
        # With no flag, the wheel is built from the source archive, which tests that as well.
        subprocess.run([sys.executable, "-m", "build", "-q", "-o", tmp_path, ROOT], check=True)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, package]
    subprocess.run(install, check=True)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert list(site.glob("symcep-*.dist-info/licenses/LICENSE"))
    python("-m", "symcep", "derive", "exponential_pair", "--out", "out")
    code = (
        "import out.exponential_pair as mine, symcep.generated.exponential_pair as shipped;"
        "print(shipped.__file__, round(mine.a() ** 2, 9), round(shipped.a() ** 2, 9))"
    )
    assert python("-c", code).split() == [
        str(site / "symcep/generated/exponential_pair.py"),
        "2.0",
        "2.0",
    ]


def test_a_checkout_needs_no_symbolic_links(tmp_path):
    """Git on Windows writes a link as a text file. The copy also shows that each finds its own."""
    for folder in ("symcep", "derivations", "generated"):
        assert not any(path.is_symlink() for path in (ROOT / folder).rglob("*"))
        shutil.copytree(ROOT / folder, tmp_path / folder)
    code = (
        "import symcep.catalogue as catalogue, symcep.generated.z_two_sided as module;"
        "print(module.__file__, catalogue.FOLDER, 'z_two_sided' in catalogue.names(), sep='\\n')"
    )
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    expected = [tmp_path / "generated/z_two_sided.py", tmp_path / "derivations", True]
    assert found.splitlines() == list(map(str, expected))
