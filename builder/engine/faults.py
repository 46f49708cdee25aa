"""What a registry's failures mean, whether imgbuild or the engine was talking to it."""

import re
from collections.abc import Callable
from typing import TypeVar

from builder.engine.cancel import Cancel
from builder.errors import HostError
from builder.findings import Code, Finding

T = TypeVar("T")

#: Seconds between attempts.
PAUSES = (0.5, 2.0, 5.0)

_DENIED = re.compile(r"(?i)unauthori[sz]ed|\bdenied|forbidden|auth\w* (?:required|credentials)")
_TRANSIENT = re.compile(
    r"(?i)refused|reset|broken pipe|\bEOF\b|time(?:d )?out|closed|aborted|temporar|no such host"
    r"|resolve|unreachable|too ?many ?requests|\b(?:429|50[0234]) [a-z]|blob upload"
)


def registry_fault(host: str, said: str) -> HostError:
    if "No space left" in said or "no space left" in said:
        code, message = Code.HOST_FAULT, "a disk is full"
        fix = "free some of the engine's disk: `docker system df`"
    elif re.search(r"(?i)x509|certificate|HTTP response to HTTPS|wrong.version.number", said):
        code, message = Code.REGISTRY_FAULT, f"there is no trusted connection to {host}"
        fix = (
            f"put its CA in /etc/docker/certs.d/{host}/; if it speaks plain HTTP, name it in the "
            "engine's insecure-registries and in IMGBUILD_INSECURE_REGISTRIES"
        )
    elif _DENIED.search(said):
        code, message = Code.REGISTRY_DENIED, f"{host} refused the credentials, or got none"
        fix = f"run `docker login {host}` with an account that may use this repository"
    elif _TRANSIENT.search(said):
        code, message = Code.REGISTRY_UNREACHABLE, f"the registry {host} does not answer"
        fix = "check its name and the network, and run the command again"
    elif re.search(r"(?i)manifest unknown|not found", said):
        code, message = Code.IMAGE_MISSING, f"{host} does not have the image"
        fix = "push it again"
    else:
        code, message = Code.REGISTRY_FAULT, f"the registry {host} failed"
        fix = "mend what this shows"
    # A registry can send a download on to a signed URL.
    excerpt = re.sub(r"\?[^\s\"']*=[^\s\"']*", "", said)[:300]
    return HostError(Finding(code=code, message=message, fix=fix, excerpt=(excerpt,)))


def patiently(work: Callable[[], T], cancel: Cancel, pauses: tuple[float, ...] = PAUSES) -> T:
    """Tries again where the fault may pass."""
    for pause in pauses:
        try:
            return work()
        except HostError as error:
            if error.findings[0].code is not Code.REGISTRY_UNREACHABLE:
                raise
        cancel.pause(pause)
    return work()
