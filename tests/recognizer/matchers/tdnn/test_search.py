"""The neural matcher as a problem."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

import islands
from islands.core.errors import InputError
from recognizer import Model, Recognizer, export_c
from recognizer.audio.clips import Clip
from recognizer.demo import DEMO_DIRECTORY
from recognizer.matchers.tdnn.data.pool import perturb_clips
from recognizer.matchers.tdnn.data.sampling import sample_rows, select_validation
from recognizer.matchers.tdnn.data.validation import ValidationSet
from recognizer.matchers.tdnn.search.recipe import HMM_SHAPES
from recognizer.matchers.tdnn.training.calibration import fit_calibration


@pytest.fixture(scope="module")
def run(problem, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    return islands.evolve(problem, config="neural", budget=60, out=out, workers=0, quiet=True)


def get_space(problem, kind):
    return next(space for space in problem.spaces if space.kind == kind)


def score_initial_genomes(problem):
    return [problem.score(s, problem.get_initial_genomes(s)[:1]).tolist() for s in problem.spaces]


def test_all_kinds_share_one_memo_and_the_winner_fits_the_limit(run):
    memo, best, baseline = run.memo.collect(), run.summary["best"], run.summary["baseline"]
    assert set(memo["kind"]) == {"mask", "weights", "projection", "parameters"}
    assert memo["fitness"].null_count() == 0
    assert memo["feasible"].to_list() == (memo["bytes"] <= 2_500).to_list()
    assert best["search"] > 0.6
    assert 0.85 * best["bytes"] < baseline["bytes"] <= best["bytes"] <= 2_500
    assert (baseline["network"]["bits"], baseline["network"]["steps"]) == (
        8,
        best["network"]["steps"],
    )


def test_the_search_scores_recipes_with_and_without_word_hmms(run):
    sizes = run.memo.collect()["parameters"].struct.field("hmm_size").drop_nulls()
    assert sizes.min() == 0 < sizes.max()
    assert run.summary["baseline"]["word_hmms"] is None


def test_without_a_limit_the_first_recipe_has_the_largest_word_hmms(demo_corpus):
    matcher = Recognizer(demo_corpus, recognizer={"matcher": "tdnn", "steps": 2}).matcher
    genomes = matcher.get_initial_genomes(space := matcher.spaces[-1])
    recipe = matcher.codec.decode_genome(space, genomes[0])
    assert recipe.hmm_shape == HMM_SHAPES[-1]
    assert recipe.layout.measure_cost(3) == matcher.codec.default.measure_cost(3)


def test_the_retrained_model_keeps_the_reported_cost_and_weight(problem, tmp_path):
    genome = problem.get_initial_genomes(space := get_space(problem, "parameters"))[0]
    entry, model = problem.assess_genome(space, genome), problem.model(space, genome)
    assert model.tdnn.hmms.max_penalty == entry["word_hmms"]["max_penalty"]
    assert export_c(model, tmp_path).macs == entry["macs"]


def test_each_reported_network_is_the_one_that_was_scored(run):
    for entry in (*run.summary["front"], *run.summary["kinds"]):
        recorded = [entry["measures"][name] for name in ("accuracy", "bytes", "macs")]
        assert [entry["search"], entry["bytes"], entry["macs"]] == recorded


def test_the_saved_model_has_the_reported_held_out_accuracy(problem, run, tmp_path):
    space, held_out = get_space(problem, run.best.kind), problem.dataset.held_out
    problem.model(space, run.best.genome, all_speakers=False).save(tmp_path / "words.model")
    model = Model.load(tmp_path / "words.model")
    words = [model.scores(clip.path).argmax() for clip in held_out.get_clips()]
    assert np.mean(words == held_out.words) == run.summary["best"]["held_out"]


def test_a_model_with_inconsistent_arrays_is_refused(problem, run, tmp_path):
    model = problem.model(get_space(problem, run.best.kind), run.best.genome, all_speakers=False)
    arrays = model.parameters | {"biases_1": model.parameters["biases_1"][:1]}
    replace(model, parameters=arrays).save(tmp_path / "words.model")
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "words.model")


def test_scores_repeat_without_the_cache_and_ignore_held_out_audio(problem, demo_corpus, tmp_path):
    changed = shutil.copytree(demo_corpus, tmp_path / "corpus")
    for name in problem.dataset.held_out.names:
        shutil.copy(
            DEMO_DIRECTORY / name.replace("six", "two").replace("one", "go"), changed / name
        )
    other = Recognizer(changed, recognizer=problem.get_settings()["recognizer"])
    assert other.fingerprint() != problem.fingerprint()  # So no cached training is shared.
    assert score_initial_genomes(other) == score_initial_genomes(problem)


def test_a_migrant_keeps_its_network_in_another_kind(problem):
    masks, weights, recipes = (get_space(problem, k) for k in ("mask", "weights", "parameters"))
    genomes = masks.sample(3, np.random.default_rng(0))
    converted = problem.convert_genomes(masks, weights, genomes)
    np.testing.assert_array_equal(problem.score(weights, converted), problem.score(masks, genomes))
    recipe_genomes = problem.convert_genomes(weights, recipes, converted)
    np.testing.assert_array_equal(
        problem.convert_genomes(recipes, weights, recipe_genomes), converted
    )


def test_random_recipes_fit_the_limit(problem):
    space = get_space(problem, "parameters")
    for genome in space.sample(50, np.random.default_rng(0)):
        assert problem.matcher.codec.decode_genome(space, genome).measure_cost(3).bytes <= 2_500


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"matcher": "tdnn", "max_bytes": 50}, "max_bytes .* is 50, but a network for 3 words"),
        ({"matcher": "tdnn", "max_macs": 50}, "max_macs .* is 50"),
        ({"matcher": "tdnn", "features": "mfcc"}, "features = 'mfcc' does not apply"),
        ({"matcher": "hmm", "max_bytes": 5_000}, "max_bytes = 5000 does not apply"),
    ],
)
def test_impossible_settings_are_refused(demo_corpus, settings, message):
    with pytest.raises(InputError, match=message):
        Recognizer(demo_corpus, recognizer=settings)


def test_validation_takes_whole_speakers_or_else_takes():
    speakers, words = np.repeat(range(8), 10), np.tile(range(5), 16)
    is_validation = select_validation(speakers, words)
    assert is_validation.sum() == 20
    assert not set(speakers[is_validation]) & set(speakers[~is_validation])
    assert np.bincount(words[select_validation(0 * speakers, words)]).tolist() == [4] * 5


def test_a_bounded_sample_keeps_rare_words():
    words = np.repeat([0, 1, 2], [1000, 5, 1000])
    assert np.bincount(words[sample_rows(words, 105, np.random.default_rng(0))]).tolist() == [
        50,
        5,
        50,
    ]


def test_confidence_is_calibrated_and_the_threshold_keeps_correct_answers():
    rng = np.random.default_rng(0)
    margins = rng.integers(1, 400, 6_000)
    is_correct = rng.random(len(margins)) < 1 / (1 + np.exp(3 - margins / 40))
    validation = ValidationSet([], 1 - is_correct, np.arange(len(margins)) % 2 == 0, [])
    scores = np.column_stack([margins, 0 * margins])
    calibration = fit_calibration(validation, scores, scores[:0])
    confidence = calibration.compute_confidence(margins)
    np.testing.assert_allclose(confidence, 1 / (1 + np.exp(3 - margins / 40)), atol=0.03)
    assert 0 < np.mean(confidence[is_correct] < calibration.clip_threshold) < 0.01


@pytest.mark.parametrize("clip_count", [4, 20, 100])
def test_a_threshold_from_few_clips_keeps_the_correct_answers_of_other_clips(clip_count):
    rng, losses = np.random.default_rng(0), []
    validation = ValidationSet([], np.zeros(5 * clip_count), np.arange(5 * clip_count) % 5 == 0, [])
    for margins in rng.integers(20, 400, (50, 1_000)):
        scores = np.column_stack([margins, 0 * margins])[: 5 * clip_count]
        calibration = fit_calibration(validation, scores, -scores)
        losses.append(np.mean(calibration.compute_confidence(margins) < calibration.clip_threshold))
    assert np.mean(losses) < 0.005


def test_augmentation_does_not_depend_on_where_or_in_which_order_its_tasks_run():
    clips = [Clip(path) for path in sorted(DEMO_DIRECTORY.glob("[gn]o/*.opus"))]

    def map_remotely(function, tasks):
        assert len(tasks) > 1
        return [pickle.loads(pickle.dumps(function))(task.embed_files()) for task in tasks[::-1]]

    local, remote = (perturb_clips(clips, 8000, 2, mapper) for mapper in (map, map_remotely))
    assert len(local) == 2 * len(clips)
    np.testing.assert_array_equal(local.energies, remote.energies)
    np.testing.assert_array_equal(local.bounds, remote.bounds)
