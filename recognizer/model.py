"""A trained recognizer, and its file. docs/model.md specifies the format."""

import io
import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Array, Floats
from islands.core.errors import InputError
from islands.core.files import write_atomically
from recognizer.audio.clicks import suppress_clicks
from recognizer.audio.decoding import AudioError, read_word
from recognizer.audio.signals import SILENT, convert_signal
from recognizer.dataset import standardize_features
from recognizer.frontends import FRONT_ENDS, SAMPLE_RATE, causal
from recognizer.inference.rejection import Prediction, create_predictions, predict_silence
from recognizer.matchers.tdnn.inference.checks import check_arrays
from recognizer.matchers.tdnn.inference.tdnn import NAME as TDNN
from recognizer.matchers.tdnn.inference.tdnn import VERSION as TDNN_VERSION
from recognizer.matchers.tdnn.inference.tdnn import Tdnn

if TYPE_CHECKING:
    from recognizer.matchers.base import Matcher

FORMATS = (1, 2, 3)
"""A `tdnn` model has format 2, or 3 with word HMMs. Other matchers write format 1."""
HEADER_NAME = "model.json"
SCALING_ARRAY = "scaling"
FRONT_END_VERSIONS: dict[str | None, int] = {causal.NAME: causal.VERSION}
FRONT_END_VERSIONS |= {name: front_end.version for name, front_end in FRONT_ENDS.items()}


class FormatHeader(msgspec.Struct):
    """The key of `model.json` that every format has."""

    format: int


class Header(FormatHeader):
    """`model.json`. The names and the order of the fields are the stored format."""

    vocabulary: tuple[str, ...]
    features: tuple[str, ...]
    frames: int
    front_end: str | None
    front_end_version: int | None
    matcher: str
    matcher_version: int
    arrays: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """Classifies recordings, or rows of a table.

    Attributes:
        vocabulary: The words, in the order of the scores.
        features: The names of the input features that the model needs.
        frame_count: The number of frames in an utterance; 0 if any number will do.
        front_end: The front end's name; None for a model of precomputed features.
        matcher: The matcher's name.
        parameters: The trained arrays, by name.
        scaling: (2, features): the offset and the scale that standardize precomputed features.
    """

    vocabulary: tuple[str, ...]
    features: tuple[str, ...]
    frame_count: int
    front_end: str | None
    matcher: str
    parameters: dict[str, Array]
    scaling: Array | None = None

    @cached_property
    def tdnn(self) -> Tdnn | None:
        """The integer network of a `tdnn` model; None for other matchers."""
        return Tdnn.from_arrays(self.parameters) if self.matcher == TDNN else None

    @property
    def sample_rate(self) -> int:
        """The rate in Hz that audio is converted to."""
        return self.tdnn.sample_rate if self.tdnn else SAMPLE_RATE

    def recognize(
        self, path: Path | str, *, closed_set: bool = False, threshold: float | None = None
    ) -> str | list[str]:
        """Classify a file.

        Args:
            path: A recording of one word or, for a model of a table, a table.
            closed_set: Whether to return the best word even if the model rejects it.
            threshold: As for `predict`.

        Returns:
            The word of a recording or "_unknown_"; for a table, the word of each row.

        Raises:
            InputError: As for `predict`.
        """
        labels = [each.get_label(closed_set) for each in self.predict(path, threshold)]
        return labels[0] if self.front_end else labels

    def predict(self, path: Path | str, threshold: float | None = None) -> list[Prediction]:
        """Classify a file, with the confidence and the scores.

        Args:
            path: A recording of one word or, for a model of a table, a table.
            threshold: The least confidence to accept, from 0 to 1. Default: the model's.

        Returns:
            One prediction for a recording, or one for each row of a table.

        Raises:
            InputError: The file is unreadable or does not fit the model, or the model has no
                confidence for `threshold` to apply to.
        """
        try:
            return create_predictions(self, self.scores(path), threshold)
        except AudioError as error:
            if error.cause == SILENT and self.tdnn:
                return [predict_silence(self)]
            raise

    def scores(self, path: Path | str) -> Floats:
        """Score a file against every word.

        Args:
            path: A recording of one word or, for a model of a table, a table.

        Returns:
            (rows, vocabulary); higher is better. A recording gives one row.

        Raises:
            InputError: The file is unreadable, or does not fit the model.
        """
        if self.scaling is None:
            return self.score_mono_signal(read_word(Path(path), self.sample_rate))
        from recognizer.corpus import read_feature_rows

        rows = read_feature_rows(Path(path), self.features)
        if rows.shape[1] != self.frame_count:
            raise InputError(
                f"{path} has {rows.shape[1]} frames per utterance, but the model takes "
                f"{self.frame_count}."
            )
        return self.score_frames(standardize_features(rows, *self.scaling))

    def signal_scores(self, signal: ArrayLike, sample_rate: float = SAMPLE_RATE) -> Floats:
        """Score one spoken word that is held in memory.

        Args:
            signal: Integers or floats: (samples,), (samples, channels) or (channels, samples).
            sample_rate: In Hz.

        Returns:
            (1, vocabulary); higher is better.

        Raises:
            InputError: An argument is invalid, `signal` is silent, too short or too long, or the
                model was trained on a table.
        """
        return self.score_mono_signal(convert_signal(signal, sample_rate, self.sample_rate))

    def score_frames(self, frames: Array) -> Floats:
        """Return (utterances, vocabulary) scores for `frames` (utterances, frames, features)."""
        return _load_frame_matchers()[self.matcher].score_words(self.parameters, frames)

    def get_best_words(self, scores: Floats) -> list[str]:
        """Return the highest-scoring word of each row of `scores`; of tied words, the first."""
        return [self.vocabulary[index] for index in scores.argmax(axis=1)]

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        arrays = self.parameters | ({} if self.scaling is None else {SCALING_ARRAY: self.scaling})
        header = Header(
            format=FORMATS[1 + self.tdnn.has_hmms if self.tdnn else 0],
            vocabulary=self.vocabulary,
            features=self.features,
            frames=self.frame_count,
            front_end=self.front_end,
            front_end_version=FRONT_END_VERSIONS.get(self.front_end),
            matcher=self.matcher,
            matcher_version=_get_matcher_versions(self.matcher)[self.matcher],
            arrays=tuple(arrays),
        )
        compression = ZIP_DEFLATED if self.tdnn else ZIP_STORED
        with ZipFile(file := io.BytesIO(), "w") as archive:
            # json, not msgspec: format 1 has its separators and its ASCII escapes.
            archive.writestr(ZipInfo(HEADER_NAME), json.dumps(msgspec.to_builtins(header)))
            for name, array in arrays.items():
                np.save(member := io.BytesIO(), np.asarray(array, order="C"), allow_pickle=False)
                archive.writestr(ZipInfo(f"{name}.npy"), member.getvalue(), compression)
        return file.getvalue()

    def save(self, path: Path | str) -> int:
        """Write the model file atomically.

        Args:
            path: The destination. Missing directories are created.

        Returns:
            The size of the file in bytes.

        Raises:
            InputError: `path` cannot be written.
        """
        path, content = Path(path), self.to_bytes()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path.absolute()) as temporary_path:
                return temporary_path.write_bytes(content)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None

    @classmethod
    def load(cls, path: Path | str) -> Model:
        """Read a model file.

        Args:
            path: A file that `save` or `islands export` wrote.

        Returns:
            The model.

        Raises:
            InputError: The file is unreadable, damaged, or of an unsupported version.
        """
        try:
            with ZipFile(path) as archive:  # Reading a member verifies its CRC.
                header = _decode_header(path, archive.read(HEADER_NAME))
                arrays = {
                    name: np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                    for name in header.arrays
                }
            scaling = None if header.front_end else arrays.pop(SCALING_ARRAY)
            if header.matcher == TDNN:
                check_arrays(arrays, len(header.vocabulary))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except (
            BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            RuntimeError,
            ValueError,
            msgspec.DecodeError,
        ):
            raise InputError(
                f"{path} is not a model, or it is damaged. Create one with `islands export`."
            ) from None
        names = header.vocabulary, header.features
        return cls(*names, header.frames, header.front_end, header.matcher, arrays, scaling)

    def score_mono_signal(self, signal: Array) -> Floats:
        """Return (1, vocabulary) scores for a validated mono `signal` at `sample_rate`."""
        if self.tdnn:
            return self.tdnn.score_clip(signal)[None].astype(np.float64)
        if self.front_end is None:
            raise InputError("This model was trained on a table, so it cannot take audio.")
        front_end = FRONT_ENDS[self.front_end]
        indices = [front_end.feature_names.index(name) for name in self.features]
        frames = front_end.extract_features(suppress_clicks(signal))
        return self.score_frames(frames[None][..., indices])


def _load_frame_matchers() -> dict[str, type[Matcher]]:
    """Import the matchers other than `tdnn`, which take long to load."""
    from recognizer.matchers import MATCHERS

    return MATCHERS


def _get_matcher_versions(name: str) -> dict[str | None, int]:
    if name == TDNN:
        return {name: TDNN_VERSION}
    return {name: matcher.version for name, matcher in _load_frame_matchers().items()}


def _decode_header(path: Path | str, content: bytes) -> Header:
    """Return the header in `content`, if this release supports its versions."""
    values = json.loads(content)
    if (stored_format := msgspec.convert(values, FormatHeader).format) not in FORMATS:
        raise InputError(
            f"{path} has model format {stored_format}, but this version of islands reads "
            f"formats up to {FORMATS[-1]}. Use the version that wrote it."
        )
    header = msgspec.convert(values, Header)
    for component, versions, name, version in (
        ("front end", FRONT_END_VERSIONS, header.front_end, header.front_end_version),
        ("matcher", _get_matcher_versions(header.matcher), header.matcher, header.matcher_version),
    ):
        if name is not None and versions.get(name, -1) != version:
            raise InputError(
                f"{path} needs version {version} of the {component} {name}, which this version "
                "of islands lacks. Use the version that wrote it, or launch and export again."
            )
    return header
