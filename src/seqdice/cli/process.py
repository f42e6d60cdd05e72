"""What a command changes in its process while it runs, and puts back afterwards."""

import io
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

from seqdice.notes import LOGGER, InputWarning

# What a closed terminal or a scheduler sends to end a job.
_ENDING = (signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@contextmanager
def leaving_on_signals() -> Iterator[None]:
    """Leave as on Ctrl-C, so that temporary files are removed.

    A signal that is ignored, as under nohup, or that the calling program handles, stays so.
    """
    with ExitStack() as stack:
        for number in _ENDING if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def notes_on_stderr() -> Iterator[None]:
    """Show every note and warning as a plain line."""
    # With standard error closed, print() would send messages into the result on standard output.
    with ExitStack() as stack, redirect_stderr(sys.stderr or io.StringIO()):
        LOGGER.addHandler(handler := logging.StreamHandler())
        stack.callback(LOGGER.removeHandler, handler)
        stack.callback(LOGGER.setLevel, LOGGER.level)
        LOGGER.setLevel(logging.INFO)
        stack.enter_context(warnings.catch_warnings(action="always", category=InputWarning))
        warnings.showwarning = lambda message, *_, **__: LOGGER.warning(message)
        yield
