"""Reading TOML configs, and merging them with overrides."""

import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from islands.core.errors import InputError

type Config = dict[str, Any]
MAX_CONFIG_BYTES = 50_000_000
PATH_KEYS = {
    "source": (),
    "start_from": (),
    "import_from": (),
    "data.negatives": (),
    "noise.source": ("white",),
}
"""The settings that hold a path or a list of paths, each with the keywords that it also takes."""


def list_builtin_configs() -> dict[str, Path]:
    """Return the path of each config that is installed with the package, by name."""
    return {path.stem: path for path in sorted(Path(str(files("configs"))).glob("*.toml"))}


def load_config(
    config: Mapping[str, Any] | str | Path | None, *overrides: Mapping[str, Any]
) -> Config:
    """Merge a config with its overrides, and make its paths absolute.

    Args:
        config: Tables, a TOML file or a built-in config's name. A file's paths are relative to it.
        overrides: Tables that take precedence, the last one most.

    Returns:
        The merged tables.

    Raises:
        InputError: The file is missing, or is not valid TOML.
    """
    override = _resolve_paths(merge_configs(*overrides), Path.cwd())
    if not isinstance(config, str | Path):
        return merge_configs(_resolve_paths(merge_configs(config or {}), Path.cwd()), override)
    builtin_path = list_builtin_configs().get(str(config).lower())
    path = builtin_path or Path(config).expanduser().absolute()
    base = _read_config(path, str(config))
    if builtin_path and "time" in override:
        base.pop("budget", None)  # A user's time limit replaces a built-in budget.
    tables = {name: base.get(name) for name in ("islands", "space")}
    if "fitness" in base or any(":" in str(value) for _, value in flatten_config(tables)):
        base.setdefault("import_from", ".")
    return merge_configs(_resolve_paths(base, path.parent), override)


def parse_assignment(text: str) -> Config:
    """Parse `a.b=1` as nested tables. A value that is not valid TOML is a string.

    Raises:
        InputError: `text` has no key or no equals sign.
    """
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set {text}: write it as KEY=VALUE, such as migration.interval=10.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError, RecursionError:
        parsed = {"true": True, "false": False}.get(value.lower(), value)
    for part in reversed(key.split(".")):
        parsed = {part: parsed}
    return dict(parsed)


def merge_configs(*configs: Mapping[str, Any]) -> Config:
    """Return `configs` merged table by table. Later values win, and None values are ignored."""
    result: Config = {}
    for config in configs:
        for key, value in config.items():
            if isinstance(value, Mapping):
                previous = result.get(key)
                if value := merge_configs(previous if isinstance(previous, dict) else {}, value):
                    result[key] = value
            elif value is not None:
                result[key] = str(value) if isinstance(value, Path) else value
    return result


def flatten_config(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every value of `config` with its dotted key, which starts with `prefix`."""
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten_config(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _read_config(path: Path, name: str) -> Config:
    if not path.is_file():
        choices = ", ".join(list_builtin_configs())
        raise InputError(f"There is no config {name!r}. Give a TOML file, or one of {choices}.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{name} exceeds the limit of {MAX_CONFIG_BYTES:,} bytes for a config.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError, OSError) as error:
        raise InputError(f"{name} is not valid TOML: {error}.") from None


def _resolve_paths(config: Config, directory: Path) -> Config:
    for dotted_key, keywords in PATH_KEYS.items():
        table_name, _, key = dotted_key.rpartition(".")
        table = config.get(table_name) if table_name else config
        if isinstance(table, dict) and key in table:
            table[key] = _resolve_path(table[key], directory, keywords)
    return config


def _resolve_path(value: Any, directory: Path, keywords: tuple[str, ...]) -> Any:
    if isinstance(value, list | tuple):
        return [_resolve_path(item, directory, keywords) for item in value]
    if not isinstance(value, str | Path):
        return value  # Validation reports it.
    keyword = str(value).lower()
    return keyword if keyword in keywords else str(directory / Path(value).expanduser())
