"""The recognizer as a problem: it loads a corpus, builds a matcher and assesses genomes."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from islands.core.arrays import Genomes
from islands.core.section import validate_settings
from islands.core.text import escape_formula
from islands.spaces import Space
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import (
    DataSettings,
    ProgressCallback,
    TaskMapper,
    ignore_progress,
    map_locally,
)
from recognizer.evaluation.frame_assessor import FrameAssessor
from recognizer.evaluation.tdnn_assessor import TdnnAssessor
from recognizer.leakage import find_start_run_leak
from recognizer.matchers.tdnn.search.matcher import TdnnMatcher
from recognizer.model import Model
from recognizer.scorer import Scorer
from recognizer.settings import RecognizerSettings, SpeechSettings


class Recognizer(Scorer):
    """Loads a corpus, and scores genomes on its search speakers.

    Args:
        source: A directory of recordings, a manifest or a feature table. None is the demo corpus.
        data: The config table `data`.
        recognizer: The config table `recognizer`.
        noise: The config table `noise`.
        progress: Called with the number of processed recordings and their total.
        map_tasks: Runs the decoding and the feature extraction. Default: on this machine's cores.

    Raises:
        InputError: A setting is invalid, or the source cannot be used.
    """

    def __init__(
        self,
        source: Path | str | None = None,
        *,
        data: DataSettings | dict[str, Any] | None = None,
        recognizer: RecognizerSettings | dict[str, Any] | None = None,
        noise: NoiseSettings | dict[str, Any] | None = None,
        progress: ProgressCallback = ignore_progress,
        map_tasks: TaskMapper = map_locally,
    ) -> None:
        tables = {"data": data or {}, "recognizer": recognizer or {}, "noise": noise or {}}
        settings = validate_settings(SpeechSettings, {"source": source, **tables}).resolve_paths()
        is_tdnn = settings.recognizer.matcher == TdnnMatcher.name
        self.assessor = (TdnnAssessor if is_tdnn else FrameAssessor)(settings, progress, map_tasks)
        self.dataset, self.feature_names = self.assessor.dataset, self.assessor.feature_names
        self._settings = settings.model_copy(update={"recognizer": self.assessor.settings})
        super().__init__(self.assessor.matcher, self.assessor.digests)

    @classmethod
    def from_settings(
        cls,
        settings: SpeechSettings,
        progress: ProgressCallback = ignore_progress,
        map_tasks: TaskMapper = map_locally,
    ) -> Recognizer:
        """Return the problem that `settings` describe. The rest is as in the constructor."""
        tables = {name: getattr(settings, name) for name in SpeechSettings.model_fields}
        return cls(**tables, progress=progress, map_tasks=map_tasks)

    def get_settings(self) -> dict[str, Any]:
        return self._settings.model_dump(mode="json", exclude_none=True)

    def check_start_run(self, fingerprint: dict[str, str], summary: dict[str, Any]) -> str | None:
        return find_start_run_leak(self.dataset, fingerprint, summary)

    def get_worker_problem(self) -> Scorer:
        return Scorer(self.matcher, self.digests)

    def get_files(self) -> dict[str, bytes]:
        if not self.dataset.skipped:
            return {}
        rows = [("path", "reason"), *self.dataset.skipped.items()]
        csv.writer(text := io.StringIO()).writerows(map(escape_formula, row) for row in rows)
        return {"skipped.csv": text.getvalue().encode("utf-8-sig", "backslashreplace")}

    def describe_problem(self) -> dict[str, Any]:
        dataset = self.dataset
        data = {
            "utterances": len(dataset.search) + len(dataset.held_out),
            "words": len(dataset.vocabulary),
            "speakers": len(dataset.speaker_names),
            "skipped": len(dataset.skipped),
            "search_utterances": len(dataset.search),
            "held_out_utterances": len(dataset.held_out),
            "search_speakers": dataset.get_speaker_names(dataset.search),
            "held_out_speakers": dataset.get_speaker_names(dataset.held_out),
            "speaker_independent": bool(dataset.speaker_names),
            "notes": list(dataset.notes),
            "vocabulary": list(dataset.vocabulary),
            "front_end": dataset.front_end,
            "matcher": self.matcher.name,
        }
        return self.assessor.describe_run(data)

    def assess_genome(self, space: Space, genome: Genomes) -> dict[str, Any]:
        return self.assessor.assess_genome(space, _encode_genome(space, genome))

    def assess_winner(self, space: Space, genome: Genomes) -> dict[str, Any]:
        return self.assessor.assess_winner(space, _encode_genome(space, genome))

    def model(self, space: Space, genome: Any, all_speakers: bool = True) -> Model:
        """Train the model that a genome describes.

        Args:
            space: The space of `genome`.
            genome: One genome.
            all_speakers: Whether to train on the held-out speakers too. False gives the model that
                was assessed. A frozen matcher ignores it.

        Returns:
            The model.
        """
        return self.assessor.create_model(space, _encode_genome(space, genome), all_speakers)


def _encode_genome(space: Space, genome: Any) -> Genomes:
    """Return one row of genes for a decoded `genome`, or for its genes."""
    if isinstance(genome, Mapping):
        genome = space.encode_values([genome])
    return np.asarray(genome, space.dtype).ravel()
