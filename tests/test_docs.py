"""The examples in the README and the manual run, and print what they show.

A page's blocks run in order in one folder and one namespace. A `python` block is executed, or run
as a doctest if it has prompts; with `title="name.py"` it is saved as that file instead. In a
`console` block each `$ symcep ...` line must print what follows it, where `...` is any text.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from symcep.cli import main

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r'^```(python|console)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block, capsys):
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, _, shown = example.partition("\n")
        program, *arguments = shlex.split(line)
        assert program == "symcep", f"only symcep runs in a console block: {line}"
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        printed = capsys.readouterr()
        refused = shown.startswith("symcep:")
        assert stop.value.code == (2 if refused else 0), f"{line}\n{printed.err}"
        output = printed.err if refused else printed.out
        matches = doctest.OutputChecker().check_output(shown, output, FLAGS)
        assert matches or not shown.strip(), f"{line}\n{output}"


def run_python(block, namespace, page):
    if ">>>" not in block:
        exec(compile(block, page.name, "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(block, namespace, page.name, str(page), 0)
    report = []
    doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
    namespace.update(test.globs)
    assert not report, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {}
    for language, title, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block, capsys)
        else:
            run_python(block, namespace, page)
