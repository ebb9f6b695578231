"""A parallel `map` on the nodes of a Ray cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from islands.core.errors import RunError
from islands.workers import environment
from islands.workers.ray_session import join_cluster, ray

TASKS_PER_CPU = 2
MIN_PENDING_COUNT = 8
"""An autoscaling cluster without CPUs adds nodes only for pending tasks."""


def map_on_cluster[Item, Result](
    address: str, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items`, in order. Few items are in memory at a time.

    Args:
        address: The cluster. It is joined until the last result has been yielded.
        function: It is sent to each node once. It cannot read the driver's files.
        items: The arguments.

    Raises:
        InputError: The cluster cannot be joined.
        RunError: Ray could not complete a call. Exceptions of `function` propagate unchanged.
    """
    with join_cluster(address):
        runtime_env = {"env_vars": environment.get_thread_variables(1)}
        remote_call: Any = ray.remote(num_cpus=1, runtime_env=runtime_env)(_call_function)
        function_reference = ray.put(function)
        calls = (remote_call.remote(function_reference, item) for item in items)
        max_pending_count = int(TASKS_PER_CPU * ray.cluster_resources().get("CPU", 0))
        pending = deque(islice(calls, max(MIN_PENDING_COUNT, max_pending_count)))
        while pending:
            try:
                result = ray.get(pending.popleft())
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError as error:
                raise RunError(f"A task failed on the cluster at {address}:\n{error}") from None
            pending.extend(islice(calls, 1))
            yield result


def _call_function(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)
