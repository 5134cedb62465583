"""What is known of PyTorch's operators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from cowatt.torch.storages import tensors_in

# Beside those tagged as pointwise: each gives the same bits again from the same arguments and the
# same state of the generator.
_REPEATABLE = frozenset(
    {
        *("mm", "addmm", "bmm", "baddbmm", "convolution", "embedding", "sum", "mean"),
        *("_to_copy", "clone", "cat", "stack", "constant_pad_nd", "empty_like"),
        *("gelu", "glu", "hardswish", "hardsigmoid", "hardtanh", "leaky_relu", "masked_fill"),
        *("_softmax", "_safe_softmax", "_log_softmax", "native_dropout", "bernoulli"),
        *("native_layer_norm", "native_group_norm", "_fused_rms_norm"),
        *("native_batch_norm", "cudnn_batch_norm"),
        *("max_pool2d_with_indices", "avg_pool2d", "upsample_nearest2d", "upsample_bilinear2d"),
        *(
            f"_scaled_dot_product_{name}"
            for name in (
                "flash_attention",
                "flash_attention_for_cpu",
                "efficient_attention",
                "cudnn_attention",
            )
        ),
    }
)


@dataclass(frozen=True, slots=True)
class Kind:
    # It launches nothing.
    is_view: bool
    repeatable: bool
    random: bool
    # It reads a few rows of its first argument.
    looks_up: bool
    # It must get a weight itself, and not a copy.
    direct: bool
    is_batch_norm: bool
    # The places and names of the arguments that it changes.
    changes: tuple[tuple[int, str], ...]
    # The places of the arguments that may be tensors or lists of them, and whether a keyword may.
    places: tuple[int, ...]
    has_keywords: bool

    def replaced(
        self, args: Any, kwargs: dict[str, Any], among: type, change: Callable[[Any], Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The arguments with each one of that type changed, in the order of `tensors_in`."""
        args, count = [*args], len(args)
        for place in self.places:
            if place < count:
                item = args[place]
                args[place] = (
                    change(item) if isinstance(item, among) else _each(item, among, change)
                )
        if self.has_keywords:
            kwargs = dict(zip(kwargs, _each([*kwargs.values()], among, change), strict=True))
        return args, kwargs

    def changed(self, args: Any, kwargs: dict[str, Any]) -> list[torch.Tensor]:
        return tensors_in([args[i] if i < len(args) else kwargs.get(n) for i, n in self.changes])

    def statistics(self, args: Any) -> list[torch.Tensor]:
        """Batch norm updates its running statistics, though its schema does not say so."""
        return tensors_in(args[3:5]) if self.is_batch_norm and args[5] else []


def _each(items: Any, among: type, change: Callable[[Any], Any]) -> Any:
    if not isinstance(items, (list, tuple)):
        return items
    return [change(i) if isinstance(i, among) else _each(i, among, change) for i in items]


# By the operator's address, as its hash is slow. Each is held here so that it keeps that.
_KINDS: dict[int, tuple[Kind, Any]] = {}


def kind_of(func: Any) -> Kind:
    if id(func) not in _KINDS:
        _KINDS[id(func)] = _classify(func), func
    return _KINDS[id(func)][0]


def _classify(func: Any) -> Kind:
    name = func.overloadpacket.__name__
    takers = [
        (place, argument.kwarg_only)
        for place, argument in enumerate(func._schema.arguments)
        if any(word in str(argument.type) for word in ("Tensor", "Any"))
    ]
    changes = tuple(
        (place, argument.name)
        for place, argument in enumerate(func._schema.arguments)
        if argument.alias_info is not None and argument.alias_info.is_write
    )
    relays = torch.Tag.inplace_view in func.tags
    known = torch.Tag.pointwise in func.tags or name.removesuffix("_") in _REPEATABLE
    return Kind(
        # In inference mode, those that may also copy arrive whole.
        is_view=(func.is_view and name not in ("to", "contiguous", "reshape"))
        or name == "_unsafe_view"
        or func.namespace in ("prim", "profiler"),
        repeatable=known
        and func.namespace == "aten"
        and not relays
        and changes in ((), ((0, "self"),)),
        random=torch.Tag.nondeterministic_seeded in func.tags,
        looks_up=name == "embedding",
        direct=name == "embedding" or func.is_view or bool(changes),
        is_batch_norm=name in ("native_batch_norm", "cudnn_batch_norm"),
        changes=changes,
        places=tuple(place for place, is_keyword in takers if not is_keyword),
        has_keywords=any(is_keyword for _, is_keyword in takers),
    )
