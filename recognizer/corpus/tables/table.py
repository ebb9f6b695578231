"""The rows and columns of a manifest or feature table, independent of its file format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from islands.core.arrays import Array, Ints
from islands.core.errors import InputError
from islands.core.section import find_nearest_name
from recognizer.corpus.index import Item
from recognizer.corpus.names import format_names
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import SPLIT_NAMES, get_held_out_flags

PATH_COLUMNS = (
    *("path", "file", "filename", "file_name", "filepath", "file_path", "audio_filepath", "audio"),
)
WORD_COLUMNS = (
    *("word", "label", "words", "labels", "class", "text", "y", "sentence"),
    *("command", "wrd", "transcript", "transcription"),
)
SPEAKER_COLUMNS = ("speaker", "speaker_id", "speakers", "spk", "spk_id", "client_id", "groups")


@dataclass(frozen=True)
class SourceTable:
    """The content of a tabular file.

    Attributes:
        path: The file.
        columns: Unnamed series by name, because polars reads a name such as `^a.*$` as a selector.
        row_numbers: Each row's number in messages: its line, in a text file.
        frames: Of an .npz file, (rows, frames, features). `columns` then holds only the labels.
        frame_feature_names: The names of the features of `frames`.
    """

    path: Path
    columns: dict[str, pl.Series]
    row_numbers: Ints
    frames: Array | None = None
    frame_feature_names: tuple[str, ...] = ()

    def find_column(self, names: Iterable[str]) -> str | None:
        """Return the column with the first of `names` that exists, in any letter case."""
        matches = (
            name if name in self.columns else self._columns_by_key.get(normalize_column_name(name))
            for name in names
        )
        return next(filter(None, matches), None)

    def require_column(self, names: Sequence[str], fix: str) -> str:
        """Return `find_column(names)`, or raise an `InputError` that ends in `fix`."""
        if column := self.find_column(names):
            return column
        columns = list(self.columns)
        hint = f" The nearest is {find_nearest_name(names[0], columns)!r}." if columns[8:] else ""
        raise InputError(
            f"{self.path} has no column {names[0]!r}, only: "
            f"{format_names(columns, 8) or 'none'}.{hint} {fix}"
        )

    def create_cell_error(self, row: int, column: str, message: str) -> InputError:
        """Return an error with `message` for the cell at the index `row` of `column`."""
        return InputError(f"{self.path}, row {self.row_numbers[row]}, column {column!r}: {message}")

    def read_names(self, column: str) -> list[str]:
        """Return the cells of `column` as stripped text.

        Raises:
            InputError: A cell is empty, or the column is nested or binary.
        """
        cells = self.columns[column]
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            raise self.create_cell_error(0, column, f"has the type {cells.dtype}, not text.")
        if cells.dtype.is_float():
            cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        names: list[str] = cells.cast(pl.String).str.strip_chars().fill_null("").to_list()
        if "" in names:
            message = "empty. Fill it in, or delete the row."
            raise self.create_cell_error(names.index(""), column, message)
        return names

    def find_label_columns(self, data: DataSettings) -> tuple[str, str | None, str | None]:
        """Return the columns of the word, the speaker and the split, as `data` selects them.

        Raises:
            InputError: The word's column is missing, or `data` names a wrong one.
        """
        word_names = [data.label] if data.label else WORD_COLUMNS
        word = self.require_column(word_names, "Name the class with --label.")
        speaker = self.require_column([data.group], "Check --group.") if data.group else None
        if speaker == word:
            raise InputError(f"--label and --group both name {word!r}. They must differ.")
        speaker_names = (name for name in SPEAKER_COLUMNS if name != normalize_column_name(word))
        return word, speaker or self.find_column(speaker_names), self.find_column(["split"])

    def create_items(self, names: Sequence[str], data: DataSettings) -> list[Item]:
        """Return an item for each row, with its name from `names` and the labels of `data`.

        Raises:
            InputError: A label is missing or invalid.
        """
        word, speaker, split = self.find_label_columns(data)
        missing = [None] * len(names)
        speakers = self.read_names(speaker) if speaker else missing
        flags = self._read_held_out_flags(split) if split else missing
        rows = zip(names, self.read_names(word), speakers, flags, range(len(names)), strict=True)
        return [Item(*row) for row in rows]

    @cached_property
    def _columns_by_key(self) -> dict[str, str]:
        return {normalize_column_name(name): name for name in self.columns}

    def _read_held_out_flags(self, column: str) -> list[bool]:
        names = list(map(normalize_column_name, self.read_names(column)))
        for row, name in enumerate(names):
            if name not in SPLIT_NAMES:
                message = f"{name!r} is not a split. Use train, dev or test."
                raise self.create_cell_error(row, column, message)
        return get_held_out_flags(names)


def normalize_column_name(name: str) -> str:
    """Return `name` in lowercase, with one underscore for each run of separators."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
