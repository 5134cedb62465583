"""A stand-in for a GPU, on the CPU, that makes breaches of a budget and missing waits show."""

import ctypes
import weakref
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from cowatt.torch.device import Device, Mark, Memory, Transfer
from cowatt.torch.homes import is_away
from cowatt.torch.operators import kind_of
from cowatt.torch.storages import Storage, is_plain, tensors_in, unseen

# NaN in every floating-point format.
_POISON = 0xFF


def _checksum(address: int, nbytes: int) -> int:
    return zlib.crc32((ctypes.c_char * nbytes).from_address(address))


class _Charge:
    """Lives as long as the storage that carries it."""

    def __init__(self, gpu: "SimulatedGpu", nbytes: int) -> None:
        self.gpu, self.nbytes = gpu, nbytes
        gpu.allocated += nbytes

    def __del__(self) -> None:
        self.gpu.allocated -= self.nbytes


@dataclass
class _Copy:
    link: "deque[_Copy]"
    storage: "weakref.ref[Storage]"
    source: int
    target: int
    nbytes: int
    end_s: float
    checksum: int
    done: bool = False


class SimulatedGpu(TorchDispatchMode, Device):
    """Inside `with SimulatedGpu() as gpu:` new tensors count as the GPU's and operators advance a
    virtual clock. Tensors from before count as the host's.

    A copy happens only when it is waited for. Until then its target holds NaN, and for good if
    its source was changed meanwhile. If the GPU's end was freed, that also counts in `races`.
    """

    origin = "simulated"
    launch_s = 0.0
    small = 1 << 10
    torch_device = torch.device("cpu")

    def __init__(
        self,
        capacity: int = 1 << 34,
        *,
        link_bytes_per_s: float = 50e9,
        memory_bytes_per_s: float = 4e12,
        flops: float = 600e12,
        tick_s: float = 0.0,
    ) -> None:
        super().__init__()
        self.capacity = capacity
        self.link_bytes_per_s = link_bytes_per_s
        self.memory_bytes_per_s = memory_bytes_per_s
        self.flops = flops
        self.tick_s = tick_s
        self.now_s = 0.0
        self.allocated = self.peak = 0
        self.bytes_out = self.bytes_in = 0
        # What kernels have read or written in host memory.
        self.bytes_direct = 0
        self.pins = self.races = self.retries = 0
        self._ever = self._reserved = 0
        self._limit = capacity
        self._pinned: dict[int, int] = {}
        self._out: deque[_Copy] = deque()
        self._in: deque[_Copy] = deque()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        kind = kind_of(func)
        if kind.is_view:
            return func(*args, **kwargs)
        # A real operator allocates before it changes anything. Here that is undone.
        statistics = [(tensor, tensor.clone()) for tensor in kind.statistics(args)]
        result = func(*args, **kwargs)
        inputs = [t for t in tensors_in(args, [*kwargs.values()]) if is_plain(t)]
        outputs = [t for t in tensors_in(result) if is_plain(t)]
        given = {id(t.untyped_storage()) for t in inputs}
        try:
            self._charge([s for t in outputs if id(s := t.untyped_storage()) not in given])
        except torch.OutOfMemoryError:
            for tensor, before in statistics:
                tensor.copy_(before)
            del result, outputs
            raise
        direct = sum(t.nbytes for t in inputs if is_away(t))
        if kind.looks_up:
            direct = min(direct, result.nbytes)
        self.bytes_direct += direct
        formula = flop_registry.get(func.overloadpacket)
        self.now_s += max(
            direct / self.link_bytes_per_s,
            sum(t.nbytes for t in inputs + outputs) / self.memory_bytes_per_s,
            formula(*args, **kwargs, out_val=result) / self.flops if formula else 0,
        )
        return result

    def _charge(self, storages: list[Storage]) -> None:
        sizes = {id(storage): storage.nbytes() for storage in storages}
        nbytes = sum(sizes.values())
        if self.allocated + nbytes > self._limit:
            storages.clear()
            raise torch.OutOfMemoryError(
                f"the simulated GPU has {self._limit - self.allocated} bytes left, not {nbytes}"
            )
        for storage in storages:
            storage.cowatt_charge = _Charge(self, sizes[id(storage)])
        self._ever += nbytes
        self.peak = max(self.peak, self.allocated)
        self._reserved = max(self._reserved, self.allocated)

    @property
    def pinned_bytes(self) -> int:
        return sum(self._pinned.values())

    def available(self) -> int:
        return self.capacity

    def limit(self, nbytes: int | None) -> None:
        self._limit = self.capacity if nbytes is None else min(nbytes, self.capacity)
        self._reserved = self.allocated

    def slack(self, nbytes: int) -> int:
        return nbytes // 200

    def remap_s(self, nbytes: int) -> float:
        return 0.0

    def gather(self) -> None:
        pass

    def memory(self) -> Memory:
        return Memory(self.allocated, self._reserved, self.peak, self._ever, self.retries)

    def allocate(self, nbytes: int) -> Storage:
        storage = torch.UntypedStorage(nbytes)
        self._charge([storage])
        return storage

    def holds(self, tensor: torch.Tensor) -> bool:
        return hasattr(tensor.untyped_storage(), "cowatt_charge") or is_away(tensor)

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        with unseen():
            copy = tensor.detach().clone()
        if copy.layout is torch.strided:
            self._charge([copy.untyped_storage()])
        return copy

    def pin(self, address: int, nbytes: int) -> None:
        self._pinned[address] = nbytes
        self.pins += 1

    def unpin(self, address: int) -> None:
        self.synchronize()
        del self._pinned[address]

    def copy_out(self, source: Storage, offset: int, address: int, nbytes: int) -> Transfer:
        self.bytes_out += nbytes
        return self._enqueue(self._out, source, source.data_ptr() + offset, address, nbytes)

    def copy_in(self, address: int, target: Storage) -> Transfer:
        self.bytes_in += target.nbytes()
        return self._enqueue(self._in, target, address, target.data_ptr(), target.nbytes())

    def _enqueue(
        self, link: deque[_Copy], storage: Storage, source: int, target: int, nbytes: int
    ) -> _Copy:
        ctypes.memset(target, _POISON, nbytes)
        start_s = max(self.now_s, link[-1].end_s if link else 0)
        end_s = start_s + nbytes / self.link_bytes_per_s
        checksum = _checksum(source, nbytes)
        copy = _Copy(link, weakref.ref(storage), source, target, nbytes, end_s, checksum)
        link.append(copy)
        return copy

    def wait(self, transfer: Transfer) -> None:
        while not transfer.done:
            copy = transfer.link.popleft()
            copy.done = True
            if copy.storage() is None:
                self.races += 1
            elif _checksum(copy.source, copy.nbytes) == copy.checksum:
                ctypes.memmove(copy.target, copy.source, copy.nbytes)
        self.now_s = max(self.now_s, transfer.end_s)

    def synchronize(self) -> None:
        for link in (self._out, self._in):
            if link:
                self.wait(link[-1])

    def stream(self) -> int:
        return 0

    def mark(self, *, lead_s: float = 0) -> Mark:
        return self.now_s

    def reached(self, mark: Mark) -> bool:
        return True

    def seconds(self, start: Mark, end: Mark) -> float:
        return end - start

    def generator(self) -> torch.Generator:
        return torch.default_generator
