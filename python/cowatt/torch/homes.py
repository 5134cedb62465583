"""Where weights, gradients and optimizer state live.

One that is *away* is still a tensor of the GPU, whose memory is pinned host memory. Any code can
use it, at the speed of the link, so no result depends on a plan. Planned uses of a weight read a
copy on the GPU instead, which is never written and so can be dropped at any time.
"""

import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch

from cowatt.torch.device import Device, Transfer
from cowatt.torch.pool import Pool
from cowatt.torch.storages import (
    Layout,
    Storage,
    is_dense,
    is_plain,
    layout_of,
    rebind,
    storage_at,
    tensors_using,
    unseen,
)


def is_away(tensor: torch.Tensor) -> bool:
    return hasattr(tensor.untyped_storage(), "cowatt_block")


class Weight:
    """A parameter that is large enough to move. Its storage carries it as `cowatt_weight`."""

    def __init__(self, homes: "Homes", index: int, parameter: torch.Tensor) -> None:
        self.index, self.parameter, self.nbytes = index, parameter, parameter.nbytes
        self._homes = homes
        self._copy: Storage | None = None
        self._arrival: Transfer | None = None
        self.follow()

    def follow(self) -> None:
        """Takes note of the parameter's new storage."""
        self.drop()
        storage = self.parameter.untyped_storage()
        storage.cowatt_weight = weakref.ref(self)
        self.storage = weakref.ref(storage)
        self.away = is_away(self.parameter)

    def fetch(self) -> None:
        if self.away and self._copy is None and (home := self.storage()) is not None:
            device = self._homes.device
            self._copy = device.allocate(self.nbytes)
            self._arrival = device.copy_in(home.data_ptr(), self._copy)
            self._homes.lent[self] = home

    def load(self) -> Storage:
        """Its contents in the GPU's own memory."""
        self.fetch()
        self._wait()
        storage = self.storage() if self._copy is None else self._copy
        if storage is None:
            raise RuntimeError("a parameter's data was replaced between forward and backward")
        return storage

    def drop(self) -> None:
        self._wait()
        self._copy = None
        self._homes.lent.pop(self, None)

    def _wait(self) -> None:
        if self._arrival is not None:
            self._homes.device.wait(self._arrival)
            self._arrival = None


def weight_in(storage: Storage) -> Weight | None:
    tag = getattr(storage, "cowatt_weight", None)
    weight = tag and tag()
    return weight if weight is not None and weight.storage() is storage else None


class Away(NamedTuple):
    """The numbers of the weights that are away, and of those whose gradient or state is."""

    weights: frozenset[int] = frozenset()
    gradients: frozenset[int] = frozenset()
    states: frozenset[int] = frozenset()


class _Departure(NamedTuple):
    tensor: torch.Tensor
    version: int
    source: Storage
    home: Storage
    transfer: Transfer


class Homes:
    def __init__(
        self,
        device: Device,
        pool: Pool,
        model: torch.nn.Module,
        optimizers: Iterable[torch.optim.Optimizer],
    ) -> None:
        self.device, self._pool, self.model, self._optimizers = device, pool, model, optimizers
        self._homes: weakref.WeakSet[Storage] = weakref.WeakSet()
        self.weights: list[Weight] = []
        # Those with a copy on the GPU, each with the memory that it comes from.
        self.lent: dict[Weight, Storage] = {}
        # The bytes on the GPU that could leave, as of `count` and the moves since.
        self.resident = 0
        # Nothing, if something has moved since.
        self.arranged: Away | None = None
        self._departures: deque[_Departure] = deque()

    @property
    def all_here(self) -> bool:
        return not self._homes

    @property
    def away_bytes(self) -> int:
        return sum(home.nbytes() for home in self._homes)

    def is_movable(self, tensor: object) -> bool:
        return (
            isinstance(tensor, torch.Tensor)
            and is_plain(tensor)
            and tensor.nbytes >= self.device.small
            and tensor.device == self.device.torch_device
            and is_dense(tensor)
            and not (is_away(tensor) and tensor.untyped_storage().nbytes() > tensor.nbytes)
        )

    def refresh(self) -> bool:
        """Catches up with what the user has done to the model. True if its weights are others."""
        self.settle()
        found = [
            p
            for p in self.model.parameters()
            if p.is_leaf and self.is_movable(p) and p.untyped_storage().nbytes() == p.nbytes
        ]
        known = [(id(weight.parameter), weight.nbytes) for weight in self.weights]
        changed = known != [(id(p), p.nbytes) for p in found]
        if changed:
            self.weights = [Weight(self, index, p) for index, p in enumerate(found)]
        for weight in self.weights:
            weight.follow()
        self.count()
        return changed

    def count(self) -> None:
        self.resident = sum(t.nbytes for t in self._tensors() if not is_away(t))

    def gradient_of(self, weight: Weight) -> list[torch.Tensor]:
        gradient = weight.parameter.grad
        return [gradient] if gradient is not None and self.is_movable(gradient) else []

    def state_of(self, weight: Weight) -> list[torch.Tensor]:
        states = (optimizer.state.get(weight.parameter, {}) for optimizer in self._optimizers)
        # A wrapper shows the state of the optimizer in it.
        tensors = {id(t): t for state in states for t in state.values() if self.is_movable(t)}
        return [*tensors.values()]

    def _tensors(self) -> Iterator[torch.Tensor]:
        """Those that are missed least come first."""
        for weight in self.weights:
            yield from self.state_of(weight)
        for weight in self.weights:
            yield from self.gradient_of(weight)
        for weight in self.weights:
            yield weight.parameter

    def new_home(self, nbytes: int) -> Storage:
        block = self._pool.take(nbytes)
        home = storage_at(block.address, nbytes, self.device.torch_device)
        home.cowatt_block = block
        self._homes.add(home)
        return home

    def host_copy(self, tensor: torch.Tensor) -> torch.Tensor:
        """Of a dense tensor on the CPU, in memory that no copy is using."""
        home = self.new_home(tensor.nbytes)
        layout = Layout(tensor.dtype, 0, tensor.size(), tensor.stride())
        with unseen():
            layout.over(storage_at(home.data_ptr(), tensor.nbytes, tensor.device)).copy_(tensor)
        return layout.over(home)

    def send(self, tensor: torch.Tensor, window: int = 0) -> None:
        """It is away once no more than `window` bytes are on their way after it, or at `settle`.
        It stays while another tensor shares its memory, as the two would part."""
        if is_away(tensor) or tensors_using(tensor.untyped_storage()) > 1:
            return
        source, home = tensor.untyped_storage(), self.new_home(tensor.nbytes)
        offset = layout_of(tensor).offset * tensor.element_size()
        transfer = self.device.copy_out(source, offset, home.data_ptr(), tensor.nbytes)
        version = 0 if tensor.is_inference() else tensor._version
        self._departures.append(_Departure(tensor, version, source, home, transfer))
        del source
        while sum(departure.tensor.nbytes for departure in self._departures) > window:
            self._finish_sending()

    def _finish_sending(self) -> None:
        tensor, version, source, home, transfer = self._departures.popleft()
        self.device.wait(transfer)
        if (
            tensor.untyped_storage() is source
            and tensors_using(source) == 1
            and (tensor.is_inference() or tensor._version == version)
        ):
            self._move(tensor, home)
            self.resident -= tensor.nbytes
        else:
            self.send(tensor)

    def bring(self, tensor: torch.Tensor) -> None:
        if is_away(tensor) and tensors_using(home := tensor.untyped_storage()) == 1:
            storage = self.device.allocate(tensor.nbytes)
            self.device.wait(self.device.copy_in(home.data_ptr(), storage))
            self._move(tensor, storage)
            self.resident += tensor.nbytes

    def _move(self, tensor: torch.Tensor, storage: Storage) -> None:
        weight = weight_in(tensor.untyped_storage())
        rebind(tensor, storage)
        if weight is not None:
            weight.follow()

    def evict(self, nbytes: int) -> bool:
        """Sends that much away, or all that can go. False if nothing could."""
        before = self.resident
        self.settle_departures()
        for tensor in self._tensors() if self.resident > 0 else ():
            if before - self.resident >= nbytes:
                break
            self.send(tensor)
        if self.resident < before:
            self.arranged = None
        return self.resident < before

    def arrange(self, away: Away) -> None:
        wanted = [
            (tensor, weight.index in chosen)
            for weight in self.weights
            for tensors, chosen in (
                (self.state_of(weight), away.states),
                (self.gradient_of(weight), away.gradients),
                ([weight.parameter], away.weights),
            )
            for tensor in tensors
        ]
        for tensor, goes in wanted:
            if goes:
                self.send(tensor)
        self.bring_all(tensor for tensor, goes in wanted if not goes)
        self.arranged = away

    def bring_all(self, tensors: Iterable[torch.Tensor] | None = None) -> None:
        """As far as there is room."""
        try:
            for tensor in [*self._tensors()][::-1] if tensors is None else tensors:
                self.bring(tensor)
        except torch.OutOfMemoryError:
            return

    def recall(self) -> list[Weight]:
        """Drops the weights' copies, and returns the weights that had one."""
        weights = [*self.lent]
        for weight in weights:
            weight.drop()
        return weights

    def settle_departures(self) -> None:
        while self._departures:
            self._finish_sending()

    def settle(self) -> None:
        """Leaves nothing under way, so that the user's code may do as it likes."""
        self.recall()
        self.settle_departures()
