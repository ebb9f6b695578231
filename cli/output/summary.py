"""Sentences and tables that describe a run's summary, for the terminal and the report."""

from typing import Any

from cli.output.formatting import format_interval, format_names, format_percent
from cli.output.networks import create_network_comparison, format_network_headline, has_networks
from islands.runtime.display.status import format_duration, format_number

type Summary = dict[str, Any]
type Entry = dict[str, Any]
"""One genome or baseline of a summary."""

MAX_FEATURE_NAMES = 60
STOP_REASONS = {
    "budget": "the evaluation budget was reached",
    "time": "the time limit was reached",
    "generations": "the generation limit was reached",
    "target": "the target fitness was reached",
    "stagnation": "the stagnation limit was reached",
    "exhausted": "the space is exhausted",
    "completed": "every strategy has finished",
    "callback": "the callback returned True",
    "closed": "the Optimizer was closed",
    "interrupted": "interrupted",
    "failed": "every evaluation failed",
}


def format_stop_reason(summary: Summary) -> str:
    """Return why the run of `summary` stopped, and after how many evaluations."""
    failures = f", of which {summary['failed']:,} failed" if summary["failed"] else ""
    evaluations = f"{summary['evaluations']:,} evaluations"
    if not summary["stop_reason"]:
        return f"This run has not finished. It has {evaluations}{failures}."
    duration = format_duration(summary["search_seconds"])
    reason = STOP_REASONS[summary["stop_reason"]]
    return f"Stopped: {reason}. {evaluations} in {duration}{failures}."


def format_headline(summary: Summary) -> list[str]:
    """Return the main result of `summary`, followed by its caveats."""
    best, baseline, data = summary["best"], summary["baseline"], summary["data"]
    if not best:
        return ["No feasible genome has a score yet."]
    if has_networks(summary):
        return format_network_headline(summary)
    if not baseline:
        lines = [f"Best fitness {format_number(best['fitness'])}, at memo id {best['id']}."]
        if bounds := best.get("interval"):
            interval = " to ".join(map(format_number, bounds))
            lines.append(f"It is the mean of {best['evaluations']} evaluations (95%: {interval}).")
        return lines
    key = "search" if best["held_out"] is None else "held_out"
    scores = (
        f"{format_percent(best[key])}, against {format_percent(baseline[key])} "
        f"for {baseline['name']}."
    )
    if best["held_out"] is None:
        return [
            f"Search accuracy {scores}",
            "No data was held out, so expect a lower accuracy on new speakers.",
        ]
    lines = [f"Held-out accuracy {scores}", _format_gain(best, data)]
    if not data["speaker_independent"]:
        lines.append("The speakers are unknown, so accuracy may be lower on new speakers.")
    return lines


def format_features(entry: Entry, max_count: int = MAX_FEATURE_NAMES) -> str:
    """Return at most `max_count` feature names of `entry`, by descending weight if it has any."""
    names = entry["features"]
    if "weights" in entry:
        pairs = sorted(zip(names, entry["weights"], strict=True), key=lambda pair: -pair[1])
        names = [f"{name} x{weight}" for name, weight in pairs]
    return format_names(names, max_count)


def format_sufficient_mask(summary: Summary) -> list[str]:
    """Return sentences on the smallest mask within one standard error of the best, if any."""
    entry = next((entry for entry in summary["front"] if entry["size"] == summary["enough"]), None)
    if not entry or not summary["enough"]:
        return []
    criterion = "within one standard error of" if "search_error" in entry else "that equals"
    lines = [
        f"Enough: the smallest mask {criterion} the best has {entry['size']} features: "
        f"{format_features(entry)}."
    ]
    baseline_bytes = (summary["baseline"] or {}).get("bytes_per_word")
    mask_bytes = entry.get("bytes_per_word")
    if baseline_bytes and mask_bytes and mask_bytes < baseline_bytes:
        lines.append(
            f"It stores {mask_bytes:,} bytes per word instead of {baseline_bytes:,}: "
            f"{1 - mask_bytes / baseline_bytes:.0%} less memory."
        )
    return lines


def create_comparison_table(summary: Summary) -> list[list[str]]:
    """Return a header, the baselines, and the best of each kind or, if more, of each group."""
    if has_networks(summary):
        return create_network_comparison(summary)
    baselines = get_baselines(summary)
    names, best_entries = [entry["name"] for entry in baselines], summary["groups"]
    if len(best_entries) <= len(summary["kinds"]):
        best_entries = {entry["kind"]: entry for entry in summary["kinds"]}
    for name, entry in best_entries.items():
        names.append(f"best {name}" + (" *" if entry["id"] == summary["best"]["id"] else ""))
    return _create_table(names, [*baselines, *best_entries.values()], bool(baselines))


def create_front_table(summary: Summary, front: list[Entry]) -> list[list[str]]:
    """Return a header and a row for each entry of `front`, a part of the front of `summary`."""
    markers = ["enough >" if entry["size"] == summary["enough"] else "" for entry in front]
    return _create_table(markers, front, bool(summary["baseline"]))


def get_baselines(summary: Summary) -> list[Entry]:
    """Return all baselines of `summary`, the main one first."""
    return [summary["baseline"], *summary["baselines"]] if summary["baseline"] else []


def _format_gain(best: Entry, data: dict[str, Any]) -> str:
    change, bounds = f"The change of {100 * best['gain']:+.1f} points", best["gain_interval"]
    if not bounds:
        return f"{change} may be noise: one held-out speaker gives no confidence interval."
    verdict = "within noise" if bounds[0] <= 0 <= bounds[1] else "beyond noise"
    speaker_count, utterance_count = len(data["held_out_speakers"]), data["held_out_utterances"]
    sample = f"{speaker_count} speakers" if speaker_count else f"{utterance_count:,} utterances"
    return f"{change} is {verdict} (95%: {format_interval(bounds, '+')}, over {sample})."


def _create_table(names: list[str], entries: list[Entry], is_accuracy: bool) -> list[list[str]]:
    columns: list[tuple[str, str, Any]] = [
        ("size", "size", str),
        ("search", "search", format_percent if is_accuracy else format_number),
        ("held_out", "held out", format_percent),
        ("held_out_interval", "95% interval", format_interval),
        ("clean_held_out", "clean", format_percent),
    ]
    columns = [each for each in columns if any(e.get(each[0]) is not None for e in entries)]
    rows = [
        [name, *(format_value(entry.get(key)) for key, _, format_value in columns)]
        for name, entry in zip(names, entries, strict=True)
    ]
    return [["", *(title for _, title, _ in columns)], *rows]
