"""Runs a function in a forked process, so that an abort, a wild store or an endless loop comes back as a value."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Any, NamedTuple, NoReturn


class Ending(NamedTuple):
    value: Any
    """What the function returned."""
    death: str | None
    """Why it did not, as the end of a sentence."""
    output: str
    errors: str


def isolated(function: Callable[[], Any], seconds: float = 0) -> Ending:
    """The function's value must be able to be pickled. With `seconds`, it gets that much processor time."""
    sys.stdout.flush()
    sys.stderr.flush()
    with ExitStack() as stack:
        value, output, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about forking with threads
            child = os.fork()
        if not child:
            _serve(function, seconds, value, output, errors)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        for stream in (value, output, errors):
            stream.seek(0)
        printed, complaints = (stream.read().decode(errors="replace") for stream in (output, errors))
        if not status and os.fstat(value.fileno()).st_size:
            return Ending(pickle.load(value), None, printed, complaints)
    if status == -signal.SIGPROF:
        return Ending(None, f"does not end in {seconds:g} s", printed, complaints)
    death = f"dies of {signal.Signals(-status).name}" if status < 0 else f"exits with status {status}"
    return Ending(None, death, printed, complaints)


def _skip_exit_handlers() -> None:
    """Native code may call `exit`, as LLVM does. The parent's handlers might then wait for threads that are gone."""
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(1), None)
    libc["__cxa_atexit"](libc["fflush"], None, None)  # the last to be registered runs first


def _serve(function: Callable[[], Any], seconds: float, value: IO[bytes], *streams: IO[bytes]) -> NoReturn:
    status = 1
    try:
        faulthandler.disable()
        _skip_exit_handlers()
        for number, (name, stream) in enumerate(zip(("stdout", "stderr"), streams), 1):
            os.dup2(stream.fileno(), number)
            setattr(sys, name, open(number, "w", encoding="utf-8", closefd=False))  # noqa: SIM115
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        pickle.dump(function(), value)
        value.flush()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)
