"""A step with no plan: it offloads when memory runs short, and fetches when a tensor is due."""

import contextlib
import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from cowatt.errors import MachineError
from cowatt.torch.activations import Ledger, Saved, Slot, slot_of
from cowatt.torch.boundaries import Boundaries
from cowatt.torch.device import Device
from cowatt.torch.graphs import hook_saved, nodes_under, roots_of, tensors_of
from cowatt.torch.homes import Homes, weight_in
from cowatt.torch.operators import Kind, kind_of
from cowatt.torch.storages import alias_of, is_plain, layout_of

T = TypeVar("T")

# Room for a loss that has not been observed, in sizes of the model's output. Cross entropy on
# half-precision logits takes about a quarter of it.
_LOSS_FACTOR = 32
_AMPLE_HEADROOM = 8 << 30
# Under a dispatch mode these take other formulas, which round differently.
_SHY_NODES = ("ProdBackward", "CumprodBackward")


@dataclass(frozen=True)
class Site:
    """What all steps of a placement share."""

    device: Device
    ledger: Ledger
    homes: Homes
    budget: int

    @property
    def capacity(self) -> int:
        return self.budget - self.device.slack(self.budget)

    def budget_for(self, nbytes: int) -> int:
        """The least with that capacity."""
        budget = nbytes
        while budget - self.device.slack(budget) < nbytes:
            budget = nbytes + self.device.slack(budget)
        return budget


def in_backward() -> bool:
    return torch._C._current_autograd_node() is not None


class Sight(NamedTuple):
    """What passes through Python."""

    operators: bool
    saves: bool


EVERYTHING, _OPERATORS = Sight(True, True), Sight(True, False)


class Step(TorchDispatchMode):
    """One or more calls of the model, and the backward pass through them. It goes on serving its
    saved tensors after it has ended."""

    def __init__(
        self, site: Site, on_end: Callable[[Any], None], reserve: int | None = None
    ) -> None:
        """`reserve` is the room that the user's code needs after a call, if that is known."""
        super().__init__()
        self._reserve = reserve
        self.site, self.device, self.homes = site, site.device, site.homes
        self._on_end: Callable[[Any], None] | None = on_end
        self.calling = self.backward = False
        self.failed = False
        self.output_bytes = 0
        self.handles: list[Any] = []
        self._graphs: list[weakref.ref[Any]] = []
        self._node = -1
        self.sight, self.boundaries = _OPERATORS, Boundaries()
        # The hook of the call under way. Each saved tensor holds it, so it lives as the graph does.
        self._pack: Callable[[torch.Tensor], Saved] | None = None
        self._modes = self._first_node = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    @property
    def ended(self) -> bool:
        return self._on_end is None

    def awaits_backward(self) -> bool:
        return not (self.ended or self.backward) and all(graph() for graph in self._graphs)

    def call(self, forward: Callable[..., T], args: Any, kwargs: dict[str, Any]) -> T:
        self._pack = functools.partial(self.pack)
        graph = weakref.ref(self._pack)
        self._modes = torch._C._len_torch_dispatch_stack()
        self._first_node = torch._C._autograd._get_sequence_nr()
        self.calling = True
        try:
            sight = self.enter()
            with self:
                try:
                    self.look_at(sight)
                    output = forward(*args, **kwargs)
                finally:
                    self.look_at(_OPERATORS)
            self._leave()
            self._graphs += [graph] if graph() else []
            self.exit(output, goes_on=bool(self._graphs))
        except BaseException:
            self._leave()
            self.end(failed=True)
            raise
        finally:
            self.calling = False
        if not self._graphs:
            self.end()
        return output

    def _leave(self) -> None:
        self.boundaries.clear()
        self._pack = None

    def enter(self) -> Sight:
        """Before each call."""
        return EVERYTHING

    def look_at(self, sight: Sight) -> None:
        """Within a call, and only where `is_clean`."""
        (had_operators, had_saves), (operators, saves), self.sight = self.sight, sight, sight
        if saves > had_saves:
            torch._C._autograd._push_saved_tensors_default_hooks(self._pack, self._checked)
        elif saves < had_saves:
            torch._C._autograd._pop_saved_tensors_default_hooks()
        if operators > had_operators:
            torch._C._push_on_torch_dispatch_stack(self)
        elif operators < had_operators:
            torch._C._pop_torch_dispatch_stack(None)

    def is_clean(self) -> bool:
        """Whether the model has no mode or hooks of its own in force."""
        top = torch._C._autograd._top_saved_tensors_default_hooks(False)
        return torch._C._len_torch_dispatch_stack() == self._modes + self.sight.operators and (
            top is None or top[0] is self._pack
        )

    def nodes_made(self) -> int:
        return torch._C._autograd._get_sequence_nr() - self._first_node

    def adopt(self, roots: list[Any]) -> None:
        """Makes movable what was saved under these nodes while nothing looked."""
        hook_saved(roots, self.save, self._checked)

    def exit(self, output: Any, *, goes_on: bool) -> None:
        """After each call. The user's code comes next, where a lack of memory cannot be mended."""
        self.homes.recall()
        tensors = tensors_of(output)
        self.output_bytes = sum(tensor.nbytes for tensor in tensors if is_plain(tensor))
        if goes_on:
            self.watch_nodes(tensors)
            has_loss = any(tensor.dim() == 0 and tensor.requires_grad for tensor in tensors)
            guess = self.output_bytes * (1 if has_loss else _LOSS_FACTOR)
            reserve = guess if self._reserve is None else self._reserve
            self._free_down_to(self.site.capacity * 7 // 8 - reserve, self.site.ledger, self.homes)

    def watch_nodes(self, output: Any) -> None:
        """So that an operator of the backward pass can be retried if memory runs out."""
        nodes = nodes_under(roots_of(output))
        self.handles += [node.register_prehook(self.on_node) for node in nodes]

    def end(self, *, failed: bool = False) -> None:
        on_end, self._on_end = self._on_end, None
        if on_end is not None:
            self.failed = failed
            for handle in self.handles:
                handle.remove()
            self.homes.settle()
            on_end(self)

    def begin_backward(self) -> None:
        self.backward = True
        torch.autograd.Variable._execution_engine.queue_callback(self.end)

    def on_node(self, _gradients: Any = None) -> None:
        """Lets this mode see the node's operators. The engine takes it off again after the node."""
        if self.calling:
            return
        if not (self.backward or self.ended):
            self.begin_backward()
        shy = torch._C._current_autograd_node().name().startswith(_SHY_NODES)
        if not shy and self not in _get_current_dispatch_mode_stack():
            torch._C._push_on_torch_dispatch_stack(self)

    def is_new_node(self) -> bool:
        node = torch._C._current_autograd_node()
        before, self._node = self._node, -1 if node is None else node._sequence_nr()
        return before != self._node

    def save(self, tensor: torch.Tensor) -> Saved:
        return self.make_movable(Saved(alias_of(tensor)))

    def make_movable(self, saved: Saved) -> Saved:
        if is_plain(tensor := saved.alias):
            storage = tensor.untyped_storage()
            if (source := slot_of(tensor, storage) or weight_in(storage)) is not None:
                saved.leave_to(source)
            elif storage.nbytes() >= self.device.small and self.device.holds(tensor):
                saved.leave_to(Slot(self.site.ledger, storage))
        return saved

    def pack(self, tensor: torch.Tensor) -> Saved:
        return self.save(tensor)

    def _checked(self, saved: Saved) -> torch.Tensor:
        if saved.is_changed():
            raise saved.complaint()
        return self.unpack(saved)

    def unpack(self, saved: Saved) -> torch.Tensor:
        if in_backward():
            self.on_node()
        self.make_room()
        try:
            return self.insist(saved.open)
        finally:
            self.homes.recall()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kind = kind_of(func)
        if kind.is_view:
            return func(*args, **kwargs or {})
        return self.operate(func, kind, args, kwargs or {})

    def operate(self, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        self.make_room()
        try:
            return self.insist(lambda: self.attempt(func, kind, args, kwargs))
        finally:
            if self.calling:
                self.homes.recall()

    def attempt(self, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        """If it runs out of memory, it can be made again."""
        if self.calling and not (kind.direct or self.homes.all_here):
            args, kwargs = kind.replaced(args, kwargs, torch.Tensor, _nearest)
        if not kind.random:
            return self.launch(func, args, kwargs)
        generator = kwargs.get("generator") or self.device.generator()
        state = generator.get_state()
        try:
            return self.launch(func, args, kwargs)
        except torch.OutOfMemoryError:
            generator.set_state(state)
            raise

    def launch(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return func(*args, **kwargs)

    def make_room(self) -> None:
        """Stays well below the limit: near it, cuDNN would quietly choose other kernels."""
        capacity, allocated = self.site.capacity, self.device.memory().allocated
        mark = capacity - min(capacity // 2, max(capacity // 6, _AMPLE_HEADROOM))
        if allocated > mark:
            self._free_down_to(mark, self.site.ledger)
            if self.device.memory().allocated > capacity * 7 // 8:
                self._free_down_to(capacity * 3 // 4, self.homes)

    def _free_down_to(self, nbytes: int, *keepers: Ledger | Homes) -> None:
        """As a precaution, so a host with no room is no error yet."""
        with contextlib.suppress(MachineError):
            for keeper in keepers:
                if (excess := self.device.memory().allocated - nbytes) > 0:
                    keeper.evict(excess)

    def insist(self, work: Callable[[], T]) -> T:
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                self.homes.count()
                some = self.site.capacity // 4
                if not (self.site.ledger.evict(some) or self.homes.evict(some) or self.give_way()):
                    raise

    def give_way(self) -> bool:
        """Nothing more can leave. True if it is worth another attempt."""
        return False


def _nearest(tensor: torch.Tensor) -> torch.Tensor:
    """The same view of a weight's copy on the GPU, if the tensor views a weight that is away."""
    weight = weight_in(tensor.untyped_storage()) if is_plain(tensor) else None
    return layout_of(tensor).over(weight.load()) if weight is not None and weight.away else tensor
