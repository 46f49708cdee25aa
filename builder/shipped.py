"""Where the default matrix and the templates lie: in the wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

MATRIX = _ROOT / "matrix.yaml"
TEMPLATES = _ROOT / "templates"
