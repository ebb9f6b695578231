"""The files of a run directory, and how they are read and written."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec

from islands.core.errors import InputError
from islands.core.files import write_atomically
from islands.storage.format.schema import RUN_FORMAT, Manifest

TABLES = ("memo", "generations", "migrations")
CONFIG = "config.toml"
SUMMARY = "summary.json"
STATE = "state"
"""The directory for all that only a resume needs, and for temporary files."""
MANIFEST = f"{STATE}/run.json"
STATUS = f"{STATE}/status.json"
CHECKPOINT = f"{STATE}/checkpoint"
LOCK = f"{STATE}/lock"


def stage_file(directory: Path, name: str, sync: bool = True) -> AbstractContextManager[Path]:
    """Return `write_atomically` for the file `name` of a run `directory`.

    The temporary file is in `STATE`, because a stray file breaks a reader's scan of a table.
    """
    temporary_path = directory / STATE / f"{name.replace('/', '-')}.draft"
    return write_atomically(directory / name, temporary_path, sync)


def write_file(directory: Path, name: str, content: bytes, sync: bool = True) -> None:
    """Atomically write `content` to the file `name` of a run `directory`."""
    with stage_file(directory, name, sync) as path:
        path.write_bytes(content)


def write_json(directory: Path, name: str, value: Any, sync: bool = True) -> None:
    """Atomically write `value`, which may hold arrays and structs, as the JSON file `name`."""
    plain = msgspec.to_builtins(
        value, enc_hook=lambda each: getattr(each, "tolist", each.__repr__)()
    )
    write_file(directory, name, f"{json.dumps(plain, indent=1)}\n".encode(), sync)


def read_json[T](directory: Path, name: str, value_type: type[T]) -> T | None:
    """Return the JSON file `name` of a run `directory` as a `value_type`, or None if it is missing.

    Raises:
        InputError: The file is corrupt.
    """
    try:
        return msgspec.convert(json.loads((directory / name).read_bytes()), value_type)
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError as error:
        raise create_corruption_error(directory / name, error) from None


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of the run in `directory`.

    Raises:
        InputError: The directory holds no run, or a run of a newer format.
    """
    for name in (MANIFEST, SUMMARY):
        if (run_format := (read_json(directory, name, dict) or {}).get("format", 0)) > RUN_FORMAT:
            raise InputError(
                f"{directory} has run format {run_format}, and this version reads up to "
                f"{RUN_FORMAT}. Upgrade islands to open it."
            )
    if manifest := read_json(directory, MANIFEST, Manifest):
        return manifest
    cause = f"it has no {MANIFEST}" if directory.exists() else "there is no such directory"
    raise InputError(f"{directory} is not a run: {cause}. Give the --out of `islands launch`.")


def list_parts(directory: Path, table: str) -> list[Path]:
    """Return the Parquet files of `table` in a run `directory`, in order."""
    return sorted((directory / table).glob("[0-9]*.parquet"))


def create_corruption_error(path: Path, cause: object) -> InputError:
    """Return the error for the corrupt file at `path`, with its `cause`."""
    return InputError(f"{path} is damaged: {cause}. Restore it from a copy; nothing was changed.")
