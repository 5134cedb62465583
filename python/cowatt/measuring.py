"""The energy, time and power of a block of code, and of windows in it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from cowatt import devices
from cowatt._core.measure import Recording, now_s
from cowatt.errors import CowattWarning, InputError
from cowatt.wording import respelling_errors

# The counter steps about ten times a second.
_ROUGH_BELOW_S = 1.0

_innermost: "ContextVar[Measurement | None]" = ContextVar("cowatt_window", default=None)


@dataclass
class _Session:
    """What an outermost block shares with its windows."""

    gpus: list[devices.Gpu]
    recording: Recording
    own_wait: Callable[[], object] | None
    open: bool = True

    def synchronize(self) -> None:
        _synchronize(self.gpus, self.own_wait)


class Measurement:
    """A block, or all the windows of one name in it. The figures are of the passes that ended."""

    def __init__(self, name: str, session: _Session, outer: "Measurement | None") -> None:
        self.name = name
        #: The windows directly inside it, in the order of their first passes.
        self.windows: dict[str, Measurement] = {}
        self._session = session
        self._outer = outer
        self._passes: list[tuple[float, float]] = []

    def window(self, name: str) -> "AbstractContextManager[Measurement]":
        """A part of this block. Windows nest, and those of one name add up."""
        inner = _innermost.get()
        return (inner if inner is not None and inner._within(self) else self)._enter(name)

    @property
    def count(self) -> int:
        """How many passes have ended."""
        return len(self._passes)

    @property
    def time_s(self) -> float:
        return sum(ended_s - began_s for began_s, ended_s in self._ended())

    @property
    def energy_j(self) -> float | None:
        """That of the GPUs' boards, idle power included. If it is None, `note` says why."""
        return self._read()[0]

    @property
    def power_w(self) -> float | None:
        energy_j = self.energy_j
        return None if energy_j is None else energy_j / self.time_s

    @property
    def note(self) -> str:
        """Why there is no energy, or that it is rough; or else empty."""
        energy_j, lack = self._read()
        return "rough: under a second" if energy_j and self.time_s < _ROUGH_BELOW_S else lack

    @property
    def origin(self) -> str:
        """Of the energy: "measured" or "simulated"."""
        return str(self._session.recording.cards()[0]["origin"])

    @property
    def gpus(self) -> list[dict[str, Any]]:
        """Each with name, uuid, origin, energy_source, idle_power_w, shared and mig."""
        return self._session.recording.cards()

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for this block and for each window below it, for `pandas.DataFrame`."""
        return [
            {
                "window": "/".join(path),
                "count": one.count,
                "time_s": one.time_s,
                "energy_j": one.energy_j,
                "power_w": one.power_w,
                "origin": one.origin,
                "note": one.note,
            }
            for path, one in self._walk()
        ]

    def __getitem__(self, name: str) -> "Measurement":
        return self.windows[name]

    def __iter__(self) -> Iterator[str]:
        """The names of `windows`."""
        return iter(self.windows)

    def __repr__(self) -> str:
        if not self._passes:
            return f"<cowatt.Measurement {self.name!r}, under way>"
        rows = [("", "Passes", "Time", "Energy", "Power", "")]
        for path, one in self._walk():
            rows.append(
                (
                    "  " * (len(path) - 1) + one.name,
                    str(one.count),
                    f"{one.time_s:.3f} s",
                    _figure(one.energy_j, "J"),
                    _figure(one.power_w, "W"),
                    one.note,
                )
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), note]).rstrip()
            for name, *figures, note in rows
        ]
        cards = " and ".join(card["name"] for card in self.gpus)
        return "\n".join([f"{self.origin.capitalize()} on {cards}:", *lines])

    def _ended(self) -> list[tuple[float, float]]:
        if not self._passes:
            raise InputError(f"{self.name!r} is still under way", "read it after its with block")
        return sorted(self._passes)

    def _read(self) -> tuple[float | None, str]:
        return self._session.recording.read(self._ended())

    def _within(self, other: "Measurement") -> bool:
        return self is other or (self._outer is not None and self._outer._within(other))

    def _walk(self, *above: str) -> "Iterator[tuple[tuple[str, ...], Measurement]]":
        if self._passes:
            yield (*above, self.name), self
        for window in list(self.windows.values()):
            yield from window._walk(*above, self.name)

    @contextmanager
    def _enter(self, name: str) -> "Iterator[Measurement]":
        _check_name(name)
        if not self._session.open:
            raise InputError(
                f"the window {name!r} begins after its measurement has ended",
                "put it inside the with block",
            )
        window = self.windows.setdefault(name, Measurement(name, self._session, self))
        self._session.synchronize()
        with window._timing(now_s()):
            yield window

    @contextmanager
    def _timing(self, began_s: float) -> Iterator[None]:
        token = _innermost.set(self)
        try:
            yield
        finally:
            _innermost.reset(token)
            try:
                self._session.synchronize()
            finally:
                self._passes.append((began_s, now_s()))


@contextmanager
def measure(
    name: str = "total",
    *,
    device: "devices.Device | Sequence[devices.Device]" = None,
    synchronize: Callable[[], object] | None = None,
) -> Iterator[Measurement]:
    """Measures the GPU's energy over a block.

        with cowatt.measure() as m:
            with m.window("forward"): ...
        print(m.energy_j, m["forward"].time_s)

    `device` names one GPU or several. Every edge waits for PyTorch's work on them, and calls
    `synchronize`, which is for other libraries. The block waits about a second before it starts and
    a third of one after it ends; windows do not. Inside another measurement of the same GPUs, it is
    a window of that one.
    """
    _check_name(name)
    outer = _innermost.get()
    outer = outer if outer is not None and outer._session.open else None
    gpus = outer._session.gpus if outer is not None and device is None else _find_all(device)
    if outer is not None and gpus == outer._session.gpus and synchronize is None:
        with outer._enter(name) as window:
            yield window
        return

    _synchronize(gpus, synchronize)
    with respelling_errors():
        session = _Session(gpus, Recording([gpu.name for gpu in gpus]), synchronize)
    whole = Measurement(name, session, None)
    began_s = session.recording.start()
    try:
        with whole._timing(began_s):
            yield whole
    finally:
        session.open = False
        session.recording.finish(whole._passes[0][1] if whole._passes else now_s())
    for text in _cautions(whole):
        warnings.warn(text, CowattWarning, stacklevel=3)


def _find_all(device: "devices.Device | Sequence[devices.Device]") -> list[devices.Gpu]:
    names = device if isinstance(device, Sequence) and not isinstance(device, str) else [device]
    if not names:
        raise InputError("device is an empty list", "name a GPU, or leave it out")
    with respelling_errors():
        return [devices.find(name) for name in names]


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise InputError(
            f"{name!r} cannot name a window", "give some text; a GPU is named with device="
        )


def _synchronize(gpus: Sequence[devices.Gpu], own_wait: Callable[[], object] | None) -> None:
    if own_wait is not None:
        own_wait()
    if torch := devices.torch_on_cuda():
        for gpu in gpus:
            # Waiting for a GPU that PyTorch has not used would make a context there.
            if gpu.index is not None and torch._C._cuda_hasPrimaryContext(gpu.index):
                torch.cuda.synchronize(gpu.index)


def _cautions(whole: Measurement) -> Iterator[str]:
    for card in whole.gpus:
        if card["shared"]:
            yield f"another process uses {card['name']}, and its energy is included"
        if card["mig"]:
            yield f"{card['name']} is in MIG mode: the energy is that of the whole card"
    lacking: dict[str, list[str]] = {}
    for path, one in whole._walk():
        if one.energy_j is None:
            lacking.setdefault(one.note, []).append("/".join(path))
    for lack, paths in lacking.items():
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        remedy = "; repeat the work inside the window" if lack.startswith("too short") else ""
        yield f"there is no energy for {paths[0]!r}{more} ({lack}){remedy}"


def _figure(value: float | None, unit: str) -> str:
    return "-" if value is None else f"{value:.1f} {unit}"
