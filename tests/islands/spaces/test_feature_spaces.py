from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands import InputError, Mask, Projection, Weights


def convert_genomes(genomes, source, target, rng):
    return target.repair(target.create_from_importance(source.compute_importance(genomes)), rng)


@st.composite
def draw_weights_space(draw):
    features = draw(st.integers(1, 6))
    keep = draw(st.sets(st.integers(0, features - 1), max_size=2))
    max_size = draw(st.integers(max(1, len(keep)), features))
    return Weights(features, draw(st.integers(1, 3)), max_size, list(keep))


def list_valid_genomes(space):
    all_genomes = product(range(space.top + 1), repeat=space.features)
    candidates = (
        genome for genome in all_genomes if 1 <= np.count_nonzero(genome) <= space.max_size
    )
    return {genome for genome in candidates if all(genome[index] for index in space.keep)}


@given(draw_weights_space(), st.integers(1, 50))
def test_the_enumeration_holds_each_valid_genome_once(space, stride):
    parts = [
        space.enumerate_genomes(start, start + stride)
        for start in range(0, space.genome_count, stride)
    ]
    assert sorted(map(tuple, np.concatenate(parts).tolist())) == sorted(list_valid_genomes(space))


@given(draw_weights_space(), st.integers(0, 99))
def test_sampled_mutated_and_converted_genomes_keep_the_limits(space, seed):
    rng = np.random.default_rng(seed)
    source = Projection(rng.normal(size=(2, space.features)))
    sampled = space.sample(20, rng)
    migrants = convert_genomes(source.sample(20, rng), source, space, rng)
    genomes = np.concatenate([sampled, space.mutate(sampled, 3, rng), migrants])
    assert set(map(tuple, genomes.tolist())) <= list_valid_genomes(space)


def test_weights_survive_a_round_trip_through_a_projection():
    rng, weights = np.random.default_rng(0), Weights(4)
    projection, genome = Projection(rng.normal(size=(2, 4))), np.array([[3, 0, 1, 2]], np.uint8)
    matrix = convert_genomes(genome, weights, projection, rng)
    np.testing.assert_allclose(matrix.reshape(2, 4), projection.start * genome / 2)
    assert projection.count_features(matrix).tolist() == [3]
    assert convert_genomes(matrix, projection, weights, rng).tolist() == genome.tolist()


def test_a_small_mask_takes_the_highest_weights():
    genome = np.array([[1, 3, 0, 2, 3]], np.uint8)
    mask = convert_genomes(genome, Weights(5), Mask(5, max_size=2), np.random.default_rng(0))
    assert mask.tolist() == [[0, 1, 0, 0, 1]]


def test_a_zero_matrix_is_repaired():
    space = Projection(np.zeros((2, 2)))
    assert space.repair(np.zeros((1, 4)), np.random.default_rng(0)).any()


@pytest.mark.parametrize(
    ("create_space", "message"),
    [
        (lambda: Mask(0), "features"),
        (lambda: Mask(5, max_size=1, keep=[0, 1]), "max_size"),
        (lambda: Mask(5, keep=[5]), "keep"),
        (lambda: Weights(5, top=300), "top"),
        (lambda: Projection([1, 2]), "shape"),
        (lambda: Projection([[np.nan]]), "NaN"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(create_space, message):
    with pytest.raises(InputError, match=message):
        create_space()


@pytest.mark.parametrize(
    ("space_class", "argument", "attribute_names"),
    [
        (Mask, 3, {"features", "top", "keep", "max_size"}),
        (Weights, 3, {"features", "top", "keep", "max_size"}),
        (Projection, [[1.0]], {"start", "features", "scale"}),
    ],
)
def test_when_is_stored_only_if_given(space_class, argument, attribute_names):
    """Version 1 fingerprints hash the attribute names."""
    assert set(vars(space_class(argument))) == attribute_names
    assert "when" not in space_class(argument).get_settings()
    settings = space_class(argument, when={"kernel": ["rbf"]}).get_settings()
    assert space_class(**settings).when == {"kernel": ["rbf"]}
