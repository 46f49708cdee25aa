"""Compiled templates, kept between runs: compiling takes longer than filling a hundred."""

from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from builder.folders import cache_folder


class _Cache(jinja2.FileSystemBytecodeCache):
    """It only saves time, so a file that cannot be read or written is passed over."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


def compiled_templates() -> jinja2.BytecodeCache | None:
    """Jinja notices that a template has changed, but not that it has itself, or its settings."""
    compilers = (Path(jinja2.__file__), Path(__file__).with_name("templating.py"))
    try:
        stamp = "-".join(f"{path.stat().st_mtime_ns:x}" for path in compilers)
        return _Cache(str(cache_folder() / f"templates-{stamp}"))
    except (OSError, RuntimeError):  # a user need have no home folder
        return None
