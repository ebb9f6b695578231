"""Real, Integer, Choice, and dict spaces of them."""

import itertools
import tomllib

import numpy as np
import pytest
import tomli_w

from islands.core.errors import InputError
from islands.spaces import Choice, Composite, Integer, Mask, Projection, Real, Space
from islands.spaces.base import BoundedSpace
from islands.spaces.tables import create_space, get_space_table


class Permutation(Space):
    """A user's space, with only what is required."""

    dtype = np.int64
    shape = (5,)

    def sample(self, count, rng):
        return rng.permuted(np.tile(np.arange(5), (count, 1)), axis=1)

    def mutate(self, genomes, strength, rng):
        return np.roll(genomes, 1, axis=1)


def create_conditional_space():
    """A chain of conditions, whose members are not listed in the order of the chain."""
    return Composite(
        {
            "degree": Integer(2, 4, when={"shape": ["poly"]}),
            "shape": Choice(["rbf", "poly"], when={"model": ("svm", None)}),
            "model": Choice(["svm", "tree", None]),
            "features": Mask(2),
        }
    )


SPACES = {
    "real": Real(-2, 3),
    "logarithmic": Real(1e-5, 0.1, log=True),
    "matrix": Real(-1, 1, shape=(2, 3)),
    "bounds for each element": Real([0, 10, 5], [1, 20, 5]),
    "integer": Integer(-3, 3),
    "logarithmic integers": Integer(1, 1000, log=True, shape=4),
    "choice": Choice(["a", 1, 1.0, True, None, (64, (None, "b"))]),
    "conditional": create_conditional_space(),
    "unbounded": Composite({"matrix": Projection(np.eye(2)), "rate": Real(0, 1)}),
}
each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@each_space
def test_samples_and_mutants_are_members_and_decode_reversibly(space, rng):
    samples = space.sample(200, rng)
    mutants = space.mutate(samples, 2, rng)
    assert (mutants != samples).any(axis=1).mean() > 0.6
    for genomes in (samples, mutants):
        assert np.array_equal(space.repair(genomes, rng), genomes)
        encoded = space.encode_values(space.decode_genomes(genomes))
        assert np.array_equal(*map(space.canonicalize_genomes, (encoded, genomes)))


@each_space
def test_a_space_is_recreated_from_toml(space, rng):
    recreated = create_space(tomllib.loads(tomli_w.dumps(get_space_table(space))))
    genomes = space.sample(30, rng)
    assert repr(recreated.decode_genomes(genomes)) == repr(space.decode_genomes(genomes))


@pytest.mark.parametrize("name", ["real", "logarithmic", "integer", "logarithmic integers"])
def test_the_unit_interval_reaches_both_bounds_exactly(name, rng):
    space = SPACES[name]
    ends = space.decode_unit(np.array([[0.0], [1.0]]).repeat(space.gene_count, axis=1))
    assert ends[:, 0].tolist() == [space.low, space.high]
    genomes = space.sample(100, rng)
    assert np.allclose(space.decode_unit(space.encode_unit(genomes)), genomes, rtol=1e-12, atol=0)


def test_sampling_is_uniform_on_the_requested_scale(rng):
    assert np.mean(Real(1e-4, 1, log=True).sample(4000, rng) < 0.01) == pytest.approx(0.5, abs=0.03)
    counts = np.unique(Integer(1, 4).sample(4000, rng), return_counts=True)[1]
    assert counts == pytest.approx([1000] * 4, rel=0.1)


def test_the_fitness_gets_plain_values():
    space = Composite({"a": Real(0, 1), "b": Integer(0, 9), "c": Choice([1, 1.0, True, None])})
    values = [{"a": 0.5, "b": 3, "c": option} for option in (1, 1.0, True, None)]
    assert repr(space.decode_genomes(space.encode_values(values))) == repr(values)


def test_an_inactive_parameter_is_absent_and_does_not_make_a_genome_new():
    space = create_conditional_space()
    genomes = np.array([[2, 1, 1, 1, 0], [4, 0, 1, 1, 0], [2, 1, 2, 1, 0], [4, 1, 2, 1, 0]], float)
    names = [sorted(parameters) for parameters in space.decode_genomes(genomes)]
    assert names[0] == ["features", "model"]
    assert names[2] == ["degree", "features", "model", "shape"]
    assert len(np.unique(space.canonicalize_genomes(genomes), axis=0)) == 3


def test_enumeration_lists_each_distinct_genome_once():
    space = create_conditional_space()
    assert space.genome_count == (1 + 2 * (1 + 3)) * 3
    listed = np.concatenate(
        [space.enumerate_genomes(start, start + 4) for start in range(0, 40, 4)]
    )
    product = itertools.product([2, 3, 4], [0, 1], [0, 1, 2], [(0, 1), (1, 0), (1, 1)])
    expected = space.canonicalize_genomes(np.array([[*row[:3], *row[3]] for row in product], float))
    assert len(listed) == space.genome_count
    assert {*map(bytes, space.canonicalize_genomes(listed))} == {*map(bytes, expected)}
    assert Composite({"x": Real(0, 1)}).genome_count is None
    assert Integer(0, 9, shape=100).genome_count is None


def test_a_users_space_can_be_a_member(rng):
    space = Composite({"order": Permutation(), "rate": Real(0, 1)})
    assert not isinstance(space, BoundedSpace)
    assert isinstance(Composite({"rate": Real(0, 1)}), BoundedSpace)
    for parameters in space.decode_genomes(space.mutate(space.sample(20, rng), 2, rng)):
        assert parameters["order"].dtype == np.int64
        assert sorted(parameters["order"]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: Real(2, 1), r"low \(2.0\) is above high \(1.0\)"),
        (lambda: Real(0, 1, log=True), "needs low above 0"),
        (lambda: Real(0, np.inf), "high is inf"),
        (lambda: Real(np.nan, 1), "low is nan"),
        (lambda: Real("0", 1), "low is '0'"),
        (lambda: Real(0, 1, 10), "log is 10"),
        (lambda: Real(0, 1, shape=0), "shape is 0"),
        (lambda: Real(0, 1, shape=(10**6, 10**6)), "at most 1,000,000"),
        (lambda: Real([0, 0], [1, 1, 1]), r"shapes \(2,\) and \(3,\)"),
        (lambda: Integer(0.5, 3), "low is 0.5"),
        (lambda: Integer(0, 2**60), r"2\*\*50"),
        (lambda: Choice([]), "empty"),
        (lambda: Choice("abc"), "Use a list"),
        (lambda: Choice(["a", "a"]), "'a' more than once"),
        (lambda: Choice([len]), "by name in the fitness"),
        (lambda: Real(0, 1, when="poly"), "when is 'poly'"),
        (lambda: Real(0, 1, when={"kernel": []}), "is empty"),
        (lambda: Composite({}), "Use a dict"),
        (lambda: Composite({1: Real(0, 1)}), "named 1"),
        (lambda: Composite({"x": (0, 1)}), r"'x' is \(0, 1\)"),
        (lambda: Composite({"x": {"y": Real(0, 1)}}), "cannot be nested"),
        (lambda: Composite({"x": {"kind": "float"}}), "'x': kind is 'float'"),
        (lambda: Composite({"x": {"kind": "real", "low": 0}}), "missing .* 'high'"),
        (lambda: Composite({"x": Real(0, 1, when={"k": 1}), "kk": Choice([1])}), "mean 'kk'"),
        (lambda: Composite({"x": Real(0, 1, when={"k": 2}), "k": Choice([1])}), "not an option"),
        (lambda: Composite({"x": Real(0, 1, when={"k": 1}), "k": Integer(0, 1)}), "Name a Choice"),
        (lambda: Composite({"k": Choice([1], when={"k": 1})}), "cycle: k -> k"),
        (lambda: Integer(0, 3).encode_values([1.5]), "1.5 is outside"),
        (lambda: Real(0, 1, shape=2).encode_values([[0.5]]), r"shape \(2,\)"),
        (lambda: Composite({"x": Real(0, 1)}).encode_values([{"x": 2}]), "'x': 2 is outside"),
        (lambda: Composite({"x": Real(0, 1)}).encode_values([{}]), "lacks 'x'"),
        (lambda: Composite({"x": Real(0, 1)}).encode_values([{"x": 1, "y": 1}]), "names 'y'"),
    ],
)
def test_invalid_input_gets_a_message_that_names_it(create, message):
    with pytest.raises(InputError, match=message):
        create()
