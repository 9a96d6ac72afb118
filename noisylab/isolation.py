"""Working inside a caller's process: its settings do not reach our results, and it ends up as we found it."""

import getpass
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
HANDLED = [*TERMINATIONS, *(getattr(signal, name) for name in ("SIGINT", "SIGUSR1") if hasattr(signal, name))]
_ONE_AT_A_TIME = threading.RLock()  # a process has one random stream for torch, one environment and one Ray


class Terminated(SystemExit):
    """SIGTERM or SIGHUP came, and the work is saved. The code is the shell's for that signal."""


@contextmanager
def isolated(threads: int | None = None) -> Iterator[None]:
    """For every public call that computes."""
    with terminations_as_interrupts(), _ONE_AT_A_TIME, process_restored(), torch_defaults(threads):
        yield


@contextmanager
def torch_defaults(threads: int | None = None) -> Iterator[None]:
    import torch

    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autograd.set_detect_anomaly(False))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for products in (torch.backends.mkldnn.matmul, torch.backends.cuda.matmul):  # type: ignore[attr-defined]
            if products.fp32_precision not in ("none", "ieee"):
                stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
                products.fp32_precision = "ieee"
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads or default_threads())
        yield


def usable_cpus() -> int:
    """Those that a batch system or `taskset` has granted."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")  # not every site binds a job to its cores
    return min(count, int(granted)) if granted.isdecimal() else count


def default_threads() -> int:
    """What torch starts with: $OMP_NUM_THREADS, or else the physical cores."""
    import psutil

    asked = os.environ.get("OMP_NUM_THREADS", "")
    wanted = int(asked) if asked.isdecimal() else psutil.cpu_count(logical=False)
    return min(wanted or usable_cpus(), usable_cpus())


def idle_threads() -> int:
    """No more than the cores that are free now. A thread that must wait for one holds up all the others."""
    import psutil

    if (wanted := default_threads()) == 1:
        return 1
    idle = sum(1 - percent / 100 for percent in psutil.cpu_percent(0.1, percpu=True))
    return max(1, min(wanted, round(idle)))


@contextmanager
def process_restored() -> Iterator[None]:
    """Undo what libraries do to a process when they are imported or started."""
    environment, path = dict(os.environ), list(sys.path)
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    levels = {logger: logger.level for logger in loggers if isinstance(logger, logging.Logger)}
    with signal_handlers_restored(), patch.object(sys, "excepthook", sys.excepthook), _no_compiler_cache():
        try:
            yield
        finally:
            sys.path[:] = path
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update({name: value for name, value in environment.items() if os.environ.get(name) != value})
            for logger, level in levels.items():
                if logger.level != level:
                    logger.setLevel(level)


@contextmanager
def _no_compiler_cache() -> Iterator[None]:
    """Torch's optimizers and exports call on its compiler, which makes itself a folder that nothing here uses."""
    try:
        cache = Path(tempfile.gettempdir(), f"torchinductor_{getpass.getuser()}")
    except OSError, KeyError:  # a container's user may have no name
        cache = Path()
    existed = cache.exists()
    try:
        yield
    finally:
        if not existed:
            with suppress(OSError):  # it is not there, or someone has put it to use
                cache.rmdir()


@contextmanager
def log_level(name: str, level: int) -> Iterator[None]:
    logger = logging.getLogger(name)
    before = logger.level
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.setLevel(before)


def set_handler(number: int, handler: Any) -> None:
    """Only the main thread gets signals, and only it may say what they do."""
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(number, handler)


@contextmanager
def signal_handlers_restored() -> Iterator[None]:
    handlers = {number: signal.getsignal(number) for number in HANDLED}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            set_handler(number, handler)


@contextmanager
def terminations_as_interrupts() -> Iterator[None]:
    """A signal that would end the process at once acts as Ctrl-C instead, and ends it after the block."""
    received: list[int] = []

    def interrupt(number: int, frame: Any) -> None:
        if not received:  # a second one must not cut the saving short
            received.append(number)
            handler = signal.getsignal(signal.SIGINT)
            (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    unhandled = [number for number in TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        set_handler(number, interrupt)
    try:
        yield
    finally:
        for number in unhandled:
            if signal.getsignal(number) is interrupt:
                set_handler(number, signal.SIG_DFL)
        if received:
            raise Terminated(128 + received[0]) from None
