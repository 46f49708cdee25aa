"""Reads environment.yml."""

import re
from pathlib import Path

from builder.diagnose.project.model import Project, Role
from builder.diagnose.project.pip import add_conda_line, add_line
from builder.document import Problems, read_yaml


def read_environment(path: Path) -> Project:
    project = Project(file=path)
    listed = read_yaml(path, Problems()).mapping().get("dependencies")
    for item in listed.items() if listed else ():
        if isinstance(item.value, str):
            add_conda_line(project, item.value, f"{path}:{item.line}")
        elif isinstance(item.value, dict) and "pip" in item.value:
            for line in item.value["pip"].items():
                text = line.value if isinstance(line.value, str) else ""
                text = re.sub(r"\s#.*", "", text).strip()
                add_line(project, text, f"{path}:{line.line}", path.parent, Role.NEEDED, set())
    return project
