"""Walks through autograd's graph."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.utils import _pytree

from cowatt.torch.storages import is_plain, unseen


def tensors_of(output: Any) -> list[torch.Tensor]:
    leaves = _pytree.tree_leaves(output)
    fields = [
        getattr(leaf, name)
        for leaf in leaves
        for name in getattr(leaf, "__dataclass_fields__", ())
        if not isinstance(leaf, type)
    ]
    return [t for t in leaves + _pytree.tree_leaves(fields) if isinstance(t, torch.Tensor)]


def roots_of(output: Any) -> list[Any]:
    return [tensor.grad_fn for tensor in tensors_of(output) if tensor.grad_fn is not None]


def nodes_under(roots: Iterable[Any]) -> Iterator[Any]:
    seen = set(roots) - {None}
    waiting = [*seen]
    while waiting:
        yield (node := waiting.pop())
        for other, _ in node.next_functions:
            if other is not None and other not in seen:
                seen.add(other)
                waiting.append(other)


class Anchor:
    """Leads to the graph under a node, and does not keep it alive: the node owns this."""

    def __init__(self, node: Any) -> None:
        self.roots = [other for other, _ in node.next_functions]

    @classmethod
    def at(cls, node: Any) -> "weakref.ref[Anchor]":
        return weakref.ref(node.metadata.setdefault("cowatt", cls(node)))


_SAVED_NAMES: dict[type, list[str]] = {}


def _unhooked(node: Any) -> Iterator[Any]:
    """Not what is freed or changed in place: that stays as it is, with autograd's error."""
    if (kind := type(node)) not in _SAVED_NAMES:
        _SAVED_NAMES[kind] = [name for name in dir(kind) if name.startswith("_raw_saved_")]
    for name in _SAVED_NAMES[kind]:
        try:
            found = getattr(node, name)
            parts = found if isinstance(found, tuple) else (found,)
            if any(part.unpack_hook is not None for part in parts):
                continue
            getattr(
                node, "saved_tensors" if hasattr(kind, "saved_tensors") else name[len("_raw") :]
            )
        except RuntimeError:
            continue
        for part in parts:
            if part.data is not None and is_plain(part.data) and part.data.dim() > 0:
                yield part


def hook_saved(
    roots: Iterable[Any], pack: Callable[[torch.Tensor], Any], unpack: Callable[[Any], torch.Tensor]
) -> None:
    """Puts hooks on the tensors that were saved without any."""
    with unseen():
        for node in nodes_under(roots):
            for saved in _unhooked(node):
                saved.register_hooks(pack, unpack)
