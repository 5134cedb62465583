"""Tells when chosen modules are entered and left, during one call of the model.

Module hooks would outlast the call, go into copies of the model, and turn off fused paths.
"""

import functools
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


class _Wrapper(functools.partial[Any]):
    """Stands in for a module's `forward`. A copy or a pickle of the module gets its own."""

    @property
    def __wrapped__(self) -> Any:
        return self.args[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.__wrapped__,)


class Boundaries:
    def __init__(self) -> None:
        self.listener: Listener = _ignore
        # Per module: its attributes, its own `forward` among them, and what stands in for that.
        self._wrapped: list[tuple[dict[str, Any], Any, Any]] = []

    def add(self, pairs: Iterable[Pair], listener: Listener) -> None:
        self.listener = listener
        for pair in pairs:
            either = pair[0] or pair[1]
            assert either is not None
            attributes = vars(either.module)
            wrapper = _Wrapper(self._call, either.module.forward, pair)
            self._wrapped.append((attributes, attributes.get("forward"), wrapper))
            attributes["forward"] = wrapper

    def _call(self, inner: Any, pair: Pair, /, *args: Any, **kwargs: Any) -> Any:
        if pair[0] is not None:
            self.listener(pair[0], (args, kwargs))
        result = inner(*args, **kwargs)
        if pair[1] is not None:
            self.listener(pair[1], result)
        return result

    def clear(self) -> None:
        self.listener = _ignore
        while self._wrapped:
            attributes, own, wrapper = self._wrapped.pop()
            if attributes.get("forward") is wrapper:
                del attributes["forward"]
                if own is not None:
                    attributes["forward"] = own
