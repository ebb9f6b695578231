"""Builds a matcher of precomputed frames, and assesses and trains the models of its genomes."""

from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Genomes
from islands.core.errors import InputError
from islands.spaces import Space
from recognizer.corpus import ProgressCallback, TaskMapper, load_dataset
from recognizer.dataset import concatenate_utterances
from recognizer.evaluation.held_out import evaluate_held_out
from recognizer.matchers import AUDIO_MATCHER, MATCHERS, TABLE_MATCHER
from recognizer.model import Model
from recognizer.settings import RecognizerSettings, SpeechSettings


class FrameAssessor:
    """The driver's side of `hmm`, `templates` and `network`. Its methods serve `Recognizer`'s.

    Args:
        settings: The corpus and the matcher.
        progress: Called with the number of processed recordings and their total.
        map_tasks: Runs the decoding and the feature extraction.

    Raises:
        InputError: A setting is invalid, or the source cannot be used.
    """

    def __init__(
        self, settings: SpeechSettings, progress: ProgressCallback, map_tasks: TaskMapper
    ) -> None:
        name, output_count = settings.recognizer.matcher, settings.recognizer.outputs
        front_end = settings.recognizer.features or MATCHERS[name or AUDIO_MATCHER].front_end
        dataset = load_dataset(
            settings.source, settings.data, settings.noise, front_end, progress, map_tasks
        )
        self.dataset, self.feature_names = dataset, dataset.feature_names
        if output_count and output_count > len(self.feature_names):
            raise InputError(
                f"recognizer.outputs is {output_count}, but there are {len(self.feature_names)} "
                f"features. Set it to {len(self.feature_names)} or less."
            )
        name = name or (AUDIO_MATCHER if dataset.front_end else TABLE_MATCHER)
        with threadpool_limits(1):  # Rounding must not depend on the number of cores.
            self.matcher = MATCHERS[name](dataset.search, len(dataset.vocabulary), output_count)
        self.settings = RecognizerSettings(
            features=dataset.front_end, matcher=name, outputs=self.matcher.output_count
        )
        matcher_id = f"{name} {self.matcher.version}, {self.settings.outputs} outputs"
        self.digests = dataset.fingerprint | {"matcher": matcher_id}

    def describe_run(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return the summary's `data`, and its baselines."""
        baselines = [
            {"name": name, **self.assess_genome(space, genome.astype(space.dtype).ravel())}
            for name, (space, genome) in self.matcher.get_baselines().items()
        ]
        return {"data": data, "baseline": baselines[0], "baselines": baselines[1:]}

    def assess_genome(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Return the search and held-out scores of a `genome` of `space`, and its model's size."""
        column = [metric.name for metric in self.matcher.metrics].index("accuracy")
        with threadpool_limits(1):
            accuracy = float(self.matcher.score_genomes(space, genome[None])[0, column])
        model = self.create_model(space, genome, all_speakers=False)
        word_bytes = sum(model.parameters[name].nbytes for name in self.matcher.word_arrays)
        return {
            "search": accuracy,
            "search_error": (accuracy * (1 - accuracy) / len(self.dataset.search)) ** 0.5,
            **evaluate_held_out(self.dataset, model, self._baseline_model),
            "size": len(model.features),
            "model_bytes": len(model.to_bytes()),
            "bytes_per_word": word_bytes // len(model.vocabulary),
        }

    def assess_winner(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Return nothing: these matchers' baselines do not depend on the winner."""
        return {}

    def create_model(self, space: Space, genome: Genomes, all_speakers: bool) -> Model:
        """Train the model of a `genome` of `space`, on the search speakers or `all_speakers`."""
        dataset, decoded_genome = self.dataset, space.decode_genomes(genome[None])[0]
        indices = self.matcher.get_feature_indices(decoded_genome)
        sides = [dataset.search, dataset.held_out]
        utterances = concatenate_utterances(sides) if all_speakers else None
        scaling = None if dataset.front_end else np.array([dataset.offset, dataset.scale])
        return Model(
            vocabulary=dataset.vocabulary,
            features=tuple(dataset.feature_names[index] for index in indices),
            frame_count=dataset.search.frames.shape[1],
            front_end=dataset.front_end,
            matcher=self.matcher.name,
            parameters=self.matcher.train_parameters(decoded_genome, utterances),
            scaling=None if scaling is None else scaling[:, indices],
        )

    @cached_property
    def _baseline_model(self) -> Model:
        space, genome = next(iter(self.matcher.get_baselines().values()))
        return self.create_model(space, genome.astype(space.dtype).ravel(), all_speakers=False)
