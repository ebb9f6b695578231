import numpy as np
import polars as pl
import pytest

from islands import Context, Individuals, Mask, State, evolve
from islands.strategies import smith


def parse_bits(text):
    """The paper writes index 0 on the right."""
    return np.array([[int(digit) for digit in reversed(text)]], np.uint8)


def test_crossover_gives_the_papers_offspring():
    children = smith.cross_strings(parse_bits("11111"), parse_bits("00000"), np.array([3]))
    np.testing.assert_array_equal(children, [parse_bits("11000"), parse_bits("00111")])


def test_mutation_gives_the_papers_string():
    np.testing.assert_array_equal(
        smith.flip_bits(parse_bits("01010"), np.array([2])), parse_bits("01110")
    )


def test_a_weight_takes_two_bits():
    weights = np.array([[0, 1, 2, 3]], np.uint8)
    np.testing.assert_array_equal(smith.encode_bits(weights, 2), parse_bits("11100100"))
    np.testing.assert_array_equal(smith.decode_bits(parse_bits("11100100"), 2), weights)


@pytest.mark.parametrize(
    ("fitness", "expected"),
    [([0.8, 0.8, 0.8, 0.9], [2 / 3] * 3 + [2]), ([0.1, 0.9, 0.9], [0, 1.5, 1.5]), ([5, 5], [1, 1])],
)
def test_scaling_keeps_the_mean_and_doubles_the_best_unless_the_worst_would_go_negative(
    fitness, expected
):
    np.testing.assert_allclose(smith.scale_fitness(np.array(fitness), 2), expected, atol=1e-9)


def test_stochastic_remainder_selects_the_integer_part_and_draws_the_fraction():
    rng, expected = np.random.default_rng(0), np.array([1.5, 0.965, 0.535])
    counts = np.array(
        [
            np.bincount(smith.select_by_stochastic_remainder(expected, rng), minlength=3)
            for _ in range(3000)
        ]
    )
    assert set(counts[:, 0]) == {1, 2}
    assert set(counts.sum(axis=1)) == {3}
    np.testing.assert_allclose(counts.mean(axis=0), expected, atol=0.03)


def test_identical_parents_that_cross_give_a_copy_and_a_one_bit_mutant():
    clones = Individuals(np.zeros(30, int), np.ones((30, 19), np.uint8), np.ones(30), np.ones(30))
    context = Context(Mask(19), np.random.default_rng(0), 1, 0, clones.genomes[:0], clones[:0])
    children = smith.Smith(crossover=1).ask(State(clones), context)
    assert children.genomes.sum(axis=1).tolist() == [19] * 15 + [18] * 15


@pytest.mark.parametrize("revisits", [True, False])
def test_novelty_stalls_unless_revisits_are_forbidden(revisits):
    table = {"strategy": "smith", "generations": 50, "revisits": revisits}
    options = {"config": {"islands": {"a": table}}, "workers": 0, "quiet": True}
    run = evolve(lambda mask: mask @ np.arange(19), Mask(19), **options)
    generations = run.generations.collect()
    assert generations["generation"].to_list() == list(range(50))
    assert generations["unique"][0] == 30
    assert set(generations["members"].list.len()) == {30}
    assert run.summary["stop_reason"] == "generations"
    assert generations["new"].sum() == run.memo.select(pl.len()).collect().item()
    late_new_count = generations["new"][30:].mean()
    assert late_new_count < 8 if revisits else late_new_count > 29
