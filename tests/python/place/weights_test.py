"""Models that are larger than the budget."""

import copy
import gc
import io
import weakref

import pytest
import torch
from rig import bits, plain_step, stack
from torch import nn

ROWS = 1 / 32
BUILD = stack(depth=16)


def weight_bytes(rig):
    return 2 * 16 * 4 * rig.width**2


def budget_for(rig, factor):
    """In sizes of the large weights. The small ones stay, with their gradients and state."""
    return int(factor * weight_bytes(rig)) + rig.overhead + 16 * 4 * 4 * 4 * rig.width


def infer(mode):
    def step(run):
        with mode():
            return run.model(run.batch())

    return step


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_inference_with_half_of_the_weights(rig, mode):
    run = rig.same(BUILD, infer(mode), budget=0.6 * weight_bytes(rig) + rig.overhead, rows=ROWS)
    assert run.states[2:] == ["planned"] * 3
    assert 0.35 < run.last.weights_away_bytes / weight_bytes(rig) < 0.7


def test_streamed_weights_come_in_once_behind_the_kernels_and_never_go_out(sim):
    step = infer(torch.no_grad)
    compute_s = sim.unplaced(BUILD, step, 1, rows=ROWS).gpu.now_s
    link = 0.6 * weight_bytes(sim) / compute_s
    with sim.placed(BUILD, 0.6 * weight_bytes(sim), rows=ROWS, link_bytes_per_s=link) as run:
        run.steps(step, 4)
        gpu, before = run.gpu, (run.gpu.bytes_in, run.gpu.bytes_out, run.gpu.bytes_direct)
        run.steps(step, 2)
        moved = (gpu.bytes_in - before[0], gpu.bytes_out - before[1], gpu.bytes_direct - before[2])
    assert moved == (2 * run.last.weights_away_bytes, 0, 0)
    assert run.last.step_s < 1.2 * max(compute_s, run.last.weights_away_bytes / link)


@pytest.mark.parametrize("factor", [2.5, 1.5, 0.8], ids=["state", "twice", "weights"])
def test_training_with_an_unchanged_adamw_loop(rig, factor):
    run = rig.same(BUILD, budget=budget_for(rig, factor), rows=ROWS)
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)
    assert run.last.state_away_bytes > 0
    assert (run.last.gradients_away_bytes > 0) == (factor < 2)
    assert run.last.weights_away_bytes > 0 or factor > 1
    assert run.last.host_bytes < 1.3 * 4 * weight_bytes(rig)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda p: torch.optim.AdamW(p, fused=True),
        lambda p: torch.optim.Adam(p, weight_decay=0.1, amsgrad=True, foreach=False),
        lambda p: torch.optim.SGD(p, 0.01, momentum=0.9, nesterov=True, foreach=True),
        lambda p: torch.optim.SGD(
            [{"params": one, "lr": 0.01 / (1 + i)} for i, one in enumerate(p)]
        ),
        lambda p: torch.optim.Adagrad(p),
    ],
    ids=["fused", "amsgrad", "nesterov", "groups", "adagrad"],
)
def test_other_optimizers(rig, optimizer):
    def step(run):
        if run.index == 0 and run.placement is None:
            # Adagrad has made its state on the CPU.
            run.optimizer.load_state_dict(run.optimizer.state_dict())
        (loss := run.model(run.batch()).square().mean()).backward()
        run.optimizer.step()
        return loss

    rig.same(BUILD, step, budget=budget_for(rig, 1.1), rows=ROWS, optimizer=optimizer, count=4)


def test_an_optimizer_that_is_not_given_is_placed_from_its_first_step(rig):
    def step(run):
        if run.index in (0, 4):
            dropped = weakref.ref(run.optimizer)
            run.optimizer = torch.optim.AdamW(run.model.parameters())
            gc.collect()
            assert run.index == 0 or dropped() is None
        return plain_step(run)

    run = rig.same(BUILD, step, budget=budget_for(rig, 1.5), rows=ROWS, count=7)
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)
    assert run.summaries[3].state_away_bytes > 0 and run.last.state_away_bytes > 0
    assert not run.optimizer._optimizer_step_pre_hooks


def test_the_optimizer_of_another_model_is_left_alone(sim):
    with sim.placed(BUILD, budget_for(sim, 1.5), rows=ROWS):
        other = torch.optim.SGD([nn.Parameter(torch.ones(4))])
        other.step()
        assert not other._optimizer_step_pre_hooks


def test_an_unknown_optimizer_sees_all_parameters_at_once(rig):
    class Normalised(torch.optim.Optimizer):
        def __init__(self, parameters):
            super().__init__(parameters, {})

        @torch.no_grad()
        def step(self):
            parameters = self.param_groups[0]["params"]
            norm = torch.stack([p.grad.norm() for p in parameters]).norm()
            for p in parameters:
                p -= p.grad / norm

    rig.same(BUILD, budget=budget_for(rig, 0.8), rows=ROWS, optimizer=Normalised, count=4)


def test_a_whole_loop_with_scaler_clipping_accumulation_schedule_and_hooks(rig):
    def step(run):
        if run.index == 0:
            run.scaler, run.calls = torch.amp.GradScaler(rig.device), []
            run.schedule = torch.optim.lr_scheduler.ExponentialLR(run.optimizer, 0.5)
            run.optimizer.register_step_pre_hook(
                lambda o, *_: run.calls.append(
                    nn.utils.clip_grad_norm_(o.param_groups[0]["params"], 0.01).item()
                )
            )
        for _ in range(2):
            loss = run.model(run.batch()).square().mean()
            run.scaler.scale(loss).backward()
        run.scaler.step(run.optimizer)
        run.scaler.update()
        run.schedule.step()
        run.optimizer.zero_grad(set_to_none=run.index % 2 == 0)
        return torch.tensor([loss.item(), *run.calls])

    rig.same(BUILD, step, budget=budget_for(rig, 0.9), rows=ROWS, count=4)


def test_a_gradient_that_changes_on_its_way_out_is_sent_again(rig):
    def build(width):
        model = BUILD(width)
        for block in model:
            block.up.bias.register_post_accumulate_grad_hook(
                lambda _, later=block.down.weight: (later.grad.mul_(0.5), None)[1]
            )
        return model

    assert rig.same(build, budget=budget_for(rig, 0.8), rows=ROWS).last.gradients_away_bytes > 0


def test_a_hook_may_write_to_its_gradient_through_data(rig):
    def step(run):
        def clamp(parameter):
            parameter.grad.data.clamp_(-1e-4, 1e-4)

        loss = run.model(run.batch()).square().mean()
        hooks = [p.register_post_accumulate_grad_hook(clamp) for p in run.model.parameters()]
        loss.backward()
        for hook in hooks:
            hook.remove()
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    run = rig.same(BUILD, step, budget=budget_for(rig, 0.8), rows=ROWS)
    assert (run.last.gradients_away_bytes > 0, run.last.fallbacks) == (True, 0)


def test_gradients_that_view_one_buffer_stay_one_with_it(rig):
    def step(run):
        if run.index == 0:
            run.flat = torch.zeros(4, rig.width, rig.width, device=rig.device)
            for block, part in zip(run.model[::4], run.flat, strict=True):
                block.up.weight.grad = part
        run.model(run.batch()).square().mean().backward()
        total = run.flat.sum()
        run.optimizer.step()
        run.optimizer.zero_grad(set_to_none=False)
        return total

    run = rig.same(BUILD, step, budget=budget_for(rig, 1), rows=ROWS, count=4)
    assert run.summaries[2].gradients_away_bytes > 0


def test_a_closure_runs_once(rig):
    def step(run):
        def closure():
            run.optimizer.zero_grad()
            (loss := run.model(run.batch()).square().mean()).backward()
            return loss

        return run.optimizer.step(closure)

    rig.same(BUILD, step, budget=budget_for(rig, 0.8), rows=ROWS, count=4)


def test_weights_that_are_away_can_be_read_and_written_between_steps(rig):
    def step(run):
        if run.index == 2:
            run.file = io.BytesIO()
            torch.save(run.model.state_dict(), run.file)
        if run.index == 4:
            run.file.seek(0)
            run.model.load_state_dict(torch.load(run.file, map_location="cpu", weights_only=True))
        for parameter in run.model.parameters():
            parameter.data.mul_(0.99)
        with torch.no_grad():
            run.model[3](run.batch())
        return plain_step(run)

    # The simulated GPU counts the loaded file as its own.
    assert rig.same(
        BUILD, step, budget=budget_for(rig, 2.2), rows=ROWS, count=6
    ).last.state_away_bytes


def test_a_weight_that_the_forward_pass_changes_is_read_afresh(rig):
    class Decaying(nn.Linear):
        def forward(self, x):
            x = super().forward(x)
            self.weight.mul_(0.9)
            return super().forward(x)

    def build(width):
        return nn.Sequential(*(Decaying(width, width) for _ in range(32)))

    run = rig.same(
        build, infer(torch.no_grad), budget=0.6 * weight_bytes(rig) + rig.overhead, rows=ROWS
    )
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)


def test_a_weight_written_through_data_before_the_backward_pass_is_read_afresh(rig):
    def step(run):
        loss = run.model(run.batch()).square().mean()
        for parameter in run.model.parameters():
            parameter.data.mul_(0.9)
        loss.backward()
        run.optimizer.step()
        run.optimizer.zero_grad()
        return loss

    run = rig.same(BUILD, step, budget=budget_for(rig, 0.5), rows=ROWS, recompute=False)
    assert run.last.weights_away_bytes > 0


def test_tied_and_transposed_weights_stream_too(rig):
    def build(width):
        model = BUILD(width)
        for block in model:
            block.up.weight = nn.Parameter(block.up.weight.detach().t().contiguous().t())
        model[-1].down.weight = model[0].down.weight
        return model

    run = rig.same(build, budget=budget_for(rig, 0.6), rows=ROWS)
    assert run.model[-1].down.weight is run.model[0].down.weight
    assert all(block.up.weight.stride() == (1, rig.width) for block in run.model)


def test_a_weight_with_a_view_in_the_users_hands_stays_one_with_it(rig):
    def step(run):
        if run.index == 0:
            run.views = [block.up.weight.detach() for block in run.model[::4]]
        loss = plain_step(run)
        return loss + sum(view.sum() for view in run.views)

    rig.same(BUILD, step, budget=budget_for(rig, 1.1), rows=ROWS)


def test_training_and_evaluation_take_turns(rig):
    def step(run):
        return infer(torch.inference_mode)(run) if run.index % 2 else plain_step(run)

    run = rig.same(BUILD, step, budget=budget_for(rig, 0.7), rows=ROWS, count=8)
    assert run.states[4:] == ["planned"] * 4


def test_after_removal_training_goes_on_and_nothing_is_left(rig):
    def step(run):
        if run.index == 3 and run.placement:
            run.placement.remove()
            run.budget = 1 << 60
            assert "forward" not in vars(run.model)
            assert not run.optimizer._optimizer_step_pre_hooks
            assert run.placement.summary().host_bytes == 0
        return plain_step(run)

    run = rig.same(BUILD, step, budget=budget_for(rig, 0.8), rows=ROWS)
    assert run.last.steps == 3


def test_a_copy_of_a_placed_model_runs_its_own_weights(rig):
    with rig.placed(stack(depth=2), 16 * rig.budget(stack(depth=2), 1)) as run:
        run.steps(plain_step, 2)
        twin, batch = copy.deepcopy(run.model), run.batch()
        before = bits(twin(batch))
        run.steps(plain_step, 1)
        assert bits(twin(batch)) == before != bits(run.model(batch))


def test_generation_with_a_growing_cache(sim):
    transformers = pytest.importorskip("transformers")

    def build(width):
        sizes = {"intermediate_size": 2 * width, "num_attention_heads": 2, "vocab_size": 64}
        config = transformers.LlamaConfig(num_hidden_layers=3, hidden_size=width, **sizes)
        return transformers.LlamaForCausalLM(config).eval()

    def step(run):
        prompt = torch.randint(3, 64, (1, 8))
        return run.model.generate(prompt, min_new_tokens=12, max_new_tokens=12, pad_token_id=0)

    run = sim.same(build, step, budget=90_000, count=1)
    assert (run.last.state, run.last.steps) == ("planned", 12)
    assert run.last.weights_away_bytes > 0
    assert run.last.observed_steps <= 4


@pytest.mark.parametrize("change", ["the user's tensors", "a new group"])
def test_an_update_that_had_ample_room_is_divided_once_it_has_not(sim, change):
    def step(run):
        (loss := run.model(run.batch()).square().mean()).backward()
        if run.index == 3:
            if change == "a new group":
                run.optimizer.add_param_group({"params": [*run.model[1:].parameters()]})
            else:
                _taken = torch.empty(int(5.5 * weight_bytes(sim)), dtype=torch.uint8)
        run.optimizer.step()
        run.model.zero_grad()
        return loss

    def optimizer(parameters):
        count = 6 if change == "a new group" else None
        return torch.optim.AdamW([*parameters][:count], foreach=True)

    factor = 4 if change == "a new group" else 10
    run = sim.same(BUILD, step, budget=budget_for(sim, factor), rows=ROWS, optimizer=optimizer)
    assert run.states[1:4] == ["fits"] * 3
