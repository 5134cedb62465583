"""Plans hold up when the allocator loses room to the holes between tensors."""

import pytest
import torch
from paged import PagedGpu
from rig import plain_step, retrying, stack, update
from torch import nn


class Bottleneck(nn.Module):
    def __init__(self, width, stride):
        super().__init__()
        self.stride = stride
        self.narrow = nn.Sequential(nn.Linear(width, 8), nn.BatchNorm1d(8), nn.ReLU(inplace=True))
        self.wide = nn.Sequential(nn.Linear(8, width), nn.BatchNorm1d(width))

    def forward(self, x):
        x = x[:: self.stride]
        return self.wide(self.narrow(x)).add_(x).relu_()


def pyramid(width):
    """As in a ResNet, tensors come in many sizes and none is much larger than the rest."""
    return nn.Sequential(*(Bottleneck(width, 2 if i in (4, 8) else 1) for i in range(12)))


def planned_retries(sim, share, count):
    """Per step after the two observed ones; and the run."""

    def step(run):
        before = run.gpu.retries if run.gpu else 0
        loss = plain_step(run)
        retries.append(run.gpu.retries - before if run.gpu else 0)
        return loss

    retries, pages = [], {"kind": PagedGpu, "page": 24 << 10, "page_s": 1e-7}
    run = sim.same(pyramid, step, share=share, count=count, rows=8, **pages)
    return retries[2 - count :], run


@pytest.mark.parametrize("share", [0.3, 0.4])
def test_a_plan_makes_room_for_holes_until_the_allocator_is_calm(sim, share):
    retries, run = planned_retries(sim, share, 7)
    assert max(retries) > 2
    assert retries[-3:] == [0, 0, 0]
    assert run.last.plans == run.summaries[4].plans


def test_a_retry_or_two_are_not_borne_where_no_other_room_would_pay(sim):
    (first, *later), _ = planned_retries(sim, 0.45, 6)
    assert first in (1, 2)
    assert later == [0, 0, 0]


def test_it_leaves_more_room_when_the_allocator_keeps_meeting_its_limit(sim):
    with sim.placed(stack(depth=12), sim.budget(stack(depth=12), 0.6)) as run:
        run.steps(plain_step, 5)
        kept = run.last.kept_bytes
        run.steps(retrying(lambda run: run.last.kept_bytes >= kept), 8)
    assert run.last.kept_bytes < kept
    assert run.summaries[-3].plans == run.last.plans


def test_one_step_that_meets_the_limit_from_a_clean_start_is_enough_for_more_room(sim):
    with sim.placed(stack(depth=12), sim.budget(stack(depth=12), 0.6)) as run:
        run.steps(retrying(lambda run: run.index == 2), 6)
    assert [summary.plans for summary in run.summaries[2:]] == [1, 2, 2, 2]


def remedies(sim, step, count):
    """The step from which there is more room, and that from which holes have room."""

    def watched(run):
        loss, director = step(run), run.placement._director
        seen.append((director._room > 0, any(known.holes for known in director._known.values())))
        return loss

    seen = []
    with sim.placed(stack(depth=12), sim.budget(stack(depth=12), 0.6)) as run:
        run.steps(watched, count)
    return tuple(has.index(True) + 1 if any(has) else None for has in zip(*seen, strict=True))


@pytest.mark.parametrize(("retried", "room_from"), [(2, 3), (3, 4), (4, None)])
def test_one_retry_calls_for_room_only_in_a_plans_first_two_steps(sim, retried, room_from):
    assert remedies(sim, retrying(lambda run: run.index == retried), 6) == (room_from, None)


@pytest.mark.parametrize(("retried", "room_from"), [([4, 5], 6), ([4, 6], None)])
def test_later_retries_call_for_room_only_in_a_row(sim, retried, room_from):
    assert remedies(sim, retrying(lambda run: run.index in retried), 8) == (room_from, None)


@pytest.mark.parametrize(("retried", "room_from"), [([2], 3), ([3], None), ([3, 4], 5)])
def test_with_a_call_in_between_only_the_first_step_is_proof(sim, retried, room_from):
    def step(run):
        loss = retrying(lambda run: run.index in retried)(run)
        with torch.no_grad():
            run.model(run.batch(0.1))
        return loss

    assert remedies(sim, step, 6) == (room_from, None)


@pytest.mark.parametrize("fails", [False, True])
def test_a_second_step_that_does_not_finish_is_no_proof(sim, fails):
    def step(run):
        if run.index != 3:
            return plain_step(run)
        loss = run.model(run.batch()).sum()
        if fails:
            weight = run.model[5].up.weight
            with weight.register_hook(lambda _: 1 / 0), pytest.raises(ZeroDivisionError):
                loss.backward()
            run.optimizer.zero_grad()
        run.gpu.retries += 3
        return loss.detach()

    assert remedies(sim, step, 7) == (None, None)


@pytest.mark.parametrize(
    ("own", "expected"), [(0, (None, None)), (2, (6, None)), (3, (5, None)), (5, (None, 5))]
)
def test_retries_between_steps_excuse_a_few_of_the_plans_own(sim, own, expected):
    def in_the_first_plan(run):
        return own * (run.index > 2 and run.placement.summary().plans == 1)

    def step(run):
        loss = retrying(in_the_first_plan)(run)
        run.gpu.retries += 5
        return loss

    assert remedies(sim, step, 7) == expected


@pytest.mark.parametrize(("between", "holes_from"), [(0, 10), (1, None)])
def test_excused_retries_never_bring_room_for_holes(sim, between, holes_from):
    def step(run):
        # The first three use up all other room.
        loss = retrying(lambda run: run.index in (2, 3, 4) or run.index >= 8)(run)
        run.gpu.retries += between * (run.index >= 7)
        return loss

    assert remedies(sim, step, 13) == (3, holes_from)


def test_a_plan_that_takes_turns_with_a_calm_one_is_mended_too(sim):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        run.gpu.retries += run.index in (9, 11)
        loss.backward()
        if run.index % 2:
            run.optimizer.step()
            run.optimizer.zero_grad()
        return loss

    with sim.placed(stack(depth=12), sim.budget(stack(depth=12), 0.6)) as run:
        run.steps(step, 14)
    assert [run.summaries[i].plans for i in (7, 11, 13)] == [2, 2, 4]


def test_the_room_for_one_shapes_holes_is_not_taken_from_another(sim):
    def kept_of_a_smaller_batch(retries):
        def step(run):
            loss = run.model(run.batch(1 if run.index < 4 else 0.9)).square().mean()
            run.gpu.retries += retries * (run.index == 2)
            loss.backward()
            return update(run, loss)

        with sim.placed(stack(), sim.budget(stack(), 0.7)) as run:
            run.steps(step, 8)
        assert run.last.state == "planned"
        return run.summaries[3].kept_bytes, run.last.kept_bytes

    (calm, after_calm), (pressed, after_pressed) = map(kept_of_a_smaller_batch, (0, 5))
    assert pressed < calm
    assert after_pressed == after_calm


@pytest.mark.parametrize("changes", [False, True])
def test_the_room_for_holes_lasts_while_the_operators_are_the_same(sim, changes):
    def step(run):
        if changes and run.index == 9:
            run.model.append(nn.Identity())
        loss = run.model(run.batch()).square().mean()
        run.gpu.now_s += run.index in range(6, 9)
        run.gpu.retries += 5 * (run.index == 2)
        loss.backward()
        return update(run, loss)

    with sim.placed(stack(), sim.budget(stack(), 0.7)) as run:
        run.steps(step, 11)
    assert run.states[9:] == ["observing", "planned"]
    without, with_room = run.summaries[2].kept_bytes, run.summaries[3].kept_bytes
    assert without > with_room
    assert run.last.kept_bytes == (without if changes else with_room)


def sparse_fallbacks(rig, pressed, retried=None):
    """Before and after the step whose backward pass finds memory taken."""

    def step(run):
        loss = run.model(run.batch()).sum()
        extra = run.filling() if run.index == pressed else []
        loss.backward()
        del extra
        run.optimizer.step()
        run.optimizer.zero_grad()
        if run.gpu:
            run.gpu.retries += run.index == retried
        return loss

    options = {"share": 0.5, "count": pressed + 2, "recompute": False, "sparse": True}
    run = rig.same(stack(depth=12), step, **options)
    return [summary.fallbacks for summary in run.summaries[pressed - 1 : pressed + 1]]


def test_a_sparse_backward_pass_recovers_in_a_plans_first_step(rig):
    assert sparse_fallbacks(rig, pressed=2) == [0, 1]


def test_a_sparse_backward_pass_recovers_after_a_retry(sim):
    assert sparse_fallbacks(sim, pressed=5, retried=4) == [0, 1]
