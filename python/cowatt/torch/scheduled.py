"""A step that follows a plan for as long as its operators do.

The plan says only when to move and what to drop. What a dropped tensor is made from is recorded in
this step, so a plan that no longer matches costs time and never changes a result.
"""

import contextlib
import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from cowatt.torch.activations import Recipe, Saved, Slot, slot_in, slot_of
from cowatt.torch.boundaries import Boundary, boundaries_in
from cowatt.torch.graphs import Anchor, roots_of
from cowatt.torch.homes import Weight, weight_in
from cowatt.torch.moves import Move, Verb
from cowatt.torch.operators import Kind, kind_of
from cowatt.torch.profile import END, ENTER, EXIT, NO_VALUE, PACK
from cowatt.torch.script import Script, Task
from cowatt.torch.step import EVERYTHING, Sight, Site, Step, in_backward
from cowatt.torch.storages import alias_of, detached, is_plain, tensors_in

T = TypeVar("T")


class _UnlikeError(Exception):
    """An operator's arguments are not of the kind observed."""


class ScheduledStep(Step):
    def __init__(
        self, site: Site, on_end: Callable[[Any], None], script: Script, *, at_risk: bool
    ) -> None:
        """`at_risk` is for a step in which the allocator may run out of pages though it keeps to
        the plan. Its backward pass can be retried even if the script is sparse."""
        super().__init__(site, on_end, script.plan.profile.outside)
        self.script, self._watches_nodes = script, at_risk or not script.sparse
        # Why it has left the plan.
        self.deviation: str | None = None
        self._ticks, self._tasks, self._at = script.ticks, script.tasks, 0
        self._dropped = script.plan.chain.dropped
        self._slots: dict[int, weakref.ref[Slot]] = {}
        # The slots of this call that have a recipe, for later operators to build on.
        self._fresh: list[Slot] = []
        # The values of the inputs that the recipe in the making still lacks, last first.
        self._keys: list[int] = []
        self._paused: list[Weight] = []
        # Making a tensor movable takes the host's time, so these get it only if the plan fails.
        self._held: list[weakref.ref[Saved]] = []
        # What a rerun will give, with its version. Few outlive the call, so it is watched later.
        self._unwatched: list[tuple[weakref.ref[Saved], weakref.ref[torch.Tensor], int]] = []
        # The graphs of a sparse script's calls, for when the plan fails.
        self._anchors: list[weakref.ref[Anchor]] = []
        self._adopted = False
        # The weight whose gradient is complete, and leaves once the user's hooks have had it.
        self._graded: Weight | None = None
        for weight in (self.homes.weights[i] for i in script.plan.away.gradients):
            if weight.parameter.requires_grad:
                hook = functools.partial(self._on_gradient, weight)
                self.handles.append(weight.parameter.register_post_accumulate_grad_hook(hook))
        self.start = self.device.mark()

    def _on_gradient(self, weight: Weight, _parameter: torch.Tensor) -> None:
        self._send_gradient()
        self._graded = weight

    def _send_gradient(self) -> None:
        weight, self._graded = self._graded, None
        for gradient in self.homes.gradient_of(weight) if weight else ():
            if not gradient.requires_grad:
                # With no backward pass under way, nothing would finish the copy.
                self.homes.send(gradient, self.script.plan.window * self.backward)

    def on_node(self, _gradients: Any = None) -> None:
        self._send_gradient()
        super().on_node()

    def _deviate(self, reason: str) -> None:
        if self.deviation is not None or self.ended:
            return
        self.deviation = reason
        self._ticks, self._at, self._paused = [END], 0, []
        self.homes.recall()
        self._forget_fresh()
        self._let_go()
        if self.script.sparse and in_backward():
            self.adopt([torch._C._current_autograd_node()])
        if self._pack is not None and self.sight != EVERYTHING:
            self.boundaries.add(boundaries_in(self.homes.model), self._cross)
        if self.calling:
            # The operators to come may overwrite what recipes read.
            for reference in [*self._slots.values()]:
                if (slot := reference()) is not None and slot.recipe is not None:
                    self.make_room()
                    self.insist(slot.load)

    def _let_go(self) -> None:
        for reference in self._held:
            if (saved := reference()) is not None:
                saved.alias = alias_of(saved.alias)
                self.make_movable(saved)
        self._held.clear()
        self._watch()
        self.adopt([root for r in self._anchors if (anchor := r()) for root in anchor.roots])
        self._anchors.clear()

    def _watch(self) -> None:
        for reference, original, version in self._unwatched:
            if (tensor := original()) is not None and (saved := reference()) is not None:
                saved.watch(tensor, version)
        self._unwatched.clear()

    def _forget_fresh(self) -> None:
        for slot in self._fresh:
            slot.fresh = False
        self._fresh.clear()

    def _tick(self, tick: object) -> bool:
        """Makes the moves that are due. False once the step has left the plan."""
        at = self._at
        if self._ticks[at] is not tick and self._ticks[at] != tick:
            self._deviate("the order of operators changed")
            return False
        self._at = at + 1
        try:
            while self._paused:
                self._paused.pop().fetch()
            if (task := self._tasks[at]) is not None and task.moves:
                self._move(task.moves)
        except torch.OutOfMemoryError:
            pass
        else:
            return self.deviation is None
        self._deviate("memory ran out")
        return False

    def _move(self, moves: list[Move]) -> None:
        for verb, (is_weight, number, _) in moves:
            if is_weight:
                weight = self.homes.weights[number]
                weight.fetch() if verb is Verb.FETCH else weight.drop()
            elif (reference := self._slots.get(number)) and (slot := reference()):
                if verb is Verb.FETCH:
                    slot.fetch()
                elif verb is Verb.LEAVE:
                    slot.leave()
                elif not slot.store() and slot.storage is not None:
                    self._deviate("a tensor was held for longer")
                    return

    def _arrive(self, tick: object) -> Sight:
        """At a place where the count of autograd's nodes tells of what has passed unseen."""
        task = self._tasks[self._at]
        if self.script.sparse and task is not None and task.nodes != self.nodes_made():
            self._deviate("the order of operators changed")
        return task.sight if self._tick(tick) and task is not None else EVERYTHING

    def enter(self) -> Sight:
        self.boundaries.add(self.script.boundaries, self._cross)
        return self._arrive(ENTER)

    def _cross(self, boundary: Boundary, crossing: Any) -> None:
        if in_backward():
            return
        sight = self._arrive(boundary)
        if sight == self.sight:
            return
        if not self.is_clean():
            self._deviate("the order of operators changed")
            return
        self.look_at(sight)
        if self.deviation is not None:
            self.adopt(roots_of(crossing))

    def exit(self, output: Any, *, goes_on: bool) -> None:
        self._forget_fresh()
        self._arrive(EXIT)
        if self.script.sparse and self.deviation is not None:
            self.adopt(roots_of(output))
        elif self.script.sparse:
            self._anchors += map(Anchor.at, roots_of(output))
        if self.deviation is None:
            if goes_on and self._watches_nodes:
                self.watch_nodes(output)
            # The user's code may change a weight.
            self._paused = self.homes.recall()[::-1]
        else:
            super().exit(output, goes_on=goes_on)

    def end(self, *, failed: bool = False) -> None:
        if not (failed or self._ticks[self._at] is END):
            self._deviate("the step ended early")
        if not failed and self.backward and self.deviation is None:
            self._anchors.clear()
        if not (failed or self.ended):
            self._send_gradient()
        self._forget_fresh()
        self._let_go()
        self._ticks, self._at, self._paused, self._graded = [END], 0, [], None
        super().end(failed=failed)

    def _keep(self, saved: Saved, key: int | None) -> Saved:
        if key is None:
            self._held.append(weakref.ref(saved))
        elif isinstance(slot := self.make_movable(saved).source, Slot):
            self._slots[key] = weakref.ref(slot)
        return saved

    def pack(self, tensor: torch.Tensor) -> Saved:
        at = self._at
        if self._ticks[at] is not PACK:
            self._deviate("the order of operators changed")
            return self.save(tensor)
        self._at = at + 1
        key, elements = self.script.packs[at]
        if key not in self._dropped:
            # One with a history may be its node's own result, and would keep that alive.
            lent = key is None and tensor.is_leaf
            saved = self._keep(Saved(tensor if lent else detached(tensor), at), key)
        elif (
            is_plain(tensor) and (slot := slot_of(tensor, tensor.untyped_storage())) and slot.fresh
        ):
            saved = Saved.rerun_of(tensor, slot, at)
            self._unwatched.append((weakref.ref(saved), weakref.ref(tensor), tensor._version))
        else:
            # It should have had a recipe, and will take up memory instead.
            saved = self.save(tensor)
            self._deviate("the order of operators changed")
        if tensor.numel() > elements:
            self._deviate("a tensor grew")
        return saved

    def begin_backward(self) -> None:
        super().begin_backward()
        self._watch()
        keeps_graph = torch._C._autograd._get_current_graph_task_keep_graph()
        if keeps_graph and not self.script.plan.profile.keeps_graph:
            self._deviate("the graph was retained")

    def unpack(self, saved: Saved) -> torch.Tensor:
        if self.deviation is not None or self.ended or self.calling or not in_backward():
            return super().unpack(saved)
        if not self.backward:
            self.begin_backward()
        if self._tick(saved.tick):
            try:
                return saved.open()
            except torch.OutOfMemoryError:
                pass
            self._deviate("memory ran out")
        return super().unpack(saved)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        at = self._at
        if self._ticks[at] is func:
            self._at = at + 1
            task = self._tasks[at]
            try:
                if task is None:
                    return func._op(*args, **kwargs)
                if task.moves:
                    self._move(task.moves)
                if self.deviation is None:
                    return self._perform(task, func, kind_of(func), args, kwargs)
            except torch.OutOfMemoryError:
                pass
            self._deviate("memory ran out")
        kind = kind_of(func)
        if kind.is_view:
            return func._op(*args, **kwargs)
        if self.deviation is None and not (self.calling or self.ended):
            # The backward pass's operators are in no script, and are seen only to be retried.
            with contextlib.suppress(torch.OutOfMemoryError):
                return self.attempt(func, kind, args, kwargs)
            self._deviate("memory ran out")
        self._deviate("the order of operators changed")
        if self.script.sparse and self.calling and not self._adopted:
            self._adopted = self.sight == EVERYTHING
            self.adopt(roots_of((args, kwargs)))
        return self.operate(func, kind, args, kwargs)

    def _perform(self, task: Task, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        recipe = self._recipe(task, func, kind, args, kwargs) if task.dropped else None
        for tensor in filter(is_plain, kind.changed(args, kwargs)) if kind.changes else ():
            storage = tensor.untyped_storage()
            if (slot := slot_in(storage)) is not None:
                slot.fresh = False
            elif (weight := weight_in(storage)) is not None:
                weight.drop()
        if task.spacer:
            result = self._spaced(task.spacer, lambda: self.attempt(func, kind, args, kwargs))
        elif task.careful:
            result = self.attempt(func, kind, args, kwargs)
        else:
            result = func._op(*args, **kwargs)
        if recipe is not None:
            outputs = (result,) if type(result) is torch.Tensor else tensors_in(result)
            for place, key in task.dropped:
                slot = Slot(self.site.ledger, outputs[place].untyped_storage(), recipe)
                if self.script.sparse:
                    # An operator in place counts its change after this.
                    slot.version = outputs[place]._version + bool(kind.changes)
                self._slots[key] = reference = weakref.ref(slot)
                recipe.outputs.append((place, reference))
                self._fresh.append(slot)
        return result

    def _spaced(self, nbytes: int, work: Callable[[], T]) -> T:
        with contextlib.suppress(torch.OutOfMemoryError):
            _spacer = self.device.allocate(nbytes)
            return work()
        _spacer = None
        return work()

    def _recipe(
        self, task: Task, func: Any, kind: Kind, args: Any, kwargs: dict[str, Any]
    ) -> Recipe | None:
        """Nothing if the call is not like the one observed. Its results are then kept."""
        self._keys = [*reversed(task.inputs)]
        try:
            recipe = Recipe(
                func, kind, *kind.replaced(args, kwargs, torch.Tensor, self._input), self.device
            )
        except _UnlikeError:
            return None
        if self._keys or kwargs.get("generator") is not None:
            return None
        if kind.changes and not ((slot := slot_in(args[0].untyped_storage())) and slot.fresh):
            return None
        return recipe

    def _input(self, tensor: torch.Tensor) -> Saved:
        """The next of a recipe."""
        if not (self._keys and is_plain(tensor)) or tensor.is_inference():
            raise _UnlikeError
        key = self._keys.pop()
        if key == NO_VALUE and tensor.nbytes >= self.device.small:
            # A rerun needs only the size of running statistics, and the plan may move them.
            tensor = tensor.new_empty(()).expand_as(tensor)
        if key not in self.script.moved:
            saved = self._keep(Saved(alias_of(tensor)), None)
        elif (slot := slot_of(tensor, tensor.untyped_storage())) is not None and slot.fresh:
            return Saved.rerun_of(tensor, slot)
        else:
            saved = self._keep(Saved(alias_of(tensor)), key)
        if key == NO_VALUE:
            saved.ignore_changes()
        return saved
