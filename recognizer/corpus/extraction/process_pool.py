"""A parallel map over local processes that never outlive their parent."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

# PYTHONSAFEPATH keeps the modules in the user's working directory out of the workers.
ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONSAFEPATH"), "1"
)

_worker_function: Callable[[Any], Any]


def map_in_processes[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], process_count: int
) -> Iterator[Result]:
    """Apply a function in parallel. The caller needs no `__main__` guard.

    Args:
        function: Sent to each process once.
        tasks: Its arguments.
        process_count: The maximum number of processes. Below 2, none is started.

    Yields:
        The results, in order.
    """
    if process_count > 1:
        from joblib.externals import loky

        process_count = min(process_count, loky.cpu_count())
    if process_count < 2:
        yield from map(function, tasks)
        return
    pool = loky.ProcessPoolExecutor(
        process_count, initializer=_start_worker, initargs=(os.getpid(), function), env=ENVIRONMENT
    )
    try:
        # Not pool.map: on an early exit it cancels its futures, and then the shutdown hangs.
        futures = deque(pool.submit(_run_task, task) for task in tasks)
        while futures:
            yield futures.popleft().result()
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent_pid: int, function: Callable[[Any], Any]) -> None:
    """Store `function`, leave Ctrl-C to the parent, and exit if the parent is killed."""
    global _worker_function

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_task(task: Any) -> Any:
    return _worker_function(task)
