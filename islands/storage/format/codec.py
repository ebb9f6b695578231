"""Runtime values to checksummed MessagePack and back. Decoding runs no code."""

import dataclasses
import zlib
from typing import Any

import msgspec
import numpy as np

from islands.core.errors import InputError
from islands.search.batch import Batch, Scores
from islands.search.scheduling.budget import BudgetStatistics
from islands.search.scheduling.resampling import Contenders
from islands.search.state import BestGenome, IslandState, SearchState
from islands.search.step import StepInput
from islands.storage.format import schema
from islands.strategies.base import Individuals, Proposal, State

RECORD_TYPES: dict[type, type[schema.Record]] = {
    Batch: schema.BatchRecord,
    BestGenome: schema.BestGenomeRecord,
    BudgetStatistics: schema.StatisticsRecord,
    Contenders: schema.ContendersRecord,
    Individuals: schema.IndividualsRecord,
    IslandState: schema.IslandRecord,
    Proposal: schema.ProposalRecord,
    Scores: schema.ScoresRecord,
    SearchState: schema.SearchRecord,
    StepInput: schema.StepRecord,
}
RUNTIME_TYPES = {record_type: runtime_type for runtime_type, record_type in RECORD_TYPES.items()}


def encode_value(value: Any) -> bytes:
    """Return a CRC-32 followed by `value` as its stored records.

    Raises:
        InputError: A strategy's state holds something other than numbers, text and arrays.
    """
    content = msgspec.msgpack.encode(_convert_to_stored(value))
    return zlib.crc32(content).to_bytes(4) + content


def has_valid_checksum(data: bytes) -> bool:
    """Return whether `data` is a complete result of `encode_value`."""
    return len(data) > 4 and zlib.crc32(memoryview(data)[4:]).to_bytes(4) == data[:4]


def decode_value(data: bytes, stored_type: Any) -> Any:
    """Return the runtime value in `data`. Strategy states stay dicts, for `restore_state`.

    Raises:
        ValueError: `data` is corrupt, or does not match `stored_type`.
    """
    if not has_valid_checksum(data):
        raise ValueError("its checksum is wrong")
    return _convert_to_runtime(msgspec.msgpack.decode(memoryview(data)[4:], type=stored_type))


def restore_state(initial_state: State, stored: Any) -> State:
    """Return a state of the class of `initial_state`, with the fields that `stored` has."""
    fields = {_get_stored_name(field): field.name for field in dataclasses.fields(initial_state)}
    if unknown := set(stored) - set(fields) - {"$record"}:
        raise ValueError(f"the state from Strategy.start has no field {min(unknown)}")
    values = {
        name: stored[stored_name] for stored_name, name in fields.items() if stored_name in stored
    }
    return dataclasses.replace(initial_state, **values)


def _get_stored_name(field: dataclasses.Field[Any]) -> str:
    return str(field.metadata.get("stored_name", field.name))


def _convert_to_stored(value: Any) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | int() | float() | str() | bytes():
            return value
        case np.ndarray() if not value.dtype.hasobject:
            return schema.StoredArray(value.tobytes(), value.dtype.str, value.shape)
        case list() | tuple():
            return [*map(_convert_to_stored, value)]
        case dict():
            return {
                _convert_to_stored(key): _convert_to_stored(item) for key, item in value.items()
            }
        case State():
            fields = dataclasses.fields(value)
            return {_get_stored_name(f): _convert_to_stored(getattr(value, f.name)) for f in fields}
    if record_type := RECORD_TYPES.get(type(value)):
        names = record_type.__struct_fields__
        return record_type(*(_convert_to_stored(getattr(value, name)) for name in names))
    raise InputError(f"A strategy's state holds a {type(value).__name__}. Use numbers and arrays.")


def _convert_to_runtime(value: Any) -> Any:
    match value:
        case schema.StoredArray():
            return np.frombuffer(value.content, value.dtype).reshape(value.shape).copy()
        case schema.Record():
            return RUNTIME_TYPES[type(value)](**_convert_to_runtime(msgspec.structs.asdict(value)))
        case list() | tuple():
            return [*map(_convert_to_runtime, value)]
        case {"$array": _}:
            return _convert_to_runtime(msgspec.convert(value, schema.StoredArray))
        case {"$record": "Individuals", "merit": _}:
            return _convert_to_runtime(msgspec.convert(value, schema.IndividualsRecord))
        case dict():
            return {key: _convert_to_runtime(item) for key, item in value.items()}
    return value
