"""The genomes that a run evaluates first."""

from pathlib import Path

import numpy as np
import polars as pl

from islands.core.arrays import Genomes
from islands.core.errors import InputError
from islands.search.plan import SearchPlan
from islands.spaces import Choice, Composite, Space
from islands.storage.format.layout import MANIFEST
from islands.storage.format.parameters import describe_space
from islands.storage.reading.records import GenomeRecord
from islands.storage.reading.run import Run

ELITE_COUNT = 8


def load_initial_genomes(plan: SearchPlan) -> dict[str, Genomes]:
    """Return, by kind, the problem's initial genomes and the best of the `start_from` run.

    Raises:
        InputError: That run has other shapes, or the problem rejects it.
    """
    initial_genomes, rng = {}, plan.create_rng(0, 0, in_driver=True)
    run = Run(plan.settings.start_from) if plan.settings.start_from else None
    if run:
        _check_ancestors(plan, run)
    for kind, space in plan.spaces.items():
        genomes = [plan.problem.get_initial_genomes(space)]
        for elite in run.top(ELITE_COUNT, pl.col("kind") == kind) if run else ():
            assert run
            genomes.append(_convert_elite(run, elite, space))
        initial_genomes[kind] = space.repair(np.concatenate(genomes), rng)
    if run and not set(run.manifest.shapes) & set(plan.spaces):
        raise InputError(
            f"start_from has only {' and '.join(run.manifest.shapes)} genomes, and this run "
            f"searches {' and '.join(plan.spaces)}. Use a run with the same kind of space."
        )
    return initial_genomes


def encode_required_genomes(plan: SearchPlan) -> dict[str, Genomes]:
    """Return the `initial` setting of `plan` by kind: each value in the first space that has it.

    Raises:
        InputError: A value is in no space, or is not valid.
    """
    genomes: dict[str, list[Genomes]] = {}
    for index, value in enumerate(plan.settings.initial or ()):
        for space in plan.spaces.values():
            try:
                genome = space.encode_values([value])
                break
            except InputError as error:
                cause = error
        else:
            raise InputError(f"initial[{index}]: {cause}")
        is_valid = plan.problem.find_valid_genomes(space, genome)
        if is_valid is not None and not is_valid[0]:
            raise InputError(
                f"initial[{index}] is {value!r:.200}, which is_valid rejects. Remove it."
            )
        genomes.setdefault(space.kind, []).append(genome)
    return {kind: np.concatenate(rows) for kind, rows in genomes.items()}


def _convert_elite(run: Run, elite: GenomeRecord, space: Space) -> Genomes:
    """Encode named values again if the space has changed, and drop those outside it."""
    if isinstance(space, Choice | Composite):
        names = getattr(space, "members", {}).keys()
        if names != (stored_names := run.manifest.spaces[space.kind].get("members", {}).keys()):
            raise InputError(
                f"start_from has the parameters {list(stored_names)}, and this run needs "
                f"{list(names)}. Pass its genomes as a list instead."
            )
        if describe_space(space) != run.manifest.spaces[space.kind] or list(names) != list(
            stored_names
        ):
            try:
                return space.encode_values([elite.genome])
            except InputError:
                return np.empty((0, space.gene_count))
    if (shape := tuple(run.manifest.shapes[space.kind])) != space.shape:
        raise InputError(
            f"start_from has {space.kind} genomes of shape {shape}, and this run needs "
            f"{space.shape}. Use a run with the same features."
        )
    return elite.genes[None].astype(space.dtype)


def _check_ancestors(plan: SearchPlan, run: Run) -> None:
    """Let the problem reject `run`, or any run that `run` itself started from."""
    visited = set()
    while run.path not in visited:
        visited.add(run.path)
        if reason := plan.problem.check_start_run(run.manifest.fingerprint, run.summary):
            raise InputError(f"start_from cannot use {run.path}: {reason}")
        if Path(ancestor := run.config.get("start_from", run.path), MANIFEST).exists():
            run = Run(ancestor)
