"""Scores genomes by the validation accuracy of the integer network that each describes."""

from dataclasses import astuple, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats, Genomes
from islands.problems.base import Metric
from islands.spaces import Composite, Space
from recognizer.digests import compute_digest
from recognizer.matchers.base import GenomeScorer
from recognizer.matchers.tdnn.data.examples import Augmentation, ExamplePool, ExampleSampler
from recognizer.matchers.tdnn.data.loader import TrainingData
from recognizer.matchers.tdnn.inference.tdnn import NAME, Tdnn
from recognizer.matchers.tdnn.search.genomes import GenomeCodec
from recognizer.matchers.tdnn.search.recipe import HMM_SHAPES, Recipe
from recognizer.matchers.tdnn.search.shared import create_shared_layout, train_shared_network
from recognizer.matchers.tdnn.training.calibration import fit_calibration, fit_hmm_weight
from recognizer.matchers.tdnn.training.layout import (
    MAX_BITS,
    Limits,
    create_default_layout,
    get_target_limits,
)
from recognizer.matchers.tdnn.training.optimizer import Schedule, Teacher, train_layers
from recognizer.matchers.tdnn.training.parameters import (
    FloatLayer,
    initialize_layers,
    quantize_layers,
)
from recognizer.matchers.tdnn.training.store import load_or_train
from recognizer.matchers.tdnn.training.word_hmms import train_word_hmms

SHARED_STEP_SHARE = 0.6
STATISTICS_BATCH_SIZE = 256
PATH_SLACK_FRAMES = 5
RECIPE_COST, COMPRESSION_COST = 20.0, 1.0
"""Declared seconds. The second is overstated, which leaves most of the time to recipes."""


class TdnnMatcher(GenomeScorer):
    """Trains the shared network, and scores parts of it, fine-tuned or as they are.

    Args:
        data: The audio. Only the search speakers' is read.
        limits: The most that a feasible network may cost.
        data_digest: Identifies `data` in the cache of trained parameters.
        has_hmms: Whether a recipe may have word HMMs.

    Raises:
        InputError: No network fits `limits`.
    """

    name = NAME
    version = 1

    def __init__(
        self, data: TrainingData, limits: Limits, data_digest: str, has_hmms: bool
    ) -> None:
        word_count, target = len(data.dataset.vocabulary), get_target_limits(limits)
        shared = create_shared_layout(word_count, target)
        self.pool = data.create_pool(data.dataset.search[~data.is_validation])
        self.validation = data.create_validation_set()
        self.digest = compute_digest(data_digest, *limits)
        self.shared_step_count = max(1, round(SHARED_STEP_SHARE * data.step_count))
        self.shared_layers = load_or_train(
            compute_digest(self.digest, "shared"),
            initialize_layers(shared.create_shapes(word_count), np.random.default_rng(0)),
            partial(train_shared_network, shared, self.pool, self.shared_step_count),
        )
        self.codec = GenomeCodec(
            shared, self.shared_layers[0].weights, word_count, target, data.step_count, has_hmms
        )
        self.spaces = self.codec.create_spaces()
        max_bytes, max_macs = (limit if limit < np.inf else None for limit in limits)
        self.metrics = (
            Metric("fitness", role="objective"),
            Metric("accuracy"),
            Metric("clean_accuracy"),
            Metric("bytes", "minimize", "objective", upper=max_bytes),
            Metric("macs", "minimize", "constraint" if max_macs else "diagnostic", upper=max_macs),
            Metric("bands", "minimize"),
        )

    def score_genomes(self, space: Space, genomes: Genomes) -> Floats:
        rows = []
        for genome in genomes:
            recipe = self.codec.decode_genome(space, genome)
            tdnn = self.create_weighted(recipe, self.train_recipe(recipe))
            accuracies = self.validation.measure_scores(
                tdnn.score_features(self.validation.features)
            )
            rows.append([*accuracies, *recipe.measure_cost(tdnn.word_count), len(tdnn.bands)])
        return np.array(rows, float).reshape(len(genomes), len(self.metrics))

    def estimate_cost(self, space: Space) -> float:
        return RECIPE_COST if isinstance(space, Composite) else COMPRESSION_COST

    def canonicalize_genomes(self, space: Space, genomes: Genomes) -> Genomes:
        """A mask equals the weights that it stands for, and a recipe what it decodes to."""
        if space.kind == "projection" or not len(genomes):
            return genomes
        recipes = [self.codec.decode_genome(space, genome) for genome in genomes]
        if not isinstance(space, Composite):
            return np.array([recipe.layout.genes for recipe in recipes])
        canonical = genomes.copy()
        canonical[:, space.slices["layout"]] = [recipe.layout.genes for recipe in recipes]
        canonical[:, space.slices["max_bytes"]] = canonical[:, space.slices["bit_offset"]] = 0
        if self.codec.has_hmms:
            sizes = [[HMM_SHAPES.index(recipe.hmm_shape)] for recipe in recipes]
            canonical[:, space.slices["hmm_size"]] = sizes
        return canonical

    def get_initial_genomes(self, space: Space) -> Genomes:
        return self.codec.create_initial_genomes(space)

    def convert_genomes(self, source: Space, target: Space, genomes: Genomes) -> Genomes:
        """Return the genomes of `target` with the layouts of `genomes` of `source`."""
        layouts = [self.codec.decode_genome(source, genome).layout for genome in genomes]
        return (
            self.codec.encode_layouts(target, layouts)
            if layouts
            else np.empty((0, target.gene_count), target.dtype)
        )

    def train_recipe(self, recipe: Recipe) -> list[FloatLayer]:
        """Return the part of the shared network that `recipe` selects, after its training."""
        layers = recipe.layout.select_parameters(self.shared_layers, self.pool.word_count)
        if recipe.input_map is not None:
            layers[0] = layers[0]._replace(weights=recipe.input_map)
        return (
            self._train_cached(recipe, layers, "shared") if recipe.schedule.step_count else layers
        )

    def train_baseline(self, winner: Recipe) -> tuple[Recipe, list[FloatLayer]]:
        """Return the recipe and the parameters of what a user would train instead of `winner`.

        That is the default network in 8 bits, narrowed to the same bytes, and trained for as many
        steps as the shared network and `winner` together.
        """
        word_count = self.pool.word_count
        limits = Limits(winner.measure_cost(word_count).bytes, self.codec.limits.macs)
        layout = create_default_layout(word_count, limits, MAX_BITS)
        schedule = Schedule(self.shared_step_count + winner.schedule.step_count)
        recipe = Recipe(layout, schedule, Augmentation())
        initial = initialize_layers(layout.create_shapes(word_count), np.random.default_rng(0))
        return recipe, self._train_cached(recipe, initial, "random")

    def _train_cached(
        self, recipe: Recipe, layers: list[FloatLayer], origin: str
    ) -> list[FloatLayer]:
        """Return `layers`, which `origin` names, trained by `recipe` on the training speakers."""
        key = compute_digest(
            self.digest, origin, *astuple(recipe.layout), recipe.schedule, recipe.augmentation
        )
        return load_or_train(key, layers, partial(run_recipe, recipe, self.pool))

    def create_weighted(self, recipe: Recipe, layers: list[FloatLayer]) -> Tdnn:
        """Return the recognizer that is scored: `layers` in integers, with weighted word HMMs."""
        return fit_hmm_weight(create_tdnn(recipe, layers, self.pool), self.validation)

    def create_calibrated(self, recipe: Recipe, layers: list[FloatLayer]) -> Tdnn:
        """Return the result of `create_weighted`, calibrated on the validation speakers."""
        tdnn, validation = self.create_weighted(recipe, layers), self.validation
        scores = map(tdnn.score_features, (validation.features, validation.negatives))
        return replace(tdnn, calibration=fit_calibration(validation, *scores))


def run_recipe(
    recipe: Recipe, pool: ExamplePool, layers: list[FloatLayer], teacher: Teacher | None = None
) -> list[FloatLayer]:
    """Return `layers` after the training of `recipe` on `pool`, by its labels or by `teacher`."""
    sampler = ExampleSampler(pool, recipe.augmentation, np.random.default_rng(1))
    return train_layers(recipe.layout, layers, sampler, recipe.schedule, teacher)


def create_tdnn(recipe: Recipe, layers: list[FloatLayer], pool: ExamplePool) -> Tdnn:
    """Return the integer network of `layers`, with statistics and word HMMs from `pool`."""
    layout, bands = recipe.layout, np.flatnonzero(recipe.layout.bands)
    sampler = ExampleSampler(pool, Augmentation(), np.random.default_rng(2))
    features, _ = sampler.sample_batch(STATISTICS_BATCH_SIZE)
    with threadpool_limits(1):
        quantized = quantize_layers(layout.create_shapes(pool.word_count), layers, features[bands])
        hmms = train_word_hmms(recipe.hmm_shape, pool)
    max_frames = pool.frame_count + PATH_SLACK_FRAMES
    return Tdnn(pool.sample_rate, bands, quantized, pool.word_count, max_frames, hmms=hmms)
