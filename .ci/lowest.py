"""Print the lowest version that pyproject.toml allows of each dependency, as requirements."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["certify"]:
    if not (floor := re.match(r"([\w.-]+)>=([\d.]+)", requirement)):
        raise SystemExit(f"{requirement} has no lowest version")
    print(f"{floor[1]}=={floor[2]}")
