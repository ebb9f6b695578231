"""SIGINT and SIGTERM, deferred until the run is in a state that can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class SignalHandler:
    """A context manager that defers both signals, except inside `allow_interrupt`."""

    def __init__(self) -> None:
        self._is_signaled = self._is_interruptible = False
        self._previous_handlers = {number: signal.getsignal(number) for number in SIGNALS}

    def __enter__(self) -> Self:
        self.install_handlers()
        return self

    def __exit__(self, *_: object) -> None:
        _set_handlers(self._previous_handlers)

    def install_handlers(self) -> None:
        """Install the handlers. Ray replaces them as it starts, so call this again afterwards."""
        _set_handlers(dict.fromkeys(SIGNALS, self._handle_signal))

    @contextmanager
    def allow_interrupt(self) -> Iterator[None]:
        """Raise KeyboardInterrupt for a signal that arrived before the block, or arrives in it."""
        self._is_interruptible = True
        try:
            if self._is_signaled:
                raise KeyboardInterrupt
            yield
            if self._is_signaled:  # The fitness caught the exception, so its result is unreliable.
                raise KeyboardInterrupt
        finally:
            self._is_interruptible = False

    def _handle_signal(self, *_: object) -> None:
        self._is_signaled = True
        if self._is_interruptible:
            self._is_interruptible = False
            raise KeyboardInterrupt


def _set_handlers(handlers: dict[signal.Signals, Any]) -> None:
    if threading.current_thread() is threading.main_thread():
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
