"""A step with no plan that records what a plan needs: order, times, sizes and lifetimes."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch

from cowatt.errors import InputError
from cowatt.torch.activations import Saved, Slot
from cowatt.torch.boundaries import Boundary, boundaries_in
from cowatt.torch.device import Mark
from cowatt.torch.homes import Weight, weight_in
from cowatt.torch.operators import Kind
from cowatt.torch.profile import END, ENTER, EXIT, NO_VALUE, OUTSIDE, PACK, Kernel, Profile
from cowatt.torch.step import EVERYTHING, Sight, Site, Step, in_backward
from cowatt.torch.storages import is_plain, tensors_in
from cowatt.torch.values import Values

# Long enough for Python to launch an operator, and to get from the model to its backward pass.
_OPERATOR_LEAD_S = 2.5e-4
_OUTSIDE_LEAD_S = 2e-2


class ObservedStep(Step):
    """It measures memory over stretches in which it moves nothing itself, as what was in use at
    their start plus all that was allocated in them. So the user's peak counters are left alone."""

    def __init__(self, site: Site, on_end: Callable[[Any], None], reserve: int | None) -> None:
        super().__init__(site, on_end, reserve)
        base = self.device.memory().allocated - self.homes.resident
        self.profile = Profile(base, [w.nbytes for w in self.homes.weights], self.device.small)
        self.unlimited = False
        # Whether it has gone over the budget: with nothing left to move, or in the user's code.
        self.overflowed = self.overran = False
        # What it has made and is still there at its end, such as a cache among its results.
        self.left_bytes = 0
        self._values = Values(self.profile.values, self.insist)
        self._stream = self.device.stream()
        self._timings: list[tuple[Kernel, Mark, Mark]] = []
        self._outside: Mark | None = None
        # Per saved value, its slot.
        self._slots: dict[int, weakref.ref[Slot]] = {}
        # Slots that cannot leave: of earlier steps, or shared when the backward pass begins.
        self._shared = [
            r for r in site.ledger.slots.values() if (slot := r()) and slot.storage is not None
        ]
        # Bytes that a plan can decide on only from the next kernel on.
        self._pending = 0
        self._graded: set[int] = set()
        for weight in self.homes.weights:
            if weight.parameter.requires_grad:
                hook = functools.partial(self._on_gradient, weight)
                self.handles.append(weight.parameter.register_post_accumulate_grad_hook(hook))
        self.start = self.device.mark()
        self._begin_stretch()

    def _begin_stretch(self) -> None:
        self._start = self.device.memory()
        movable = self.site.ledger.held + self.homes.resident
        movable += sum(weight.nbytes for weight in self.homes.lent)
        shared = sum(slot.nbytes for reference in self._shared if (slot := reference()))
        self._rest = self._start.allocated - movable + shared + self._values.shared + self._pending

    def _end_stretch(self) -> None:
        now, kernel = self.device.memory(), self.profile.kernels[-1]
        growth = min(now.ever - self._start.ever, now.peak - self._start.allocated)
        if now.retries == self._start.retries:
            growth = min(growth, now.reserved - self._start.allocated)
        kernel.need = max(kernel.need, self._rest + growth)

    def _open_kernel(self, name: str, tick: object) -> Kernel:
        profile = self.profile
        self._values.poll(len(profile.kernels))
        self._pending = 0
        self._begin_stretch()
        kernel = Kernel(name, len(profile.ticks), self.backward, rest=self._rest, need=self._rest)
        profile.kernels.append(kernel)
        profile.ticks.append(tick)
        return kernel

    def _return_from_user(self) -> None:
        if self._outside is not None:
            self._timings.append((self.profile.kernels[-1], self._outside, self.device.mark()))
            self._outside = None
            self._end_stretch()
        self.overran |= self.unlimited and self.device.memory().reserved > self.site.budget
        if self.unlimited and not self.overflowed:
            self.unlimited = False
            self.device.limit(self.site.budget)

    def enter(self) -> Sight:
        self._return_from_user()
        self.homes.count()
        self.profile.calls += 1
        self._values.call += 1
        self._open_kernel("start", ENTER)
        self.boundaries.add(boundaries_in(self.homes.model), self._cross)
        return EVERYTHING

    def _cross(self, boundary: Boundary, _crossing: Any) -> None:
        if not in_backward():
            self._end_stretch()
            kernel = self._open_kernel(type(boundary.module).__name__, boundary)
            kernel.clean, kernel.nodes = self.is_clean(), self.nodes_made()

    def exit(self, output: Any, *, goes_on: bool) -> None:
        self._end_stretch()
        self._open_kernel(OUTSIDE, EXIT).nodes = self.nodes_made()
        self._values.loosen(len(self.profile.kernels) - 1)
        super().exit(output, goes_on=goes_on)
        if goes_on:
            # The user's code cannot be retried. Its need shows in what is reserved from here.
            self._lift_limit()
        self._begin_stretch()
        self._outside = self.device.mark(lead_s=_OUTSIDE_LEAD_S)

    def _lift_limit(self) -> None:
        self.unlimited = True
        self.device.limit(max(self.device.available(), self.site.budget))

    def give_way(self) -> bool:
        if self.overflowed or self.ended:
            return False
        # The step runs on, to find the least budget.
        self.overflowed = True
        self._lift_limit()
        return True

    def begin_backward(self) -> None:
        self._return_from_user()
        super().begin_backward()
        self.profile.keeps_graph = torch._C._autograd._get_current_graph_task_keep_graph()
        self._pending += self._values.poll(len(self.profile.kernels))
        self._values.close()
        self._values.shared = 0
        values = self.profile.values
        self._shared += [slot for key, slot in self._slots.items() if values[key].free_at is None]
        self.homes.count()
        self._graded = {w.index for w in self.homes.weights if w.parameter.grad is not None}
        self._begin_stretch()

    def _on_gradient(self, weight: Weight, _parameter: torch.Tensor) -> None:
        if self.backward:
            self._end_stretch()
            self.profile.kernels[-1].gradients.append(weight.index)
            self._pending += weight.nbytes
            if weight.index not in self._graded:
                self._graded.add(weight.index)
                self.homes.resident += sum(t.nbytes for t in self.homes.gradient_of(weight))
            self._begin_stretch()

    def pack(self, tensor: torch.Tensor) -> Saved:
        saved, profile = self.save(tensor), self.profile
        saved.tick = len(profile.ticks)
        profile.ticks.append(PACK)
        profile.elements[saved.tick] = tensor.numel()
        if saved.source is not None:
            key = profile.packs[saved.tick] = self._values.key_of(tensor)
        if isinstance(slot := saved.source, Slot):
            profile.values[key].saved = True
            self._slots[key] = weakref.ref(slot, functools.partial(self._on_death, key))
        return saved

    def _on_death(self, key: int, _slot: object) -> None:
        self.profile.values[key].dead_at = len(self.profile.kernels) - 1

    def unpack(self, saved: Saved) -> torch.Tensor:
        source, profile = saved.source, self.profile
        if self.ended or self.calling or not in_backward():
            if not self.ended and saved.tick in profile.packs:
                profile.values[profile.packs[saved.tick]].odd = True
            return super().unpack(saved)
        self.on_node()
        self._end_stretch()
        if self.is_new_node():
            self.homes.recall()
            self._open_kernel(torch._C._current_autograd_node().name(), saved.tick)
        else:
            profile.ticks.append(saved.tick)
        k, kernel = len(profile.kernels) - 1, profile.kernels[-1]
        if isinstance(source, Weight):
            kernel.weights.append(source.index)
        elif source is not None and (key := profile.packs[saved.tick]) not in kernel.reads:
            kernel.reads.append(key)
            profile.values[key].reads.append(k)
        self.make_room()
        tensor = self.insist(saved.open)
        self._begin_stretch()
        return tensor

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_dispatch__(func, types, args, kwargs)
        self.profile.kernels[-1].calls += not self.ended
        return result

    def operate(self, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        if self.ended:
            return super().operate(func, kind, args, kwargs)
        if self.device.stream() != self._stream and self.calling:
            raise InputError(
                f"{func} runs on another CUDA stream than the rest of the model",
                "placement follows one stream: run the model on one",
            )
        self._end_stretch()
        if self.calling:
            result = self._record(func, kind, args, kwargs)
        else:
            result = super().operate(func, kind, args, kwargs)
        self._begin_stretch()
        return result

    def _record(self, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        kernel, values = self._open_kernel(func.overloadpacket.__name__, func), self._values
        inputs = tensors_in(args, [*kwargs.values()])
        plain = [tensor for tensor in inputs if is_plain(tensor)]
        repeatable = (
            kind.repeatable
            # Otherwise it may be part of a custom function, whose other parts are not seen.
            and torch.is_grad_enabled()
            and kwargs.get("generator") is None
            and len(plain) == len(inputs)
            and not any(tensor.is_inference() for tensor in inputs)
            and all(tensor.dim() == 0 or self._is_here(tensor) for tensor in inputs)
        )
        if repeatable:
            ignored = {id(tensor) for tensor in kind.statistics(args)}
            kernel.inputs = tuple(
                NO_VALUE if id(t) in ignored else values.rely_on(t) for t in inputs
            )
        if not kind.direct:
            weights = (weight_in(tensor.untyped_storage()) for tensor in plain)
            kernel.weights = [weight.index for weight in weights if weight is not None]
        given = {tensor.untyped_storage()._cdata for tensor in plain}
        for tensor in filter(is_plain, kind.changed(args, kwargs)):
            values.overwrite(tensor)
            given.discard(tensor.untyped_storage()._cdata)
        result = super().operate(func, kind, args, kwargs)
        outputs = tensors_in(result)
        new = [is_plain(t) and t.untyped_storage()._cdata not in given for t in outputs]
        k = len(self.profile.kernels) - 1
        kernel.outputs = tuple(
            values.add(t, k) if is_new else NO_VALUE for t, is_new in zip(outputs, new, strict=True)
        )
        kernel.repeatable = repeatable and bool(new) and new[0] and self._is_here(outputs[0])
        for tensor, is_new in zip(outputs, new, strict=True):
            if kernel.repeatable and is_new:
                values.rely_on(tensor)
        return result

    def _is_here(self, tensor: torch.Tensor) -> bool:
        return tensor.device == self.device.torch_device

    def launch(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if self.ended:
            return func(*args, **kwargs)
        self._begin_stretch()
        start = self.device.mark(lead_s=_OPERATOR_LEAD_S)
        result = func(*args, **kwargs)
        self._timings.append((self.profile.kernels[-1], start, self.device.mark()))
        self._end_stretch()
        return result

    def end(self, *, failed: bool = False) -> None:
        if not (self.ended or failed):
            self._complete()
        self._values.close()
        self._slots.clear()
        if self.unlimited and not self.ended:
            self.device.limit(self.site.budget)
        super().end(failed=failed)

    def _complete(self) -> None:
        profile = self.profile
        if self.backward:
            self._end_stretch()
        else:
            self._values.close()
        if profile.packs and not self.backward:
            # The next such call may well have a backward pass.
            trained = sum(w.nbytes for w in self.homes.weights if w.parameter.requires_grad)
            profile.unseen = 2 * (max(k.need for k in profile.kernels) - profile.base) + trained
        profile.ticks.append(END)
        self._values.compare_sums()
        for kernel, start, end in self._timings:
            kernel.time_s += self.device.seconds(start, end)
        self._timings.clear()
        self.left_bytes = self.device.memory().allocated - self.homes.resident - profile.base
