"""Other optimizers behind one signature: (recorder, task, seed). All minimize.

Each runs until the recorder raises BudgetExhausted. Real variables lie between -5 and 5.
"""

import warnings

import numpy as np


def run_hill_climber(recorder, task, seed):
    """First improvement in random order, moving on ties. Restarts after a sweep without gain."""
    rng = np.random.default_rng(seed)
    while True:
        bits = rng.integers(0, 2, task.dimension)
        value, has_improved = recorder(bits), True
        while has_improved:
            has_improved = False
            for index in rng.permutation(task.dimension):
                bits[index] ^= 1
                if (neighbor_value := recorder(bits)) <= value:
                    has_improved |= neighbor_value < value
                    value = neighbor_value
                else:
                    bits[index] ^= 1


def run_one_plus_one(recorder, task, seed):
    """Bits: rate 1/n, at least one flip. Reals: the one-fifth success rule, with restarts."""
    rng, size = np.random.default_rng(seed), task.dimension
    while True:
        parent = rng.integers(0, 2, size) if task.is_binary else rng.uniform(-4, 4, size)
        value, step = recorder(parent), 2.0
        while step > 1e-9:
            if task.is_binary:
                while not (flips := rng.random(size) < 1 / size).any():
                    pass
                child = parent ^ flips
            else:
                child = (parent + step * rng.standard_normal(size)).clip(-5, 5)
            child_value = recorder(child)
            if not task.is_binary:
                step *= np.exp(((child_value < value) - 0.2) / np.sqrt(size + 1) / 0.8)
            if child_value <= value:
                parent, value = child, child_value


def run_pymoo(recorder, task, seed):
    """pymoo's GA with a population of 30, which suits 2,000 calls better than its default."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    problem = FunctionalProblem(task.dimension, recorder, xl=-5.0, xu=5.0)
    operators = create_binary_operators() if task.is_binary else {}
    minimize(problem, GA(30, **operators), ("n_eval", recorder.budget), seed=seed)


def create_binary_operators():
    """pymoo's operators for bits."""
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling

    return {
        "sampling": BinaryRandomSampling(),
        "crossover": UniformCrossover(),
        "mutation": BitflipMutation(),
    }


def create_tpe_study(seed):
    """An Optuna study in memory, with the default TPE sampler."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))


def run_tpe(recorder, task, seed):
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    distribution = CategoricalDistribution([0, 1]) if task.is_binary else FloatDistribution(-5, 5)
    distributions = {f"x{index}": distribution for index in range(task.dimension)}
    study = create_tpe_study(seed)
    while True:
        trial = study.ask(distributions)
        parameters = trial.params
        study.tell(trial, recorder([parameters[name] for name in distributions]))


def run_lq_cma(recorder, task, seed):
    """pycma's lq-CMA-ES with IPOP restarts, set up as in Hansen's BBOB experiments."""
    import cma

    rng = np.random.default_rng(seed)
    options = {"seed": seed + 1, "verbose": -9, "tolfun": 1e-10}
    cma.fmin_lq_surr2(recorder, lambda: rng.uniform(-4, 4, task.dimension), 2, options, restarts=9)


def run_ngopt(recorder, task, seed):
    """Nevergrad's NGOpt, which is told the budget."""
    import nevergrad as ng

    # Nevergrad 1.0.12 calls float() on an array of one element, which NumPy 2.5 rejects.
    ng.optimization.metamodel.float = lambda value: np.asarray(value, float).item()
    np.random.seed(seed)  # noqa: NPY002  Some of its optimizers use the global generator.
    if task.is_binary:
        variables = ng.p.TransitionChoice([0, 1], repetitions=task.dimension)
    else:
        variables = ng.p.Array(shape=(task.dimension,), lower=-5, upper=5)
    variables.random_state.seed(seed)
    with warnings.catch_warnings(action="ignore"):
        optimizer = ng.optimizers.NGOpt(variables, budget=recorder.budget)
        while True:
            candidate = optimizer.ask()
            optimizer.tell(candidate, recorder(candidate.value))


COMMON_PEERS = {"(1+1)": run_one_plus_one, "pymoo": run_pymoo, "NGOpt": run_ngopt, "TPE": run_tpe}
PEERS = {
    "pbo": {"hill climber": run_hill_climber, **COMMON_PEERS},
    "bbob": {"lq-CMA-ES": run_lq_cma, **COMMON_PEERS},
}
