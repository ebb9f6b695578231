import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands import Mask, Projection, Weights
from islands.problems.function import FunctionProblem
from islands.search.memo import Memo, compute_keys
from islands.search.plan import create_plan
from islands.search.settings.search import Settings

PROBLEM = FunctionProblem(np.sum, [Mask(3)])


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 900)), max_size=8))
def test_the_memo_allocates_the_same_ids_as_a_dictionary(requests):
    memo, ids_by_key, rng = Memo(1), {}, np.random.default_rng(0)
    for count, max_count in requests:
        keys = rng.integers(0, 3000, count).astype(np.uint64) * np.uint64(2**52 + 8)
        previous_size, expected = len(ids_by_key), []
        for key in keys.tolist():
            if len(ids_by_key) - previous_size < max_count:
                expected.append(ids_by_key.setdefault(key, len(ids_by_key)))
        ids, new_rows = memo.allocate_ids(keys, max_count)
        assert ids.tolist() == expected
        assert ids[new_rows].tolist() == list(range(previous_size, len(ids_by_key)))


def test_every_mask_of_twenty_features_has_its_own_key():
    space = Mask(20)
    assert (
        len(np.unique(compute_keys(PROBLEM, space, space.enumerate_genomes(0, space.genome_count))))
        == 2**20 - 1
    )


def test_a_mask_shares_its_key_with_the_same_weights_but_not_with_a_projection():
    genome = np.array([[1, 0, 1]])
    spaces = Mask(3), Weights(3), Projection(genome)
    mask, weights, projection = (compute_keys(PROBLEM, space, genome)[0] for space in spaces)
    assert mask == weights != projection


@pytest.mark.parametrize(
    ("space", "genome", "expected_salt", "expected_key"),
    [
        (Mask(3), [1, 0, 1], 0, 13897287273290322056),
        (Weights(11), [3, 0, 1, 2, 0, 0, 1, 1, 2, 3, 1], 0, 18117276616248986116),
        (Projection(np.ones((1, 3))), [1, -0.5, 0.25], 1, 3177877737347623559),
    ],
)
def test_keys_equal_those_of_run_format_1(space, genome, expected_salt, expected_key):
    assert space.key_salt == expected_salt
    assert compute_keys(PROBLEM, space, np.array([genome])).tolist() == [expected_key]


@pytest.mark.parametrize(
    ("in_driver", "expected"),
    [(False, [2863634701, 2578160637]), (True, [2752212429, 2358617992])],
)
def test_random_streams_equal_those_of_run_format_1(in_driver, expected):
    rng = create_plan(PROBLEM, Settings(seed=7)).create_rng(2, 5, in_driver)
    assert rng.integers(2**32, size=2).tolist() == expected
