"""Training steps a second on one core, beside PyTorch: python -m tests.benchmarks.training

Both sides train the same network on a fixed batch, with Muon for the matrices. PyTorch does less
work: it does not round the weights, and averages the state scores in place of the HMM loss.
"""

import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from recognizer.matchers.tdnn.training.layout import Limits, create_default_layout
from recognizer.matchers.tdnn.training.optimizer import (
    BATCH_SIZE,
    Schedule,
    orthogonalize_matrix,
    train_layers,
)
from recognizer.matchers.tdnn.training.parameters import initialize_layers
from tests.benchmarks.markdown import print_header, print_row

WORD_COUNT, FRAME_COUNT, STEP_COUNT = 20, 27, 300


class TorchLayer(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.shape, width = shape, len(shape.bits)
        if shape.tap_count:
            self.depthwise = nn.Conv1d(width, width, shape.tap_count, groups=width, bias=False)
        self.dense = nn.Conv1d(width, shape.output_count, shape.kernel_size, bias=False)
        self.normalization = nn.BatchNorm1d(shape.output_count)

    def forward(self, inputs):
        shape = self.shape
        values = nn.functional.pad(inputs, (max(shape.tap_count, shape.kernel_size) - 1, 0))
        if shape.tap_count:
            return torch.relu(inputs + self.normalization(self.dense(self.depthwise(values))))
        outputs = self.normalization(self.dense(values))
        return outputs if shape.lower else torch.relu(outputs)


def train_with_torch(layout, features, labels, step_count):
    network = nn.Sequential(*map(TorchLayer, layout.create_shapes(WORD_COUNT)))
    matrices = [layer.dense.weight for layer in network]
    others = [values for name, values in network.named_parameters() if "dense" not in name]
    optimizer = torch.optim.AdamW(others, 0.01, fused=True)
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    inputs, targets = torch.tensor(features).permute(2, 0, 1).contiguous(), torch.tensor(labels)
    for _ in range(step_count):
        network.zero_grad()
        logits = network(inputs).reshape(BATCH_SIZE, WORD_COUNT, -1).mean(-1)
        nn.functional.cross_entropy(logits, targets).backward()
        optimizer.step()
        for matrix, momentum in zip(matrices, momenta, strict=True):
            change = orthogonalize_matrix(momentum.mul_(0.95).add_(matrix.grad).flatten(1).numpy())
            matrix.data -= 0.01 * torch.from_numpy(change).reshape(matrix.shape)


def train_with_islands(layout, features, labels, step_count):
    pool = SimpleNamespace(word_count=WORD_COUNT)
    sampler = SimpleNamespace(pool=pool, sample_batch=lambda *_: (features, labels))
    layers = initialize_layers(layout.create_shapes(WORD_COUNT), np.random.default_rng(0))
    train_layers(layout, layers, sampler, Schedule(step_count))


def measure_rate(train):
    train(10)
    start_time = time.process_time()
    train(STEP_COUNT)
    return STEP_COUNT / (time.process_time() - start_time)


def main():
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    features = rng.normal(0, 16, (24, FRAME_COUNT, BATCH_SIZE)).astype(np.float32)
    labels = rng.integers(WORD_COUNT, size=BATCH_SIZE)
    print_header("Network", "islands", "PyTorch", "Ratio")
    for limits, bits in ((Limits(4000), 3), (Limits(13_000, 375_000), 6), (Limits(), 6)):
        layout = create_default_layout(WORD_COUNT, limits, bits)
        with threadpool_limits(1):
            ours, theirs = (
                measure_rate(partial(train, layout, features, labels))
                for train in (train_with_islands, train_with_torch)
            )
        size = f"{layout.measure_cost(WORD_COUNT).bytes:,} bytes"
        print_row(size, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}")


if __name__ == "__main__":
    main()
