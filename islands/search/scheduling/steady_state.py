"""Islands that share one archive and one window of pending evaluations."""

from dataclasses import replace

import numpy as np

from islands.search.batch import Batch
from islands.search.scheduling import budget
from islands.search.scheduling.allocation import BatchAllocator
from islands.search.scheduling.scheduler import IslandScheduler
from islands.search.scheduling.stopping import MAX_IDLE_STEPS, StopReason
from islands.search.step import run_step
from islands.spaces.base import get_genome_count
from islands.strategies.base import Proposal

IDLE_STEPS_BEFORE_FALLBACK = 8
"""After this many steps of any islands without a new genome, the scheduler supplies its own."""
FALLBACK_SAMPLE_COUNT = 64


class SteadyStateScheduler(IslandScheduler):
    """Runs steps in the driver while the window has room, and then waits for the oldest batch."""

    @property
    def can_allocate(self) -> bool:
        """Whether an island is active, and need not wait for a first genome to replicate."""
        state = self.state
        is_waiting = (
            self._is_awaiting_contender() and state.idle_step_count >= IDLE_STEPS_BEFORE_FALLBACK
        )
        return not is_waiting and not all(island.stop_reason for island in state.islands)

    def get_due_batch_size(self) -> int:
        """Return the size of the next batch, or 0 if the window has no room for one."""
        in_flight = self.plan.settings.evaluation.in_flight or budget.get_default_in_flight(
            self.memo.size
        )
        size, pending_count = (
            budget.get_batch_size(in_flight),
            self.memo.size - self.state.reported_count,
        )
        return size if pending_count + size <= in_flight and self.can_allocate else 0

    def allocate_batch(self, size: int) -> Batch:
        """Ask the island that is due for `size` new genomes. The batch may be shorter, or empty."""
        state, index = self.state, self._select_island(size)
        island, spec = state.islands[index], self.plan.islands[index]
        kind, generation = spec.space.kind, island.step.generation + 1
        allocator = BatchAllocator(self.plan, self.memo, index, generation)
        if kind in state.required_genomes:
            allocator.add_proposal(Proposal.of(state.required_genomes.pop(kind), "start"))
        else:
            self._run_step(index, size, allocator)
        state.idle_step_count = 0 if allocator.new_count else state.idle_step_count + 1
        if state.idle_step_count >= IDLE_STEPS_BEFORE_FALLBACK:
            self._add_fallback_genomes(index, size, allocator)
        # A noisy fitness spends the rest of its budget on replicates once nothing is new.
        is_idle = state.idle_step_count >= IDLE_STEPS_BEFORE_FALLBACK
        if len(batch := self._complete_batch(allocator, kind, min_credit=size * is_idle)):
            state.pending_batches.append(batch)
        elif is_idle and not self._is_awaiting_contender():
            self._stop_idle_islands(kind)
        return batch

    def consume_batch(self, batch: Batch) -> None:
        """Report a pending `batch`, all of which has scores, to the archive and to its island."""
        state = self.state
        state.pending_batches = [each for each in state.pending_batches if each is not batch]
        scored, island = self._report_batch(batch), state.islands[batch.island]
        self._log_generation(batch, scored)
        island.step = replace(
            island.step,
            ids=np.concatenate([island.step.ids, scored.ids]),
            genomes=np.concatenate([island.step.genomes, scored.genomes]),
        )
        state.statistics = budget.record_results(
            self._get_statistics(),
            batch.island,
            scored.fitness,
            self.plan.ranking.objective_count == 1,
        )

    def split_batch(self, batch: Batch) -> None:
        """Replace the newest `batch` by one for each row, so that they can be consumed singly."""
        if len(batch) > 1:
            rows = [batch.slice_ids(id, id + 1) for id in range(batch.start_id, batch.stop_id)]
            self.state.pending_batches[-1:] = self.state.unrecorded_batches[-1:] = rows

    def _is_awaiting_contender(self) -> bool:
        contenders = self.state.contenders.values()
        return bool(contenders and self.state.pending_batches) and not any(
            len(c.ids) for c in contenders
        )

    def _get_statistics(self) -> budget.BudgetStatistics:
        if self.state.statistics:
            return self.state.statistics
        strategies = [spec.strategy for spec in self.plan.islands]
        weights = [getattr(strategy, "weight", 1.0) for strategy in strategies]
        pairs = zip(strategies, weights, strict=True)
        initial = [getattr(each, "initial_weight", None) or weight for each, weight in pairs]
        return budget.create_statistics(weights, initial)

    def _select_island(self, size: int) -> int:
        statistics = self._get_statistics()
        while self.state.islands[index := budget.select_island(statistics)].stop_reason:
            statistics = budget.retire_island(statistics, index)
        self.state.statistics = budget.record_step(statistics, index, size)
        return index

    def _run_step(self, index: int, size: int, allocator: BatchAllocator) -> None:
        state, island, spec = self.state, self.state.islands[index], self.plan.islands[index]
        step, no_genomes = island.step, island.step.genomes[:0]
        pending = [b.candidates.genomes for b in state.pending_batches if b.kind == spec.space.kind]
        result = run_step(
            self.plan,
            replace(step, archive=state.archives[spec.archive_name]),
            island.strategy_state,
            self.memo.get_scores(step.ids),
            batch_size=size,
            pending=np.concatenate([no_genomes, *pending]),
        )
        island.strategy_state = result.state
        if result.proposal is None:
            is_last = step.generation + 1 == spec.strategy.generations
            island.stop_reason = StopReason.GENERATIONS if is_last else spec.strategy.stop_reason
        else:
            allocator.add_proposal(result.proposal, result.keys)
        state.duplicate_count += allocator.duplicate_count
        island.novelty = allocator.novelty
        island.step = replace(
            step,
            generation=step.generation + 1,
            ids=step.ids[:0],
            genomes=no_genomes,
            stalls=step.stalls + 1 if allocator.new_count < size else 0,
            initial_genomes=no_genomes,
        )

    def _add_fallback_genomes(self, index: int, size: int, allocator: BatchAllocator) -> None:
        """Add random genomes or, if those are all known or invalid, enumerate the space."""
        space, counts = self.plan.islands[index].space, self.state.enumerated_counts
        rng = self.plan.create_rng(index, self.state.islands[index].step.generation + 1, True)
        genomes = space.repair(space.sample(max(size, FALLBACK_SAMPLE_COUNT), rng), rng)
        allocator.add_proposal(Proposal.of(genomes, "random").first_new(size))
        counts[space.kind] = allocator.enumerate_remaining(counts[space.kind], size)
        if allocator.new_count:  # The next step without a new genome falls back at once.
            self.state.idle_step_count = IDLE_STEPS_BEFORE_FALLBACK - 1

    def _stop_idle_islands(self, kind: str) -> None:
        state = self.state
        is_exhausted = state.enumerated_counts[kind] == get_genome_count(self.plan.spaces[kind])
        if is_exhausted or state.idle_step_count >= MAX_IDLE_STEPS:
            for spec, island in zip(self.plan.islands, state.islands, strict=True):
                if spec.space.kind == kind:
                    island.stop_reason = (
                        StopReason.EXHAUSTED if is_exhausted else StopReason.STAGNATION
                    )
