"""References of the form `module:name`, and which modules are the user's own."""

import importlib
import importlib.util
import sys
import sysconfig
from functools import cache, reduce
from inspect import ismethod
from pathlib import Path
from types import ModuleType
from typing import Any

from islands.core.errors import InputError

PROJECT_PACKAGES = ("islands", "recognizer", "cli", "configs")
PROJECT_ROOT = Path(__file__).parents[2]


def get_reference(value: Any) -> str:
    """Return `module:name` for `value`. Angle brackets mark a name that cannot be imported."""
    name = getattr(value, "__qualname__", f"<{type(value).__name__}>")
    return f"{getattr(value, '__module__', None)}:{'<method>' if ismethod(value) else name}"


def get_import_root(value: Any) -> str | None:
    """Return the directory from which a user's `value` was imported, or None for a library's."""
    name = getattr(value, "__module__", None)
    file = getattr(sys.modules.get(name or ""), "__file__", None)
    if not name or not file or not is_user_module(name):
        return None
    return str(Path(file).absolute().parents[name.count(".") + file.endswith("__init__.py")])


def add_import_path(directory: Path) -> None:
    """Let `resolve_reference` find modules in `directory`. Installed ones take precedence."""
    if str(directory) not in sys.path:
        sys.path.append(str(directory))


def resolve_reference(reference: str) -> Any:
    """Import and return the object that `reference` names, as `module:name`.

    Raises:
        InputError: The reference is malformed, or its import failed.
    """
    module_name, _, name = reference.partition(":")
    if not name:
        raise InputError(f"{reference!r} names no function. Write it as module:function.")
    if module_name == "__main__" or "<" in name:
        raise InputError(
            f"{reference} is defined in the program that started this run, and cannot be "
            "imported. Run that program again with resume=True."
        )
    try:
        return reduce(getattr, name.split("."), _import_module(module_name.removesuffix(".py")))
    except Exception as error:
        raise InputError(f"Could not load {reference}: {type(error).__name__}: {error}") from error


def is_user_module(name: str | None) -> bool:
    """Return whether the module `name` is neither installed, nor Python's own, nor ours."""
    if name is None or name == "__main__":
        return name is not None
    if (module := sys.modules.get(name)) is not None:
        attributes = getattr(module, "__dict__", {})
        location = attributes.get("__file__") or next(iter(attributes.get("__path__", ())), None)
    elif "." in name or not (spec := importlib.util.find_spec(name)):
        return True  # It was loaded from a file without being registered.
    else:
        search_path = spec.submodule_search_locations or ()
        location = spec.origin if spec.has_location else next(iter(search_path), None)
    return isinstance(location, str) and _is_user_path(location)


@cache
def _is_user_path(location: str) -> bool:
    path = Path(location)
    libraries = [sysconfig.get_path("stdlib"), *(PROJECT_ROOT / name for name in PROJECT_PACKAGES)]
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not is_installed and not any(path.is_relative_to(str(each)) for each in libraries)


def _import_module(name: str) -> ModuleType:
    add_import_path(Path.cwd())
    path = next(filter(Path.is_file, (Path(entry, f"{name}.py") for entry in sys.path)), None)
    if name not in PROJECT_PACKAGES or path is None:
        return importlib.import_module(name)
    # The user's file has the name of one of our packages, so it stays out of `sys.modules`.
    spec = importlib.util.spec_from_file_location(f"users_{name}", path)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
