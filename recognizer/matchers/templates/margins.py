"""Counts the correct utterances of feature weights, from a precomputed table of margins.

A margin is one feature's distance to a competitor word minus its distance to the true word. An
utterance is correct if the weighted sum of its margins is positive for every competitor. The
genomes of a batch are similar, so the sums are computed once for a reference genome, and then
corrected at the genes where each genome differs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from islands.core.arrays import Array, Genomes, Ints, compile_kernel

LANE_COUNT = 256
"""The number of utterances that are summed in parallel, in vector registers."""
BLOCK_SIZE = 64
"""The number of genomes per reference genome. Their running minima should fit the L1 cache."""
CACHE_LINE_BYTES = 64

type Shape = tuple[int, ...]


def get_table_shape(utterance_count: int, competitor_count: int, feature_count: int) -> Shape:
    """Return the shape of the values of the `MarginTable` with these arguments."""
    return -(-utterance_count // LANE_COUNT), competitor_count, feature_count, LANE_COUNT


class MarginTable:
    """Margins of shape (tiles, competitors, features, LANE_COUNT). Unset rows are incorrect.

    Args:
        utterance_count: The number of rows.
        competitor_count: The size of the vocabulary minus 1.
        feature_count: The length of a genome.
        dtype: A signed integer type that holds every margin.
    """

    def __init__(
        self, utterance_count: int, competitor_count: int, feature_count: int, dtype: Any
    ) -> None:
        shape = get_table_shape(utterance_count, competitor_count, feature_count)
        self.values = _allocate_aligned(shape, dtype)
        self.max_sum = 0
        """The bound on the magnitude of a sum whose weights are at most 1."""

    def set_margins(self, rows: Ints, margins: Array) -> None:
        """Store `margins` (rows, competitors, features) for the utterances `rows`."""
        self.values[rows // LANE_COUNT, :, :, rows % LANE_COUNT] = margins
        sums, magnitudes = margins.sum(axis=2), np.abs(margins).sum(axis=2)
        self.max_sum = max(self.max_sum, int((magnitudes + np.abs(sums)).max(initial=0)) // 2)

    def count_correct(self, genomes: Genomes) -> Ints:
        """Return the exact number of correct utterances for each of `genomes`."""
        genomes = np.array(genomes, np.uint8, order="C")
        # Partial sums may overflow: only the final values must fit.
        max_sum = self.max_sum * int(genomes.max(initial=0))
        dtype = np.promote_types(np.min_scalar_type(-max_sum - 1), self.values.dtype)
        scratch = _allocate_aligned((BLOCK_SIZE + 2, LANE_COUNT), dtype)
        genes, deltas = np.empty((2, (BLOCK_SIZE + 1) * genomes.shape[1]), np.int32)
        ends = np.zeros(BLOCK_SIZE + 2, np.int64)
        counts, max_value = np.zeros(len(genomes), np.int64), np.iinfo(dtype).max
        values = self.values.view()
        values.flags.writeable = False  # As in workers, so that the kernel is compiled only once.
        for start in range(0, len(genomes), BLOCK_SIZE):
            block = slice(start, start + BLOCK_SIZE)
            _encode_deltas(genomes[block], genes, deltas, ends)
            _count_block(values, genes, deltas, ends, scratch, max_value, counts[block])
        return counts


def _allocate_aligned(shape: Shape, dtype: Any) -> Array:
    """Return zeros that start at a cache line, so that no vector load spans two lines."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer, offset=-buffer.ctypes.data % CACHE_LINE_BYTES)


@compile_kernel()
def _encode_deltas(genomes: Genomes, genes: Array, deltas: Array, ends: Ints) -> None:
    """Write the reference genome, then each genome's difference from it, as sparse rows."""
    reference = np.empty(genomes.shape[1], np.int32)
    end = 0
    for gene in range(len(reference)):  # Boyer-Moore majority vote.
        majority, votes = np.int64(0), 0
        for row in range(len(genomes)):
            majority = majority if votes else np.int64(genomes[row, gene])
            votes += 1 if genomes[row, gene] == majority else -1
        genes[end], deltas[end], reference[gene] = gene, majority, majority
        end += majority != 0
    ends[1] = end
    for row in range(len(genomes)):
        for gene in range(len(reference)):
            genes[end], deltas[end] = gene, genomes[row, gene] - reference[gene]
            end += genomes[row, gene] != reference[gene]
        ends[row + 2] = end


@compile_kernel()
def _count_block(
    table: Array,
    genes: Array,
    deltas: Array,
    ends: Ints,
    scratch: Array,
    max_value: int,
    counts: Ints,
) -> None:
    zeros, reference, minima = scratch[0], scratch[1], scratch[2:]
    for tile in range(len(table)):
        for row in range(len(counts)):
            for lane in range(LANE_COUNT):
                minima[row, lane] = max_value
        for competitor in range(table.shape[1]):
            margins = table[tile, competitor]
            for lane in range(LANE_COUNT):
                reference[lane] = max_value
            _update_minima(reference, zeros, margins, genes, deltas, ends[0], ends[1])
            for row in range(len(counts)):
                start, stop = ends[row + 1], ends[row + 2]
                _update_minima(minima[row], reference, margins, genes, deltas, start, stop)
        for row in range(len(counts)):
            count = np.int16(0)
            for lane in range(LANE_COUNT):
                count = np.int16(count + (minima[row, lane] > 0))
            counts[row] += count


def _define_minima_update(
    _: Any, minima: Any, base: Any, margins: Any, genes: Any, deltas: Any, start: Any, stop: Any
) -> Any:
    """Define minima[:] = minimum(minima, base + deltas[start:stop] @ margins[genes[start:stop]]).

    It uses LLVM vector types, because numba's own loops keep the sums in memory.
    """

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = zip(signature.args[:5], values, strict=False)
        data = [context.make_array(kind)(context, builder, value).data for kind, value in arrays]
        sum_type, margin_type, index_type = (
            ir.VectorType(ir.IntType(bit_width), LANE_COUNT)
            for bit_width in (minima.dtype.bitwidth, margins.dtype.bitwidth, 32)
        )
        output, initial = (builder.bitcast(pointer, sum_type.as_pointer()) for pointer in data[:2])
        rows = builder.bitcast(data[2], margin_type.as_pointer())
        sums = cgutils.alloca_once_value(builder, builder.load(initial, align=1))
        with cgutils.for_range(builder, values[6], start=values[5]) as loop:
            gene, delta = (builder.load(builder.gep(pointer, [loop.index])) for pointer in data[3:])
            row = builder.sext(builder.load(builder.gep(rows, [gene]), align=1), sum_type)
            delta = context.cast(builder, delta, deltas.dtype, minima.dtype)
            lane = builder.insert_element(sum_type(None), delta, ir.IntType(32)(0))
            broadcast = builder.shuffle_vector(lane, lane, index_type(None))
            builder.store(builder.add(builder.load(sums), builder.mul(broadcast, row)), sums)
        new, old = builder.load(sums), builder.load(output, align=1)
        builder.store(builder.select(builder.icmp_signed("<", new, old), new, old), output, align=1)

    return types.void(minima, base, margins, genes, deltas, start, stop), generate_code


_update_minima: Any = intrinsic(_define_minima_update)
