"""What, beside its layers, makes an image the one that it is."""

import json
from collections.abc import Mapping
from typing import Any

_KEYS = ("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels")


def settings_of(config: Mapping[str, Any]) -> str:
    """The same from an engine as from a registry, which spell an empty value differently."""
    return json.dumps({key: config.get(key) or None for key in _KEYS}, sort_keys=True)
