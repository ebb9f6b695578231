"""From an island's candidates to memo ids, and to the island's next step."""

import numpy as np

from islands.core.arrays import Array, Genomes, Ints
from islands.search.batch import Batch
from islands.search.memo import Memo, compute_keys, mix_bits
from islands.search.plan import SearchPlan
from islands.search.scheduling.resampling import REPLICATE_ORIGIN
from islands.search.step import StepInput
from islands.spaces.base import EnumerableSpace
from islands.strategies.base import Individuals, Proposal

ENUMERATION_CHUNK_SIZE = 4096


class BatchAllocator:
    """Allocates ids in `memo` for one `generation` of one `island` of `plan`."""

    def __init__(self, plan: SearchPlan, memo: Memo, island: int, generation: int) -> None:
        self._plan, self._memo, self._island, self._generation = plan, memo, island, generation
        self._space, self._start_id = plan.islands[island].space, memo.size
        empty = Individuals.none(self._space)
        self._ids, self._candidates = [empty.ids], [Proposal.of(empty.genomes, "start")]
        self._keys, self._new_rows = [np.empty(0, np.uint64)], [empty.ids]
        self.duplicate_count = self._replicate_count = 0

    @property
    def new_count(self) -> int:
        """The number of ids allocated so far."""
        return self._memo.size - self._start_id

    @property
    def novelty(self) -> float:
        """The fraction of the examined candidates that were new."""
        return self.new_count / max(1, self.new_count + self.duplicate_count)

    def add_proposal(self, proposal: Proposal, keys: Array | None = None) -> Ints:
        """Allocate ids to the new candidates of `proposal`, whose `keys` may be precomputed.

        Returns:
            The id of each candidate that was examined, or -1 if it is invalid.
        """
        if keys is None:
            keys = compute_keys(self._plan.problem, self._space, proposal.genomes)
        is_valid = self._plan.problem.find_valid_genomes(self._space, proposal.genomes)
        if is_valid is None:
            return self._add_candidates(proposal, keys)
        rows = np.flatnonzero(is_valid)
        valid_ids = self._add_candidates(proposal[rows], keys[rows])
        ids = np.full(len(proposal) if len(valid_ids) == len(rows) else rows[len(valid_ids)], -1)
        ids[rows[: len(valid_ids)]] = valid_ids
        return ids

    def enumerate_remaining(self, index: int, requested_count: int) -> int:
        """Fill the batch to `requested_count` by enumerating the space from `index`.

        Returns:
            The index at which the next enumeration continues.
        """
        space, duplicate_count = self._space, self.duplicate_count
        if not isinstance(space, EnumerableSpace):
            return index
        while self.new_count < requested_count and index < (space.genome_count or 0):
            genomes = space.enumerate_genomes(index, index + ENUMERATION_CHUNK_SIZE)
            proposal = Proposal.of(genomes, "listing").first_new(requested_count - self.new_count)
            index += len(ids := self.add_proposal(proposal))
            if len(ids) and ids.max() < 0:  # A predicate may reject most of a huge space.
                break
        self.duplicate_count = duplicate_count
        return index

    def add_replicates(self, ids: Ints, genomes: Genomes, indices: Ints) -> None:
        """Add further evaluations of `genomes`, whose first ones have `ids`. Call it last.

        `indices` numbers the evaluations of each genome, and is part of their keys.
        """
        keys = compute_keys(self._plan.problem, self._space, genomes)
        keys = mix_bits(keys + indices.astype(np.uint64))
        self._replicate_count = len(
            self._add_candidates(Proposal.of(genomes, REPLICATE_ORIGIN, ids), keys)
        )

    def create_step(
        self, migrant_count: int, stalls: int, archive: Individuals, initial_genomes: Genomes
    ) -> StepInput:
        """Return the step, with these fields, that tells the island all candidates so far."""
        return StepInput(
            island=self._island,
            generation=self._generation,
            ids=np.concatenate(self._ids),
            genomes=self._join_candidates().genomes,
            migrant_count=migrant_count,
            new_rows=np.concatenate(self._new_rows),
            stalls=stalls,
            archive=archive,
            initial_genomes=initial_genomes,
        )

    def create_batch(self) -> Batch:
        """Return the candidates that got new ids, without scores."""
        candidates, new_rows = self._join_candidates(), np.concatenate(self._new_rows)
        return Batch(
            start_id=self._start_id,
            kind=self._space.kind,
            island=self._island,
            generation=self._generation,
            candidates=candidates if len(new_rows) == len(candidates) else candidates[new_rows],
            keys=np.concatenate(self._keys),
            values=np.full((len(new_rows), len(self._plan.problem.metrics)), np.nan),
            is_scored=np.zeros(len(new_rows), bool),
            replicate_count=self._replicate_count,
        )

    def _join_candidates(self) -> Proposal:
        if len(self._candidates) > 1:
            self._candidates = [Proposal.join(*self._candidates)]
        return self._candidates[0]

    def _add_candidates(self, proposal: Proposal, keys: Array) -> Ints:
        ids, new_rows = self._memo.allocate_ids(keys, proposal.requested_count)
        kept_rows = np.arange(len(ids)) if proposal.includes_known else new_rows
        kept_new_rows = new_rows if proposal.includes_known else np.arange(len(new_rows))
        self._new_rows.append(sum(map(len, self._ids)) + kept_new_rows)
        self._ids.append(ids[kept_rows])
        self._candidates.append(proposal[kept_rows])
        self._keys.append(keys[new_rows])
        self.duplicate_count += len(ids) - len(new_rows)
        return ids
