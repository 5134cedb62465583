"""Moves a model that is still on the CPU to the GPU, as far as the budget goes."""

from collections.abc import Sequence

import torch

from cowatt.torch.errors import require_host_memory, too_small
from cowatt.torch.step import Site
from cowatt.torch.storages import bytes_of, is_dense, is_plain
from cowatt.torch.update import state_factor


def _state(optimizer: torch.optim.Optimizer) -> list[tuple[dict[str, torch.Tensor], str]]:
    """Where its tensors are that belong on the GPU. A count of steps mostly does not."""
    return [
        (state, name)
        for group in optimizer.param_groups
        for state in (optimizer.state.get(parameter, {}) for parameter in group["params"])
        for name, tensor in state.items()
        if isinstance(tensor, torch.Tensor)
        and (tensor.dim() > 0 or group.get("fused") or group.get("capturable"))
    ]


def move_in(
    site: Site, model: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> None:
    """If the budget or the host is too small even for the model at rest, nothing is changed."""
    device, homes = site.device, site.homes
    parameters, buffers = [*model.parameters()], [*model.buffers()]
    gradients = [p.grad for p in parameters if p.grad is not None]
    states = [place for optimizer in optimizers for place in _state(optimizer)]
    tensors = parameters + gradients + [state[name] for state, name in states]
    tensors = [tensor for tensor in tensors if is_plain(tensor)]
    large = {id(t) for t in tensors if t.nbytes >= device.small and is_dense(t)}
    coming = [t for t in (*tensors, *filter(is_plain, buffers)) if not device.holds(t)]
    total = device.memory().allocated + sum(t.nbytes for t in coming)
    movable = sum(t.nbytes for t in tensors if id(t) in large)
    if total - movable > site.capacity:
        largest = max((t.nbytes for t in tensors), default=0)
        least = site.budget_for(total - movable + largest)
        raise too_small(
            site.budget, least, "what cannot leave the GPU fills it before any step", certain=False
        )

    trained = [
        (o, p) for o in optimizers for g in o.param_groups for p in g["params"] if p.requires_grad
    ]
    later = sum(
        bytes_of(p) * ((p.grad is None) + state_factor(o) * (not o.state.get(p)))
        for o, p in trained
    )
    # Those that are on the CPU now give up their memory as they move.
    require_host_memory(
        total + later - site.capacity - sum(t.nbytes for t in coming), "what exceeds the budget"
    )

    # The rest is for the first batch. A plan brings back what has room.
    room = most = site.capacity * 3 // 4
    room -= device.memory().allocated + sum(t.nbytes for t in coming if id(t) not in large)

    def move(tensor: torch.Tensor) -> torch.Tensor:
        nonlocal room
        if is_plain(tensor) and device.holds(tensor):
            return tensor
        if id(tensor) in large:
            large.remove(id(tensor))
            if tensor.nbytes > room:
                return homes.host_copy(tensor)
            room -= tensor.nbytes
        return device.upload(tensor)

    del tensors, coming, gradients
    with torch.no_grad():
        model._apply(move)
        for state, name in states:
            state[name] = move(state[name])
    homes.refresh()
    if total > site.capacity * 7 // 8:
        homes.evict(device.memory().allocated - most)
