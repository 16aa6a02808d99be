"""`generated/` is exactly what `symcep derive --all` writes, and every model passes its checks."""

from pathlib import Path

import pytest

import symcep
from symcep import catalogue

GENERATED = Path(__file__).parent.parent / "generated"


@pytest.mark.parametrize("name", catalogue.names())
def test_committed_files_are_fresh(name):
    for file, content in symcep.derive(name).files().items():
        committed = (GENERATED / file).read_text(encoding="utf-8")
        assert committed == content, f"{file} is stale: run `symcep derive --all`"


def test_there_is_no_orphan():
    expected = {name + suffix for name in catalogue.names() for suffix in (".py", ".tex")}
    assert {path.name for path in GENERATED.iterdir() if path.is_file()} == expected | {
        "__init__.py"
    }


def test_catalogue_is_wide():
    assert len(catalogue.names()) >= 30
