"""The meter for every way: the board's energy counter, read through NVML and not through cowatt."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from records import INPUT, MACHINE, BenchError


@dataclass
class Cost:
    time_s: float = 0
    energy_j: float = 0


class Board:
    def __init__(self, device: str | None) -> None:
        try:
            import pynvml
        except ImportError as error:
            raise BenchError(MACHINE, "pynvml is missing", "pip install nvidia-ml-py") from error
        self._nvml = pynvml
        try:
            pynvml.nvmlInit()
            if device is None and pynvml.nvmlDeviceGetCount() > 1:
                raise BenchError(INPUT, "there are several GPUs", "choose one with --device")
            if device is None or device.isdecimal():
                self._handle = pynvml.nvmlDeviceGetHandleByIndex(int(device or 0))
            else:
                self._handle = pynvml.nvmlDeviceGetHandleByUUID(device)
            self.name: str = pynvml.nvmlDeviceGetName(self._handle)
            self.uuid: str = pynvml.nvmlDeviceGetUUID(self._handle)
            self._next_tick_j()
        except pynvml.NVMLError as error:
            raise BenchError(
                MACHINE, f"cannot read the GPU's energy: {error}", "see 'cowatt doctor'"
            ) from error

    def await_idle(self) -> None:
        """Processes that have just ended stay listed for a moment."""
        end_s = time.monotonic() + 3
        while others := self._nvml.nvmlDeviceGetComputeRunningProcesses(self._handle):
            if time.monotonic() > end_s:
                raise BenchError(
                    MACHINE,
                    f"process {others[0].pid} computes on the GPU, and its energy would count",
                    "repeat the command once the GPU is free",
                )
            time.sleep(0.1)

    @contextmanager
    def measuring(self) -> Iterator[Cost]:
        """The window runs from tick to tick, so it ends with up to 0.1 s of an idle board."""
        cost = Cost()
        before_j = self._next_tick_j()
        began_s = time.monotonic()
        yield cost
        cost.time_s = time.monotonic() - began_s
        cost.energy_j = self._next_tick_j() - before_j

    def _next_tick_j(self) -> float:
        end_s = time.monotonic() + 2
        first_mj = self._nvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)
        while (now_mj := self._nvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)) == first_mj:
            if time.monotonic() > end_s:
                raise BenchError(MACHINE, "the energy counter stands still", "see 'cowatt doctor'")
            time.sleep(0.002)
        return now_mj / 1000
