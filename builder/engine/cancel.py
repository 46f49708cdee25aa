"""Stopping the work of other threads."""

import threading


class CancelledError(Exception):
    pass


class Cancel(threading.Event):
    """Set once, by whoever was interrupted. Every wait of the engine's ends soon after."""

    def pause(self, seconds: float = 0) -> None:
        if self.wait(seconds):
            raise CancelledError
