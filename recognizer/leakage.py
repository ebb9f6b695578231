"""Whether an earlier run's genomes were selected on data that this run holds out."""

from typing import Any

from recognizer.corpus.names import format_names, normalize_speaker_id
from recognizer.dataset import Dataset


def find_start_run_leak(
    dataset: Dataset, fingerprint: dict[str, str], summary: dict[str, Any]
) -> str | None:
    """Return why a run's genomes could inflate the held-out accuracy on `dataset`, or None.

    Args:
        dataset: The data of the new run.
        fingerprint: The earlier run's fingerprint.
        summary: The earlier run's `summary.json`; empty if it did not finish.
    """
    is_same_split = all(
        fingerprint.get(key) == dataset.fingerprint[key] for key in ("labels", "split")
    )
    if is_same_split or "split" not in fingerprint or not len(dataset.held_out):
        return None
    fix = "Use that run's data.held_out, data.split_seed and data.fold, or set data.held_out=0."
    searched = (summary.get("data") or {}).get("search_speakers")
    if not searched or not dataset.speaker_names:
        return f"its split differs, so it may have searched on rows that are now held out. {fix}"
    held_out = set(map(normalize_speaker_id, dataset.get_speaker_names(dataset.held_out)))
    if leaked := [name for name in searched if normalize_speaker_id(name) in held_out]:
        return f"it searched on {format_names(leaked)}, now held out. {fix}"
    return None
