"""Sentences and tables on a run of the neural matcher, for the terminal and the report."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cli.output.formatting import format_interval, format_percent

type Summary = dict[str, Any]
type Entry = dict[str, Any]

MAX_FRONT_ROWS = 10
MAX_PAIR_COUNT = 8
RETRAINING_NOTE = (
    "These figures were measured before the retraining on all speakers, which `export` does."
)
COLUMNS: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("bytes", "bytes", "{:,.0f}".format),
    ("macs", "MACs/s", "{:,.0f}".format),
    ("search", "validation", format_percent),
    ("held_out", "held out", format_percent),
    ("held_out_interval", "95%", format_interval),
    ("held_out_noisy", "in noise", format_percent),
    ("held_out_noisy_interval", "95%", format_interval),
)


def has_networks(summary: Summary) -> bool:
    """Return whether `summary` is of a finished run of the neural matcher, with a winner."""
    return "network" in (summary["best"] or {})


def format_network(entry: Entry) -> str:
    """Return the structure of the recognizer of `entry`."""
    network = (
        "{bands} bands mapped to {inputs} inputs, {channels} channels of {bits:.1f} bits, "
        "{blocks} blocks, {states} states a word, {steps:,} training steps"
    ).format(**entry["network"])
    if not (hmms := entry.get("word_hmms")):
        return network
    description = "word HMMs of {state_count} states and {feature_count} features in {bits} bits"
    return f"{network}, and {description.format(**hmms)}"


def format_network_headline(summary: Summary) -> list[str]:
    """Return the winner's accuracy and size, followed by its gain and the caveats."""
    best, data = summary["best"], summary["data"]
    size = f"{best['bytes']:,} bytes and {best['macs']:,} MACs a second"
    if best["held_out"] is None:
        return [
            f"Validation accuracy {format_percent(best['search'])}, with {size}.",
            "No data was held out, so expect a lower accuracy on new speakers.",
        ]
    clean, noisy = format_percent(best["held_out"]), format_percent(best["held_out_noisy"])
    lines = [f"Held-out accuracy {clean} clean and {noisy} in noise, with {size}."]
    if baseline := summary["baseline"]:
        lines.append(
            f"Against {baseline['name']} of that size, trained as long: "
            f"{_format_gain(best, 'gain')} clean; {_format_gain(best, 'gain_noisy')} in noise."
        )
    snr = " to ".join(f"{bound:g}" for bound in dict.fromkeys(data["snr_db"]))
    lines.append(f"The noise is {data['noise']}, at {snr} dB; a third of the clips reverberate.")
    if not data["speaker_independent"]:
        lines.append("The held-out data has no new speakers, so accuracy may be lower on those.")
    return [*lines, RETRAINING_NOTE]


def create_network_comparison(summary: Summary) -> list[list[str]]:
    """Return a header, the baseline, and the winner."""
    entries = {"baseline": summary["baseline"], "winner *": summary["best"]}
    return _create_table("", {name: entry for name, entry in entries.items() if entry}, True)


def create_size_table(summary: Summary) -> list[list[str]]:
    """Return a header and the front by ascending size; of many points, the best of each size."""
    front = sorted(summary["front"], key=lambda entry: entry["bytes"])
    limits = np.geomspace(front[0]["bytes"], front[-1]["bytes"] + 1, MAX_FRONT_ROWS)
    if len(front) > MAX_FRONT_ROWS:
        indices = np.searchsorted([entry["bytes"] for entry in front], limits + 0.5) - 1
        front = [front[index] for index in np.unique(indices)]
    return _create_table("id", {f"{entry['id']} {entry['kind']}": entry for entry in front}, False)


def create_confusion_table(summary: Summary) -> list[list[str]]:
    """Return a header, and the word pairs that the winner confuses most, in either direction."""
    words, best = summary["data"]["vocabulary"], summary["best"]
    clean, noisy = (np.array(best[key]) for key in ("confusion", "confusion_noisy"))
    clean, noisy = np.triu(clean + clean.T, 1), np.triu(noisy + noisy.T, 1)
    order = np.argsort(-(clean + noisy), axis=None, kind="stable")[:MAX_PAIR_COUNT]
    rows = [
        [f"{words[row]} / {words[column]}", str(clean[row, column]), str(noisy[row, column])]
        for row, column in zip(*np.unravel_index(order, clean.shape), strict=True)
        if clean[row, column] + noisy[row, column]
    ]
    return [["confused words", "clean errors", "errors in noise"], *rows]


def _format_gain(best: Entry, key: str) -> str:
    bounds = best[f"{key}_interval"]
    if not bounds:
        return f"{100 * best[key]:+.1f} points (one speaker gives no interval)"
    verdict = "within noise" if bounds[0] <= 0 <= bounds[1] else "beyond noise"
    return f"{100 * best[key]:+.1f} points (95%: {format_interval(bounds, '+')}, {verdict})"


def _create_table(title: str, entries: dict[str, Entry], has_intervals: bool) -> list[list[str]]:
    columns = [
        column
        for column in COLUMNS
        if any(entry.get(column[0]) is not None for entry in entries.values())
        and (column[0] != "macs" if has_intervals else column[2] is not format_interval)
    ]
    rows = [
        [name, *(format_value(entry[key]) for key, _, format_value in columns)]
        for name, entry in entries.items()
    ]
    return [[title, *(header for _, header, _ in columns)], *rows]
