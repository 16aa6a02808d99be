import json

import pytest

from symcep.cli import main


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def run(tmp_path, capsys):
    """Run a command on a file with this content; return its output, or its error if it fails."""

    def run(command, content, fails=False):
        path = content if hasattr(content, "suffix") else tmp_path / "data.csv"
        if path is not content:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        function, *options = command.split()
        with pytest.raises(SystemExit) as stop:
            main(["test", function, str(path), *options])
        out, err = capsys.readouterr()
        assert stop.value.code == 2 * fails, err
        assert not (out if fails else err)
        return err if fails else strict(out) if "--json" in options else out

    return run
