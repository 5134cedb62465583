"""Tells calls of a model apart by what decides their memory."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch


class Shape(NamedTuple):
    # Equal for calls that differ in sizes alone.
    family: tuple[object, ...]
    sizes: tuple[tuple[int, ...], ...]

    def growth_from(self, other: "Shape") -> float:
        """1 if no dimension is larger than in `other`, which is of the same family."""
        pairs = zip(self.sizes, other.sizes, strict=True)
        return max(
            (
                math.prod(max(a / max(b, 1), 1) for a, b in zip(*pair, strict=True))
                for pair in pairs
            ),
            default=1.0,
        )

    @property
    def elements(self) -> int:
        return sum(map(math.prod, self.sizes))


def shape_of(args: Any, kwargs: dict[str, Any], *setting: object) -> Shape:
    """Numbers are left out: most are counters or rates, and each would make a shape of its own."""
    family, sizes = [*setting], []
    waiting, opened = [args, kwargs], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, torch.Tensor):
            family.append((item.dtype, item.dim(), item.requires_grad))
            sizes.append((item.numel(),) if item.is_nested else tuple(item.shape))
        elif isinstance(item, (list, tuple)):
            waiting += item
        elif isinstance(item, Mapping):
            family.append(tuple(item))
            waiting += item.values()
        elif hasattr(type(item), "__dataclass_fields__") and id(item) not in opened:
            opened.add(id(item))
            family.append(type(item))
            waiting += (getattr(item, field.name, None) for field in dataclasses.fields(item))
        elif not isinstance(item, (int, float, str)) or isinstance(item, bool):
            family.append(item if isinstance(item, bool) else type(item))
    return Shape(tuple(family), tuple(sizes))
