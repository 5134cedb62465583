"""`place` and what it returns."""

import functools
import math
import numbers
import threading
import weakref
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Self

import torch

from cowatt._core.placement import bytes_text, parse_bytes
from cowatt.errors import InputError, MachineError
from cowatt.torch.activations import Ledger
from cowatt.torch.arrival import move_in
from cowatt.torch.chains import Chain
from cowatt.torch.cuda import CudaDevice
from cowatt.torch.device import Device
from cowatt.torch.director import Director
from cowatt.torch.homes import Away, Homes
from cowatt.torch.optimizers import Optimizers
from cowatt.torch.pace import Pace
from cowatt.torch.pool import Pool
from cowatt.torch.refusals import refuse_call, refuse_compiling, refuse_model
from cowatt.torch.report import Summary, explanation_of, summary_of
from cowatt.torch.shapes import shape_of
from cowatt.torch.step import Site, Step, in_backward
from cowatt.torch.traces import program_of
from cowatt.torch.update import Update, least_for

_LEAST_BUDGET = 1024


class _Forward:
    """Stands in for a model's `forward`. A copy or a pickle of the model gets the model's own."""

    def __init__(self, placement: "Placement", model: torch.nn.Module) -> None:
        functools.update_wrapper(self, model.forward, updated=())
        self.placement, self.model, self.own = placement, model, vars(model).get("forward")
        self.original: Callable[..., Any] = model.forward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        refuse_compiling()
        return self.placement._call(self.original, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (type(self.model).forward, self.model) if self.own is None else (self.own,)
        return functools.partial, parts


class Placement:
    """The model holds it, so it need not be kept. As a context manager it is removed at the end."""

    def __init__(
        self,
        model: torch.nn.Module,
        device: Device,
        budget: int,
        optimizers: Sequence[torch.optim.Optimizer],
        recompute: bool,
    ) -> None:
        pool = Pool(device)
        self._model, self._optimizers = model, Optimizers(model, optimizers)
        homes = Homes(device, pool, model, self._optimizers)
        self._site = Site(device, Ledger(device, pool), homes, budget)
        move_in(self._site, model, optimizers)
        self._parameters = [*model.parameters()]
        given = [p for one in optimizers for group in one.param_groups for p in group["params"]]
        trained = given or [p for p in self._parameters if p.requires_grad]
        self._director = Director(
            self._site, recompute=recompute, optimizer_bytes=least_for(trained, device.small)
        )
        self._step: Step | None = None
        self._lock = threading.RLock()
        self._calling = False
        self._stream = device.stream()
        device.limit(budget)
        self._lift = weakref.finalize(self, device.limit, None)
        self._lift.atexit = False
        self._optimizers.hook(Update(self._site, self._before_update))
        model.forward = _Forward(self, model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def __repr__(self) -> str:
        return f"<Placement within {bytes_text(self._site.budget)}: {self._director.state}>"

    def summary(self) -> Summary:
        return summary_of(self._site, self._director)

    def explain(self) -> str:
        """The summary as text, with the operators whose results are kept, moved or recomputed."""
        return explanation_of(self._site, self._director)

    def save_trace(self, file: str | PathLike[str]) -> None:
        """Writes the observed step for `cowatt place`, with nothing moved or recomputed."""
        profile = self._director.profile
        if profile is None:
            raise InputError("no step has been observed yet", "run the model first")
        homes = self._site.homes
        state = sum(t.nbytes for weight in homes.weights for t in homes.state_of(weight))
        fixed = [state + gradients for gradients in profile.gradient_bytes()]
        weights = frozenset(range(len(profile.weight_bytes)))
        read = {i for kernel in profile.kernels for i in kernel.weights}
        unread = sum(profile.weight_bytes[i] for i in weights - read)
        fixed, pace = [n + unread for n in fixed], Pace(profile, 0, 0, may_thin=False)
        program_of(profile, Chain(), fixed, weights, pace=pace, least=profile.small).trace.save(
            file
        )

    def remove(self) -> None:
        """Lifts the budget and unhooks the model and the optimizers. What was away returns to the
        GPU as far as there is room; the rest stays usable in host memory."""
        with self._lock:
            if not self._lift.alive:
                return
            if self._step is not None:
                self._step.end(failed=True)
            self._step = None
            forward = vars(self._model).get("forward")
            if isinstance(forward, _Forward):
                del self._model.forward
                if forward.own is not None:
                    self._model.forward = forward.own
            self._optimizers.unhook()
            self._lift()
            self._site.homes.refresh()
            self._site.homes.arrange(Away())
            self._site.ledger.pool.trim()

    def _end_step(self) -> None:
        """One whose backward pass has begun and not ended has met an exception."""
        step, self._step = self._step, None
        if step is not None:
            step.end(failed=step.backward)

    def _before_update(self) -> int:
        if not in_backward():
            self._end_step()
        profile = self._director.profile
        return 0 if profile is None else max(profile.floor_peak - profile.base, 0)

    def _call(self, forward: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        if in_backward() or not self._lift.alive:
            return forward(*args, **kwargs)
        with self._lock:
            if self._calling:
                return forward(*args, **kwargs)
            refuse_call()
            self._calling = True
            try:
                step = self._step_for(args, kwargs)
                return step.call(forward, args, kwargs) if step else forward(*args, **kwargs)
            except torch.OutOfMemoryError:
                self._director.forget()
                raise
            finally:
                self._calling = False

    def _step_for(self, args: Any, kwargs: dict[str, Any]) -> Step | None:
        if self._step is not None and self._step.awaits_backward():
            return self._step
        self._end_step()
        self._optimizers.put_hooks_last()
        device, trains = self._site.device, torch.is_grad_enabled()
        if (stream := device.stream()) != self._stream:
            device.synchronize()
            self._stream = stream
        kind = device.torch_device.type
        shape = shape_of(
            args,
            kwargs,
            self._model.training,
            sum(p.requires_grad for p in self._parameters) if trains else None,
            torch.is_inference_mode_enabled(),
            torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind),
        )
        self._step = self._director.begin(shape, trains=trains)
        return self._step


def _device_for(
    model: torch.nn.Module, given: "Device | torch.device | str | int | None"
) -> Device:
    if isinstance(given, Device):
        return given
    found = {p.device for p in model.parameters() if p.device.type != "cpu"}
    try:
        chosen = (
            found
            if given is None
            else {torch.device(f"cuda:{given}" if isinstance(given, int) else given)}
        )
    except (RuntimeError, TypeError) as error:
        remedy = "name a GPU, such as 'cuda:0', or give a cowatt.torch.SimulatedGpu"
        raise InputError(f"{given!r} is not a device", remedy) from error
    if len(found) > 1 or any(device.type != "cuda" for device in chosen | found):
        raise InputError(
            f"cannot place on {', '.join(sorted(map(str, chosen | found)))}",
            "give a model that is on the CPU or on one CUDA GPU, and name no other device",
        )
    return CudaDevice(next(iter(chosen), torch.device("cuda")))


def _budget_for(device: Device, given: float | str | None) -> int:
    available = device.available()
    if given is None:
        return available
    size = parse_bytes(given) if isinstance(given, str) else given
    # A small number is meant as a share or as gigabytes.
    if not (isinstance(size, numbers.Real) and _LEAST_BUDGET <= float(size) < math.inf):
        raise InputError(
            f"the budget {given!r} is not a size of memory",
            "give bytes, or a text such as '12GiB'",
        )
    budget = int(size)
    if budget > available:
        raise MachineError(
            f"the budget is {bytes_text(budget)}, and the GPU has {bytes_text(available)} to give",
            "lower the budget, or leave it out to take what is free",
        )
    return budget


def place(
    model: torch.nn.Module,
    budget: float | str | None = None,
    *,
    optimizer: torch.optim.Optimizer | Sequence[torch.optim.Optimizer] | None = None,
    device: Device | torch.device | str | int | None = None,
    recompute: bool = True,
) -> Placement:
    """Makes calls of `model`, their backward passes and the optimizer's steps fit the budget.

    `budget` bounds the memory that PyTorch reserves on the GPU, in bytes or as a text such as
    "12GiB"; the default is what is free. A model that is on the CPU moves to `device`, which is
    by default the current GPU. Without `recompute`, activations are only kept or offloaded.
    """
    given = optimizer if isinstance(optimizer, Sequence) else [optimizer]
    optimizers = [one for one in given if one is not None]
    refuse_model(model, optimizers)
    if any(isinstance(vars(part).get("forward"), _Forward) for part in model.modules()):
        raise InputError("the model is placed already", "call remove() on that placement first")
    chosen = _device_for(model, device)
    return Placement(model, chosen, _budget_for(chosen, budget), optimizers, recompute)
