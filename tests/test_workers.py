"""Worker processes end with their parent, however that ends, and leave nothing half written."""

import multiprocessing
import operator
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from symcep.files import write_files
from symcep.workers import mapped

# Each worker reads this file as a model, and holds a draft until it is stopped.
SLOW_MODEL = """
import os, tempfile, time
with tempfile.TemporaryDirectory(dir="drafts"):
    os.write(2, b"started\\n")
    time.sleep(60)
"""
TWO_CORES = "import symcep.cli, symcep.workers as w; w.cores = lambda: 2; symcep.cli.main()"


def test_outputs_and_errors_come_in_order():
    with mapped(partial(operator.truediv, 12), [1, 2, 3, 4, 0, 6], 3) as outputs:
        assert [next(outputs) for _ in range(4)] == [12, 6, 4, 3]
        with pytest.raises(ZeroDivisionError):
            next(outputs)


def test_leaving_early_stops_running_tasks():

    with mapped(time.sleep, [0, 600, 600], 2) as outputs:
        assert next(outputs) is None
    assert not multiprocessing.active_children()


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(ChildProcessError, match="killed"), mapped(os._exit, [1, 1], 2) as outputs:
        list(outputs)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize(
    ("name", "whole_group", "status"),
    [
        ("SIGTERM", False, 143),
        ("SIGTERM", True, 143),
        ("SIGINT", True, 130),
        ("SIGKILL", False, -9),
    ],
)
def test_a_signal_ends_every_worker_quietly(name, whole_group, status, tmp_path):
    (tmp_path / "drafts").mkdir()
    for file in ("a.py", "b.py"):
        (tmp_path / file).write_text(SLOW_MODEL)
    run = subprocess.Popen(
        [sys.executable, "-c", TWO_CORES, "derive", "a.py", "b.py", "--out", "out"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )
    with run:
        run.stderr.readline(), run.stderr.readline()
        (os.killpg if whole_group else os.kill)(run.pid, getattr(signal, name))
        # The workers hold the pipe too, so it closes only once they have all ended.
        assert run.communicate(timeout=30)[1] == b""
    assert run.returncode == status
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.py", "b.py", "drafts"]


def test_an_interrupt_cannot_part_files_that_are_written_together(tmp_path, monkeypatch):
    def replace_then_interrupt(draft, path):
        monkeypatch.undo()
        os.replace(draft, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / "a.py": "new", tmp_path / "a.tex": "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]
