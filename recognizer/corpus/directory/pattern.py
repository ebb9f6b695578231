"""Patterns that locate the word and the speaker in a path."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from islands.core.errors import InputError
from recognizer.audio.files import is_audio_file

NAME = r"(?=[^/]*?[^/\s])[^/]+"
WILDCARDS = {"{word}": NAME, "{speaker}": NAME, "{take}": r"(?<!\d)\d+", "*": "[^/]*", "?": "[^/]"}
MAX_BACKTRACKING_DEPTH = 4
"""With more wildcards in one path component, one regular expression could be too slow."""


class Labels(NamedTuple):
    """One way to parse a path."""

    word: str
    speaker: str | None

    def __str__(self) -> str:
        return f"word {self.word!r}" + (f" by speaker {self.speaker!r}" if self.speaker else "")


class Pattern:
    """Text with `WILDCARDS`. The parts of a repeated {word} or {speaker} are joined.

    Args:
        text: The pattern, with or without an audio extension.

    Raises:
        InputError: `text` has no {word}, or an unknown field.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        stem = remove_extension(text) if is_audio_file(text) else text
        self._tokens = [token for token in re.split(r"(\{[^{}]*\}|\*|\?)", stem) if token]
        unknown = [token for token in self._tokens if "{" in token and token not in WILDCARDS]
        if unknown or "{word}" not in self._tokens:
            raise InputError(
                f"The pattern {text!r} has {unknown[0] if unknown else 'no {word}'}. Use {{word}}, "
                "and any of {speaker}, {take}, * and ?, as in '*/{speaker}/{word}_*'."
            )
        sources = [WILDCARDS.get(token, re.escape(token)) for token in self._tokens]
        self._token_regexes = list(map(re.compile, sources))
        self._greedy_regex = re.compile("".join(f"({source})" for source in sources))
        self._lazy_regex = re.compile(
            "".join(
                f"({source}{'?' * (token in WILDCARDS and token != '?')})"
                for token, source in zip(self._tokens, sources, strict=True)
            )
        )
        depth = max(len(re.findall(r"[{*]", component)) for component in stem.split("/"))
        self._allows_backtracking = depth <= MAX_BACKTRACKING_DEPTH

    def parse_path(self, path: str) -> list[Labels]:
        """Return every distinct way in which `path`, without its extension, matches."""
        stem = remove_extension(path)
        if self._allows_backtracking:
            if not (greedy := self._greedy_regex.fullmatch(stem)):
                return []
            lazy = self._lazy_regex.fullmatch(stem)
            # The longest and the shortest match are equal only if there is no other.
            if lazy and greedy.groups() == lazy.groups() and all(map(str.strip, greedy.groups())):
                words, speakers = (
                    [text for i, text in enumerate(greedy.groups()) if self._tokens[i] == field]
                    for field in ("{word}", "{speaker}")
                )
                return [_create_labels(words, speakers)]
        return self._find_all_matches(stem)

    def _find_all_matches(self, stem: str) -> list[Labels]:
        states: set[tuple[int, tuple[str, ...], tuple[str, ...]]] = {(0, (), ())}
        for token, regex in zip(self._tokens, self._token_regexes, strict=True):
            states = {
                (
                    stop,
                    (*words, stem[start:stop]) if token == "{word}" else words,
                    (*speakers, stem[start:stop]) if token == "{speaker}" else speakers,
                )
                for start, words, speakers in states
                for stop in _find_stops(regex, stem, start)
            }
        return sorted({_create_labels(*names) for stop, *names in states if stop == len(stem)})


def remove_extension(path: str) -> str:
    """Return `path` up to its last dot."""
    return path.rpartition(".")[0]


def _find_stops(regex: re.Pattern[str], text: str, start: int) -> Iterator[int]:
    """Yield every index at which a match of `regex` from `start` can end."""
    if longest := regex.match(text, start):
        stops = range(start, longest.end() + 1)
        yield from (stop for stop in stops if regex.fullmatch(text, start, stop))


def _create_labels(words: Sequence[str], speakers: Sequence[str]) -> Labels:
    word, speaker = ("/".join(dict.fromkeys(map(str.strip, parts))) for parts in (words, speakers))
    return Labels(word, speaker or None)
