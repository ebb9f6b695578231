"""The settings of a launch, from a config and options or from a stored run."""

from pathlib import Path

from islands.core.config import (
    Config,
    flatten_config,
    list_builtin_configs,
    load_config,
    merge_configs,
    parse_assignment,
)
from islands.core.errors import InputError
from islands.core.section import validate_settings
from islands.search.settings.search import Settings
from islands.storage.format.layout import MANIFEST
from islands.storage.reading.run import Run
from recognizer.corpus import is_feature_table
from recognizer.matchers.tdnn.inference.tdnn import NAME as TDNN
from recognizer.settings import SpeechSettings

DEMO_RECOGNIZER = {"steps": 1_000, "max_bytes": 6_000}
DEMO_BUDGET = 50
"""The demo is a short search for a small model."""


class LaunchSettings(Settings, SpeechSettings):
    """All settings that a config can hold."""

    def get_search_settings(self) -> Settings:
        """Return the settings without those of the recognizer."""
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})


def create_settings(
    source: Path | None,
    config: str | None,
    assignments: list[str],
    overrides: Config,
    resumed_directory: Path | None = None,
) -> LaunchSettings:
    """Merge a config with the command line.

    Args:
        source: The data, or a TOML file that takes the place of `config`.
        config: The name of a built-in config or a path. Default: "default".
        assignments: `KEY=VALUE` strings, which override the config.
        overrides: The values of other options, which override both. None values are ignored.
        resumed_directory: A directory that may hold a run to continue, with its own matcher.

    Raises:
        InputError: A setting is invalid, or the arguments conflict.
    """
    if source and source.suffix.lower() == ".toml":
        if config:
            raise InputError(f"Both {source} and --config {config} are configs. Give only one.")
        source, config = None, str(source)
    config = config or "default"
    layers = [*map(parse_assignment, assignments), overrides, {"source": source}]
    merged = load_config(config, *layers)
    is_default = config.lower() == "default"
    if "fitness" not in merged and (is_default or "islands" not in load_config(config)):
        own = load_config(None, *layers) if is_default else merged
        merged = merge_configs(_load_defaults(own, resumed_directory, is_default), own)
    is_user_file = config.lower() not in list_builtin_configs() and not assignments
    settings = validate_settings(LaunchSettings, merged, config if is_user_file else "")
    if settings.fitness and settings.source:
        raise InputError(
            f"The config sets fitness = {settings.fitness!r}, so it cannot take the source "
            f"{settings.source}. Remove one of them."
        )
    return settings


def _load_defaults(own: Config, resumed_directory: Path | None, is_whole: bool) -> Config:
    """Return the built-in config under the user's `own` settings, which name no islands."""
    if not _selects_tdnn(own, resumed_directory):
        defaults = load_config("default", {"time": own.get("time")})
        return defaults if is_whole else {key: defaults.get(key) for key in ("islands", "budget")}
    defaults = load_config("neural", {"time": own.get("time")})
    if "source" not in own:
        defaults["recognizer"] |= DEMO_RECOGNIZER
        defaults |= {"budget": DEMO_BUDGET} if "budget" in defaults else {}
    return defaults


def _selects_tdnn(own: Config, resumed_directory: Path | None) -> bool:
    """Return whether the source is audio, and no setting or stored run implies another matcher."""
    values = dict(flatten_config(own))
    if resumed_directory and (resumed_directory / MANIFEST).exists():
        values = dict(flatten_config(Run(resumed_directory).config)) | values
    if matcher := values.get("recognizer.matcher"):
        return str(matcher).lower() == TDNN
    if "space" in own or {"recognizer.features", "recognizer.outputs"} & set(values):
        return False
    settings = validate_settings(
        SpeechSettings, {key: own[key] for key in ("source", "data") if key in own}
    )
    return not is_feature_table(settings.source, settings.data)


def load_run_settings(
    run_directory: Path, budget: int | None = None, time: str | None = None
) -> LaunchSettings:
    """Return the settings stored in `run_directory`, with a new `budget` or `time` limit.

    Raises:
        InputError: The directory holds no run, or a limit is invalid.
    """
    run = Run(run_directory)
    config = merge_configs(run.config, {"budget": budget, "time": time})
    if time and not budget and run.summary.get("stop_reason") == "budget":
        del config["budget"]  # The budget is exhausted and would stop the run at once.
    if budget and not time:
        config.pop("time", None)
    return restore_implied_settings(validate_settings(LaunchSettings, config), run_directory)


def restore_implied_settings(settings: LaunchSettings, run_directory: Path) -> LaunchSettings:
    """Return `settings` with two values of the run in `run_directory`, unless they set them.

    Release 0.1.0 stored no `data.layout`, and read every directory by its paths. A `tdnn` run that
    stores no `recognizer.word_hmms` had none.
    """
    if not (run_directory / MANIFEST).is_file():
        return settings
    stored, data, recognizer = Run(run_directory).config, settings.data, settings.recognizer
    if "layout" not in data.model_fields_set:
        data = data.model_copy(update={"layout": stored.get("data", {}).get("layout", "paths")})
    if recognizer.matcher == TDNN and recognizer.word_hmms is None:
        has_hmms = stored.get("recognizer", {}).get("word_hmms", False)
        recognizer = recognizer.model_copy(update={"word_hmms": has_hmms})
    return settings.model_copy(update={"data": data, "recognizer": recognizer})
