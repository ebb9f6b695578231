"""An estimator's cross-validated score, as a problem over masks and hyperparameters."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from islands.core.arrays import Floats, Genomes
from islands.core.errors import InputError
from islands.problems.base import Metric, Problem
from islands.problems.fingerprint import compute_fingerprint
from islands.selector.problem import CrossValidation
from islands.selector.space import FEATURES_KEY, create_joint_space
from islands.spaces import Space
from islands.storage.reading.run import Run


class JointTuning(Problem):
    """Searches the features of `validation` and the parameters in `param_space` together.

    Raises:
        InputError: `param_space` is invalid.
    """

    is_batched = False
    metrics = (*CrossValidation.metrics, Metric("feature_count", "minimize"))

    def __init__(self, validation: CrossValidation, param_space: Any) -> None:
        self.validation = validation
        self.space = create_joint_space(validation.mask_space, param_space, validation.estimator)
        self.spaces = [self.space]

    def score(self, space: Space, genomes: Genomes) -> Floats:
        """Return the score, the loss and the size of one genome in `genomes`."""
        parameters = self.space.decode_genomes(genomes)[0]
        mask = parameters.pop(FEATURES_KEY)
        estimator = clone(self.validation.estimator).set_params(**parameters)
        return np.array([[*self.validation.score_mask(estimator, mask), mask.sum()]])

    def get_initial_genomes(self, space: Space) -> Genomes:
        """Return the initial masks, with the estimator's own parameters where `space` has them."""
        masks = self.validation.get_initial_genomes(self.validation.mask_space)
        rng = np.random.default_rng(self.validation.seed)
        genomes = self.space.sample(1, rng).repeat(len(masks), axis=0)
        genomes[:, self.space.slices[FEATURES_KEY]] = masks
        for name, value in self.validation.estimator.get_params().items():
            if name in self.space.members and name != FEATURES_KEY:
                with suppress(InputError):
                    genes = self.space.members[name].encode_values([value])
                    genomes[:, self.space.slices[name]] = genes
        return genomes

    def fingerprint(self) -> dict[str, str]:
        """Return the digests of the cross-validation and of the space."""
        space_digests = compute_fingerprint(repr(self.space.get_settings()), "param_space")
        return self.validation.fingerprint() | space_digests

    def select_best(self, run: Run) -> dict[str, Any]:
        """Return the mask and the parameters with the best score in `run`, then fewest features."""
        rows = run.memo.filter(pl.col("fitness") == run.best.fitness).sort("feature_count", "id")
        return dict(run.get_records([rows.select("id").head(1).collect().item()])[0].parameters)
