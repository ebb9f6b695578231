"""Loads a source (a directory of recordings, a manifest or a feature table) as a Dataset."""

from recognizer.corpus.extraction.extractor import ProgressCallback, ignore_progress
from recognizer.corpus.extraction.tasks import TaskMapper, map_locally
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.loader import is_feature_table, list_source, load_dataset, read_feature_rows
from recognizer.corpus.settings import DataSettings

__all__ = [
    "CorpusIndex",
    "DataSettings",
    "Item",
    "ProgressCallback",
    "TaskMapper",
    "ignore_progress",
    "is_feature_table",
    "list_source",
    "load_dataset",
    "map_locally",
    "read_feature_rows",
]
