"""What autograd saves for the backward pass: kept, on the host, or as a way to compute it again."""

import weakref
from typing import Any

import torch

from cowatt.errors import InputError
from cowatt.torch.device import Device, Transfer
from cowatt.torch.homes import Weight
from cowatt.torch.operators import Kind
from cowatt.torch.pool import Block, Pool
from cowatt.torch.storages import (
    Storage,
    alias_of,
    hollow_out,
    layout_of,
    tensors_in,
    tensors_using,
)


class Ledger:
    """All slots that are alive, oldest first."""

    def __init__(self, device: Device, pool: Pool) -> None:
        self.device, self.pool = device, pool
        self.slots: dict[int, weakref.ref[Slot]] = {}
        # On the GPU.
        self.held = 0

    def evict(self, nbytes: int) -> bool:
        """Sends that much to the host, or all that can go. False if nothing could."""
        before = self.held
        for reference in [*self.slots.values()] if before > 0 else ():
            if before - self.held >= nbytes:
                break
            if (slot := reference()) is not None and slot.store():
                slot.release()
        return self.held < before


class Slot:
    """The contents of one storage, however many tensors view it. The storage carries it as
    `cowatt_slot`."""

    __slots__ = (
        "__weakref__",
        "_block",
        "_inbound",
        "_ledger",
        "_transfer",
        "fresh",
        "nbytes",
        "readers",
        "recipe",
        "storage",
        "version",
    )

    def __init__(self, ledger: Ledger, storage: Storage, recipe: "Recipe | None" = None) -> None:
        self._ledger, self.nbytes, self.recipe = ledger, storage.nbytes(), recipe
        self.storage: Storage | None = None
        # Whether the recipe gives what the storage from which it was made holds now.
        self.fresh = recipe is not None
        # That storage's version then, if a change to it might pass unseen.
        self.version: int | None = None
        self.readers = 0
        self._block: Block | None = None
        self._transfer: Transfer | None = None
        self._inbound = False
        storage.cowatt_slot = ledger.slots[id(self)] = weakref.ref(self)
        if recipe is None:
            self.fill(storage)

    def __del__(self) -> None:
        self._ledger.slots.pop(id(self), None)
        self.release()

    def fill(self, storage: Storage) -> None:
        self.storage, self.recipe, self.fresh = storage, None, False
        self._ledger.held += self.nbytes

    def store(self) -> bool:
        """Starts its copy to the host. Not while a tensor views it: that could still write to it,
        and would keep the memory anyway."""
        storage = self.storage
        if storage is None or tensors_using(storage) > 0 or storage.nbytes() != self.nbytes:
            return False
        if self._block is None:
            block = self._ledger.pool.take(self.nbytes)
            self._transfer = self._ledger.device.copy_out(storage, 0, block.address, self.nbytes)
            self._block, self._inbound = block, False
        return True

    def release(self) -> None:
        """The compute stream waits for the copy, so the memory is free for its next kernel."""
        self._wait()
        if self.storage is not None:
            self.storage = None
            self._ledger.held -= self.nbytes

    def leave(self) -> None:
        if self._block is not None:
            self.release()

    def fetch(self) -> None:
        if self.storage is None and self._block is not None:
            storage = self._ledger.device.allocate(self.nbytes)
            self._transfer = self._ledger.device.copy_in(self._block.address, storage)
            self._inbound = True
            self.fill(storage)

    def load(self) -> Storage:
        if self.recipe is not None:
            self.recipe.run()
        self.fetch()
        if self._inbound:
            self._wait()
        assert self.storage is not None
        return self.storage

    def _wait(self) -> None:
        if self._transfer is not None:
            self._ledger.device.wait(self._transfer)
            self._transfer = None


def slot_of(tensor: torch.Tensor, storage: Storage) -> Slot | None:
    """Of the tensor's storage. One that was changed unseen parts from its recipe."""
    slot = slot_in(storage)
    if slot is not None and slot.fresh and slot.version not in (None, tensor._version):
        slot.fresh = False
        return None
    return slot


def slot_in(storage: Storage) -> Slot | None:
    tag = getattr(storage, "cowatt_slot", None)
    slot = tag and tag()
    return slot if slot is not None and (slot.storage is storage or slot.fresh) else None


class Saved:
    """One saved tensor. With no source it is simply kept."""

    __slots__ = ("__weakref__", "_version", "alias", "layout", "source", "tick")

    def __init__(self, alias: torch.Tensor, tick: int = -1) -> None:
        """`alias` shares the tensor's version counter, and is its own before it is moved."""
        self.alias = alias
        self._version: int | None = alias._version
        self.source: Slot | Weight | None = None
        # When autograd packed it.
        self.tick = tick

    @classmethod
    def rerun_of(cls, tensor: torch.Tensor, slot: Slot, tick: int = -1) -> "Saved":
        """What the slot's recipe gives, whatever happens to the tensor."""
        self = cls.__new__(cls)
        self._version, self.source, self.layout = None, slot, layout_of(tensor)
        self.tick = tick
        slot.readers += 1
        return self

    def watch(self, tensor: torch.Tensor, version: int) -> None:
        """Makes a change to the tensor since that version an error, also for a rerun's result."""
        self.alias, self._version = hollow_out(alias_of(tensor)), version

    def leave_to(self, source: Slot | Weight) -> None:
        """Lets go of the storage, and keeps the version counter."""
        self.source, self.layout = source, layout_of(self.alias)
        hollow_out(self.alias)
        if isinstance(source, Slot):
            source.readers += 1

    def ignore_changes(self) -> None:
        self._version = None

    def is_changed(self) -> bool:
        return self._version is not None and self.alias._version != self._version

    def complaint(self) -> RuntimeError:
        """Autograd's, for one that is changed. Hooks on saved tensors turn off its own check."""
        size = self.alias.size() if self.source is None else self.layout.size
        return RuntimeError(
            "one of the variables needed for gradient computation has been modified by an "
            f"inplace operation: a tensor of shape {[*size]} is at version "
            f"{self.alias._version}; expected version {self._version} instead"
        )

    def open(self) -> torch.Tensor:
        if self.source is None:
            return self.alias
        return self.layout.over(self.source.load())


class Recipe:
    """One call of an operator, as it was made in this very step."""

    __slots__ = ("_args", "_func", "_generator", "_kind", "_kwargs", "_state", "outputs")

    def __init__(
        self, func: Any, kind: Kind, args: list[Any], kwargs: dict[str, Any], device: Device
    ) -> None:
        """Before the call, with a `Saved` in place of each tensor."""
        self._func, self._kind, self._args, self._kwargs = func, kind, args, kwargs
        # The place of each among the results.
        self.outputs: list[tuple[int, weakref.ref[Slot]]] = []
        if kind.random:
            self._generator = device.generator()
            self._state = self._generator.get_state()

    def run(self) -> None:
        args, kwargs = self._kind.replaced(self._args, self._kwargs, Saved, self._open)
        if self._kind.changes:
            args[0] = self._spare(self._args[0], args[0])
        if self._kind.is_batch_norm and args[5]:
            # Its results do not depend on the running statistics, which have had their update.
            args[3:5] = [None if t is None else torch.empty_like(t) for t in args[3:5]]
        # No argument requires a gradient.
        if torch._C._is_any_autocast_enabled():
            with torch._C._DisableAutocast():
                results = tensors_in(self._call(args, kwargs))
        else:
            results = tensors_in(self._call(args, kwargs))
        for place, reference in self.outputs:
            if (slot := reference()) is not None and slot.recipe is self:
                slot.fill(results[place].untyped_storage())

    def _call(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if not self._kind.random:
            return self._func._op(*args, **kwargs)
        now = self._generator.get_state()
        self._generator.set_state(self._state)
        try:
            return self._func._op(*args, **kwargs)
        finally:
            self._generator.set_state(now)

    @staticmethod
    def _open(saved: Saved) -> torch.Tensor:
        if saved.is_changed():
            raise InputError(
                "a tensor was changed in place after the forward pass, and the plan needs it to "
                "compute an activation again",
                "change it after backward(), or give place() recompute=False",
            )
        return saved.open()

    @staticmethod
    def _spare(saved: Saved, tensor: torch.Tensor) -> torch.Tensor:
        """What an in-place operator may overwrite: the tensor itself, if nothing else reads it."""
        if isinstance(saved.source, Slot) and saved.source.readers == 1:
            return tensor
        storage = tensor.untyped_storage()
        copy = tensor.new_empty(storage.nbytes(), dtype=torch.uint8).untyped_storage()
        return saved.layout.over(copy.copy_(storage))
