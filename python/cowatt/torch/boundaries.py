"""Tells when chosen modules are entered and left, during one call of the model.

Module hooks would outlast the call, go into copies of the model, and turn off fused paths.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch


class Boundary(NamedTuple):
    module: torch.nn.Module
    entering: bool


# The ways into one module and out of it, as far as they are of interest.
Pair = tuple[Boundary | None, Boundary | None]
# It gets the boundary, and the arguments or the result that cross it.
Listener = Callable[[Boundary, Any], None]


def boundaries_in(model: torch.nn.Module) -> list[Pair]:
    """Both of every module but the model itself."""
    return [(Boundary(part, True), Boundary(part, False)) for part in [*model.modules()][1:]]


def _ignore(_boundary: Boundary, _crossing: Any) -> None:
    pass


class Boundaries:
    def __init__(self) -> None:
        self.listener: Listener = _ignore
        # Per module: its attributes, its own `forward` among them, and what stands in for that.
        self._wrapped: list[tuple[dict[str, Any], Any, Any]] = []

    def add(self, pairs: Iterable[Pair], listener: Listener) -> None:
        self.listener = listener
        for way_in, way_out in pairs:
            either = way_in or way_out
            assert either is not None
            attributes = vars(either.module)
            wrapper = self._wrapper(either.module.forward, way_in, way_out)
            self._wrapped.append((attributes, attributes.get("forward"), wrapper))
            attributes["forward"] = wrapper

    def _wrapper(self, inner: Any, way_in: Boundary | None, way_out: Boundary | None) -> Any:
        def forward(*args: Any, **kwargs: Any) -> Any:
            if way_in is not None:
                self.listener(way_in, (args, kwargs))
            result = inner(*args, **kwargs)
            if way_out is not None:
                self.listener(way_out, result)
            return result

        forward.__wrapped__ = inner  # type: ignore[attr-defined]
        return forward

    def clear(self) -> None:
        self.listener = _ignore
        while self._wrapped:
            attributes, own, wrapper = self._wrapped.pop()
            if attributes.get("forward") is wrapper:
                del attributes["forward"]
                if own is not None:
                    attributes["forward"] = own
