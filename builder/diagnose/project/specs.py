"""Conda's and Poetry's ways to write a range of versions, in pip's terms."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from builder.diagnose.project.model import Dependency, Role
from builder.recipes.recipe import project_of

_CONDA = re.compile(r"(?:\S+::)?([\w.-]+)\s*(.*)")
_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=])?\s*v?(\d[\w.*+!-]*)")


def conda_dependency(text: str) -> Dependency | None:
    """As in pytorch::pytorch=1.7.1=py3.8_cuda11.0, `numpy 1.19.*` or `python>=3.7,<3.9`."""
    match = _CONDA.fullmatch(text.strip())
    if match is None or "://" in match[2]:
        return None
    name, rest = match.groups()
    if bracket := re.search(r"\[.*version=['\"]?([^'\"\]]+)", rest):
        rest = bracket[1]
    version = re.split(r"(?<=[\w*])(?:=|\s+(?=[\w*]))|\[", rest)[0]
    clauses = []
    for operator, number in _CLAUSE.findall(version.rpartition("|")[2]):
        bare = number.rstrip(".*")
        is_series = "*" in number or (operator != "==" and bare.count(".") < 2)
        if operator in ("", "=", "=="):
            clauses.append(f"=={bare}.*" if is_series else f"=={bare}")
        else:
            clauses.append(f"{operator}{bare}")
    return Dependency(name=project_of(name), versions=_joined(clauses), role=Role.CONDA)


def poetry_versions(text: str) -> SpecifierSet:
    """Of alternatives, which pip cannot say, it takes the last."""
    clauses = []
    for operator, number in _CLAUSE.findall(text.rpartition("|")[2]):
        if operator in ("^", "~"):
            parts = [int(part) for part in re.findall(r"(?:^|\.)(\d{1,9})", number)[:3]]
            first_set = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
            kept = first_set if operator == "^" else min(1, len(parts) - 1)
            ceiling = ".".join(map(str, [*parts[:kept], parts[kept] + 1]))
            clauses += [f">={number.partition('+')[0].rstrip('.*')}", f"<{ceiling}"]
        else:
            clauses.append(f"{'==' if operator in ('', '=') else operator}{number}")
    return _joined(clauses)


def _joined(clauses: list[str]) -> SpecifierSet:
    """Conda has versions such as 1.1.1w and 9e. They are never a framework's."""
    try:
        return SpecifierSet(",".join(clauses))
    except InvalidSpecifier:
        return SpecifierSet()
