"""Starts a private Ray, or joins a cluster. No other module imports Ray."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, chdir, contextmanager
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any

from islands.core.errors import InputError
from islands.workers import environment

logging.getLogger("ray.widgets.util").setLevel(logging.WARNING)  # Noisy in notebooks.
with environment.set_variables(environment.IMPORT_VARIABLES):
    import ray
    from ray import cloudpickle
    from ray._private import node, ray_constants
    from ray._private import worker as ray_driver

__all__ = ["cloudpickle", "join_cluster", "ray", "start_private_ray", "use_private_settings"]

JOIN_TIMEOUT_SECONDS = 10
CLIENT_JOIN_TIMEOUT_SECONDS = 60
"""Ray Client first starts a server process for the connection."""
STORE_BYTES = 2**30
INLINE_BYTES = 4 * 2**20
"""Tasks and results up to this size travel with their call, not through the object store."""
LOG_OPTIONS: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@contextmanager
def start_private_ray(worker_count: int, cpus: float) -> Iterator[None]:
    """Run a Ray on loopback for `worker_count` workers with `cpus` each, until the block ends."""
    system_config = {
        "max_direct_call_object_size": INLINE_BYTES,
        "enable_metrics_collection": False,
        "task_events_report_interval_ms": 0,  # Or an exit may wait for them.
        "preload_python_modules": ["islands.workers.ray_pool"],
    }
    with use_private_settings(), _manage_session() as directory:
        # Only Ray's processes keep these variables: numba raises if the driver's value changes.
        with environment.set_variables(environment.get_thread_variables(cpus)), chdir(directory):
            ray.init(
                "local",
                num_cpus=ceil(worker_count * cpus),
                object_store_memory=STORE_BYTES,
                include_dashboard=False,
                _temp_dir=directory,
                _system_config=system_config,
                **LOG_OPTIONS,
            )
        yield


@contextmanager
def join_cluster(address: str | None) -> Iterator[None]:
    """Connect to the cluster at `address` until the block ends, unless Ray is already connected.

    In the block, the user's modules are pickled by value, because other nodes lack them.

    Raises:
        InputError: The address is invalid, or the cluster refuses this process.
    """
    with ExitStack() as stack:
        for module in environment.list_user_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        if address and not ray.is_initialized():
            directory = stack.enter_context(_manage_session())
            with chdir(directory):
                _connect_driver(address, Path(directory, "source"))
        yield


@contextmanager
def use_private_settings() -> Iterator[None]:
    """Make any Ray that starts in the block use only loopback, and require a token."""
    with ExitStack() as stack:
        stack.callback(_reload_ray_config)
        stack.enter_context(environment.set_variables(environment.get_private_variables()))
        _reload_ray_config()
        stack.enter_context(_patch_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # The API server asks cloud metadata addresses about this machine, whatever the settings.
        # The monitors only slow the start: nothing autoscales, and workers' logs are not shown.
        for starter in ("start_api_server", "start_monitor", "start_log_monitor"):
            stack.enter_context(_patch_attribute(node.Node, starter, lambda *_, **__: None))
        yield


def _reload_ray_config() -> None:
    core: Any = ray._raylet
    core.Config.initialize("")
    core.AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _patch_attribute(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _manage_session() -> Iterator[str]:
    """Yield an empty directory to start Ray in, and shut Ray down after the block.

    Workers import from the directory that Ray starts in, so it must hold none of the user's files.
    """
    # Ray prints "A worker died" whatever the log level, across the live display.
    muted = _patch_attribute(ray_driver, "print_to_stdstream", lambda *_, **__: None)
    with environment.create_temporary_directory() as directory, muted:
        try:
            yield directory
        finally:
            if ray.is_initialized():
                ray.shutdown()


def _connect_driver(address: str, source_directory: Path) -> None:
    is_client = address.startswith(environment.CLIENT_SCHEME)
    if is_client and not find_spec("grpc"):
        raise InputError(f"The address {address} needs Ray Client. Install islands[cluster].")
    environment.check_address(address)
    runtime_env = {"py_modules": environment.copy_project_source(source_directory)}
    connection: Future[Any] = Future()

    def initialize_ray() -> None:
        try:
            connection.set_result(ray.init(address, runtime_env=runtime_env, **LOG_OPTIONS))
        except Exception as error:
            connection.set_exception(error)

    # ray.init has no timeout, and retries for minutes.
    threading.Thread(target=initialize_ray, daemon=True).start()
    timeout = CLIENT_JOIN_TIMEOUT_SECONDS if is_client else JOIN_TIMEOUT_SECONDS
    try:
        connection.result(timeout)
    except Exception as error:
        cause = " ".join(str(error).split()) or f"the connection timed out after {timeout} s."
        hint = "" if is_client else " From outside the cluster's nodes, use ray://HOST:10001."
        raise InputError(
            f"Could not join the Ray cluster at {address}: {cause}\nIt must run the same versions "
            "of Ray and Python as this machine, and have the same token (RAY_AUTH_TOKEN), if any."
            + hint
        ) from None
