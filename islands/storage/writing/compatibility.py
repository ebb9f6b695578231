"""The checks before a resume: the settings and the problem must be those of the launch."""

from pathlib import Path
from typing import Any

from islands.core.config import PATH_KEYS, Config, flatten_config, merge_configs
from islands.core.errors import InputError
from islands.problems.base import Problem
from islands.search.plan import SearchPlan
from islands.storage.format import layout
from islands.storage.format.schema import FINGERPRINT_VERSION

CHANGEABLE_PREFIXES = (
    "budget",
    "time",
    "evaluation.",
    "fitness",
    "initial",
    "is_valid",
    *PATH_KEYS,
)
"""The settings that a resume may change. Paths may move, as fingerprints cover their content."""


def get_run_config(plan: SearchPlan) -> Config:
    """Return the content of `config.toml` for `plan`."""
    return merge_configs(plan.settings.model_dump(mode="json"), plan.problem.get_settings())


def get_fixed_settings(plan: SearchPlan) -> dict[str, Any]:
    """Return the settings of `plan` that a resume must not change, by dotted key."""
    config = get_run_config(plan) | {"island order": list(plan.settings.islands)}
    if parameters := plan.settings.space.parameters:
        config["parameter order"] = list(parameters)
    if objectives := plan.settings.objectives:
        config["objective order"] = list(objectives)
    return {
        k: value for k, value in flatten_config(config) if not k.startswith(CHANGEABLE_PREFIXES)
    }


def check_settings(directory: Path, plan: SearchPlan) -> None:
    """Compare the settings of `plan` with those of the run in `directory`.

    A setting that the run predates must have its default. One of the problem's own is left to
    the fingerprint.

    Raises:
        InputError: A fixed setting differs.
    """
    stored, current = layout.read_manifest(directory).settings, get_fixed_settings(plan)
    non_default = dict(flatten_config(plan.settings.model_dump(exclude_defaults=True)))
    for key in [*stored, *(key for key in current if key in non_default)]:
        expected, actual = stored.get(key), current.get(key)
        if expected != actual:
            raise InputError(
                f"Cannot resume {directory}: {key} is {actual!r:.80}, expected {expected!r:.80}. "
                "Restore that setting, or use another output directory."
            )


def check_fingerprint(directory: Path, problem: Problem) -> None:
    """Compare the fingerprint of `problem` with that of the run in `directory`.

    Raises:
        InputError: Code or data that scores depend on has changed.
    """
    manifest = layout.read_manifest(directory)
    is_current = manifest.fingerprint_version == FINGERPRINT_VERSION
    current = problem.fingerprint() if is_current else problem.compute_fingerprint_v1()
    mutated_paths = set(manifest.mutated_paths)
    mutated_containers = tuple(f"{path}." for path in mutated_paths)  # They may lose entries.
    if changed := [
        path.removesuffix(".(code)")
        for path, digest in manifest.fingerprint.items()
        if path not in mutated_paths
        and current.get(path, digest if path.startswith(mutated_containers) else None) != digest
    ]:
        raise InputError(
            f"The {' and the '.join(list(dict.fromkeys(changed))[:4])} changed since {directory} "
            "was launched, so its scores are no longer valid. Undo the change, or use another "
            "output directory."
        )


def exclude_mutated_variables(
    directory: Path, before: dict[str, str], after: dict[str, str]
) -> None:
    """Stop checking what the fitness itself mutates, such as a call counter.

    Args:
        directory: The run directory.
        before: The fingerprint before the search.
        after: The fingerprint after it.
    """
    if paths := {path for path, digest in before.items() if after.get(path, digest) != digest}:
        manifest = layout.read_manifest(directory)
        manifest.mutated_paths = sorted({*paths, *manifest.mutated_paths})
        layout.write_json(directory, layout.MANIFEST, manifest)
