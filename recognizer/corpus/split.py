"""Assigns items to the search or the held-out side, and removes words with too little data."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from islands.core.errors import InputError
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.names import format_names
from recognizer.corpus.settings import DataSettings

MAX_WORD_COUNT = 1_000
TRAIN_NAMES = ("train", "training", "search")
VALIDATION_NAMES = ("dev", "val", "valid", "validation")
TEST_NAMES = ("test", "testing", "eval", "held_out")
SPLIT_NAMES = (*TRAIN_NAMES, *VALIDATION_NAMES, *TEST_NAMES)


def get_held_out_flags(split_names: Sequence[str]) -> list[bool]:
    """Return whether each of `split_names` is held out: test or, if there is none, validation."""
    held_out_names = VALIDATION_NAMES if set(split_names).isdisjoint(TEST_NAMES) else TEST_NAMES
    return [name in held_out_names for name in split_names]


def drop_insufficient_speakers(index: CorpusIndex, data: DataSettings) -> None:
    """Clear the speakers of `index` if they are too few to be split as `data` requires."""
    speakers = sorted({item.speaker for item in index.items if item.speaker})
    holds_out = data.held_out and any(item.held_out is not False for item in index.items)
    if 0 < len(speakers) < (3 if holds_out else 2):
        for item in index.items:
            item.speaker = None
        index.notes.append(
            f"There are too few speakers ({format_names(speakers)}) for a split by speaker, so the "
            "split is by take. The accuracy holds for the recorded voices only."
        )
    elif not speakers:
        index.notes.append(
            "No speakers are known, so folds are stratified by word, and one voice may be on both "
            "sides: expect a lower accuracy on new speakers."
        )


def split_items(index: CorpusIndex, data: DataSettings) -> None:
    """Set `held_out` on every item: by speaker or, without speakers, stratified by word.

    Args:
        index: Modified in place.
        data: The settings of the split.

    Raises:
        InputError: There are too few words or speakers, or the split is invalid.
    """
    words = sorted({item.word for item in index.items})
    if not 2 <= len(words) <= MAX_WORD_COUNT:
        raise InputError(
            f"{index.source} has {len(words):,} word{'s' * (len(words) != 1)} "
            f"({format_names(words)}), but a recognizer needs 2 to {MAX_WORD_COUNT:,}. "
            "Check the source, and --pattern or --label."
        )
    if index.has_split and not _accept_source_split(index, data):
        for item in index.items:
            item.held_out = None
    remove_rare_words(index)  # Before the split too, so that a misnamed file adds no speaker.
    if not (data.held_out and index.has_split):
        _split_randomly(index, data)
    remove_rare_words(index)


def remove_rare_words(index: CorpusIndex) -> None:
    """Remove the words of `index` that the search cannot both train and test on.

    Raises:
        InputError: Too few speakers, words or items remain.
    """
    search = [item for item in index.items if not item.held_out]
    if index.has_speakers and len({item.speaker for item in search}) < 2:
        speakers = sorted({item.speaker or "" for item in index.items})
        raise InputError(
            f"{index.source} has too few speakers ({format_names(speakers)}): the search needs 2 "
            "that are not held out. Add speakers, or use --set data.held_out=0."
        )
    counts = Counter(word for word, _ in {(i.word, i.speaker or i.name) for i in search})
    rare_words = sorted({item.word for item in index.items if counts[item.word] < 2})
    if not rare_words:
        return
    rule = f"fewer than 2 {'speakers' if index.has_speakers else 'examples'} in the search"
    reasons = {item.name: f"its word has {rule}" for item in index.items if counts[item.word] < 2}
    if sum(count >= 2 for count in counts.values()) < 2 or len(reasons) > len(index.items) / 2:
        raise InputError(
            f"{index.source}: too little data remains, because these words have {rule}: "
            f"{format_names(rare_words)}. Check the words and speakers, or lower data.held_out."
        )
    index.remove_items(reasons)
    index.notes.append(f"Words with {rule} are skipped: {format_names(rare_words, 10)}.")


def group_by_word(items: Collection[Item]) -> dict[str, list[Item]]:
    """Return the `items` of each word, sorted by word."""
    groups = defaultdict(list)
    for item in items:
        groups[item.word].append(item)
    return dict(sorted(groups.items()))


def _split_randomly(index: CorpusIndex, data: DataSettings) -> None:
    rng = np.random.default_rng(data.split_seed)
    if index.has_speakers:
        speakers = sorted({item.speaker or "" for item in index.items})
        held_out = {speakers[i] for i in _draw_held_out_indices(len(speakers), data, rng)}
        for item in index.items:
            item.held_out = item.speaker in held_out
    else:
        for takes in group_by_word(index.items).values():
            held_out_indices = _draw_held_out_indices(len(takes), data, rng)
            for take_index, item in enumerate(takes):
                item.held_out = take_index in held_out_indices
    if data.fold and not any(item.held_out for item in index.items):
        raise InputError(
            f"data.fold is {data.fold}, but with data.held_out = {data.held_out:g}, "
            f"{index.source} has fewer folds. They are numbered from 0."
        )


def _draw_held_out_indices(count: int, data: DataSettings, rng: np.random.Generator) -> set[int]:
    """Return indices below `count`. The folds are disjoint, and together cover all indices."""
    fold_size = max(count * data.held_out, 1) if data.held_out else 0
    start, stop = (int(fold_size * fold + 0.5) for fold in (data.fold, data.fold + 1))
    return set(rng.permutation(count)[start:stop].tolist())


def _accept_source_split(index: CorpusIndex, data: DataSettings) -> bool:
    """Return whether to keep the source's own split, and add a note on the decision."""
    search, held_out = (
        {item.speaker for item in index.items if bool(item.held_out) == side}
        for side in (False, True)
    )
    if data.split == "random":
        return False
    if index.is_split_optional and not (data.held_out and search and held_out):
        return False
    if not data.held_out:
        return True
    defect = None
    if shared := sorted(filter(None, search & held_out)):
        defect = f"puts {format_names(shared)} on both sides"
    elif index.has_speakers and len(search) < 2:
        defect = "has fewer than 2 training speakers"
    fix = "Use --set data.split=random to split it by speaker."
    if defect and index.is_split_optional:
        index.notes.append(f"The source's own split {defect}, so it is replaced by a random one.")
    elif defect:
        raise InputError(f"{index.source}: its split {defect}. {fix}")
    elif data.fold:
        raise InputError(f"data.fold is {data.fold}, but {index.source} has its own split. {fix}")
    else:
        index.notes.append("The split is the source's own. data.split=random would replace it.")
    return not defect
