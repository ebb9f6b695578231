"""A description of how a corpus or a table was read."""

from collections.abc import Mapping

from cli.output.formatting import format_names
from cli.output.terminal import print_line
from recognizer.dataset import Dataset

MAX_NAMES = 8
MAX_VERBOSE_NAMES = 200


def print_dataset(dataset: Dataset, verbose: bool, has_features: bool = True) -> None:
    """Print the size, split and warnings of `dataset`; if `verbose`, its names and samples too.

    `has_features` is False for a matcher that reads the audio instead of the dataset's frames.
    """
    feature_names = dataset.feature_names if has_features else ()
    search, held_out, speakers = dataset.search, dataset.held_out, dataset.speaker_names
    search_speakers, held_out_speakers = map(dataset.get_speaker_names, (search, held_out))
    unit = "files" if dataset.front_end else "rows"
    print_line(
        f"Found {len(search) + len(held_out):,} {unit}, {len(dataset.vocabulary):,} words and "
        f"{f'{len(speakers):,}' if speakers else 'no'} speakers"
        + (f"; {len(feature_names):,} features." if feature_names else "."),
        "bold",
    )
    if not len(held_out):
        print_line("Nothing is held out, so every score will be optimistic.")
    elif speakers:
        print_line(
            f"Searching on {len(search_speakers)} speakers, "
            f"and holding out {len(held_out_speakers)}."
        )
    else:
        print_line(f"Searching on {len(search):,} {unit}, and holding out {len(held_out):,}.")
    for note in dataset.notes:
        print_line(note, "yellow")
    _print_skipped(dataset.skipped, MAX_VERBOSE_NAMES if verbose else MAX_NAMES)
    if not verbose:
        return
    for title, names in (
        ("Words", dataset.vocabulary),
        ("Search speakers", search_speakers),
        ("Held-out speakers", held_out_speakers),
        ("Features", feature_names),
    ):
        if names:
            print_line(f"{title}: {format_names(names, MAX_VERBOSE_NAMES)}")
    for path, word, speaker in dataset.examples:
        suffix = f", speaker {speaker}" if speaker else ""
        print_line(f"  {path}  ->  word {word}{suffix}", wrap=False)


def _print_skipped(reasons: Mapping[str, str], max_count: int) -> None:
    for path, reason in list(reasons.items())[:max_count]:
        print_line(f"Skipped {path}: {reason}", "yellow")
    if (remaining_count := len(reasons) - max_count) > 0:
        print_line(f"Skipped {remaining_count:,} more; a run lists all in skipped.csv.", "yellow")
