"""What a user is told, and what is refused."""

import gc
import gzip
import importlib
import inspect
import json
import math
import os
import runpy
import sys
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import numpy
import pytest
import torch
from rig import plain_step, stack
from torch.utils.checkpoint import checkpoint

import cowatt
from cowatt.torch import SimulatedGpu, place

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("budget", ["lots", "12 GiBs", "50%", "", 0, -1, 1.5, 12, True, math.nan])
def test_a_budget_must_be_a_size(budget):
    with pytest.raises(cowatt.InputError):
        place(stack()(4), budget, device=SimulatedGpu())


@pytest.mark.parametrize("budget", [12e6, 12_000_000.5, numpy.int64(12_000_000), "12MB"])
def test_a_budget_may_be_any_kind_of_number(budget):
    with place(stack()(4), budget, device=SimulatedGpu()) as placement:
        assert placement.summary().budget_bytes == 12_000_000


def test_a_budget_beyond_the_gpu_is_refused():
    with pytest.raises(cowatt.MachineError, match=r"1\.00 GiB to give"):
        place(stack()(4), "2GiB", device=SimulatedGpu(capacity=1 << 30))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_does_not_become_the_simulated_one():
    with pytest.raises(cowatt.MachineError, match="no CUDA GPU"):
        place(stack()(4), "1GiB")


@pytest.mark.parametrize(
    ("model", "options", "text"),
    [
        (lambda: print, {}, "not a model"),
        (lambda: stack()(4), {"optimizer": "adam"}, "not an optimizer"),
        (lambda: stack()(4), {"device": "cpu"}, "cannot place on cpu"),
        (lambda: stack()(4), {"device": "gpu"}, "not a device"),
        (lambda: stack()(4).to("meta"), {}, "cannot place on meta"),
        (lambda: torch.nn.LazyLinear(4), {}, "lazy"),
    ],
)
def test_bad_arguments(model, options, text):
    with pytest.raises(cowatt.InputError, match=text):
        place(model(), **options)


def test_a_model_is_placed_once_at_a_time():
    model, gpu = stack()(4), SimulatedGpu()
    with place(model, device=gpu), pytest.raises(cowatt.InputError, match="placed already"):
        place(torch.nn.Sequential(model), device=gpu)
    place(model, device=gpu).remove()


def test_torch_compile_is_refused_before_and_after():
    model = stack(depth=1)(4)
    with pytest.raises(cowatt.InputError, match=r"torch\.compile"):
        place(torch.compile(model, backend="eager"), device=SimulatedGpu())
    with (
        place(model, device=SimulatedGpu()),
        pytest.raises(cowatt.InputError, match=r"torch\.compile"),
    ):
        torch.compile(model, backend="eager")(torch.ones(2, 4))


def test_ddp_is_refused_before_and_after():
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    try:
        model = stack(depth=1)(4)
        parallel = torch.nn.parallel.DistributedDataParallel(model, init_sync=False)
        with pytest.raises(cowatt.InputError, match="DistributedDataParallel"):
            place(parallel, device=SimulatedGpu())
        with (
            place(model, device=SimulatedGpu()),
            pytest.raises(cowatt.InputError, match="DistributedDataParallel"),
        ):
            parallel(torch.ones(2, 4))
    finally:
        torch.distributed.destroy_process_group()


def test_the_transforms_of_torch_func_are_refused(sim):
    with sim.placed(stack(), 1 << 30) as run, pytest.raises(cowatt.InputError, match="vmap"):
        torch.func.grad(lambda x: run.model(x).sum())(run.batch())


@pytest.mark.parametrize("share", [0.8, 2])
def test_a_functional_call_may_stand_in_other_weights(sim, share):
    def step(run):
        if run.index % 4 == 0:
            weights = {name: 2 * p for name, p in run.model.named_parameters()}
            torch.func.functional_call(run.model, weights, run.batch()).mean().backward()
        return plain_step(run)

    sim.same(stack(), step, share=share)


def test_a_checkpoint_around_the_model_is_refused():
    model = stack(depth=1)(4)
    with place(model, device=SimulatedGpu()), pytest.raises(cowatt.InputError, match="checkpoint"):
        checkpoint(model, torch.ones(2, 4), use_reentrant=False)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints_inside_the_model_work(rig, reentrant):
    def build(width):
        model = stack(depth=12)(width)
        for block in model[1::3]:
            block.forward = lambda x, inner=block.forward: checkpoint(
                inner, x, use_reentrant=reentrant
            )
        return model

    run = rig.same(build)
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)


def test_a_second_stream_is_refused(sim, monkeypatch):
    with sim.placed(stack(), 1 << 24) as run:
        run.model[3].register_forward_hook(
            lambda *_: monkeypatch.setattr(run.gpu, "stream", lambda: 1)
        )
        with pytest.raises(cowatt.InputError, match="another CUDA stream"):
            plain_step(run)


def test_the_model_keeps_its_signature_and_its_own_forward():
    model = stack(depth=1)(4)
    own = model.forward = lambda x, scale=2: x * scale
    with place(model, device=SimulatedGpu()):
        assert [*inspect.signature(model.forward).parameters] == ["x", "scale"]
        assert model(torch.ones(1), scale=3).item() == 3
    assert model.forward is own


def test_the_budget_goes_with_the_model(sim):
    with sim.session() as gpu:
        place(stack(depth=1)(4), "64KiB", device=gpu)
        with pytest.raises(torch.OutOfMemoryError):
            torch.ones(1 << 20)
        gc.collect()
        assert torch.ones(1 << 20).all()


def test_the_explanation_labels_its_times(sim):
    text = sim.same(stack(), share=0.5).placement.explain()
    for part in ("follows a plan", "Kept", "Step, predicted", "Step, simulated", "5, of which 2"):
        assert part in text


def test_the_saved_trace_has_the_steps_own_peak(sim, tmp_path):
    peak = sim.unplaced(stack()).peak
    with sim.placed(stack(), 0.6 * peak) as run:
        with pytest.raises(cowatt.InputError, match="no step"):
            run.placement.save_trace(tmp_path / "early.json")
        run.steps(plain_step, 3)
        run.placement.save_trace(tmp_path / "step.json.gz")
    trace = json.loads(gzip.decompress((tmp_path / "step.json.gz").read_bytes()))
    assert trace["format"] == "cowatt-trace"
    uses = {tensor["id"]: [] for tensor in trace["tensors"]}
    for k, kernel in enumerate(trace["kernels"]):
        for tensor in kernel["reads"] + kernel["writes"]:
            uses[tensor].append(k)
    live = [
        sum(
            t["bytes"]
            for t in trace["tensors"]
            if t.get("persistent") or uses[t["id"]][0] <= k <= uses[t["id"]][-1]
        )
        for k in range(len(trace["kernels"]))
    ]
    assert max(live) == pytest.approx(peak, rel=0.03)


def run_script(path, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [os.fspath(path), *arguments])
    monkeypatch.syspath_prepend(path.parent)
    deterministic = torch.are_deterministic_algorithms_enabled()
    try:
        runpy.run_path(os.fspath(path), run_name="__main__")
    except SystemExit as stop:
        return stop.code
    finally:
        torch.use_deterministic_algorithms(deterministic)
    return 0


def test_the_example(monkeypatch, capsys):
    assert run_script(ROOT / "examples/python/place.py", monkeypatch, "--device", "sim") == 0
    output = capsys.readouterr().out
    assert "follows a plan" in output
    assert "The losses are the same." in output


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ("--part losses --share 50 --steps 4", 3),
        ("--part speed settling --model llama --share 50 --rival enough-blocks", 3),
        ("--part turns --model llama --share 50 --window 0", 1),
        ("--part inference large", 1),
    ],
    ids=["real models give the same losses", "speed", "turns", "weights"],
)
def test_the_benchmark(monkeypatch, capsys, arguments, lines):
    status = run_script(ROOT / "bench/torch/place.py", monkeypatch, "--tiny", *arguments.split())
    output = capsys.readouterr().out
    assert (status, output.count("\nmet ")) == (0, lines), output


@pytest.mark.parametrize("turn", [0, 2])
def test_a_rival_that_does_not_keep_fitting_checkpoints_another_block(monkeypatch, turn):
    def submit(work, *arguments):
        answer = Future()
        if work.__name__ == "prepare":
            answer.set_result(max(arguments[1], 3))
        else:
            answer.set_result(next(times_s) if work.__name__ == "turn_s" else None)
        return answer

    monkeypatch.syspath_prepend(ROOT / "bench/torch")
    machines, turns = map(importlib.import_module, ("machines", "turns"))
    times_s = iter([1.0] * turn + [math.inf] + [2.0] * 9)
    with machines.opened(True, 0, energy=False) as machine:
        match = turns.Contest(machine, SimpleNamespace(submit=submit), "llama").match(50, 0)
    assert (match.blocks, match.theirs_s, match.rounds) == (4, 2.0, 2)
