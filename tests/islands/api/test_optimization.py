"""Named parameters, objectives, constraints, noise and control, through `evolve`."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest

import islands
from islands import Choice, InputError, Integer, Mask, Real
from tests.toy import assert_same_run

SPACE = {
    "rate": Real(1e-5, 1e-1, log=True),
    "depth": Integer(1, 8),
    "kernel": Choice(["rbf", "poly"]),
    "degree": Integer(2, 5, when={"kernel": "poly"}),
    "features": Mask(5),
}
GENETIC = {"islands": {"a": {"strategy": "ga", "offspring": 8, "population": 8, "count": 2}}}
evolve = partial(islands.evolve, workers=0, quiet=True)


def compute_loss(parameters):
    rate_loss = (np.log10(parameters["rate"]) + 3) ** 2
    return (
        rate_loss
        + abs(parameters["depth"] - 3)
        + parameters.get("degree", 0)
        + parameters["features"].sum()
    )


def measure_model(parameters):
    depth = parameters["depth"]
    return {"error_rate": 1 / depth + parameters["x"], "bytes": 10 * depth, "latency_ms": depth}


def compute_sphere(x):
    return float(np.sum(np.square(x)))


def add_noise(parameters, seed):
    return parameters["level"] + np.random.default_rng(seed).normal(0, 2)


def test_the_memo_has_the_parameters_that_the_fitness_received(tmp_path):
    calls = []
    run = evolve(
        lambda p: calls.append(p) or compute_loss(p),
        SPACE,
        direction="minimize",
        budget=40,
        out=tmp_path,
    )
    memo = pl.read_parquet(tmp_path / "memo")
    assert memo["parameters"].struct.schema == {
        "rate": pl.Float64,
        "depth": pl.Int64,
        "kernel": pl.String,
        "degree": pl.Int64,
        "features": pl.List(pl.Boolean),
    }
    for stored, received in zip(memo["parameters"], calls, strict=True):
        assert stored == {"degree": None} | received | {"features": received["features"].tolist()}
        assert ("degree" in received) == (received["kernel"] == "poly")
    for best in (run.best, islands.open_run(tmp_path).best):
        assert compute_loss(best.parameters) == best.fitness == memo["fitness"].min()
    assert (
        run.generations.collect()["best"].min()
        == run.summary["best"]["fitness"]
        == run.best.fitness
    )
    assert (memo["duration"] > 0).all()


def test_an_inactive_parameter_does_not_make_a_genome_new():
    space = {name: SPACE[name] for name in ("kernel", "degree")}
    summary = evolve(lambda p: p.get("degree", 0), space).summary
    assert (summary["evaluations"], summary["stop_reason"]) == (5, "exhausted")


@pytest.mark.parametrize("in_flight", [None, 12])
@pytest.mark.parametrize(
    ("fitness", "space", "options"),
    [
        (compute_loss, SPACE, {"direction": "minimize", "is_valid": lambda p: p["depth"] > 1}),
        (add_noise, {"level": Real(0, 9)}, {"noisy": True}),
        (lambda x: -np.inf if x[0] < 0 else x.sum(), Real(-1, 1, shape=3), {}),
        (lambda mask, seed: mask.sum() + seed % 3, Mask(9), {"noisy": True, "config": GENETIC}),
        (
            measure_model,
            {"depth": Integer(1, 8), "x": Real(0, 1)},
            {
                "objectives": {"error_rate": "minimize", "bytes": "minimize"},
                "constraints": {"latency_ms": (None, 5)},
            },
        ),
    ],
    ids=["parameters", "noisy", "infinite", "generational", "objectives"],
)
def test_a_resumed_run_equals_an_uninterrupted_one(fitness, space, options, in_flight, tmp_path):
    search = partial(evolve, fitness, space, in_flight=in_flight, **options)
    for budget in (1, 23, 50):
        resumed = search(budget=budget, out=tmp_path, resume=True)
    assert_same_run(resumed, search(budget=50))


def test_the_pareto_front_holds_the_feasible_rows_that_none_dominates():
    run = evolve(
        measure_model,
        {"depth": Integer(1, 8), "x": Integer(0, 2)},
        objectives={"error_rate": "minimize", "bytes": "minimize"},
        constraints={"latency_ms": (2, 5.0)},
    )
    assert run.pareto_front.select("error_rate", "bytes").rows() == [
        (1 / d, 10 * d) for d in (5, 4, 3, 2)
    ]
    assert run.best.parameters == {"depth": 5, "x": 0}
    assert [entry["measures"]["bytes"] for entry in run.summary["front"]] == [50, 40, 30, 20]
    assert (run.memo.collect()["feasible"].sum(), run.summary["failed"]) == (12, 0)


def test_infinitely_bad_genomes_are_infeasible_and_do_not_end_the_run():
    run = evolve(lambda x: x if x > 0.98 else -np.inf, Real(0, 1), budget=300)
    assert (run.summary["evaluations"], run.summary["failed"]) == (300, 0)
    assert run.best.fitness > 0.98


def test_a_run_without_a_feasible_genome_warns_and_has_no_best():
    with pytest.warns(islands.EvaluationWarning, match="feasible"):
        run = evolve(
            lambda x: {"y": x, "cost": 9}, Real(0, 1), constraints={"cost": (None, 1)}, budget=30
        )
    with pytest.raises(InputError, match="no feasible genome"):
        _ = run.best
    assert run.pareto_front.is_empty()


@pytest.mark.parametrize("config", [None, GENETIC])
def test_an_invalid_genome_costs_no_call(config):
    run = evolve(
        lambda mask: mask.sum(), Mask(6), is_valid=lambda mask: mask.sum() == 2, config=config
    )
    assert run.memo.collect()["size"].to_list() == [2] * 15
    with pytest.raises(islands.RunError, match="is_valid"):
        evolve(np.sum, Mask(6), is_valid=lambda mask: False, config=config)


def test_a_noisy_run_chooses_by_the_mean_of_distinct_seeds():
    run = evolve(add_noise, {"level": Integer(0, 9)}, noisy=True, budget=300)
    memo = run.memo.collect().unnest("parameters")
    assert memo["seed"].n_unique() == 300
    assert memo["fitness"].to_list() == [
        add_noise(row, row["seed"]) for row in memo.iter_rows(named=True)
    ]
    draws = memo.filter(level=9)["fitness"]
    assert run.best.parameters == {"level": 9}
    assert (run.best.fitness, run.best.evaluation_count) == (
        pytest.approx(draws.mean()),
        len(draws),
    )
    low, high = run.best.interval
    assert high - low == pytest.approx(2 * 1.96 * 2 / len(draws) ** 0.5, rel=0.2)


def test_a_measure_that_appears_late_becomes_a_column_of_every_part(tmp_path):
    def measure_late(x):
        return {"fitness": x} | ({"extra": 1} if (tmp_path / "flag").exists() else {})

    evolve(measure_late, Real(0, 1), budget=3, out=tmp_path / "run")
    (tmp_path / "flag").touch()
    evolve(measure_late, Real(0, 1), budget=5, out=tmp_path / "run", resume=True)
    assert pl.read_parquet(tmp_path / "run/memo")["extra"].to_list() == [None, None, None, 1, 1]


@pytest.mark.parametrize("config", [None, {"islands": {"a": {"strategy": "es"}}}])
def test_initial_genomes_are_evaluated_first(config):
    run = evolve(
        compute_sphere,
        Real(-5, 5, shape=2),
        initial=[[1, 2], np.array([0.5, 4])],
        budget=9,
        config=config,
    )
    assert run.memo.collect()["genome"].to_list()[:2] == [[1, 2], [0.5, 4]]


def test_an_earlier_run_seeds_a_space_with_other_options():
    earlier = evolve(lambda p: p["c"] == "b", {"c": Choice(["a", "b"])})
    run = evolve(lambda p: 0, {"c": Choice(["b", "x", "y", "z"])}, initial=earlier, budget=1)
    assert run.best.parameters == {"c": "b"}


def test_a_callback_sees_the_run_and_stops_it(tmp_path):
    def is_done(run):
        assert (
            run.best.fitness
            == run.memo.collect()["fitness"].min()
            == compute_sphere(run.best.genome)
        )
        return run.best.fitness < 1

    search = partial(
        evolve,
        compute_sphere,
        Real(1e-3, 5, shape=2),
        direction="minimize",
        out=tmp_path,
        in_flight=1,
    )
    run = search(callback=is_done)
    assert run.summary["stop_reason"] == "callback"
    assert (run.memo.collect()["fitness"] < 1).arg_true().to_list() == [
        run.summary["evaluations"] - 1
    ]
    assert search(budget=60, resume=True).summary["evaluations"] == 60


class Permutation(islands.Space):
    shape = (5,)

    def sample(self, count, rng):
        return rng.random((count, 5)).argsort(axis=1)

    def mutate(self, genomes, strength, rng):
        return (genomes + rng.normal(0, strength, genomes.shape)).argsort(axis=1).argsort(axis=1)

    def decode_genomes(self, genomes):
        return [tuple(row) for row in genomes.astype(int).tolist()]


def test_a_users_space_is_searched_and_opening_its_run_imports_nothing(tmp_path):
    run = evolve(
        lambda p: p["order"] == (4, 3, 2, 1, 0), {"order": Permutation()}, budget=120, out=tmp_path
    )
    assert run.best.parameters == {"order": (4, 3, 2, 1, 0)}
    assert islands.open_run(tmp_path).best.parameters["order"].tolist() == [4, 3, 2, 1, 0]
    manifest = json.loads((tmp_path / "state/run.json").read_text())
    manifest["spaces"]["parameters"]["members"]["order"]["kind"] = "os:abort"
    (tmp_path / "state/run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="names a module"):
        _ = islands.open_run(tmp_path).best


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        ({"a": 1}, {"objectives": {"b": "minimize"}}, "lacks the measure 'b'"),
        (1.0, {"constraints": {"b": (0, 1)}}, "lacks the measure 'b'"),
        ({"a": 1, "b": "slow"}, {"objectives": {"a": "minimize"}}, "'b' is 'slow'"),
        ({"a": 1, "size": 2}, {"objectives": {"a": "minimize"}}, "'size', which is a column"),
        ({"error": 1}, {"objectives": {"error": "minimize"}}, "'error', which is a column"),
        ({"a": 1, "b": 2}, {}, "Name the ones to optimize"),
        (1.0, {"direction": "down"}, "direction is 'down'"),
        (1.0, {"constraints": {"b": (2, 1)}}, "above the highest"),
        (1.0, {"constraints": {"b": 5}}, "Use a pair"),
        (1.0, {"initial": [7]}, r"initial\[0\]"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_no_run(result, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evolve(lambda x: result, Real(0, 1), out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_resume_with_reordered_parameters_is_refused(tmp_path):
    space = {"a": Real(0, 1), "b": Real(0, 1)}
    search = partial(evolve, lambda p: p["a"], budget=3, out=tmp_path, resume=True)
    search(space)
    with pytest.raises(InputError, match="parameter order"):
        search(dict(reversed(space.items())))


@pytest.mark.parametrize(
    "result", [lambda x: {"a": np.float32(x), "b": True}, lambda x: {"a": np.array([x]), "b": 1}]
)
def test_a_measure_may_be_any_kind_of_number(result):
    memo = evolve(result, Integer(1, 2), objectives={"a": "maximize"}).memo.collect()
    assert sorted(memo.select("fitness", "a", "b").rows()) == [(1, 1, 1), (2, 2, 1)]


def test_a_tuple_gives_the_objectives_in_order():
    run = evolve(lambda x: (x, 2 * x), Integer(1, 2), objectives={"a": "minimize", "b": "maximize"})
    assert run.pareto_front.select("a", "b").rows() == [(1, 2), (2, 4)]


@pytest.mark.parametrize("seed", range(3))
def test_the_summary_of_a_noisy_run_has_its_best_genome(seed):
    run = evolve(
        add_noise, {"level": Real(0, 1)}, noisy=True, direction="minimize", seed=seed, budget=60
    )
    assert run.summary["best"]["id"] == run.best.id
