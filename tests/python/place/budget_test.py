"""Budgets are kept, plans are good, and they follow the job as it changes."""

import dataclasses
import types

import pytest
import torch
from rig import plain_step, stack, update, using
from torch import nn
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack
from torch.utils.checkpoint import checkpoint

import cowatt
from cowatt.torch import BudgetError, SimulatedGpu, errors, place, planner


@pytest.mark.parametrize("share", [0.75, 0.5, 0.3])
def test_the_budget_holds_from_the_first_step_and_the_plan_from_the_third(rig, share):
    run = rig.same(stack(depth=12), share=share)
    assert run.states == ["observing"] * 2 + ["planned"] * 3
    assert run.last.fallbacks == 0
    assert run.last.offloaded_bytes + run.last.recomputed_bytes > 0


def test_a_hundred_steps_give_the_same_bits_from_one_plan(sim):
    run = sim.same(stack(lambda _: torch.nn.Dropout(0.1), depth=4), share=0.7, count=100)
    assert (run.last.observed_steps, run.last.plans, run.last.fallbacks) == (2, 1, 0)


def test_a_plan_keeps_offloads_and_recomputes_and_runs_as_predicted(sim):
    run = sim.same(stack(depth=12), share=0.4)
    assert min(run.last.kept_bytes, run.last.offloaded_bytes, run.last.recomputed_bytes) > 0
    assert run.last.step_s == pytest.approx(run.last.predicted_s, rel=0.03)


def test_cheap_operators_run_again_before_matrix_products(sim):
    run = sim.same(stack(depth=12), share=0.7, link_bytes_per_s=1e9)
    assert run.reruns == {"gelu", "native_layer_norm"}


def test_a_fast_link_hides_every_copy(sim):
    build = stack(depth=12)
    run = sim.same(build, share=0.5, link_bytes_per_s=5e12)
    assert run.last.recomputed_bytes == 0
    assert run.last.step_s < 1.02 * sim.unplaced(build, count=1).gpu.now_s


@pytest.mark.parametrize("blocks", [4, 8])
def test_it_beats_checkpointing_in_the_memory_that_checkpointing_takes(sim, blocks):
    def checkpointed(width):
        model = stack(depth=12)(width)
        for block in model[:blocks]:
            block.forward = lambda x, inner=block.forward: checkpoint(inner, x, use_reentrant=False)
        return model

    def last_step_s(run):
        start_s = run.gpu.now_s
        with run.gpu:
            run.steps(plain_step, 1)
        return run.gpu.now_s - start_s

    rival = sim.unplaced(checkpointed)
    with sim.placed(stack(depth=12), rival.peak) as run:
        run.steps(plain_step, 3)
        start_s = run.gpu.now_s
        run.steps(plain_step, 1)
        step_s = run.gpu.now_s - start_s
    assert 1.015 * step_s < last_step_s(rival)


def test_a_model_that_fits_runs_with_no_hook_and_no_copy(rig):
    seen = []

    def look(x):
        hooks = torch._C._autograd._top_saved_tensors_default_hooks(False)
        modes = [
            mode
            for mode in _get_current_dispatch_mode_stack()
            if mode.__module__.endswith(("observer", "scheduled", "step"))
        ]
        seen.append(bool(hooks or modes))
        return x.relu()

    run = rig.same(stack(using(look), depth=1), share=4)
    assert run.states == ["observing"] + ["fits"] * 4
    assert seen[-5:] == [True, False, False, False, False]
    assert run.last.host_bytes == 0
    assert not any(p._post_accumulate_grad_hooks for p in run.model.parameters())


def test_growing_inputs_are_not_observed_again_while_they_are_sure_to_fit(rig):
    def step(run):
        (loss := run.model(run.batch(1 + run.index / 10)).mean()).backward()
        return loss

    run = rig.same(stack(depth=1), step, share=6)
    assert run.states == ["observing"] + ["fits"] * 4


def test_the_default_budget_is_what_is_free(sim):
    run = sim.start(stack(), None, 1)
    with (
        sim.session(capacity=sim.budget(stack(), 0.5)) as gpu,
        place(run.model, device=gpu) as placement,
    ):
        run.steps(plain_step, 4)
        assert (placement.summary().budget_bytes, placement.summary().state) == (
            gpu.capacity,
            "planned",
        )


@pytest.mark.parametrize("shares", [(0.5, 1.0), (1.0, 0.7)])
def test_the_plan_settles_within_five_steps_of_a_new_batch_size(rig, shares):
    def step(run):
        loss = run.model(run.batch(shares[run.index >= 4])).square().mean()
        loss.backward()
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    run = rig.same(stack(depth=12), step, budget=rig.budget(stack(depth=12), 0.4), count=11)
    assert run.states[8:] == ["planned"] * 3
    assert run.summaries[3].plans < run.summaries[8].plans == run.last.plans
    assert run.summaries[3].unplaced_bytes != run.last.unplaced_bytes


@pytest.mark.parametrize(
    ("longer_in", "observed"),
    [([], 1), ([5, 6, 7], 2), ([0], 2)],
    ids=["alike", "it changes", "the lender did"],
)
def test_a_shape_that_has_borrowed_a_plan_is_observed_once_if_alike(rig, longer_in, observed):
    def step(run):
        nonlocal longer
        longer = run.index in longer_in
        loss = run.model(run.batch(1 if run.index < 4 else 0.9)).square().mean()
        loss.backward()
        return update(run, loss)

    longer = False
    build = stack(using(lambda x: x.sin().cos() if longer else x.sin()), depth=12)
    run = rig.same(build, step, budget=rig.budget(stack(depth=12), 0.5), count=8, sparse=True)
    assert run.states[4:] == ["planned", *["observing"] * observed, *["planned"] * (3 - observed)]
    assert (run.last.fallbacks, run.placement._director.sparse) == (0, True)


def test_it_plans_again_when_the_link_slows_down(sim):
    build = stack(depth=12)
    with sim.placed(build, sim.budget(build, 0.6), link_bytes_per_s=1e12) as run:
        run.steps(plain_step, 7)
        before = run.last
        run.gpu.link_bytes_per_s /= 50
        run.steps(plain_step, 2)
        slowed_s = run.last.step_s
        run.steps(plain_step, 5)
    assert (before.plans, run.last.plans) == (1, 2)
    assert run.last.offloaded_bytes < before.offloaded_bytes
    assert run.last.step_s < slowed_s / 2


def delayed(delay_s):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        run.gpu.now_s += delay_s
        loss.backward()
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    return step


@pytest.mark.parametrize(("slow_steps", "observed"), [(6, 2), (40, 3)])
def test_a_drift_must_add_up_to_the_price_of_observing_again(sim, slow_steps, observed):
    with sim.placed(stack(), sim.budget(stack(), 0.6)) as run:
        run.steps(plain_step, 6)
        run.steps(delayed(0.3 * run.last.step_s), slow_steps)
        run.steps(plain_step, 1)
    assert run.last.observed_steps == observed


def plan_slowly(monkeypatch, run):
    def slowly(self, plan=planner.Planner.plan):
        run.gpu.now_s += 5.5
        return plan(self)

    monkeypatch.setattr(planner.Planner, "plan", slowly)


def test_two_steps_that_leave_the_plan_pay_for_any_planning(sim, monkeypatch):
    with sim.placed(stack(), sim.budget(stack(), 0.6)) as run:
        plan_slowly(monkeypatch, run)
        run.steps(plain_step, 4)
        run.model[3].inner = nn.Tanh()
        run.steps(plain_step, 3)
    assert run.states[4:] == ["planned", "planned", "observing"]


@pytest.mark.parametrize(("slow_steps", "observed"), [(4, 2), (6, 3)])
def test_a_drift_must_pay_for_planning_too(sim, monkeypatch, slow_steps, observed):
    with sim.placed(stack(), sim.budget(stack(), 0.6)) as run:
        plan_slowly(monkeypatch, run)
        run.steps(plain_step, 6)
        run.steps(delayed(1), slow_steps)
        run.steps(plain_step, 1)
    assert run.last.observed_steps == observed


def test_faster_steps_are_a_drift_too_and_the_next_takes_twice_the_evidence(sim):
    with sim.placed(stack(), sim.budget(stack(), 0.6)) as run:
        run.steps(plain_step, 2)
        run.steps(delayed(1), 3)
        run.steps(plain_step, 7)
        run.steps(delayed(1), 7)
    assert [i for i, state in enumerate(run.states) if state == "observing"] == [0, 1, 8, 18]


def uneven_stores(sim, tick_s, **options):
    """The sizes of the offloaded tensors, from a few large ones and many small; and the run."""

    def uneven(x):
        small = [x[:, i : i + 2].exp().sum(1, keepdim=True) for i in range(16)]
        return x.cumsum(1) * sum(small)

    options |= {"link_bytes_per_s": 1e12, "recompute": False, "tick_s": tick_s}
    run = sim.same(stack(using(uneven)), share=0.8, count=3, **options)
    plan = run.placement._director.plan
    return [plan.profile.values[key].nbytes for key in plan.offloaded()], run


def test_a_slow_host_gets_few_large_copies_in_place_of_many_small_ones(sim):
    (quick, quick_run), (slow, slow_run) = uneven_stores(sim, 0), uneven_stores(sim, 1e-8)
    assert min(quick) < min(slow)
    assert len(slow) < len(quick) / 2
    assert slow_run.last.predicted_s > quick_run.last.predicted_s


def test_short_kernels_get_few_copies_even_if_the_host_should_keep_up(sim):
    (free, _), (few, run) = uneven_stores(sim, 0), uneven_stores(sim, 2e-10, sparse=True)
    plan = run.placement._director.plan
    assert plan.launching_s == pytest.approx(0, abs=plan.step_s / 1e6)
    assert len(few) < len(free) / 2


def test_short_kernels_get_few_reruns_even_if_the_host_should_keep_up(sim):
    build = stack(using(lambda x: torch.cat([part.sin().exp() for part in x.split(4, 1)], 1)))
    options = {"share": 0.7, "count": 3, "link_bytes_per_s": 1e9, "sparse": True}
    free, few = (sim.same(build, tick_s=tick_s, **options) for tick_s in (0, 2e-10))
    plan = few.placement._director.plan
    assert plan.launching_s == pytest.approx(0, abs=plan.step_s / 1e6)
    assert "exp" in free.reruns
    assert few.reruns == {"native_layer_norm", "cat"}


def test_a_plan_for_a_slow_host_looks_at_less_while_the_allocator_has_room(sim):
    def look(x):
        seen[-1] += torch._C._len_torch_dispatch_stack() > 1
        return x.cumsum(1)

    def step(run):
        seen.append(0)
        loss = plain_step(run)
        run.gpu.retries += run.index == 5
        return loss

    seen, build = [0], stack(using(look), depth=12)
    with sim.placed(build, 1_100_000, tick_s=1e-8, recompute=False) as run:
        run.steps(step, 8)
    first, calm, _, _, after_a_retry, calm_again = seen[3:]
    assert calm == calm_again < first == after_a_retry
    assert (run.last.plans, run.last.fallbacks) == (1, 0)


@pytest.mark.parametrize(("remap_s_per_byte", "clear"), [(0, False), (1e-9, True)])
def test_a_large_tensors_room_is_kept_clear_where_remapping_is_dear(
    sim, monkeypatch, remap_s_per_byte, clear
):
    class Head(nn.Module):
        def forward(self, x):
            before.append(run.gpu.peak)
            return x.repeat(1, 6).log_softmax(1).mean(1)

    def build(width):
        return nn.Sequential(stack(depth=12)(width), Head())

    monkeypatch.setattr(SimulatedGpu, "remap_s", lambda _, nbytes: nbytes * remap_s_per_byte)
    before, budget = [], 44 * 32 * 1024
    with sim.placed(build, budget, link_bytes_per_s=1e11, recompute=False) as run:
        run.steps(plain_step, 3)
        run.gpu.peak = 0
        run.steps(plain_step, 1)
        large = 6 * run.batch().nbytes
    assert (run.last.state, run.last.plans, run.last.fallbacks) == ("planned", 1, 0)
    assert (before[-1] + 2 * large <= budget) == clear


class HalfHead(nn.Module):
    def forward(self, x):
        logits = x.half().repeat(1, 6)
        return logits.float().log_softmax(1)[:, 0].mean() + logits[0, 0]


def with_half_logits(width):
    return stack(depth=12)(width).append(HalfHead())


def test_logits_whose_place_is_held_need_less_room_to_spare(sim, monkeypatch):
    monkeypatch.setattr(SimulatedGpu, "remap_s", lambda _, nbytes: nbytes * 1e-10)
    held = sim.same(with_half_logits, budget=50 * 32 * 1024, count=3)
    monkeypatch.setattr(planner, "spacers_for", lambda _: {})
    unheld = sim.same(with_half_logits, budget=50 * 32 * 1024, count=3)
    assert held.last.kept_bytes > unheld.last.kept_bytes


@pytest.mark.parametrize("fits", [True, False], ids=["with room", "without"])
def test_half_precision_logits_are_made_beyond_the_room_of_their_copies(sim, monkeypatch, fits):
    def allocate(gpu, nbytes, original=SimulatedGpu.allocate):
        taken.append(nbytes)
        return original(gpu, nbytes if fits or nbytes != 2 * large else gpu.capacity // 1000)

    taken, large = [], 6 * sim.rows * sim.width * 4
    monkeypatch.setattr(SimulatedGpu, "allocate", allocate)
    monkeypatch.setattr(SimulatedGpu, "remap_s", lambda _, nbytes: nbytes * 1e-9)
    run = sim.same(with_half_logits, budget=50 * 32 * 1024)
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)
    assert taken.count(2 * large) == run.states.count("planned")


def test_a_planned_backward_pass_recovers_when_memory_runs_out(rig):
    def step(run):
        loss = run.model(run.batch()).sum()
        extra = run.filling() if run.index == 4 else []
        loss.backward()
        del extra
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    run = rig.same(stack(depth=12), step, share=0.5, count=6, recompute=False)
    assert [summary.fallbacks for summary in run.summaries[3:5]] == [0, 1]


def test_memory_that_the_user_takes_later_is_planned_around(rig):
    def step(run):
        if run.index == 4:
            run.hoard = run.batch(4)
        return plain_step(run)

    run = rig.same(stack(depth=12), step, count=7)
    assert run.last.kept_bytes < run.summaries[3].kept_bytes
    assert (run.last.observed_steps, run.last.fallbacks) == (2, 0)


def wide_loss(run):
    loss = run.model(run.batch()).repeat(1, 6).softmax(1).square().mean()
    loss.backward()
    run.optimizer.step()
    run.optimizer.zero_grad()
    return loss


def inference(run):
    with torch.no_grad():
        return run.model(run.batch()).sum()


@pytest.mark.parametrize(("step", "tensors"), [(plain_step, 4), (inference, 4), (wide_loss, 9)])
def test_a_budget_that_cannot_be_met_names_one_that_can(rig, step, tensors):
    run = rig.start(stack(), None, 1)
    with rig.session() as gpu:
        budget = tensors * run.batch().nbytes
        with (
            place(run.model, budget, optimizer=run.optimizer, device=gpu),
            pytest.raises(BudgetError, match="the least budget that works is") as caught,
        ):
            run.steps(step, 1)
    least = caught.value.least_bytes
    del run, caught
    run = rig.same(stack(), step, budget=least)
    assert run.peak > 0.7 * least


def test_the_least_budget_has_room_for_results_that_hide_their_tensors(sim):
    class Caching(nn.Sequential):
        def forward(self, x):
            cache = types.SimpleNamespace(layers=[])
            for block in self:
                cache.layers.append(x := block(x))
            return x, cache

    def step(run):
        output, run.cache = run.model(run.batch())
        (loss := output.square().mean()).backward()
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    def build(width):
        return Caching(*stack()(width))

    with pytest.raises(BudgetError) as caught, sim.placed(build, 200_000) as run:
        run.steps(step, 1)
    least = caught.value.least_bytes
    del run, caught
    assert sim.same(build, step, budget=least).peak > 0.7 * least


def test_the_sizes_in_a_dataclass_tell_steps_apart(sim):
    @dataclasses.dataclass
    class Batch:
        x: torch.Tensor
        itself: object = None

    class Unpacking(nn.Sequential):
        def forward(self, batch):
            return super().forward(batch.x)

    def step(run):
        batch = Batch(run.batch(1 if run.index == 2 else 0.25))
        batch.itself = batch
        (loss := run.model(batch).square().mean()).backward()
        batch.itself = None
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    run = sim.same(lambda width: Unpacking(*stack()(width)), step, budget=sim.budget(stack(), 0.6))
    assert run.states[1:4] == ["fits", "observing", "fits"]


def test_a_budget_below_what_cannot_move_is_refused_before_anything_moves(sim):
    model = stack()(32)
    model.register_buffer("table", torch.zeros(1 << 16))
    with sim.session() as gpu, pytest.raises(BudgetError) as caught:
        place(model, "100KiB", device=gpu)
    assert caught.value.least_bytes > model.table.nbytes
    assert (gpu.peak, gpu.pins) == (0, 0)


def test_too_little_host_memory_is_reported_first(sim, monkeypatch):
    run = sim.start(stack(), None, 1)
    monkeypatch.setattr(errors, "free_host_bytes", lambda: run.weight_bytes)
    with sim.session() as gpu, pytest.raises(cowatt.MachineError, match="of host memory"):
        place(run.model, run.weight_bytes, optimizer=run.optimizer, device=gpu)
    assert (gpu.peak, gpu.pins) == (0, 0)
    assert "forward" not in vars(run.model)
