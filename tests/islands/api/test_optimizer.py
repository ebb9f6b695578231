"""Ask and tell."""

import subprocess
import sys

import numpy as np
import pytest

import islands
from islands import Choice, InputError, Integer, Optimizer, Real

SPACE = {"x": Real(-5, 5), "n": Integer(0, 9)}


def compute_loss(parameters):
    return (parameters["x"] - 1) ** 2 + abs(parameters["n"] - 4)


def run_rounds(optimizer, round_count):
    for _ in range(round_count):
        for candidate in reversed(optimizer.ask(4)):
            optimizer.tell(candidate.id, compute_loss(candidate.parameters))


def test_results_in_any_order_lead_to_the_optimum_and_a_restart_changes_nothing(tmp_path):
    with Optimizer(SPACE, direction="minimize") as whole:
        run_rounds(whole, 20)
        assert whole.best.fitness == compute_loss(whole.best.parameters) < 0.05
    for _ in range(2):
        with Optimizer(SPACE, direction="minimize", out=tmp_path, resume=True) as parts:
            run_rounds(parts, 10)
    assert islands.open_run(tmp_path).memo.collect().sort("id").equals(whole.run.memo.collect())
    assert parts.best.parameters == whole.best.parameters


def test_told_and_pending_candidates_survive_a_kill(tmp_path):
    script = """
import os, sys, islands
optimizer = islands.Optimizer(islands.Integer(0, 99), initial=[5, 6, 7], out=sys.argv[1])
optimizer.tell(optimizer.ask(3)[1].id, 1.5)
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    with Optimizer(Integer(0, 99), out=tmp_path, resume=True) as optimizer:
        assert [(each.id, each.parameters) for each in optimizer.pending] == [(0, 5), (2, 7)]
        optimizer.tell(2, None)
        assert (optimizer.best.parameters, optimizer.best.fitness) == (6, 1.5)
        assert sorted(each.parameters for each in optimizer.ask(200)) == sorted(
            {*range(100)} - {5, 6, 7}
        )
    memo = islands.open_run(tmp_path).memo.collect()
    assert memo.select("id", "fitness").rows() == [(1, 1.5), (2, None)]


def test_a_wrong_tell_changes_nothing():
    with Optimizer(SPACE, objectives={"loss": "minimize"}) as optimizer:
        first, second = optimizer.ask(2)
        optimizer.tell(first.id, {"loss": 1})
        for id, result, message in [
            (99, {"loss": 1}, "99 is unknown"),
            (first.id, {"loss": 0}, "already has a result"),
            (second.id, {"cost": 1}, "lacks the measure 'loss'"),
            (second.id, "fast", "Tell a number"),
        ]:
            with pytest.raises(InputError, match=message):
                optimizer.tell(id, result)
        assert optimizer.pending == [second]
    with pytest.raises(InputError, match="closed"):
        optimizer.ask()


def test_a_noisy_optimizer_proposes_genomes_again_under_new_seeds():
    with Optimizer(Choice([0, 1, 2]), noisy=True) as optimizer:
        assert len(optimizer.ask(5)) == 3
        for _ in range(20):
            for each in optimizer.pending or optimizer.ask(2):
                optimizer.tell(each.id, each.parameters + np.random.default_rng(each.seed).normal())
    assert optimizer.best.parameters == 2
    assert optimizer.best.evaluation_count > 10
