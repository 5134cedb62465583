"""The models of the benchmark, as torchvision and transformers define them, with random weights."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torchvision
import transformers
from torch.utils.checkpoint import checkpoint

NAMES = ("resnet50", "gpt2", "llama")


@dataclass
class Job:
    model: torch.nn.Module
    blocks: list[torch.nn.Module]
    batch: int
    # From the model, or a compiled one, and the size of a batch, which it draws itself.
    loss: Callable[[Any, int], torch.Tensor]

    def __post_init__(self) -> None:
        # Unfused, its temporaries would decide what fits where every block is checkpointed.
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)

    def step(self, model: Any = None) -> float:
        """It waits for its loss, as most loops do, so the host cannot run ahead."""
        loss = self.loss(self.model if model is None else model, self.batch)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def lasting_bytes(self) -> int:
        """Of parameters, gradients and AdamW's state."""
        return 4 * weight_bytes(self.model)

    def budget(self, activations: int, share: int) -> int:
        """One that leaves `share` percent of the activations' bytes."""
        return self.lasting_bytes() + activations * share // 100

    @contextmanager
    def checkpointing(self, count: int) -> Iterator[None]:
        """The first blocks, whose activations would be held longest."""
        for block in self.blocks[:count]:
            block.forward = functools.partial(checkpoint, block.forward, use_reentrant=False)
        try:
            yield
        finally:
            for block in self.blocks[:count]:
                del block.forward


def weight_bytes(model: torch.nn.Module) -> int:
    return sum(parameter.nbytes for parameter in model.parameters())


def _resnet(device: torch.device, tiny: bool) -> Job:
    resnet = torchvision.models.resnet
    with device:
        if tiny:
            model = resnet.ResNet(resnet.Bottleneck, [1, 1, 1, 1], 10, width_per_group=1)
            model.layer1 = torch.nn.Sequential(*(resnet.Bottleneck(64, 16) for _ in range(10)))
            model.layer2 = model.layer3 = model.layer4 = torch.nn.Identity()
            model.fc = torch.nn.Linear(64, 10)
        else:
            model = resnet.resnet50()
    model.to(memory_format=torch.channels_last)
    side = 32 if tiny else 224

    def loss(model: Any, batch: int) -> torch.Tensor:
        images = torch.randn(batch, side, side, 3, device=device).permute(0, 3, 1, 2)
        with torch.autocast(device.type, torch.bfloat16, enabled=not tiny):
            labels = torch.randint(10, (batch,), device=device)
            return torch.nn.functional.cross_entropy(model(images), labels)

    blocks = [part for part in model.modules() if isinstance(part, resnet.Bottleneck)]
    return Job(model, blocks, 8 if tiny else 128, loss)


def _language_job(config: Any, device: torch.device, batch: int, length: int, tiny: bool) -> Job:
    with device:
        dtype = torch.float32 if tiny else torch.bfloat16
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).train()

    def loss(model: Any, batch: int) -> torch.Tensor:
        tokens = torch.randint(config.vocab_size, (batch, length), device=device)
        return model(tokens, labels=tokens).loss

    blocks = model.transformer.h if hasattr(model, "transformer") else model.model.layers
    return Job(model, [*blocks], batch, loss)


def gpt2(device: torch.device, tiny: bool) -> Job:
    sizes: dict[str, float] = {"n_layer": 24, "n_embd": 1024, "n_head": 16}
    if tiny:
        sizes = {"n_layer": 6, "n_embd": 32, "n_head": 2, "vocab_size": 64, "n_positions": 32}
    config = transformers.GPT2Config(**sizes, use_cache=False, bos_token_id=0, eos_token_id=0)
    return _language_job(config, device, 8, 32 if tiny else 1024, tiny)


def llama(device: torch.device, tiny: bool, batch: int = 2, length: int = 4096) -> Job:
    """Six layers of Llama 7B."""
    sizes = {"hidden_size": 32, "intermediate_size": 88, "num_attention_heads": 2, "vocab_size": 64}
    config = transformers.LlamaConfig(num_hidden_layers=6, use_cache=False, **sizes if tiny else {})
    return _language_job(config, device, batch, max(length // 32, 4) if tiny else length, tiny)


def job_named(name: str, device: torch.device, tiny: bool) -> Job:
    torch.manual_seed(0)
    return (
        _resnet(device, tiny)
        if name == "resnet50"
        else (gpt2 if name == "gpt2" else llama)(device, tiny)
    )
