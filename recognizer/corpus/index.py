"""The index of a source: each item's word, speaker and side, before any audio is decoded."""

from dataclasses import dataclass, field
from pathlib import Path

from islands.core.errors import InputError
from recognizer.audio.clips import Clip
from recognizer.audio.files import RESERVED_NAME
from recognizer.audio.segments import Segment
from recognizer.corpus.names import (
    find_canonical_spellings,
    format_names,
    normalize_name,
    normalize_speaker_id,
)

MAX_FAULTY_FRACTION = 0.05
UNKNOWN_LABEL = "_unknown_"
NOISE_LABELS = ("_background_noise_", "_noise_", "_silence_")


@dataclass(slots=True)
class Item:
    """A recording, a segment of one, or a row of a table.

    Attributes:
        name: The relative path, the segment's name, or the row's name.
        word: The label.
        speaker: None if unknown.
        held_out: None until the split, unless the source has its own.
        row: The index of its frames.
        segment: Set if the item is a part of a file.
    """

    name: str
    word: str
    speaker: str | None
    held_out: bool | None = None
    row: int = 0
    segment: Segment | None = None

    @property
    def path(self) -> str:
        """The audio file's path, relative to `CorpusIndex.directory`."""
        return self.segment.path if self.segment else self.name


@dataclass
class CorpusIndex:
    """The items of a source. Loading removes those that a run cannot use.

    Attributes:
        source: The path to name in errors.
        directory: The base of the items' paths; None for a feature table.
        items: The utterances of words.
        negatives: Other speech and sounds.
        background_noise: Noise and silence.
        faulty: The cause for each unreadable, empty, silent or misnamed file, by name.
        unused: The reason for each valid item that was removed, by name.
        notes: Warnings for the user, one sentence each.
        is_split_optional: Whether an unusable split of the source is replaced, not refused.
    """

    source: Path
    directory: Path | None
    items: list[Item] = field(default_factory=list)
    negatives: list[Item] = field(default_factory=list)
    background_noise: list[Item] = field(default_factory=list)
    faulty: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_split_optional: bool = True

    @property
    def has_speakers(self) -> bool:
        return any(item.speaker is not None for item in self.items)

    @property
    def has_split(self) -> bool:
        return any(item.held_out is not None for item in self.items)

    def get_clip(self, item: Item) -> Clip:
        """Return the audio of `item`. The source must not be a feature table."""
        assert self.directory is not None
        return Clip(self.directory / item.path, item.segment)

    def add_item(self, item: Item) -> None:
        """Append `item` to the list that its label selects. Other reserved labels are ignored."""
        if not RESERVED_NAME.fullmatch(item.word):
            self.items.append(item)
        elif item.word.casefold() == UNKNOWN_LABEL:
            self.negatives.append(item)
        elif item.word.casefold() in NOISE_LABELS:
            self.background_noise.append(item)

    def remove_items(self, reasons: dict[str, str]) -> None:
        """Remove the items that `reasons` names, and record the reasons in `unused`."""
        self.unused |= reasons
        self.items = [item for item in self.items if item.name not in reasons]

    def check_fault_count(self, total_count: int, fix: str) -> None:
        """Raise `InputError`, which ends in `fix`, if too many of `total_count` are faulty."""
        if len(self.faulty) > MAX_FAULTY_FRACTION * total_count:
            examples = sorted(self.faulty.items())[:5]
            raise InputError(
                f"{self.source}: at least {len(self.faulty):,} of {total_count:,} files cannot be "
                f"used, and at most {MAX_FAULTY_FRACTION:.0%} may be skipped. Among them:\n"
                + "".join(f"  {name}: {cause}\n" for name, cause in examples)
                + fix
            )

    def merge_spellings(self) -> None:
        """Merge names that differ only in Unicode form, outer spaces or letter case.

        Words of one letter keep their case, which distinguishes phonetic labels. Speaker IDs also
        merge across separators, accents and zero padding.
        """
        speaker_names = (item.speaker for item in self.items if item.speaker)
        speakers = find_canonical_spellings(speaker_names, normalize_speaker_id)
        words = find_canonical_spellings((item.word for item in self.items), str.casefold)
        if aliases := [f"{a!r} is {b!r}" for a, b in speakers.items() if normalize_name(a) != b]:
            self.notes.append(f"Spellings of one speaker are merged: {format_names(aliases, 3)}.")
        for item in self.items:
            item.speaker = speakers.get(item.speaker or "")
            item.word = words[item.word] if item.word[1:] else normalize_name(item.word)
