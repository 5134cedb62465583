"""Times steps and watches memory, on a real GPU or on the simulated one."""

import gc
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

import cowatt
from cowatt.torch import SimulatedGpu
from cowatt.torch.cuda import CudaDevice
from cowatt.torch.device import Device


@dataclass
class Timing:
    step_s: float
    # Of the GPU's board.
    energy_j: float | None
    # How often in a step the allocator met its limit.
    retries: float


class Machine(ABC):
    device: Device
    name: str
    tiny: bool

    @abstractmethod
    def now_s(self) -> float:
        """Once the GPU has finished."""

    @abstractmethod
    def reset_peaks(self) -> None: ...

    @abstractmethod
    def peak_reserved(self) -> int: ...

    @abstractmethod
    def timing(self, step: Callable[[], object]) -> Timing:
        """Of a step that has been warmed up."""

    def mean_s(self, step: Callable[[], object]) -> float:
        """The time alone, which needs none of the meter's waits."""
        return self.seconds(step)

    def seconds(self, step: Callable[[], object]) -> float:
        start_s = self.now_s()
        step()
        return self.now_s() - start_s

    def tidy(self) -> None:
        gc.collect()
        self.device.limit(None)
        self.reset_peaks()

    @contextmanager
    def capped(self, budget: int) -> Iterator[None]:
        """A rival gets the limit and the allocator that placement gets."""
        gc.collect()
        self.device.limit(budget)
        self.reset_peaks()
        try:
            yield
        finally:
            self.device.limit(None)


class Real(Machine):
    tiny = False

    def __init__(self, window_s: float, *, energy: bool) -> None:
        self.device = CudaDevice(torch.device("cuda"))
        self.name = torch.cuda.get_device_name()
        self._window_s, self._energy = window_s, energy

    def now_s(self) -> float:
        torch.cuda.synchronize()
        return time.perf_counter()

    def reset_peaks(self) -> None:
        torch.cuda.reset_peak_memory_stats()

    def peak_reserved(self) -> int:
        return torch.cuda.max_memory_reserved()

    def _repeat(self, step: Callable[[], object]) -> list[float]:
        times_s: list[float] = []
        while len(times_s) < 3 or sum(times_s) < self._window_s:
            times_s.append(self.seconds(step))
        return times_s

    def mean_s(self, step: Callable[[], object]) -> float:
        return statistics.mean(self._repeat(step))

    def timing(self, step: Callable[[], object]) -> Timing:
        retries, energy_j = self.device.memory().retries, None
        if self._energy:
            with cowatt.measure() as measurement:
                times_s = self._repeat(step)
            energy_j = measurement.energy_j
        else:
            times_s = self._repeat(step)
        count, retries = len(times_s), self.device.memory().retries - retries
        return Timing(sum(times_s) / count, energy_j and energy_j / count, retries / count)


class Simulated(Machine):
    tiny = True
    name = "the simulated GPU, with tiny models"

    def __init__(self, gpu: SimulatedGpu) -> None:
        self.device = self._gpu = gpu

    def now_s(self) -> float:
        return self._gpu.now_s

    def reset_peaks(self) -> None:
        self._gpu.peak = self._gpu.allocated

    def peak_reserved(self) -> int:
        return self._gpu.peak

    def timing(self, step: Callable[[], object]) -> Timing:
        return Timing(self.seconds(step), None, 0)


@contextmanager
def opened(tiny: bool, window_s: float, *, energy: bool) -> Iterator[Machine]:
    if tiny:
        with SimulatedGpu() as gpu:
            yield Simulated(gpu)
    else:
        yield Real(window_s, energy=energy)
