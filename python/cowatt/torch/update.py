"""Runs an optimizer's own step on a few parameters at a time, when all at once would not fit."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch

from cowatt.torch.device import Transfer
from cowatt.torch.errors import too_small
from cowatt.torch.homes import is_away
from cowatt.torch.step import Site
from cowatt.torch.storages import Storage, bytes_of, rebind

# In sizes of a parameter, for any optimizer of torch.optim: temporaries, and new state.
_TEMPORARY = 2
_STATE = 3


def state_factor(optimizer: torch.optim.Optimizer) -> int:
    """Its usual state, in sizes of a parameter."""
    if isinstance(optimizer, torch.optim.SGD):
        return int(bool(optimizer.defaults["momentum"]))
    return 2 if isinstance(optimizer, torch.optim.Adam) else 1


def least_for(parameters: Sequence[torch.Tensor], small: int) -> tuple[int, int]:
    """The bytes that their optimizer needs on the GPU: while it runs, and for good."""
    sizes = [*map(bytes_of, parameters)]
    # With the parameter and its gradient.
    running = (_TEMPORARY + _STATE + 2) * max(sizes, default=0)
    return running, (_STATE + 1) * sum(size for size in sizes if size < small)


def is_divisible(optimizer: torch.optim.Optimizer) -> bool:
    """Whether it is known to update each parameter with no regard to the others."""
    step = type(optimizer).step
    return step.__module__.startswith("torch.optim.") and not isinstance(
        optimizer, torch.optim.LBFGS
    )


def _groups(optimizer: torch.optim.Optimizer) -> Iterator[dict[str, Any]]:
    """Beside a sparse gradient, Adagrad updates all parameters of that type one by one, which
    rounds differently. They must go that way also when they are apart from it."""
    for group in optimizer.param_groups:
        given = group["params"] if isinstance(optimizer, torch.optim.Adagrad) else ()
        if kinds := {(p.device, p.dtype) for p in given if p.grad is not None and p.grad.is_sparse}:
            singly = [p for p in given if (p.device, p.dtype) in kinds]
            yield {**group, "params": singly, "foreach": False}
            yield {**group, "params": [p for p in given if (p.device, p.dtype) not in kinds]}
        else:
            yield group


def _narrowed(optimizer: torch.optim.Optimizer, parameters: list[torch.Tensor]) -> Any:
    """The same optimizer with the same state, for those parameters alone."""
    chosen = set(parameters)
    groups = [
        {**group, "params": [p for p in group["params"] if p in chosen]}
        for group in _groups(optimizer)
    ]
    narrow = object.__new__(type(optimizer))
    vars(narrow).update(vars(optimizer), param_groups=[g for g in groups if g["params"]])
    return narrow


class _Visit(NamedTuple):
    """Of a tensor that is away."""

    tensor: torch.Tensor
    home: Storage
    copy: Storage
    transfer: Transfer


class _Part(NamedTuple):
    parameters: list[torch.Tensor]
    need: int


class Update:
    """A hook before the step. While one part is updated, the next arrives and the last leaves."""

    def __init__(self, site: Site, before: Callable[[], int]) -> None:
        """`before` returns the room that the next forward pass needs."""
        self._site, self._device, self._homes, self._before = site, site.device, site.homes, before
        # By optimizer, the parameters that have been through a step, and so have all their state.
        self._seen: WeakKeyDictionary[torch.optim.Optimizer, set[int]] = WeakKeyDictionary()
        # By optimizer, the number and the bytes of its parameters when they were last gone through.
        self._sizes: WeakKeyDictionary[torch.optim.Optimizer, tuple[int, int]] = WeakKeyDictionary()

    def __call__(self, optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> Any:
        reserve = self._before()
        if not is_divisible(optimizer):
            return None
        closure = kwargs.get("closure", args[1] if len(args) > 1 else None)
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
            reserve = self._before()
            args, kwargs = (optimizer, lambda: loss), {}
        if not self._is_roomy(optimizer, reserve) and self._update(optimizer, reserve):
            # The step that called this hook is left with nothing to do.
            args = (_narrowed(optimizer, []), *args[1:])
        return args, kwargs

    def _room(self) -> int:
        return self._site.capacity - self._device.memory().allocated

    def _is_roomy(self, optimizer: torch.optim.Optimizer, reserve: int) -> bool:
        """Whether it would fit even with all its state new. Going through the parameters in every
        step would slow a model with short kernels."""
        count, nbytes = self._sizes.get(optimizer, (None, 0))
        return (
            self._homes.all_here
            and count == sum(len(group["params"]) for group in optimizer.param_groups)
            and (_TEMPORARY + _STATE) * nbytes + reserve <= self._room()
        )

    def _away(
        self, optimizer: torch.optim.Optimizer, parameter: torch.Tensor
    ) -> list[torch.Tensor]:
        if self._homes.all_here:
            return []
        tensors = [parameter, parameter.grad, *optimizer.state.get(parameter, {}).values()]
        return [t for t in tensors if self._homes.is_movable(t) and is_away(t)]

    def _is_new(self, optimizer: torch.optim.Optimizer, parameter: torch.Tensor) -> bool:
        return id(parameter) not in self._seen[optimizer] and not optimizer.state.get(parameter)

    def _need(self, optimizer: torch.optim.Optimizer, parameter: torch.Tensor) -> int:
        factor = _TEMPORARY + _STATE * self._is_new(optimizer, parameter)
        return factor * bytes_of(parameter) + sum(
            t.nbytes for t in self._away(optimizer, parameter)
        )

    def _update(self, optimizer: torch.optim.Optimizer, reserve: int) -> bool:
        homes = self._homes
        given = [p for group in optimizer.param_groups for p in group["params"]]
        self._sizes[optimizer] = len(given), sum(map(bytes_of, given))
        parameters = [p for p in given if p.grad is not None]
        nbytes = sum(map(bytes_of, parameters))
        seen = self._seen.setdefault(optimizer, set())
        new = [p for p in parameters if id(p) not in seen and self._is_new(optimizer, p)]
        state = _STATE * sum(map(bytes_of, new))
        keeps_state = not new or state + reserve <= self._room()
        fits = homes.all_here and keeps_state and _TEMPORARY * nbytes + state <= self._room()
        if parameters and not fits:
            self._divide(optimizer, parameters, state if keeps_state else None)
        if new:
            homes.arranged = None
        seen.update(map(id, parameters))
        return bool(parameters) and not fits

    def _divide(
        self, optimizer: torch.optim.Optimizer, parameters: list[torch.Tensor], state: int | None
    ) -> None:
        """`state` is the size of the new state, if that may stay on the GPU."""
        homes = self._homes
        homes.count()
        small = [p for p in parameters if bytes_of(p) < self._device.small]
        stays = _STATE * sum(bytes_of(p) for p in small if self._is_new(optimizer, p))

        def lack() -> int:
            return max(self._need(optimizer, p) for p in parameters) + stays - self._room()

        while (nbytes := lack()) > 0:
            if not (self._site.ledger.evict(nbytes) or homes.evict(nbytes)):
                least = self._site.budget_for(self._site.capacity + nbytes)
                reason = "the optimizer cannot update its largest parameter"
                raise too_small(self._site.budget, least, reason, certain=False)
        keeps_state = state is not None and state <= -nbytes
        room = self._room() - stays - (state or 0) * keeps_state
        self._run(optimizer, self._parts(optimizer, parameters, room // 4), keeps_state)

    def _parts(
        self, optimizer: torch.optim.Optimizer, parameters: list[torch.Tensor], most: int
    ) -> list[_Part]:
        parts: list[_Part] = []
        for parameter in parameters:
            need = self._need(optimizer, parameter)
            if parts and parts[-1].need + need <= most:
                parts[-1] = _Part([*parts[-1].parameters, parameter], parts[-1].need + need)
            else:
                parts.append(_Part([parameter], need))
        return parts

    def _run(self, optimizer: torch.optim.Optimizer, parts: list[_Part], keeps_state: bool) -> None:
        arriving: list[_Visit] = []
        leaving: deque[_Visit] = deque()

        def make_room(need: int) -> bool:
            need = need * 9 // 8 - sum(visit.copy.nbytes() for visit in arriving)
            while leaving and need > self._room():
                self._device.wait(leaving[0].transfer)
                leaving.popleft()
            return need <= self._room()

        try:
            for part, following in zip(parts, [*parts[1:], None], strict=True):
                early = make_room(part.need + (following.need if following else 0))
                if not arriving:
                    self._fetch(optimizer, part, arriving)
                count = len(arriving)
                if following and early:
                    self._fetch(optimizer, following, arriving)
                self._step(optimizer, part, arriving[:count], leaving)
                del arriving[:count]
                if not keeps_state:
                    self._send_new_state(optimizer, part)
        finally:
            for visit in (*arriving, *leaving):
                self._device.wait(visit.transfer)

    def _fetch(self, optimizer: torch.optim.Optimizer, part: _Part, visits: list[_Visit]) -> None:
        for tensor in (t for p in part.parameters for t in self._away(optimizer, p)):
            home, copy = tensor.untyped_storage(), self._device.allocate(tensor.nbytes)
            visits.append(_Visit(tensor, home, copy, self._device.copy_in(home.data_ptr(), copy)))

    def _step(
        self,
        optimizer: torch.optim.Optimizer,
        part: _Part,
        visits: list[_Visit],
        leaving: deque[_Visit],
    ) -> None:
        # Only these two kinds of step write to gradients.
        writes = hasattr(optimizer, "grad_scale") or any(
            g.get("nesterov") for g in optimizer.param_groups
        )
        unchanged = set() if writes else {id(p.grad) for p in part.parameters}
        try:
            for tensor, _, copy, transfer in visits:
                self._device.wait(transfer)
                rebind(tensor, copy)
            # Without the hooks, which the user's own call runs once.
            type(optimizer).step.__wrapped__(_narrowed(optimizer, part.parameters))
        finally:
            for tensor, home, copy, _ in visits:
                if tensor.untyped_storage() is copy and id(tensor) not in unchanged:
                    transfer = self._device.copy_out(copy, 0, home.data_ptr(), copy.nbytes())
                    leaving.append(_Visit(tensor, home, copy, transfer))
                rebind(tensor, home)

    def _send_new_state(self, optimizer: torch.optim.Optimizer, part: _Part) -> None:
        for parameter in part.parameters:
            for tensor in filter(
                self._homes.is_movable, optimizer.state.get(parameter, {}).values()
            ):
                self._homes.send(tensor)
