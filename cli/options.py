"""Argument and option types that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def expand_home(path: Path | None) -> Path | None:
    """Return `path` with a leading `~` expanded, which a shell omits in `--out=~/run`."""
    try:
        return path and path.expanduser()
    except RuntimeError:  # There is no such user, so `~name` is a file name.
        return path and path.absolute()


def create_option(help: str, metavar: str | None = None, *names: str) -> Any:
    """Return an option with the text `help`. Without `names`, its parameter's name is used."""
    return Option(*names, help=help, metavar=metavar, show_default=False)


def create_path_option(help: str, metavar: str) -> Any:
    """Return an option for one path, with the text `help`."""
    return Option(help=help, metavar=metavar, show_default=False, callback=expand_home)


def create_path_argument(help: str, metavar: str) -> Any:
    """Return an argument for one path, with the text `help`."""
    return Argument(help=help, metavar=metavar, callback=expand_home)


RunDirectory = Annotated[Path, create_path_argument("A run directory.", "RUN")]
ModelPath = Annotated[Path, create_path_argument("A file from `islands export`.", "MODEL")]

Assignments = Annotated[
    list[str] | None, create_option("Override one setting. Repeatable.", "KEY=VALUE", "--set")
]
Budget = Annotated[int | None, create_option("Stop at this total number of evaluations.", "N")]
Time = Annotated[str | None, create_option("Stop after this time, such as 90s or 10m.", "DURATION")]
Workers = Annotated[
    int | None, create_option("Number of Ray actors. Default: one per core. 0: no Ray.", "N")
]
Address = Annotated[
    str | None, create_option("Join this Ray cluster. Default: RAY_ADDRESS.", "HOST:PORT")
]

Threshold = Annotated[
    float | None,
    create_option("The least confidence to accept, from 0 to 1. Default: the model's.", "T"),
]

Pattern = Annotated[
    str | None,
    create_option("Where paths hold the word and speaker: '*/{speaker}/{word}_*'.", "PATTERN"),
]
Exclude = Annotated[list[str] | None, create_option("Skip matching files. Repeatable.", "GLOB")]
Label = Annotated[str | None, create_option("The table column that holds the class.", "COLUMN")]
Group = Annotated[str | None, create_option("The table column that holds the speaker.", "COLUMN")]
Negatives = Annotated[
    Path | None, create_option("Audio that contains no word of the vocabulary.", "DIR")
]
Noise = Annotated[list[str] | None, create_option("Noise to add. Repeatable.", "FILE|DIR|white")]
Snr = Annotated[
    str | None, create_option("The SNR of --noise in dB, or a range such as 0:20.", "DB[:DB]")
]


def create_source_config(
    pattern: Pattern,
    exclude: Exclude,
    label: Label,
    group: Group,
    negatives: Negatives,
    noise: Noise,
    snr: Snr,
) -> dict[str, Any]:
    """Return the config tables `data` and `noise` for the options of those names."""
    data = {"pattern": pattern, "exclude": exclude or None, "label": label, "group": group}
    return {
        "data": data | {"negatives": negatives},
        "noise": {"source": noise or None, "snr_db": snr},
    }
