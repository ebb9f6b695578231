from itertools import product

import numpy as np
import polars as pl
import pytest

import islands
from islands import Individuals, Mask, Weights
from islands.strategies.guided import Guided, ranking
from islands.strategies.guided.linkage import LinkageModel
from islands.strategies.guided.surrogate import Surrogate

OPTIMUM = np.random.default_rng(0).random(24) < 0.5


def run_guided(fitness, space, budget, front=False, **config):
    config["islands"] = {"a": {"strategy": "guided", "front": front}}
    options = {"budget": budget, "workers": 0, "batch": True, "quiet": True}
    return islands.evolve(fitness, space, config=config, **options)


def count_matches(masks):
    return (masks == OPTIMUM).sum(axis=1).astype(float)


@pytest.mark.parametrize(
    "transform",
    [
        lambda score: score,
        lambda score: 1e-200 * score,
        lambda score: 1e12 + score,
        lambda score: np.where(score < 11, -1e300, score),
        lambda score: 1e3**score,
        lambda score: -(10.0 ** (24 - score)),
    ],
)
def test_finds_one_mask_among_millions_on_any_scale(transform):
    best = float(transform(np.array([24.0]))[0])
    run = run_guided(lambda masks: transform(count_matches(masks)), Mask(24), 400, target=best)
    assert (run.best.genome == OPTIMUM).all()


@pytest.mark.parametrize("top", [3, 20])
def test_finds_weights_inside_their_range(top):
    expected = np.random.default_rng(1).integers(0, top + 1, 6)
    run = run_guided(lambda w: -((w - expected) ** 2).sum(axis=1), Weights(6, top), 600, target=0)
    assert (run.best.genome == expected).all()


def test_learns_to_avoid_failures():
    def fitness(masks):
        return np.where((masks[:, :2] == OPTIMUM[:2]).all(axis=1), count_matches(masks), np.nan)

    run = run_guided(fitness, Mask(24), 600, target=24)
    assert run.best.fitness == 24
    assert run.memo.collect()["fitness"].is_null().mean() < 0.5  # At random, three quarters fail.


def test_on_a_plateau_drops_irrelevant_features():
    run = run_guided(lambda masks: masks[:, [3, 17, 31]].sum(axis=1), Mask(40), 200)
    assert np.flatnonzero(run.best.genome).tolist() == [3, 17, 31]


def test_a_constant_fitness_ends_at_one_feature():
    assert run_guided(lambda masks: np.zeros(len(masks)), Mask(12), 80).best.size == 1


def test_selects_a_few_of_many_features_within_the_limits():
    values = np.where(np.arange(600) % 100 == 50, 1.0, -0.01)
    run = run_guided(
        lambda masks: masks @ values, Mask(600, max_size=10, keep=[7]), 900, target=5.9
    )
    genomes = np.stack(run.memo.collect()["genome"].to_list())
    assert genomes[:, 7].all() and genomes.sum(axis=1).max() <= 10
    assert run.best.genome[50::100].all()


def test_solves_traps_with_shuffled_bits():
    blocks = np.random.default_rng(2).permutation(24).reshape(6, 4)

    def compute_traps(masks):
        match_counts = (masks == OPTIMUM)[:, blocks].sum(axis=2)
        return np.where(match_counts == 4, 4, 3 - match_counts).sum(axis=1)

    assert run_guided(compute_traps, Mask(24), 2000, target=24).best.fitness == 24


def test_the_front_has_the_best_mask_of_every_size_despite_migration():
    values = np.random.default_rng(3).normal(size=14)
    run = run_guided(lambda masks: masks @ values, Mask(14), 300, front=True)
    front = [entry["fitness"] for entry in run.summary["front"]]
    assert front == pytest.approx(np.cumsum(np.sort(values)[::-1]))


def test_exhausts_a_small_space():
    run = run_guided(lambda masks: masks @ np.arange(-2, 4), Mask(6), 1000)
    assert (run.summary["stop_reason"], run.summary["evaluations"]) == ("exhausted", 63)


def test_is_deterministic_and_without_migration_has_no_parent_on_another_island():
    first, second = (
        run_guided(count_matches, Mask(24), 120, migration={"topology": "none"}).memo.collect()
        for _ in range(2)
    )
    assert first["genome"].equals(second["genome"])
    links = first.select("island", id=pl.col("parents")).explode("id").join(first, "id")
    assert len(links) and (links["island"] == links["island_right"]).all()


def test_the_archive_is_bounded_and_keeps_the_best_and_the_latest():
    space, merit = Mask(5000), -np.arange(3000.0)
    scored = Individuals(
        np.arange(3000), space.sample(3000, np.random.default_rng(0)), merit, merit
    )
    archive = Guided().update_archive(Individuals.none(space), scored, space)
    assert archive.genomes.nbytes <= 2_000_000
    assert {0, 1, 2998, 2999} <= set(archive.ids)


def test_the_front_ranks_the_best_of_each_size_before_any_second_best():
    merit, sizes = np.array([9.0, 8, 1, 5, 7]), np.array([3, 3, 1, 4, 3])
    assert ranking.sort_by_front(merit, sizes).tolist() == [0, 2, 3, 1, 4]


def test_the_surrogate_ranks_unseen_masks_like_a_linear_fitness():
    genomes = Mask(24).sample(400, np.random.default_rng(0))
    model = Surrogate(genomes[:200], count_matches(genomes[:200]), np.zeros(25))
    assert (
        np.corrcoef(model.compute_acquisition(genomes[200:]), count_matches(genomes[200:]))[0, 1]
        > 0.9
    )


def test_the_surrogate_learns_the_relevant_genes():
    genomes, relevance = Mask(24).sample(150, np.random.default_rng(0)), np.zeros(25)
    values = 1.0 * (genomes[:, 3] ^ genomes[:, 8]) + genomes[:, 3] + genomes[:, 20]
    for _ in range(20):
        relevance = Surrogate(genomes, values, relevance).update_relevance()
    assert set(np.argsort(-relevance)[:3]) == {3, 8, 20}


def test_the_linkage_model_finds_the_interacting_genes():
    genomes = np.array(list(product((0, 1), repeat=8)), np.uint8)
    values = (genomes[:, 1] ^ genomes[:, 6]) + 2.0 * (genomes[:, 1] ^ genomes[:, 6] ^ genomes[:, 3])
    terms = np.empty((0, 8), bool)
    for _ in range(2):
        terms = LinkageModel(terms, genomes, values, 1).select_terms()
    assert [np.flatnonzero(term).tolist() for term in terms] == [[1, 3, 6], [1, 6]]
