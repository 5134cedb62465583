"""The ways in which offloading and recomputation go wrong."""

import copy
import gc

import pytest
import torch
from rig import Block, plain_step, planned, stack, update, using
from torch import nn

import cowatt
from cowatt.torch import SimulatedGpu

# Speeds at which the simulated GPU's plans do only the one or the other.
OFFLOAD = {"recompute": False}
RECOMPUTE = {"link_bytes_per_s": 1e8}
# Only a few modules are looked at.
SPARSE = {"link_bytes_per_s": 2e10, "sparse": True}
all_ways = pytest.mark.parametrize(
    "way", [OFFLOAD, RECOMPUTE, SPARSE], ids=["offload", "recompute", "sparse"]
)


@pytest.mark.parametrize("skipped", ["_out", "_in"])
def test_a_missing_wait_would_show(sim, monkeypatch, skipped):
    wait = SimulatedGpu.wait
    with (
        pytest.raises(AssertionError),
        sim.placed(stack(), sim.budget(stack(), 0.5), **OFFLOAD) as run,
    ):
        run.steps(plain_step, 3)
        monkeypatch.setattr(
            SimulatedGpu,
            "wait",
            lambda gpu, copy: None if copy.link is getattr(gpu, skipped) else wait(gpu, copy),
        )
        loss = plain_step(run)
        monkeypatch.undo()
        run.gpu.synchronize()
    assert loss.isfinite()
    assert any(p.isnan().any() for p in run.model.parameters())


@all_ways
def test_strides_offsets_and_broadcasts_survive(rig, way):
    def twisted(x):
        turned = (x.t() * 2).sin().t()
        halves = x[:, 1::2].cos().repeat_interleave(2, 1)
        return turned * halves * x[3:4].expand_as(x)

    planned(rig.same(stack(using(twisted), depth=5), **way))


def test_views_of_one_storage_cross_the_link_once(sim):
    def quarters(x):
        a, b, c, d = x.chunk(4, 1)
        return (a * b * (c * d)).repeat(1, 4)

    build = stack(using(quarters))
    run = sim.unplaced(build)
    with sim.placed(build, sim.budget(build, 0.5), **OFFLOAD) as placed:
        placed.steps(plain_step, 3)
        before = placed.gpu.bytes_out
        placed.steps(plain_step, 1)
        assert placed.gpu.bytes_out - before == planned(placed).last.offloaded_bytes
    assert placed.last.offloaded_bytes < run.peak - 0.85 * placed.budget
    planned(sim.same(build, **RECOMPUTE))


def test_weights_are_not_copied_as_activations(sim):
    build = stack(depth=12)
    run = planned(sim.same(build, rows=1 / 4, **OFFLOAD))
    activation = run.rows * sim.width * 4
    assert run.last.weights_away_bytes == 0
    # A weight is half the size of an activation, and all twelve blocks have two.
    assert (run.last.kept_bytes + run.last.offloaded_bytes) == 12 * 4 * activation


def test_host_memory_is_pinned_once_and_not_doubled(sim):
    # Just over a power of two.
    build, rows = stack(depth=12), 260 / 256
    with sim.placed(build, sim.budget(build, 0.4, rows=rows), rows=rows, **OFFLOAD) as run:
        run.steps(plain_step, 6)
        pins = run.gpu.pins
        run.steps(plain_step, 3)
        assert run.gpu.pins == pins
        assert run.last.offloaded_bytes <= run.gpu.pinned_bytes < 1.25 * run.last.offloaded_bytes
    assert run.gpu.pinned_bytes == 0


@all_ways
def test_tied_weights(rig, way):
    def tied(width):
        model = stack()(width)
        for block in model[1:]:
            block.up.weight = model[0].up.weight
        return model

    run = planned(rig.same(tied, **way))
    assert run.model[5].up.weight is run.model[0].up.weight


@pytest.mark.parametrize("inside", [False, True], ids=["backward after", "backward inside"])
def test_autocast_and_its_cached_weights(rig, inside):
    def twice(width):
        blocks = [
            Block(width, using(lambda x: x.float().softmax(1) @ x[:width].float())(0))
            for _ in range(4)
        ]
        return nn.Sequential(*blocks, *blocks)

    def step(run):
        with torch.autocast(rig.device, torch.bfloat16):
            loss = run.model(run.batch()).square().mean()
            if inside:
                loss.backward()
        if not inside:
            loss.backward()
        return update(run, loss)

    planned(rig.same(twice, step, **RECOMPUTE))


def test_a_rerun_is_not_cast_by_an_autocast_that_is_on_only_in_the_backward_pass(rig):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        with torch.autocast(rig.device, torch.bfloat16):
            loss.backward()
        return update(run, loss)

    planned(rig.same(stack(depth=12), step, share=0.35, **RECOMPUTE))


@all_ways
def test_operators_in_place(rig, way):
    def in_place(x):
        early = x.tanh()
        x[:, :3] += 1
        return x.mul_(0.5).add_(early).relu_() * early

    planned(rig.same(stack(using(in_place)), **way))


@pytest.mark.parametrize(
    "change", [torch.Tensor.tanh_, lambda y: y.cumsum_(1)], ids=["rerun", "not"]
)
def test_a_rerun_gets_the_contents_from_before_they_were_overwritten(rig, change):
    def overwrite(x):
        y = x.sin()
        before = y + 1
        return before.cos() + change(y).cos()

    run = planned(rig.same(stack(using(overwrite), depth=12), share=0.25, link_bytes_per_s=1e10))
    assert run.reruns >= {"sin", "add"}


@all_ways
@pytest.mark.parametrize("steps", [0, 3], ids=["observed", "planned"])
def test_a_saved_tensor_that_was_changed_in_place_is_an_error(rig, way, steps):
    def spoil(x):
        y = x.exp()
        return y.mul_(2) if spoiling else y * 2

    build, spoiling = stack(using(spoil)), False
    with rig.placed(build, rig.budget(build, 0.5), **way) as run:
        run.steps(plain_step, steps)
        spoiling = True
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            plain_step(run)


def test_so_is_one_that_would_be_recomputed_and_is_changed_after_the_model(sim):
    def keep(x):
        y = x.tanh()
        kept.extend([y] * keeping)
        return y

    build, kept, keeping = stack(using(keep)), [], False
    with sim.placed(build, sim.budget(build, 0.55), **RECOMPUTE) as run:
        run.steps(plain_step, 3)
        assert "tanh" in run.reruns
        keeping = True
        loss = run.model(run.batch()).sum()
        del kept[:3], kept[1:]
        kept[0].detach().zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_module_that_is_copied_in_mid_call_runs_its_own_weights(rig):
    class Taught(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.student, self.teachers = stack()(width), []

        def forward(self, x):
            self.teachers = self.teachers or [copy.deepcopy(self.student[0])]
            with torch.no_grad():
                target = self.teachers[0](x)
            return self.student(x) - target

    planned(rig.same(Taught))


def test_a_weight_that_was_changed_before_the_backward_pass_is_an_error(rig):
    with rig.placed(stack(), rig.budget(stack(), 0.5)) as run:
        run.steps(plain_step, 3)
        loss = run.model(run.batch()).sum()
        with torch.no_grad():
            run.model[2].up.weight.mul_(2)
        with pytest.raises((RuntimeError, cowatt.InputError), match=r"in ?place"):
            loss.backward()


def shifted(width):
    class Shift(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("shift", torch.ones(width))

        def forward(self, x):
            return (x + self.shift).sin() * x

    return Shift()


@pytest.mark.parametrize(
    "change",
    [
        lambda block: block.inner.shift.add_(1),
        lambda block: block.inner.shift.data.add_(1),
        lambda block: block.up.weight.data.mul_(0.9),
    ],
    ids=["buffer", "buffer through data", "weight through data"],
)
def test_the_input_of_a_rerun_may_change_before_every_backward_pass(rig, change):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        for block in run.model:
            change(block)
        loss.backward()
        return update(run, loss)

    planned(rig.same(stack(shifted), step, share=0.4, **RECOMPUTE))


def test_if_it_changes_unforeseen_that_is_an_error_and_not_a_wrong_gradient(sim):
    with sim.placed(stack(shifted), sim.budget(stack(shifted), 0.6), **RECOMPUTE) as run:
        run.steps(plain_step, 3)
        loss = run.model(run.batch()).sum()
        for block in run.model:
            block.inner.shift += 1
        with pytest.raises(cowatt.InputError, match="recompute=False"):
            loss.backward()


def test_a_new_operator_may_overwrite_the_input_of_a_rerun(rig):
    def step(run):
        def bump(*_):
            for block in run.model:
                block.inner.shift += 1

        if run.index == 3:
            run.hook = run.model[-1].register_forward_hook(bump)
        loss = plain_step(run)
        if run.index == 3:
            run.hook.remove()
        return loss

    assert rig.same(stack(shifted), step, **RECOMPUTE).last.fallbacks == 1


def test_a_write_that_no_operator_shows_is_not_lost_to_a_rerun(rig):
    def extension(x):
        y = x * 2
        with torch._C._DisableTorchDispatch():
            y.data.neg_()
        return y * x.sin()

    planned(rig.same(stack(using(extension)), share=0.5, **RECOMPUTE))


def test_observing_does_not_change_the_formulas_of_the_backward_pass():
    def gradient():
        x = torch.linspace(0.5, 1.5, 256).view(16, 16).requires_grad_()
        return torch.autograd.grad(model(x).sin().sum(), x)[0]

    model = using(lambda x: x.prod(0) + x.cumprod(1))(16)
    expected = gradient()
    # Not entered, as the simulated GPU is a dispatch mode itself.
    with cowatt.torch.place(model, device=SimulatedGpu()):
        assert torch.equal(gradient(), expected)


def test_a_number_that_changes_from_step_to_step_is_taken_from_this_one(rig):
    def step(run):
        nonlocal scale
        scale = 1 + run.index
        return plain_step(run)

    scale = 1
    planned(rig.same(stack(using(lambda x: (x * scale).sin() * x)), step, **RECOMPUTE))


@pytest.mark.parametrize(
    ("inner", "operators"),
    [
        (lambda _: nn.Sequential(nn.Dropout(0.3), nn.GELU()), {"bernoulli_", "native_dropout"}),
        (
            lambda width: nn.Sequential(nn.BatchNorm1d(width), nn.ReLU(inplace=True)),
            {"native_batch_norm", "cudnn_batch_norm"},
        ),
    ],
    ids=["dropout", "batch norm"],
)
def test_reruns_leave_the_generator_and_running_statistics_alone(rig, inner, operators):
    run = planned(rig.same(stack(inner, depth=12), share=0.4, **RECOMPUTE))
    assert run.reruns & operators


def test_an_operator_that_is_retried_for_lack_of_memory_draws_the_same_numbers(sim):
    def spike(x):
        return x * torch.rand(16, *x.shape).amax(0)

    sim.same(stack(using(spike)), budget=24 * 32 * 1024, count=2)


@all_ways
@pytest.mark.parametrize("always", [True, False], ids=["in every step", "once"])
def test_a_second_backward(rig, way, always):
    def step(run):
        output = run.model(run.batch())
        if always or run.index == 3:
            output.mean().backward(retain_graph=True)
        (loss := output.square().mean()).backward()
        return update(run, loss)

    rig.same(stack(), step, budget=rig.budget(stack(), 0.6), **way)


def test_a_gradient_of_a_gradient(rig):
    def step(run):
        batch = run.batch().requires_grad_()
        (slope,) = torch.autograd.grad(run.model(batch).square().sum(), batch, create_graph=True)
        (loss := slope.square().mean()).backward()
        return update(run, loss)

    run = rig.same(stack(using(torch.tanh), depth=6), step, share=1.1, count=3)
    assert run.summaries[0].host_bytes > 0


@all_ways
def test_gradient_accumulation(rig, way):
    def step(run):
        (loss := run.model(run.batch()).square().mean()).backward()
        return update(run, loss) if run.index % 3 == 2 else loss

    build = stack(depth=12)
    run = planned(
        rig.same(build, step, budget=rig.budget(build, 0.5, rows=0.25), rows=0.25, count=9, **way)
    )
    assert run.last.observed_steps == 2
    assert run.summaries[5].plans == run.last.plans


@all_ways
def test_two_calls_before_one_backward(rig, way):
    def step(run):
        first = run.model(run.batch())
        (loss := (run.model(first.tanh()) * first).mean()).backward()
        return update(run, loss)

    assert planned(rig.same(stack(depth=4), step, **way)).last.steps == 5


def test_calls_that_never_get_a_backward(rig):
    def step(run):
        if run.index % 3 == 1:
            run.kept_bytes = run.model(run.batch())
        if run.index % 3 == 2:
            run.model(run.batch())
            run.kept_bytes = None
        return plain_step(run)

    rig.same(stack(), step, budget=rig.budget(stack(), 0.6), count=7)


@all_ways
def test_lengths_that_change_in_every_step_share_the_plan_of_the_longest(rig, way):
    shares = [0.8, 1.0, 0.9, 1.0, 0.7, 0.95, 0.1, 0.85, 0.6]

    def step(run):
        (loss := run.model(run.batch(shares[run.index])).square().mean()).backward()
        return update(run, loss)

    run = rig.same(stack(), step, budget=rig.budget(stack(), 0.5), count=len(shares), **way)
    assert run.states[4:] == ["planned"] * 5
    assert (run.last.observed_steps, run.last.fallbacks) == (3, 0)


@all_ways
def test_a_change_in_the_order_of_operators_falls_back_and_is_learnt_if_it_lasts(rig, way):
    def step(run):
        nonlocal other
        other = run.index == 3 or run.index >= 6
        return plain_step(run)

    other = False
    build = stack(using(lambda x: x.sin() * x if other else x.cos()))
    run = rig.same(build, step, count=11, **way)
    assert [summary.fallbacks for summary in run.summaries[2:6]] == [0, 1, 1, 1]
    assert "order of operators" in run.placement.explain()
    assert run.summaries[-2].fallbacks == run.last.fallbacks
    assert run.last.state == "planned"


@pytest.mark.parametrize(("most", "reason"), [(1.1, "a tensor grew"), (5, "memory ran out")])
def test_sizes_that_depend_on_the_data(rig, most, reason):
    def pad(x):
        return nn.functional.pad(x, (0, 0, 0, int((growth - 1) * len(x)))).sin()[: len(x)]

    def step(run):
        nonlocal growth
        growth = most if run.index == 3 else 1
        return plain_step(run)

    growth = 1
    run = rig.same(lambda width: stack(depth=12)(width).append(using(pad)(width)), step, **OFFLOAD)
    assert run.last.fallbacks == 1
    assert reason in run.placement.explain() or rig.device == "cuda"


def test_a_tensor_that_the_user_keeps_and_changes_is_not_copied_too_early(rig):
    def keep(x):
        y = x.exp()
        if keeping:
            kept.append(y.data)
        return y

    def step(run):
        nonlocal keeping
        keeping = run.index == 3
        loss = run.model(run.batch()).square().mean()
        while kept:
            kept.pop().mul_(2)
        loss.backward()
        return update(run, loss)

    kept, keeping = [], False
    rig.same(stack(using(keep)), step, share=0.65, **OFFLOAD)


def test_a_slow_host_leaves_the_modules_with_nothing_to_do_untouched(rig):
    def look(x):
        seen.append(torch._C._len_torch_dispatch_stack() > (rig.device == "cpu"))
        return x.cumsum(1)

    seen, build = [], stack(using(look), depth=12)
    run = planned(rig.same(build, share=0.75, **SPARSE))
    assert not any("forward" in vars(module) for module in run.model.modules())
    assert sum(seen[-12:]) < 8
    if run.gpu:
        dense = rig.same(build, share=0.75, **{**SPARSE, "sparse": False})
        assert all(seen[-12:])
        assert run.last.step_s == pytest.approx(dense.last.step_s, rel=0.02)


def test_after_a_surprise_every_operator_is_looked_at(sim):
    def step(run):
        nonlocal longer
        longer = run.index == 3
        return plain_step(run)

    longer = False
    build = stack(using(lambda x: x.cumsum(1).sin().cos() if longer else x.cumsum(1)), depth=12)
    run = sim.same(build, step, count=6, **SPARSE)
    assert (run.last.state, run.last.fallbacks) == ("planned", 1)
    assert not run.placement._director._guide.entries[0].script.sparse


@all_ways
def test_an_unforeseen_second_call_finds_room(rig, way):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        if run.index == 3:
            loss = loss + run.model(run.batch(7)).mean()
        loss.backward()
        return update(run, loss)

    build = stack(depth=12)
    # Unplaced, the second call would take over 50 GiB of a real GPU at the usual size.
    budget = rig.budget(build, 0.9, rows=1 / 4)
    assert rig.same(build, step, budget=budget, rows=1 / 4, **way).last.fallbacks == 1


@all_ways
def test_a_tensor_that_is_saved_before_it_is_written_is_in_the_plan(rig, way):
    planned(rig.same(stack(lambda _: nn.RReLU()), **way))


def test_a_rerun_does_not_hold_the_large_statistics_of_instance_norm(sim):
    def norm(width):
        inner = nn.InstanceNorm1d(8, affine=True, track_running_stats=True)
        return nn.Sequential(nn.Unflatten(0, (-1, 8)), inner, nn.Flatten(0, 1))

    assert "native_batch_norm" in planned(sim.same(stack(norm), budget=900_000)).reruns


def test_an_unseen_change_in_place_parts_a_tensor_from_its_recipe(rig):
    def bump(x):
        if bumping:
            x.detach().add_(1)
        return x

    def step(run):
        nonlocal bumping
        bumping = run.index == 3
        return plain_step(run)

    bumping = False
    build = stack(lambda width: nn.Sequential(nn.GELU(), using(bump)(width)), depth=12)
    assert rig.same(build, step, **{**SPARSE, **RECOMPUTE}).last.fallbacks == 1


class Wrapped(torch.Tensor):
    """As quantisation libraries make them: it has no storage of its own."""

    @staticmethod
    def __new__(cls, inner):
        return cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype, device=inner.device)

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        result = func(*(a.inner if isinstance(a, cls) else a for a in args), **kwargs or {})
        return cls(result) if func is torch.ops.aten.detach.default else result

    __torch_function__ = torch._C._disabled_torch_function_impl


@all_ways
def test_a_saved_tensor_of_a_subclass_stays_one(rig, way):
    planned(rig.same(stack(using(lambda x: x * Wrapped(x.detach()[:1].cos()))), **way))


class Fault(torch.autograd.Function):
    where = None

    @staticmethod
    def forward(_context, x):
        if Fault.where == "forward":
            raise KeyboardInterrupt
        return x.clone()

    @staticmethod
    def backward(_context, gradient):
        if Fault.where == "backward":
            raise ZeroDivisionError
        return gradient


@all_ways
@pytest.mark.parametrize("where", ["forward", "backward"])
@pytest.mark.parametrize("index", [0, 3], ids=["observed", "planned"])
def test_an_exception_in_mid_step(rig, way, where, index):
    def faulty(width):
        model = stack()(width)
        return model.insert(5, using(Fault.apply)(width))

    def step(run):
        if run.index == index and Fault.where is None and failing:
            Fault.where = where
            with pytest.raises((KeyboardInterrupt, ZeroDivisionError)):
                plain_step(run)
            Fault.where = None
            run.optimizer.zero_grad()
            gc.collect(1)
            assert torch._C._autograd._top_saved_tensors_default_hooks(False) is None
        return plain_step(run)

    failing = False
    budget = rig.budget(faulty, 0.5)
    failing = True
    planned(rig.same(faulty, step, budget=budget, **way))
