"""Islands that each wait for their own batch, and exchange migrants."""

from islands.search.memo import Memo
from islands.search.plan import SearchPlan
from islands.search.scheduling.allocation import BatchAllocator
from islands.search.scheduling.scheduler import IslandScheduler
from islands.search.scheduling.stopping import MAX_IDLE_STEPS, StopReason
from islands.search.state import IslandState, Row, SearchState
from islands.search.step import StepResult
from islands.spaces.base import get_genome_count
from islands.strategies.base import Proposal

STEP_SECONDS = 0.003
"""The declared cost of a step, without its evaluations."""
STALLS_BEFORE_ENUMERATION = 8


class GenerationalScheduler(IslandScheduler):
    """Applies the results of steps, which workers run, in the order of their virtual end times."""

    def __init__(self, plan: SearchPlan, memo: Memo, state: SearchState) -> None:
        super().__init__(plan, memo, state)
        self._targets = plan.settings.migration.get_targets(len(plan.islands))

    def apply_step_result(self, index: int, result: StepResult) -> None:
        """End the step of the island `index` with its `result`, and allocate its next step."""
        island, strategy = self.state.islands[index], self.plan.islands[index].strategy
        island.strategy_state = result.state
        if island.step.generation >= 0:
            self._report_batch(island.batch)
            self._log_generation(island.batch, result.state.population)
            for row, accepted in zip(
                island.migration_rows, result.is_accepted.tolist(), strict=True
            ):
                self._migration_rows.append(row | {"accepted": accepted})
                island.accepted_count += accepted
            self._send_migrants(island)
        if result.proposal is None:
            is_last = island.step.generation + 1 == strategy.generations
            island.stop_reason = StopReason.GENERATIONS if is_last else strategy.stop_reason
        else:
            self._allocate_step(island, result.proposal, result)

    def _send_migrants(self, island: IslandState) -> None:
        source, generation = island.step.island, island.step.generation
        migration = self.plan.settings.migration
        if self._targets[source] and (generation + 1) % migration.interval == 0:
            rng = self.plan.create_rng(source, generation, in_driver=True)
            migrants = migration.select_migrants(island.strategy_state.population, rng)
            for target in self._targets[source]:
                self.state.islands[target].inbox[source] = migrants

    def _allocate_step(self, island: IslandState, proposal: Proposal, result: StepResult) -> None:
        state, index, generation = self.state, island.step.island, island.step.generation + 1
        spec, enumerated = self.plan.islands[index], state.enumerated_counts
        kind, requested_count = spec.space.kind, proposal.requested_count or 0
        allocator = BatchAllocator(self.plan, self.memo, index, generation)
        if kind in state.required_genomes:
            allocator.add_proposal(Proposal.of(state.required_genomes.pop(kind), "start"))
        allocator.add_proposal(proposal, result.keys)
        state.duplicate_count += allocator.duplicate_count
        island.novelty = allocator.novelty
        stalls = island.step.stalls + 1 if allocator.new_count < max(1, requested_count) else 0
        if stalls >= STALLS_BEFORE_ENUMERATION and 2 * allocator.new_count < requested_count:
            enumerated[kind] = allocator.enumerate_remaining(enumerated[kind], requested_count)
        island.idle_step_count = 0 if allocator.new_count else island.idle_step_count + 1
        is_enumerated = enumerated[kind] == get_genome_count(spec.space)
        if not allocator.new_count and requested_count and is_enumerated:
            island.stop_reason = StopReason.EXHAUSTED
        elif island.idle_step_count >= MAX_IDLE_STEPS:
            island.stop_reason = StopReason.STAGNATION
        else:
            island.migration_rows = self._receive_migrants(island, generation, allocator)
            archive, no_genomes = state.archives[spec.archive_name], island.step.initial_genomes[:0]
            island.step = allocator.create_step(
                len(island.migration_rows), stalls, archive, no_genomes
            )
            island.batch = self._complete_batch(allocator, kind)
            cost = len(island.batch) * self.plan.problem.estimate_cost(spec.space)
            island.virtual_end_time += STEP_SECONDS + cost

    def _receive_migrants(
        self, island: IslandState, generation: int, allocator: BatchAllocator
    ) -> list[Row]:
        if not island.inbox:
            return []
        target, rows = island.step.island, []
        space, rng = self.plan.islands[target].space, self.plan.create_rng(target, generation, True)
        for source, migrants in sorted(island.inbox.items()):
            source_space, genomes = self.plan.islands[source].space, migrants.genomes
            if source_space.kind != space.kind:
                genomes = self.plan.problem.convert_genomes(source_space, space, genomes)
            proposal = Proposal.of(space.repair(genomes, rng), "conversion", migrants.ids)
            ids = allocator.add_proposal(proposal.with_revisits())
            route: Row = {"generation": generation, "source": source, "target": target}
            route |= {"source_kind": source_space.kind, "target_kind": space.kind}
            id_pairs = zip(migrants.ids.tolist(), ids.tolist(), strict=True)
            rows += [route | {"id": old, "converted_id": new} for old, new in id_pairs if new >= 0]
        island.inbox = {}
        return rows
