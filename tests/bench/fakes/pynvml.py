"""One board that draws 100 W. FAKE_FOREIGN names a process that computes on it."""

import os
import time
from types import SimpleNamespace


class NVMLError(Exception):
    pass


def by_index(index):
    if index != 0:
        raise NVMLError("Invalid Argument")


def processes(_):
    return [SimpleNamespace(pid=int(pid)) for pid in os.environ.get("FAKE_FOREIGN", "").split()]


globals().update(
    nvmlInit=lambda: None,
    nvmlDeviceGetCount=lambda: 1,
    nvmlDeviceGetHandleByIndex=by_index,
    nvmlDeviceGetName=lambda _: os.environ.get("FAKE_NAME", "Fake GPU"),
    nvmlDeviceGetUUID=lambda _: "GPU-fake",
    nvmlDeviceGetTotalEnergyConsumption=lambda _: int(time.monotonic() * 100) * 1000,
    nvmlDeviceGetComputeRunningProcesses=processes,
)
