"""What both examples learn: a function of eight numbers, with a network that has dropout."""

import hashlib

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def make_network() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 1), nn.Flatten(0))


def make_loader(samples: int, shuffle: bool) -> DataLoader:
    """Its batch is the micro-batch, whatever the number of ranks."""
    inputs = torch.randn(samples, 8, generator=torch.Generator().manual_seed(samples))
    return DataLoader(TensorDataset(inputs, inputs.sin().sum(dim=1)), batch_size=16, shuffle=shuffle)


def fingerprint(network: nn.Module) -> str:
    weights = nn.utils.parameters_to_vector(network.parameters()).detach()
    return hashlib.sha256(weights.numpy().tobytes()).hexdigest()[:16]
