"""Follows storages through an observed forward pass, and numbers their contents."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import torch

from cowatt.torch.activations import slot_in
from cowatt.torch.homes import weight_in
from cowatt.torch.profile import Value
from cowatt.torch.storages import Layout, Storage, alias_of, hollow_out, tensors_using, unseen


@dataclass(slots=True)
class _Watch:
    key: int
    # Nothing once it is gone.
    storage: Callable[[], Storage | None]
    call: int
    # Keeps the contents for a last look.
    grip: Storage | None
    checksum: torch.Tensor | None = None
    # Shares the version counter of a tensor that an operator has read.
    alias: torch.Tensor | None = None
    version: int = 0


def _checksum(storage: Storage) -> torch.Tensor:
    dtype = torch.uint8 if storage.nbytes() % 8 else torch.int64
    words = Layout(dtype, 0, (storage.nbytes() // dtype.itemsize,), (1,)).over(storage)
    with unseen():
        return words.sum(dtype=dtype).long()


class Values:
    """An extension's kernel can write to a tensor with no operator to show for it. So the contents
    that a rerun would rely on are summed when first seen and when last seen."""

    def __init__(
        self, values: list[Value], insist: Callable[[Callable[[], torch.Tensor]], torch.Tensor]
    ) -> None:
        self._values, self._insist = values, insist
        self.call = 0
        # By the storage's address, or by the weight's negative number.
        self._watches: dict[int, _Watch] = {}
        self._gripped: dict[int, _Watch] = {}
        self._sums: list[tuple[int, torch.Tensor, torch.Tensor]] = []
        # The bytes of the slots that were shared at the last `poll`.
        self.shared = 0

    def _find(self, storage: Storage) -> tuple[int, _Watch | None]:
        if (weight := weight_in(storage)) is not None:
            return -1 - weight.index, self._watches.get(-1 - weight.index)
        watch = self._watches.get(storage._cdata)
        return storage._cdata, watch if watch and watch.storage() is storage else None

    def _watch(self, storage: Storage, maker: int | None = None) -> _Watch:
        place, watch = self._find(storage)
        if watch is None:
            key = len(self._values)
            if (weight := weight_in(storage)) is not None:
                watch = _Watch(key, lambda: weight.storage(), self.call, None)
                self._values.append(Value(storage.nbytes(), weight=weight.index))
            else:
                watch = self._gripped[place] = _Watch(key, weakref.ref(storage), self.call, storage)
                self._values.append(Value(storage.nbytes(), maker))
            self._watches[place] = watch
        elif watch.call != self.call and self._values[watch.key].maker is not None:
            self._values[watch.key].odd = True
        return watch

    def key_of(self, tensor: torch.Tensor) -> int:
        return self._watch(tensor.untyped_storage()).key

    def rely_on(self, tensor: torch.Tensor) -> int:
        """The number of its contents, which a rerun may read or give."""
        watch = self._watch(storage := tensor.untyped_storage())
        if watch.checksum is None:
            watch.checksum = self._insist(lambda: _checksum(storage))
        if watch.alias is None:
            watch.alias, watch.version = hollow_out(alias_of(tensor)), tensor._version
        return watch.key

    def add(self, tensor: torch.Tensor, maker: int) -> int:
        return self._watch(tensor.untyped_storage(), maker).key

    def overwrite(self, tensor: torch.Tensor) -> None:
        place, watch = self._find(tensor.untyped_storage())
        if watch is not None and self._values[watch.key].saved:
            # RReLU saves its noise before it draws it. The slot stays the same, and can be moved.
            self._values[watch.key].odd = True
        elif watch is not None:
            self._values[watch.key].overwritten = True
            self._let_go(place, watch)
            del self._watches[place]

    def _let_go(self, place: int, watch: _Watch) -> None:
        if (storage := watch.storage()) is not None and watch.checksum is not None:
            self._sums.append((watch.key, watch.checksum, self._insist(lambda: _checksum(storage))))
        watch.grip = None
        self._gripped.pop(place, None)

    def poll(self, kernel: int) -> int:
        """Notes what the model has let go of before that kernel. Returns the bytes in slots."""
        freed = self.shared = 0
        for place, watch in [*self._gripped.items()]:
            assert watch.grip is not None
            value = self._values[watch.key]
            nbytes = value.nbytes if value.saved and slot_in(watch.grip) else 0
            if tensors_using(watch.grip) > 0:
                self.shared += nbytes
            else:
                freed += nbytes
                value.free_at = kernel
                self._let_go(place, watch)
                del self._watches[place]
        return freed

    def loosen(self, kernel: int) -> None:
        """The user's code is next, and what it drops must go at once, unless it is saved."""
        for place, watch in [*self._gripped.items()]:
            if not self._values[watch.key].saved:
                self._values[watch.key].free_at = kernel
                self._let_go(place, watch)
        for watch in self._watches.values():
            if watch.alias is not None:
                watch.version = watch.alias._version

    def close(self) -> None:
        """The backward pass begins, or the step ends without one."""
        for place, watch in self._watches.items():
            value = self._values[watch.key]
            value.odd |= watch.alias is not None and watch.alias._version != watch.version
            if watch.storage() is not None:
                value.free_at = None
            self._let_go(place, watch)
        self._watches.clear()

    def compare_sums(self) -> None:
        """Waits for the GPU."""
        with unseen():
            for device in {first.device for _, first, _ in self._sums}:
                keys, firsts, lasts = zip(
                    *(s for s in self._sums if s[1].device == device), strict=True
                )
                changed = (torch.stack(firsts).cpu() != torch.stack(lasts).cpu()).tolist()
                for key, differs in zip(keys, changed, strict=True):
                    self._values[key].odd |= differs
        self._sums.clear()
