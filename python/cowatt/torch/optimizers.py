"""The optimizers of a placed model: those that were given, and those that turn up."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.optim.optimizer import Optimizer, register_optimizer_step_pre_hook

Hook = Callable[[Optimizer, Any, Any], Any]

_seekers: "weakref.WeakSet[Optimizers]" = weakref.WeakSet()


def _offer(optimizer: Optimizer, _args: Any, _kwargs: Any) -> None:
    # One that steps within the backward pass does so with a few parameters, which need no room.
    if not torch.compiler.is_compiling() and torch._C._current_autograd_node() is None:
        for seeker in [*_seekers]:
            seeker.consider(optimizer)


@functools.cache
def _listen() -> None:
    """For good: a placement may be collected while PyTorch goes through these hooks."""
    register_optimizer_step_pre_hook(_offer)


class Optimizers:
    """It keeps none alive, so the state of one that the user drops is freed."""

    def __init__(self, model: torch.nn.Module, given: Sequence[Optimizer]) -> None:
        self._model = model
        # Each with the handle of its hook.
        self._ours: weakref.WeakKeyDictionary[Optimizer, Any] = weakref.WeakKeyDictionary(
            dict.fromkeys(given)
        )
        self._others: weakref.WeakSet[Optimizer] = weakref.WeakSet()
        self._hook: Hook | None = None

    def __iter__(self) -> Iterator[Optimizer]:
        return iter([*self._ours])

    def hook(self, hook: Hook) -> None:
        """Before the steps of all, from now on."""
        self._hook = hook
        for optimizer in self:
            self._ours[optimizer] = optimizer.register_step_pre_hook(hook)
        _listen()
        _seekers.add(self)

    def consider(self, optimizer: Optimizer) -> None:
        """It is about to step, and its own hooks are still to come."""
        if self._hook is None or optimizer in self._ours or optimizer in self._others:
            return
        trained = (p for group in optimizer.param_groups for p in group["params"])
        if set(map(id, self._model.parameters())).isdisjoint(map(id, trained)):
            self._others.add(optimizer)
        else:
            self._ours[optimizer] = optimizer.register_step_pre_hook(self._hook)

    def put_hooks_last(self) -> None:
        """The user's own must come before the update."""
        for optimizer, handle in self._ours.items():
            optimizer._optimizer_step_pre_hooks.move_to_end(handle.id)

    def unhook(self) -> None:
        self._hook = None
        _seekers.discard(self)
        for handle in self._ours.values():
            handle.remove()
