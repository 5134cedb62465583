"""A real GPU, through PyTorch's allocator, streams and events."""

import contextlib
import os
import time
from typing import ClassVar

import torch

from cowatt._core.placement import bytes_text
from cowatt.errors import MachineError
from cowatt.torch.device import Device, Mark, Memory, Transfer
from cowatt.torch.storages import Storage, storage_at, unseen

_CPU = torch.device("cpu")
# The allocator tests its limit before it rounds up to whole pages, at both ends of a block.
_PAGE = 20 << 20
# For the kernels and library handles that are loaded later.
_CONTEXT_GROWTH = 768 << 20
_PORTABLE_AND_MAPPED = 3
_CYCLES_PER_S = 2e9


def _given_settings() -> str:
    return os.environ.get("PYTORCH_CUDA_ALLOC_CONF") or os.environ.get("PYTORCH_ALLOC_CONF", "")


def _expand_segments(on: bool) -> None:
    """Lets the allocator return the free pages between blocks, unless the user has chosen."""
    if "expandable_segments" not in (given := _given_settings()):
        settings = ",".join(filter(None, [given, f"expandable_segments:{on}"]))
        torch._C._accelerator_setAllocatorSettings(settings)


class CudaDevice(Device):
    origin = "measured"
    launch_s = 10e-6
    tick_s = 10e-6
    small = 1 << 20

    # The limit belongs to the process. Per GPU, the share from before any placement, and the
    # shares that placements have set; the newest holds.
    _shares: ClassVar[dict[int, dict[object, float]]] = {}

    def __init__(self, device: torch.device) -> None:
        if not torch.cuda.is_available():
            raise MachineError(
                "PyTorch finds no CUDA GPU",
                "run on a machine with one, or give place() a SimulatedGpu as its device",
            )
        if torch.cuda.get_allocator_backend() != "native":
            raise MachineError(
                "placement needs PyTorch's own allocator",
                "take 'backend' out of PYTORCH_ALLOC_CONF",
            )
        torch.cuda.init()
        self._index = torch.cuda.current_device() if device.index is None else device.index
        self.torch_device = torch.device("cuda", self._index)
        # Unlike those of `torch.cuda`, these do their work in C++.
        self._out, self._in = torch.Stream(self.torch_device), torch.Stream(self.torch_device)

    def available(self) -> int:
        free, _ = torch.cuda.mem_get_info(self._index)
        return max(free - _CONTEXT_GROWTH, 0) + torch.cuda.memory_reserved(self._index)

    def limit(self, nbytes: int | None) -> None:
        # The garbage collector may get here in a data loader's process.
        if torch.cuda._is_in_bad_fork():
            return
        shares = self._shares.setdefault(self._index, {})
        if len(shares) <= 1:
            shares[None] = torch.cuda.get_per_process_memory_fraction(self._index)
        shares.pop(self, None)
        if nbytes is not None:
            _, total = torch.cuda.mem_get_info(self._index)
            shares[self] = min(max(nbytes - 2 * _PAGE, 0) / total, 1.0)
        _expand_segments(any(len(others) > 1 for others in self._shares.values()))
        torch.cuda.set_per_process_memory_fraction([*shares.values()][-1], self._index)
        torch.cuda.empty_cache()

    def slack(self, nbytes: int) -> int:
        return 6 * _PAGE + nbytes // 50

    def remap_s(self, nbytes: int) -> float:
        self.synchronize()
        torch.cuda.empty_cache()
        start_s = time.perf_counter()
        self.allocate(nbytes)
        torch.cuda.empty_cache()
        return time.perf_counter() - start_s

    def gather(self) -> None:
        def reserved(pool: str) -> int:
            stats = torch.cuda.memory_stats_as_nested_dict(self._index)
            return stats["reserved_bytes"][pool]["current"]

        # A segment that cannot expand cannot give back a part of itself either.
        if "expandable_segments:False" in _given_settings().replace(" ", ""):
            return
        # Tensors under 1 MiB have pages of their own, and will want them again.
        small = reserved("small_pool")
        torch.cuda.empty_cache()
        share = torch.cuda.get_per_process_memory_fraction(self._index)
        room = int(share * torch.cuda.mem_get_info(self._index)[1]) - small - reserved("large_pool")
        with contextlib.suppress(torch.OutOfMemoryError):
            self.allocate(max(room - 3 * _PAGE, 0))

    def memory(self) -> Memory:
        stats = torch.cuda.memory_stats_as_nested_dict(self._index)
        used = stats["allocated_bytes"]["all"]
        reserved, retries = stats["reserved_bytes"]["all"]["current"], stats["num_alloc_retries"]
        return Memory(used["current"], reserved, used["peak"], used["allocated"], retries)

    def allocate(self, nbytes: int) -> Storage:
        return torch.UntypedStorage(nbytes, device=self.torch_device)

    def holds(self, tensor: torch.Tensor) -> bool:
        return tensor.device == self.torch_device

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self.torch_device)

    def pin(self, address: int, nbytes: int) -> None:
        with torch.cuda.device(self._index):
            code = int(torch.cuda.cudart().cudaHostRegister(address, nbytes, _PORTABLE_AND_MAPPED))
        if code != 0:
            raise MachineError(
                f"cudaHostRegister could not pin {bytes_text(nbytes)} (CUDA error {code})",
                "free some host memory, or raise the budget",
            )

    def unpin(self, address: int) -> None:
        if not torch.cuda._is_in_bad_fork():
            self.synchronize()
            torch.cuda.cudart().cudaHostUnregister(address)

    def copy_out(self, source: Storage, offset: int, address: int, nbytes: int) -> Transfer:
        if nbytes != source.nbytes():
            source = storage_at(source.data_ptr() + offset, nbytes, self.torch_device)
        return self._copy(self._out, storage_at(address, nbytes, _CPU), source)

    def copy_in(self, address: int, target: Storage) -> Transfer:
        return self._copy(self._in, target, storage_at(address, target.nbytes(), _CPU))

    def _copy(self, link: torch.Stream, target: Storage, source: Storage) -> Transfer:
        compute = torch._C._accelerator_getStream(self._index)
        link.wait_stream(compute)
        with unseen(), link:
            target.copy_(source, non_blocking=True)
        return compute, link.record_event()

    def wait(self, transfer: Transfer) -> None:
        # The stream that owns the memory, which need not be current where a tensor dies.
        compute, done = transfer
        compute.wait_event(done)

    def synchronize(self) -> None:
        torch.cuda.synchronize(self._index)

    def stream(self) -> int:
        return torch._C._cuda_getCurrentRawStream(self._index)

    def mark(self, *, lead_s: float = 0) -> Mark:
        if lead_s:
            with torch.cuda.device(self._index):
                torch.cuda._sleep(int(lead_s * _CYCLES_PER_S))
        event = torch.cuda.Event(enable_timing=True)
        event.record(torch.cuda.current_stream(self._index))
        return event

    def reached(self, mark: Mark) -> bool:
        return mark.query()

    def seconds(self, start: Mark, end: Mark) -> float:
        end.synchronize()
        return start.elapsed_time(end) / 1000

    def generator(self) -> torch.Generator:
        return torch.cuda.default_generators[self._index]
