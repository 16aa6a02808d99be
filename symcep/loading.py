"""Running a model file to get its `model`."""

import sys
import traceback
from contextlib import redirect_stdout
from os import PathLike
from pathlib import Path
from runpy import run_path

from symcep.errors import ModelError
from symcep.files import is_generated
from symcep.model import Model


def is_path(name: str) -> bool:
    """Whether a MODEL argument is a file's path, and not a catalogue name."""
    return not name.isidentifier()


def load_model(file: str | PathLike[str]) -> Model:
    """Run a model file, which is Python code, and return the `model` that it defines."""
    if not isinstance(file, str | PathLike):
        raise ModelError(f"expected a Model, a catalogue name or a file's path, not {file!r}")
    path = Path(file)
    if not path.is_file():
        raise ModelError(f"there is no model file {path}; `symcep list` shows the catalogue")
    if is_generated(path):
        raise ModelError(f"{path} is generated output; give the model file that it came from")
    try:
        # What the file prints must not mix with a number on standard output.
        with redirect_stdout(sys.stderr):
            namespace = run_path(str(path))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        kind = "" if isinstance(error, ModelError) else f"{type(error).__name__}: "
        raise ModelError(f"{place}: {kind}{' '.join(str(error).split())}") from error
    model = namespace.get("model")
    if not isinstance(model, Model):
        raise ModelError(f"{path} must define `model = symcep.Model(...)`")
    return model
