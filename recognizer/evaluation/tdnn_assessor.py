"""Builds the neural matcher, and assesses and trains the models of its genomes."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Genomes
from islands.spaces import Space
from recognizer.corpus import ProgressCallback, TaskMapper
from recognizer.dataset import Utterances, concatenate_utterances
from recognizer.digests import compute_digest
from recognizer.evaluation.held_out_audio import HeldOutAudio
from recognizer.frontends import causal
from recognizer.matchers.tdnn.data.loader import load_training_data
from recognizer.matchers.tdnn.inference.tdnn import Tdnn
from recognizer.matchers.tdnn.search.matcher import TdnnMatcher, create_tdnn, run_recipe
from recognizer.matchers.tdnn.search.recipe import Recipe
from recognizer.matchers.tdnn.training.layout import Limits
from recognizer.matchers.tdnn.training.parameters import FloatLayer
from recognizer.matchers.tdnn.training.teachers import Teachers
from recognizer.matchers.tdnn.training.word_hmms import weight_word_hmms
from recognizer.model import Model
from recognizer.settings import SpeechSettings

RETRAINING_FACTOR, TEACHER_FACTOR = 3, 1.5
"""The steps of the retraining on all speakers and of each teacher, in `recognizer.steps`."""
BASELINE_NAME = "the 8-bit default network"


class TdnnAssessor:
    """The driver's side of `tdnn`. Its methods serve `Recognizer`'s.

    Args:
        settings: The corpus and the limits.
        progress: Called with the number of processed recordings and their total.
        map_tasks: Runs the decoding and the feature extraction.

    Raises:
        InputError: A setting is invalid, or the source cannot be used.
    """

    def __init__(
        self, settings: SpeechSettings, progress: ProgressCallback, map_tasks: TaskMapper
    ) -> None:
        self.data = data = load_training_data(settings, progress, map_tasks)
        has_hmms = settings.recognizer.word_hmms is not False
        self.dataset = data.dataset
        self.settings = settings.recognizer.model_copy(update={"word_hmms": has_hmms})
        limits = Limits(self.settings.max_bytes or np.inf, self.settings.max_macs or np.inf)
        matcher_id = f"{TdnnMatcher.name} {TdnnMatcher.version}, {data.step_count} steps"
        matcher_id += ", word HMMs" * has_hmms
        self.digests = data.compute_digests() | {"matcher": matcher_id}
        self.matcher = TdnnMatcher(data, limits, compute_digest(self.digests), has_hmms)
        shared, self._band_names = (
            self.matcher.codec.shared,
            causal.get_filter_bank(data.sample_rate).band_names,
        )
        self.feature_names = (
            *self._band_names,
            *(f"input_{index}" for index in range(len(shared.inputs))),
            *(f"channel_{index}" for index in range(len(shared.channels))),
        )

    def describe_run(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return the summary's `data`. The baseline comes from `assess_winner`."""
        validation = self.dataset.search[self.data.is_validation]
        details = {
            "front_end": causal.NAME,
            "sample_rate": self.data.sample_rate,
            "validation_utterances": len(validation),
            "validation_speakers": self.dataset.get_speaker_names(validation),
            "noise": "recorded" if self.data.noise else "synthetic",
            "snr_db": list(self.data.measured_snr_range_db),
        }
        return {"data": data | details, "baseline": None, "baselines": []}

    def assess_genome(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Return the structure, cost and scores of the network of a `genome` of `space`."""
        recipe = self.matcher.codec.decode_genome(space, genome)
        tdnn = self.matcher.create_weighted(recipe, self.matcher.train_recipe(recipe))
        step_count = self.matcher.shared_step_count + recipe.schedule.step_count
        return self._describe_network(recipe, tdnn, step_count)

    def assess_winner(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Train the baseline for the best `genome` of `space`, and compare the two."""
        matcher, recipe = self.matcher, self.matcher.codec.decode_genome(space, genome)
        default, layers = matcher.train_baseline(recipe)
        baseline = matcher.create_weighted(default, layers)
        entry = self._describe_network(default, baseline, default.schedule.step_count)
        entry["name"] = BASELINE_NAME
        if not (held_out := self._held_out):
            return {"baseline": entry, "best": {"gain": None, "gain_interval": None}}
        winner = matcher.create_weighted(recipe, matcher.train_recipe(recipe))
        best = held_out.measure_gain(winner, baseline) | held_out.count_confusions(winner)
        best["snr_curve"], entry["snr_curve"] = held_out.measure_snr_curves([winner, baseline])
        return {"baseline": entry, "best": best}

    def create_model(self, space: Space, genome: Genomes, all_speakers: bool) -> Model:
        """Return the model of a `genome` of `space`: as scored, or retrained on `all_speakers`."""
        recipe = self.matcher.codec.decode_genome(space, genome)
        layers = self.matcher.train_recipe(recipe)
        if not all_speakers:
            return self._wrap_network(self.matcher.create_calibrated(recipe, layers))
        utterances = concatenate_utterances([self.dataset.search, self.dataset.held_out])
        return self.retrain_model(recipe, layers, utterances)

    def retrain_model(
        self, recipe: Recipe, layers: list[FloatLayer], utterances: Utterances
    ) -> Model:
        """Continue the training of `layers` by `recipe` on `utterances`, and return the model.

        It learns from new teachers, and keeps the calibration and the word HMMs' weight of
        `layers`, for which the validation speakers were still new.
        """
        validated = self.matcher.create_calibrated(recipe, layers)
        pool = self.data.create_pool(utterances)
        pool_digest = compute_digest(self.digests, pool.speech.energies, pool.words)
        step_count = round(TEACHER_FACTOR * self.data.step_count)
        teachers = Teachers(pool, pool_digest, step_count, recipe.layout)
        schedule = replace(recipe.schedule, step_count=RETRAINING_FACTOR * self.data.step_count)
        with threadpool_limits(1):
            layers = run_recipe(
                replace(recipe, schedule=schedule), pool, layers, teachers.compute_logits
            )
        tdnn = create_tdnn(recipe, layers, pool)
        hmms = weight_word_hmms(tdnn.hmms, validated.hmms.max_penalty)
        return self._wrap_network(replace(tdnn, calibration=validated.calibration, hmms=hmms))

    def _wrap_network(self, tdnn: Tdnn) -> Model:
        features = tuple(self._band_names[index] for index in tdnn.bands)
        return Model(
            self.dataset.vocabulary, features, 0, causal.NAME, self.matcher.name, tdnn.to_arrays()
        )

    def _describe_network(self, recipe: Recipe, tdnn: Tdnn, step_count: int) -> dict[str, Any]:
        layout = recipe.layout
        validation, model = self.matcher.validation, self._wrap_network(tdnn)
        fitness, accuracy, _ = validation.measure_scores(tdnn.score_features(validation.features))
        hmms = recipe.hmm_shape._asdict() | {"max_penalty": tdnn.hmms.max_penalty}
        channel_bits = layout.channels[layout.channels > 0]
        return {
            "fitness": fitness,
            "search": accuracy,
            "search_error": (accuracy * (1 - accuracy) / validation.is_clean.sum()) ** 0.5,
            **recipe.measure_cost(tdnn.word_count)._asdict(),
            "size": len(model.features),
            "features": list(model.features),
            "model_bytes": len(model.to_bytes()),
            "network": {
                "bands": len(tdnn.bands),
                "inputs": int(np.count_nonzero(layout.inputs)),
                "channels": len(channel_bits),
                "blocks": layout.block_count,
                "states": layout.state_count,
                "bits": float(channel_bits.mean()),
                "steps": step_count,
            },
            "word_hmms": hmms if tdnn.has_hmms else None,
            "held_out": None,
            "held_out_noisy": None,
            **(self._held_out.measure_accuracy(tdnn) if self._held_out else {}),
        }

    @cached_property
    def _held_out(self) -> HeldOutAudio | None:
        return HeldOutAudio(self.data) if len(self.dataset.held_out) else None
