"""PyTorch's own layers whose operators keep state, scratch memory or unusual tensors."""

import pytest
import torch
from rig import planned, stack, using
from torch import nn
from torch.nn.utils import parametrizations


class Sequences(nn.Module):
    """Gives a layer the rows as a batch of short sequences."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        result = self.layer(x.unflatten(0, (-1, 8)))
        return (result[0] if isinstance(result, tuple) else result).flatten(0, 1)


class Complex(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.filter = nn.Parameter(torch.randn(width // 2 + 1, dtype=torch.cfloat))

    def forward(self, x):
        return torch.fft.irfft(torch.fft.rfft(x).conj() * self.filter)


def jagged(x):
    offsets = torch.tensor([0, 3, len(x)], device=x.device)
    return torch.nested.nested_tensor_from_jagged(x, offsets).sin().values()


def compressed(x):
    return (torch.eye(x.shape[1], device=x.device).to_sparse_csr() @ x.T).T.sin()


LAYERS = {
    "lstm": lambda width: Sequences(nn.LSTM(width, width, batch_first=True)),
    "gru": lambda width: Sequences(nn.GRU(width, width, batch_first=True)),
    "encoder": lambda width: Sequences(
        nn.TransformerEncoderLayer(width, max(width // 64, 2), width, batch_first=True)
    ),
    "convolution": lambda _: Sequences(nn.Conv1d(8, 8, 3, padding=1)),
    "weight norm": lambda width: parametrizations.weight_norm(nn.Linear(width, width)),
    "spectral norm": lambda width: parametrizations.spectral_norm(nn.Linear(width, width)),
    "complex": Complex,
    "jagged": using(jagged),
    "compressed": using(compressed),
}


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("link_bytes_per_s", [1e8, 1e11], ids=["slow link", "fast link"])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_gives_the_same_bits_within_the_budget(rig, layer, link_bytes_per_s):
    run = rig.same(stack(LAYERS[layer], depth=6), share=0.7, link_bytes_per_s=link_bytes_per_s)
    planned(run)
