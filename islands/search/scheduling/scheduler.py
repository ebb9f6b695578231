"""What both schedulers share: they alone write the search state and the memo."""

from collections.abc import Mapping

import numpy as np

from islands.core.arrays import Genomes, Ints
from islands.search.batch import Batch, Scores
from islands.search.memo import Memo
from islands.search.plan import SearchPlan
from islands.search.scheduling.allocation import BatchAllocator
from islands.search.scheduling.resampling import REPLICATES_PER_GENOME, create_contenders
from islands.search.scheduling.stopping import check_stop_rules
from islands.search.state import BestGenome, IslandState, Row, SearchState
from islands.strategies.base import INFEASIBLE_SCORE, Individuals

HISTORY_LENGTH = 64


def create_search_state(
    plan: SearchPlan, initial_genomes: Mapping[str, Genomes], required_genomes: dict[str, Genomes]
) -> SearchState:
    """Return the state of `plan` before its first step.

    Args:
        plan: The run.
        initial_genomes: By kind, the genomes that strategies may try first.
        required_genomes: By kind, the genomes that the first step evaluates in any case.
    """
    archives = {spec.archive_name: Individuals.none(spec.space) for spec in plan.islands}
    islands = []
    for index, spec in enumerate(plan.islands):
        allocator = BatchAllocator(plan, Memo(1), index, -1)
        step = allocator.create_step(
            0, 0, archives[spec.archive_name], initial_genomes[spec.space.kind]
        )
        islands.append(IslandState(spec.strategy.start(spec.space), step, allocator.create_batch()))
    state = SearchState(
        islands, archives, dict.fromkeys(plan.spaces, 0), required_genomes=required_genomes
    )
    for kind, space in plan.spaces.items() if plan.settings.noisy else ():
        state.contenders[kind] = create_contenders(Individuals.none(space))
    return state


class IslandScheduler:
    """Advances `state` and `memo` for `plan`. The same calls in order give the same memo."""

    def __init__(self, plan: SearchPlan, memo: Memo, state: SearchState) -> None:
        self.plan, self.memo, self.state = plan, memo, state
        self._generation_rows: list[Row] = []
        self._migration_rows: list[Row] = []
        self._archive_owners = {spec.archive_name: spec for spec in reversed(plan.islands)}

    def record_scores(self, batch: Batch, rows: Ints, scores: Scores) -> None:
        """Store `scores` for `rows` of `batch`, in any order. No island sees them yet."""
        batch.set_scores(rows, scores)
        self.memo.set_scores(batch.start_id + rows, self.plan.ranking.orient_scores(scores.values))
        if new_names := scores.measures.keys() - {"duration", *self.state.measure_names}:
            self.state.measure_names = sorted([*self.state.measure_names, *new_names])

    def pop_rows(self, limit: int | None) -> dict[str, list[Batch] | list[Row]]:
        """Return each table's new rows.

        Args:
            limit: The memo's rows end at this id, or at the first unscored one. None returns
                every scored batch instead, whatever its ids.
        """
        generations, migrations = self._generation_rows, self._migration_rows
        self._generation_rows, self._migration_rows = [], []
        batches = self._pop_scored_batches() if limit is None else self._pop_scored_prefix(limit)
        return {"memo": batches, "generations": generations, "migrations": migrations}

    def _pop_scored_prefix(self, limit: int) -> list[Batch]:
        state, batches = self.state, []
        for batch in state.unrecorded_batches:
            stop_id = min(limit, batch.start_id + int(np.append(batch.is_scored, False).argmin()))
            if stop_id > state.recorded_count:
                batches.append(batch.slice_ids(state.recorded_count, stop_id))
                state.recorded_count = stop_id
            if stop_id < batch.stop_id:
                break
        state.unrecorded_batches = [
            b for b in state.unrecorded_batches if b.stop_id > state.recorded_count
        ]
        return batches

    def _pop_scored_batches(self) -> list[Batch]:
        state = self.state
        batches = [batch for batch in state.unrecorded_batches if batch.is_scored.all()]
        state.unrecorded_batches = [b for b in state.unrecorded_batches if not b.is_scored.all()]
        state.recorded_count += sum(map(len, batches))
        return batches

    def _complete_batch(self, allocator: BatchAllocator, kind: str, min_credit: int = 0) -> Batch:
        """Add the replicates that are due, and return the batch."""
        if contenders := self.state.contenders.get(kind):
            credit = max(min_credit, REPLICATES_PER_GENOME * allocator.new_count)
            rows, indices = contenders.select_replicates(credit)
            allocator.add_replicates(contenders.ids[rows], contenders.genomes[rows], indices)
        if len(batch := allocator.create_batch()):
            self.state.unrecorded_batches.append(batch)
        return batch

    def _report_batch(self, batch: Batch) -> Individuals:
        """Add a scored batch to the archives, check the stop rules, and return its new genomes."""
        state, ranking = self.state, self.plan.ranking
        ids, count = np.arange(batch.start_id, batch.stop_id), len(batch) - batch.replicate_count
        scores = self.memo.get_scores(ids)
        columns = ids[:count], batch.candidates.genomes[:count], scores[:count]
        scored = ranking.create_individuals(*columns, "fitness")
        if contenders := state.contenders.get(batch.kind):
            contenders.add_replicates(batch.candidates.parents[count:, 0], scores[count:, 0])
            contenders.add_genomes(scored)
        for name in self.plan.islands[batch.island].shared_archive_names if len(batch) else ():
            spec = self._archive_owners[name]
            additions = ranking.create_individuals(*columns, spec.strategy.rank_by)
            archive = spec.strategy.update_archive(state.archives[name], additions, spec.space)
            state.archives[name] = contenders.apply_means(archive) if contenders else archive
        state.reported_count += len(batch)
        state.failure_count += len(batch.errors)
        self._update_best(batch, scored)
        state.stop_size = self.memo.size
        state.stop_reason = check_stop_rules(self.plan, state, self.memo.has_score)
        return scored

    def _update_best(self, batch: Batch, scored: Individuals) -> None:
        state, previous = self.state, self.state.best_genome
        if state.contenders:
            rows = {
                kind: each.find_best_row()
                for kind, each in state.contenders.items()
                if len(each.ids)
            }
            if not rows:
                return
            kind = max(rows, key=lambda kind: state.contenders[kind].means[rows[kind]])
            best, row = state.contenders[kind], rows[kind]
            id, genes, fitness = best.ids[row], best.genomes[row], best.means[row]
            has_improved = previous is None or previous.id != id
        elif len(scored) and scored.fitness.max() > state.best_fitness:
            row, kind, has_improved = int(scored.fitness.argmax()), batch.kind, True
            id, genes, fitness = scored.ids[row], scored.genomes[row], scored.fitness[row]
        else:
            return
        state.best_fitness = float(fitness)
        measures = {} if state.contenders else batch.get_measures(row, self.plan.problem.metrics)
        is_feasible = fitness > INFEASIBLE_SCORE
        state.best_genome = (
            BestGenome(int(id), kind, genes.copy(), measures) if is_feasible else None
        )
        if has_improved:
            state.improved_at = state.reported_count
            state.islands[batch.island].improvement_count += 1

    def _log_generation(self, batch: Batch, members: Individuals) -> None:
        island, sign = self.state.islands[batch.island], self.plan.ranking.fitness_sign
        island.evaluation_count += len(batch)
        row: Row = {"island": batch.island, "generation": batch.generation}
        if len(fitness := members.fitness[members.is_feasible]):
            best, mean = float(fitness.max()), float(fitness.mean())
            row |= {"best": sign * best, "mean": sign * mean, "worst": sign * fitness.min()}
            island.best_fitness = (
                best if island.best_fitness is None else max(best, island.best_fitness)
            )
            stride = 1 + len(island.mean_history) // HISTORY_LENGTH
            island.mean_history = [*island.mean_history[::stride], sign * mean]
        row |= {"unique": len(np.unique(members.ids)), "new": len(batch)}
        self._generation_rows.append(
            row | {"evaluations": self.state.reported_count, "members": members.ids}
        )
