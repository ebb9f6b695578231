"""The four kinds of genome that describe a network, and the conversions between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from islands.core.arrays import Array, Genomes
from islands.spaces import Composite, Mask, Projection, Space, Weights
from recognizer.frontends.causal import BAND_COUNT
from recognizer.matchers.tdnn.data.examples import Augmentation
from recognizer.matchers.tdnn.search.recipe import (
    DEFAULT_HMM_SHARE,
    HMM_SHAPES,
    MAX_HMM_SHARE,
    Recipe,
    create_recipe_space,
    decode_recipe,
    encode_layout,
    fit_hmm_size,
    subtract_hmm_cost,
)
from recognizer.matchers.tdnn.training.layout import (
    MAX_BITS,
    Layout,
    Limits,
    create_default_layout,
    fit_width,
    get_default_bits,
    split_genes,
)
from recognizer.matchers.tdnn.training.optimizer import Schedule

MIN_SIZE_SHARE = 1 / 16
INITIAL_RECIPES: tuple[tuple[float, float, dict[str, int]], ...] = (
    (1, DEFAULT_HMM_SHARE, {}),
    (1 / 2, DEFAULT_HMM_SHARE, {}),
    (1 / 8, DEFAULT_HMM_SHARE, {}),
    (1, DEFAULT_HMM_SHARE, {"length": 2}),
    (1 / 4, DEFAULT_HMM_SHARE, {}),
    (1, 0, {"bit_offset": -1}),
    (1, MAX_HMM_SHARE, {}),
)
"""Shares of the greatest size, each with the share of its HMMs and its changes to the default."""
INITIAL_BAND_COUNTS = (16, 12, 8, 6, 4)


@dataclass(frozen=True)
class GenomeCodec:
    """Decodes genomes to recipes. Only a `parameters` genome has training steps.

    Attributes:
        shared: The layout of the shared network, whose entries are the genes of masks and weights.
        input_map: The shared network's first layer, where projections start.
        word_count: The size of the vocabulary.
        limits: The cost that networks are fitted to.
        step_count: The training steps of a recipe of length 1.
        has_hmms: Whether a recipe may have word HMMs.
    """

    shared: Layout
    input_map: Array
    word_count: int
    limits: Limits
    step_count: int
    has_hmms: bool

    @cached_property
    def default(self) -> Layout:
        """The part of the shared network that fits the limits."""
        return self._create_layout(self.limits)

    @cached_property
    def recipe_space(self) -> Composite:
        """The space of the kind `parameters`."""
        max_bytes = int(min(self.limits.bytes, 2 * self._count_bytes(self.default)))
        return create_recipe_space(
            self.shared, max(1, int(MIN_SIZE_SHARE * max_bytes / 2)), max_bytes, self.has_hmms
        )

    def create_spaces(self) -> tuple[Space, ...]:
        """Return the spaces of masks, weights, projections and recipes."""
        gene_count = len(self.shared.genes)
        projection = Projection(self.input_map[self.default.inputs > 0])
        return Mask(gene_count), Weights(gene_count, top=MAX_BITS), projection, self.recipe_space

    def decode_genome(self, space: Space, genome: Genomes) -> Recipe:
        """Return the recipe of one row of `space`."""
        if isinstance(space, Composite):
            parameters = space.decode_genomes(genome[None])[0]
            return decode_recipe(
                parameters, self.shared, self.word_count, self.limits.macs, self.step_count
            )
        if not isinstance(space, Projection):
            genes = self.shared.genes * genome if isinstance(space, Mask) else genome
            return Recipe(split_genes(genes, self.shared), Schedule(0), Augmentation())
        matrix = genome.reshape(space.shape)
        layout = replace(self.default, bands=self.default.bands * matrix.any(axis=0))
        scaled = matrix[:, layout.bands > 0] / np.abs(matrix).max() * np.abs(self.input_map).max()
        return Recipe(layout, Schedule(0), Augmentation(), scaled.astype(np.float32, order="C"))

    def encode_layouts(self, space: Space, layouts: list[Layout]) -> Genomes:
        """Return the genomes of `space` that are most like `layouts`."""
        if isinstance(space, Composite):
            return space.encode_values([self._convert_layout(layout) for layout in layouts])
        if isinstance(space, Projection):
            return np.array([(space.start * (layout.bands > 0)).ravel() for layout in layouts])
        assert isinstance(space, Weights)
        return np.minimum([layout.genes for layout in layouts], space.top).astype(np.uint8)

    def create_initial_genomes(self, space: Space) -> Genomes:
        """Return hand-designed networks of several sizes, the largest that fits first."""
        size = int(min(self.limits.bytes, self._count_bytes(self.default) * 1.05))
        if isinstance(space, Composite):
            hmm_shape = HMM_SHAPES[self._fit_hmm_size(self.limits, DEFAULT_HMM_SHARE)]
            size = int(min(self.limits.bytes, size + hmm_shape.count_bytes(self.word_count)))
            return space.encode_values(
                [
                    self._create_recipe(Limits(share * size, self.limits.macs), hmm_share) | changes
                    for share, hmm_share, changes in INITIAL_RECIPES
                ]
            )
        widths = [
            fit_width(self.default, self.word_count, Limits(size * 0.8**n)) for n in range(1, 4)
        ]
        band_sets = [np.linspace(1, BAND_COUNT - 3, n).round() for n in INITIAL_BAND_COUNTS]
        subsets = [
            replace(self.default, bands=self.default.bands * np.isin(range(BAND_COUNT), bands))
            for bands in band_sets
        ]
        others = [] if isinstance(space, Projection) else [*widths, *subsets]
        layouts = [self.default, *others]
        if space.kind == "weights":
            layouts = [
                self._create_layout(Limits(size, self.limits.macs), bits)
                for bits in range(2, MAX_BITS + 1)
            ] + layouts
        return self.encode_layouts(space, layouts)

    def _create_layout(self, limits: Limits, bits: int | None = None) -> Layout:
        bits = bits or get_default_bits(limits.bytes)
        return create_default_layout(self.word_count, limits, bits, self.shared)

    def _create_recipe(self, limits: Limits, hmm_share: float) -> dict[str, object]:
        """Return the default recipe within `limits`, whose HMMs cost at most `hmm_share`."""
        hmm_size = self._fit_hmm_size(limits, hmm_share)
        network_limits = subtract_hmm_cost(limits, HMM_SHAPES[hmm_size], self.word_count)
        layout = self._create_layout(network_limits, get_default_bits(limits.bytes))
        return self._encode_recipe(layout, limits.bytes, hmm_size)

    def _convert_layout(self, layout: Layout) -> dict[str, object]:
        """Return the recipe that fine-tunes `layout`, and adds the default HMMs for its size."""
        byte_count = self._count_bytes(layout)
        hmm_size = self._fit_hmm_size(Limits(byte_count, self.limits.macs), DEFAULT_HMM_SHARE)
        byte_count += HMM_SHAPES[hmm_size].count_bytes(self.word_count)
        return self._encode_recipe(layout, byte_count, hmm_size)

    def _fit_hmm_size(self, limits: Limits, share: float) -> int:
        return fit_hmm_size(limits, share, self.word_count) if self.has_hmms else 0

    def _encode_recipe(self, layout: Layout, max_bytes: float, hmm_size: int) -> dict[str, object]:
        sizes = self.recipe_space.members["max_bytes"].get_settings()
        parameters = encode_layout(layout, int(np.clip(max_bytes, sizes["low"], sizes["high"])))
        return parameters | {"hmm_size": hmm_size} if self.has_hmms else parameters

    def _count_bytes(self, layout: Layout) -> float:
        return layout.measure_cost(self.word_count).bytes
