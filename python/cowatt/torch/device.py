"""What placement needs of a GPU. Copies and waits are enqueued, and do not hold up the host."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import torch

from cowatt.torch.storages import Storage

# Each device has its own kind of both.
Transfer: TypeAlias = Any
Mark: TypeAlias = Any


class Memory(NamedTuple):
    allocated: int
    reserved: int
    # The most that was allocated at once, and the sum of all allocations.
    peak: int
    ever: int
    # How often the allocator met its limit and gave back its cache.
    retries: int


class Device(ABC):
    torch_device: torch.device
    # Of its times: "measured" or "simulated".
    origin: str
    # What one more copy or operator costs at least.
    launch_s: float
    # What it costs the host to see an operator or a saved tensor from Python.
    tick_s: float
    # Tensors below this size are not worth a copy.
    small: int

    @abstractmethod
    def available(self) -> int:
        """The most that this process could reserve."""

    @abstractmethod
    def limit(self, nbytes: int | None) -> None:
        """Gives back what is reserved and not in use. From now on, an allocation that would
        reserve more raises `torch.OutOfMemoryError`."""

    @abstractmethod
    def slack(self, nbytes: int) -> int:
        """What the allocator must be allowed to reserve beyond `nbytes` in use."""

    @abstractmethod
    def remap_s(self, nbytes: int) -> float:
        """Gives back what is reserved and not in use, and then times reserving that much and
        giving it back. The GPU stands still for as long whenever the allocator meets its limit."""

    @abstractmethod
    def gather(self) -> None:
        """Reserves all that the limit leaves as one block. Where tensors land then depends on
        their order alone, and not on the holes that earlier steps have left."""

    @abstractmethod
    def memory(self) -> Memory: ...

    @abstractmethod
    def allocate(self, nbytes: int) -> Storage:
        """In the order of the compute stream, as is its release."""

    @abstractmethod
    def holds(self, tensor: torch.Tensor) -> bool:
        """False for a tensor that is still on the CPU."""

    @abstractmethod
    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        """Does what `tensor.to(device)` does."""

    @abstractmethod
    def pin(self, address: int, nbytes: int) -> None:
        """Lets copies and kernels reach this host memory."""

    @abstractmethod
    def unpin(self, address: int) -> None: ...

    @abstractmethod
    def copy_out(self, source: Storage, offset: int, address: int, nbytes: int) -> Transfer:
        """Starts after the work enqueued so far. Both ends must live until it is waited for."""

    @abstractmethod
    def copy_in(self, address: int, target: Storage) -> Transfer:
        """Likewise."""

    @abstractmethod
    def wait(self, transfer: Transfer) -> None:
        """Work enqueued from now on comes after it."""

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def stream(self) -> int:
        """Tells the current stream from others."""

    @abstractmethod
    def mark(self, *, lead_s: float = 0) -> Mark:
        """A time on the compute stream. The GPU first idles for about `lead_s`, so that what the
        host launches meanwhile follows the mark with no gap."""

    @abstractmethod
    def reached(self, mark: Mark) -> bool: ...

    @abstractmethod
    def seconds(self, start: Mark, end: Mark) -> float: ...

    @abstractmethod
    def generator(self) -> torch.Generator: ...
