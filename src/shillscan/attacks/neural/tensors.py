"""Small networks that read and write short profiles, never whole rows of the catalogue.

Every random draw comes from a NumPy generator, so PyTorch's global one is left alone.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


@contextmanager
def one_thread() -> Iterator[None]:
    """Trials already run side by side, and sums must not depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


def floats(values: np.ndarray, device: str | torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step on the optimiser's own parameters."""
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def adam(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), rate, fused=True)


def surprise(logits: Tensor, real: bool) -> Tensor:
    """The cross-entropy of a discriminator's verdicts, if the profiles are all real or all fake."""
    return functional.softplus(-logits if real else logits).mean()


def _weights(
    shape: tuple[int, ...], inputs: int, rng: np.random.Generator, device: str
) -> nn.Parameter:
    bound = 1 / math.sqrt(inputs)
    return nn.Parameter(floats(bound * (2 * rng.random(shape, np.float32) - 1), device))


class Perceptron(nn.Module):
    """Layers of these widths, with an activation between them."""

    def __init__(
        self,
        widths: list[int],
        activation: Callable[[Tensor], Tensor],
        rng: np.random.Generator,
        device: str,
    ) -> None:
        super().__init__()
        self.activation = activation
        self.weights = nn.ParameterList(_weights(s, s[0], rng, device) for s in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(width, device=device) for width in widths[1:])

    def forward(self, values: Tensor, items: Tensor | None = None) -> Tensor:
        """With `items`, the input rows hold `values` in those columns and zero elsewhere."""
        if items is not None:
            values = functional.embedding_bag(
                items, self.weights[0], mode="sum", per_sample_weights=values
            )
        else:
            values = values @ self.weights[0]
        values = values + self.biases[0]
        for layer in range(1, len(self.weights)):
            values = self.activation(values) @ self.weights[layer] + self.biases[layer]
        return values


class ItemOutputs(nn.Module):
    """A linear layer with an output for each item, computed only where it is asked for."""

    def __init__(self, inputs: int, n_items: int, rng: np.random.Generator, device: str) -> None:
        super().__init__()
        self.weights = _weights((n_items, inputs), inputs, rng, device)
        self.biases = nn.Parameter(torch.zeros(n_items, device=device))

    def forward(self, hidden: Tensor, items: Tensor) -> Tensor:
        weights = functional.embedding(items, self.weights)
        return (weights * hidden[:, None]).sum(2) + self.biases[items]
