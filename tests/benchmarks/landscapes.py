"""Fitness functions for the search benchmarks. Each takes (count, genes) and returns (count,)."""

from dataclasses import replace

import numpy as np
import polars as pl

from islands import Mask, Weights
from recognizer import corpus
from recognizer.audio.settings import NoiseSettings
from recognizer.matchers import MATCHERS

CORPORA = ("commands20", "fsdd", "speech-commands")


def create_nk_landscape(gene_count, neighbour_count, is_adjacent, seed):
    """Kauffman's NK landscape: each gene adds a random value set by itself and its neighbours."""
    rng = np.random.default_rng(seed)
    others = np.tile(np.arange(1, gene_count), (gene_count, 1))
    offsets = (others if is_adjacent else rng.permuted(others, axis=1))[:, :neighbour_count]
    inputs = (np.arange(gene_count)[:, None] + np.pad(offsets, ((0, 0), (1, 0)))) % gene_count
    values = rng.random((gene_count, 2 ** (neighbour_count + 1)))
    place_values = 2 ** np.arange(neighbour_count + 1)
    return lambda genomes: values[np.arange(gene_count), genomes[:, inputs] @ place_values].mean(
        axis=1
    )


def load_table(data, name):
    """The features and the labels of isolet or madelon."""
    frame = pl.read_parquet(data / "tables" / f"{name}.parquet")
    return frame.drop("label").to_numpy().astype(float), frame["label"].to_numpy()


def enumerate_masks(features):
    """Feature i is bit i of a mask's index."""
    return (np.arange(1 << features)[:, None] >> np.arange(features) & 1).astype(np.uint8)


def load_corpus_fold(directory, fold, front_end):
    return corpus.load_dataset(
        directory, corpus.DataSettings(fold=fold), NoiseSettings(), front_end
    )


def create_template_fitness(directory, front_end, fold, word_fraction=1.0):
    """Smith's templates on three quarters of the speakers, each left out in turn."""
    dataset = load_corpus_fold(directory, fold, front_end)
    words = np.random.default_rng(fold).permutation(len(dataset.vocabulary))
    words = np.sort(words[: round(word_fraction * len(words))])
    search = dataset.search[np.isin(dataset.search.words, words)]
    search = replace(search, words=np.searchsorted(words, search.words))
    matcher = MATCHERS["templates"](search, len(words), None)
    space = Weights(search.frames.shape[2])
    return lambda genomes: np.rint(
        matcher.score_genomes(space, np.ascontiguousarray(genomes, np.uint8))[:, 0] * len(search)
    )


def generate_score_tables(data, folds=(0, 1)):
    """Yields a name, the space and every mask's score: for all words, then for 70% of them."""
    for name in CORPORA:
        for fold, word_fraction in zip(folds, (1.0, 0.7), strict=True):
            fitness = create_template_fitness(data / name, "smith", fold, word_fraction)
            scores = np.concatenate([fitness(part) for part in np.split(enumerate_masks(19), 128)])
            yield f"{name}, {word_fraction:.0%} of words, fold {fold}", Mask(19), scores
