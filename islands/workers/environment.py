"""The environment in which Ray is started or joined, and the code that is sent to its workers."""

import os
import secrets
import shutil
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from islands.core.errors import InputError
from islands.core.imports import PROJECT_PACKAGES, PROJECT_ROOT, is_user_module

CLIENT_SCHEME = "ray://"
CONNECT_TIMEOUT_SECONDS = 4
AUTH_TOKEN = secrets.token_hex(32)
IMPORT_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}


def get_private_variables() -> dict[str, str]:
    """Return the variables for a loopback-only Ray whose workers import what this process does."""
    return IMPORT_VARIABLES | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # It selects loopback on Linux too.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": AUTH_TOKEN,
        "RAY_worker_niceness": "0",  # Ray's default starves workers on a busy machine.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
    }


def get_thread_variables(cpus: float) -> dict[str, str]:
    """Return the environment variables that size a worker's thread pools for `cpus`."""
    libraries = ("OMP", "OPENBLAS", "MKL", "NUMBA")
    names = [*(f"{library}_NUM_THREADS" for library in libraries), "POLARS_MAX_THREADS"]
    return dict.fromkeys(names, str(max(1, int(cpus))))


def get_sklearn_config() -> dict[str, Any]:
    """Return this process's `sklearn.get_config()`, or nothing if scikit-learn is not in use."""
    return dict(sys.modules["sklearn"].get_config()) if "sklearn" in sys.modules else {}


@contextmanager
def set_variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set the environment variables in `values` until the block ends."""
    previous = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def create_temporary_directory() -> TemporaryDirectory[str]:
    """Return a private directory with a short path: Ray's socket names allow only 45 bytes."""
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    return TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True)


def resolve_address(address: str | None) -> str | None:
    """Return the cluster that `address` or else RAY_ADDRESS names, or None for a private Ray."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address  # `local` is Ray's name for a new one.


def check_address(address: str) -> None:
    """Verify that something listens at `address`, because Ray would wait there for minutes.

    Raises:
        InputError: The address is malformed, or the connection failed.
    """
    if address == "auto":
        return
    host, _, port = address.removeprefix(CLIENT_SCHEME).rpartition(":")
    if "://" in host or not host or not port.isdecimal() or int(port) > 65_535:
        raise InputError(
            f"The address is {address!r}. On one of the cluster's nodes, use `auto` or the head "
            "node's HOST:PORT, such as head:6379. Elsewhere, use ray://HOST:10001."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. "
            "Check --address or RAY_ADDRESS, and that the head node is up."
        ) from None


def copy_project_source(directory: Path) -> list[str]:
    """Copy the source of our imported packages to `directory`, and return the copies' paths."""
    for package in PROJECT_PACKAGES:
        if package in sys.modules and not is_user_module(package):
            for source in (PROJECT_ROOT / package).rglob("*.py*"):
                if source.suffix in (".py", ".pyi"):
                    target = directory / source.relative_to(PROJECT_ROOT)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)
    return [str(package) for package in directory.iterdir()]


def list_user_modules() -> list[Any]:
    """Return the imported modules that other machines cannot be expected to have."""
    modules = list(sys.modules.items())
    return [
        m for name, m in modules if getattr(m, "__name__", None) == name and is_user_module(name)
    ]
