"""Selects the pool of workers for a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from islands.core.errors import InputError
from islands.search.plan import SearchPlan
from islands.workers.environment import resolve_address
from islands.workers.pool import InProcessPool, Pool
from islands.workers.worker import limit_threads

MAX_LOCAL_WORKERS = 512
MAX_CLUSTER_WORKERS = 51_200


@contextmanager
def create_pool(plan: SearchPlan, workers: int | None, address: str | None) -> Iterator[Pool]:
    """Start the workers for `plan`.

    Args:
        plan: The run.
        workers: The number of Ray actors; 0 for this process, None for one per core.
        address: A Ray cluster to join. Default: RAY_ADDRESS, or else a private Ray.

    Yields:
        The pool.

    Raises:
        InputError: `workers` is out of range, or the cluster cannot be joined.
    """
    if workers == 0:
        if address or plan.settings.evaluation.timeout:
            option = "An address" if address else "evaluation.timeout"
            raise InputError(f"{option} needs workers, but workers is 0. Use 1 or more.")
        with limit_threads(plan.settings.evaluation.cpus):
            yield InProcessPool(plan)
        return
    address = resolve_address(address)
    max_workers = MAX_CLUSTER_WORKERS if address else MAX_LOCAL_WORKERS
    if workers is not None and not 0 < workers <= max_workers:
        raise InputError(f"workers is {workers}. Use 0 to {max_workers}.")

    from islands.workers.ray_pool import create_ray_pool

    worker_plan = replace(plan, problem=plan.problem.get_worker_problem())
    with create_ray_pool(worker_plan, workers, address) as pool:
        yield pool
