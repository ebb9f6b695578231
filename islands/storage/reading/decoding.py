"""From a memo row to the value that the fitness received."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from islands.spaces import Mask, Projection, Space, Weights
from islands.spaces.base import FeatureSpace
from islands.spaces.tables import create_space
from islands.storage.format import layout
from islands.storage.format.schema import Manifest
from islands.storage.reading import records


class GenomeDecoder:
    """Decodes rows of the run in `directory`, with the given `spaces` or those of `manifest`."""

    def __init__(self, directory: Path, manifest: Manifest, spaces: Mapping[str, Space]) -> None:
        self._directory, self._manifest, self._spaces = directory, manifest, dict(spaces)

    def create_record(self, row: dict[str, Any]) -> records.GenomeRecord:
        """Return the genome in a `row` of `Run.scan_ranked`."""
        kind, genes = row["kind"], np.array(row["genome"], float)
        if kind not in self._spaces:
            self._spaces[kind] = self._create_space(kind)
        space = self._spaces[kind]
        size = (
            int(space.count_features(genes[None])[0]) if isinstance(space, FeatureSpace) else None
        )
        if kind == "mask" and "space.weights.features" in self._manifest.settings:
            space = Weights(len(genes))  # A fitness that also takes weights gets masks as integers.
        return records.GenomeRecord(
            id=row["id"],
            kind=kind,
            genome=space.decode_genomes(genes[None].astype(space.dtype))[0],
            fitness=row["fitness"],
            size=size,
            genes=genes,
            measures={
                name: row[name] for name in records.select_measures(row) if row[name] is not None
            },
            evaluation_count=row.get(records.COUNT, 1),
            interval=records.compute_interval(row),
        )

    def _create_space(self, kind: str) -> Space:
        """Return a built-in space, so that opening a run never imports a user's module."""
        shape = self._manifest.shapes[kind]
        match kind:
            case "mask":
                return Mask(shape[0])
            case "weights":
                return Weights(shape[0])
            case "projection":
                return Projection(np.ones(shape))
        table = self._manifest.spaces[kind]
        if _names_module(table):
            raise layout.create_corruption_error(
                self._directory / layout.MANIFEST, "it names a module"
            )
        return create_space(table)


def _names_module(table: dict[str, Any]) -> bool:
    return ":" in str(table.get("kind")) or any(
        map(_names_module, table.get("members", {}).values())
    )
