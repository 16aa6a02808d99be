"""The errors that symcep raises on purpose. Every error for bad input is a `ValueError`."""

import signal


class ModelError(ValueError):
    """A model cannot be derived as declared. The message says what to change."""


class Terminated(BaseException):
    """SIGTERM as an exception, so that subprocesses and drafts are cleared up as after Ctrl-C."""

    @classmethod
    def on_sigterm(cls) -> None:
        """From now on, raise this in the main thread at the first SIGTERM."""

        def stop(*_: object) -> None:
            # A second signal, as when a whole process group is stopped, must not cut that short.
            signal.signal(signal.SIGTERM, lambda *_: None)
            raise cls

        signal.signal(signal.SIGTERM, stop)
