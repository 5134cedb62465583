"""What is promised beside speed under a budget. Each returns its figures and whether they hold."""

import copy
import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from machines import Machine
from models import Job, job_named, llama, weight_bytes
from rivals import SETTLING_STEPS, placement_of, settle

import cowatt.torch
from cowatt._core.placement import bytes_text

# The times of a placed step and of a plain one.
Pair = tuple[float, float]


class Claim(NamedTuple):
    text: str
    # Nothing if it could not be tried.
    holds: bool | None


def activation_bytes(machine: Machine, job: Job) -> int:
    """The uncapped peak, less parameters, gradients and optimizer state."""
    job.step()
    machine.tidy()
    job.step()
    return machine.device.memory().peak - job.lasting_bytes()


def new_job(machine: Machine, name: str) -> Job:
    machine.tidy()
    return job_named(name, machine.device.torch_device, machine.tiny)


@contextmanager
def _deterministic() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def same_losses(machine: Machine, name: str, shares: list[int], steps: int) -> Claim:
    texts, holds = [], True
    with _deterministic():
        job = new_job(machine, name)
        expected = [job.step() for _ in range(steps)]
        activations = activation_bytes(machine, job)
        for share in shares:
            del job
            job = new_job(machine, name)
            with placement_of(machine, job, job.budget(activations, share)) as placement:
                same = sum(job.step() == loss for loss in expected)
                state = placement.summary().state
            del placement
            texts.append(f"{same} at {share}% ({state})")
            holds &= same == steps and state == "planned"
    return Claim(f"{name}: of {steps} losses, the same bit for bit are {', '.join(texts)}", holds)


def _pairs(machine: Machine, placed: Job, plain: Job, window_s: float) -> list[Pair]:
    """Neighbouring steps, so that a change in the host's or the GPU's speed hits both."""
    pairs: list[Pair] = []
    with placement_of(machine, placed, None):
        for job in (placed, plain) * 3:
            job.step()
        end_s = machine.now_s() + window_s
        while machine.now_s() < end_s:
            times_s = [machine.seconds(job.step) for job in (placed, plain, plain, placed)]
            pairs += [(times_s[0], times_s[1]), (times_s[3], times_s[2])]
    return pairs


def overhead(machine: Machine, name: str, window_s: float) -> Claim:
    """Between twins, each of which is the placed one for that long."""
    if machine.tiny:
        return Claim(f"{name}: the overhead is the host's, which is not simulated", None)
    one, other = new_job(machine, name), new_job(machine, name)
    pairs = _pairs(machine, one, other, window_s) + _pairs(machine, other, one, window_s)
    # The median bears a busy host, and the mean shows a cost that only some steps have.
    median = statistics.median(placed_s / plain_s - 1 for placed_s, plain_s in pairs)
    usual_s = statistics.mean(plain_s for _, plain_s in pairs)
    shares = [(placed_s - plain_s) / usual_s for placed_s, plain_s in pairs]
    mean, margin = statistics.mean(shares), 2 * statistics.stdev(shares) / math.sqrt(len(pairs))
    text = f"{name}: {median:+.1%} when the model fits (target under 2%), as the median of "
    text += f"{len(pairs)} pairs; their mean is {mean:+.1%} +- {margin:.1%}"
    return Claim(text, max(median, mean - margin) < 0.02)


def settling(machine: Machine, name: str) -> Claim:
    """The batch doubles, and then shrinks by a quarter. Both sizes are new and need a plan."""
    job, counts, states = new_job(machine, name), [], set()
    job.batch = full = max(job.batch, 4)
    budget = job.budget(activation_bytes(machine, job), 50)
    job.batch = full // 2
    with placement_of(machine, job, budget) as placement:
        settle(placement, job.step)
        for job.batch in (full, full * 3 // 4):
            counts.append(settle(placement, job.step, quiet_steps=8))
            states.add(placement.summary().state)
    text = f"{name}: the last plan holds from step {counts[0]} after a larger batch, and from step "
    text += f"{counts[1]} after a smaller (target 5; {', '.join(sorted(states))})"
    return Claim(text, max(counts) <= 5 and states == {"planned"})


def inference(machine: Machine) -> Claim:
    machine.tidy()
    device = machine.device.torch_device
    model = llama(device, machine.tiny).model.eval()
    tokens = torch.randint(64, (1, 4 if machine.tiny else 512), device=device)
    with torch.no_grad():
        expected = model(tokens).logits
        budget = weight_bytes(model) // 2 + machine.device.memory().peak - weight_bytes(model)
        budget += machine.device.slack(budget)
        rival = None if machine.tiny else copy.deepcopy(model.cpu())
        with cowatt.torch.place(model, budget, device=machine.device) as placement:
            machine.reset_peaks()
            same = all(torch.equal(model(tokens).logits, expected) for _ in range(SETTLING_STEPS))
            settle(placement, lambda: model(tokens))
            step_s, peak = machine.mean_s(lambda: model(tokens)), machine.peak_reserved()
        model.cpu()
        text = f"inference: {step_s * 1000:.4g} ms, peak {bytes_text(peak)} of {bytes_text(budget)}"
        text += ", same logits" if same else ", OTHER LOGITS"
        if rival is None:
            return Claim(
                f"{text}; accelerate needs a GPU", None if same and peak <= budget else False
            )
        # Only this rival needs it.
        import accelerate

        machine.tidy()
        memory: dict[Any, int] = {device.index: budget, "cpu": 1 << 40}
        places = accelerate.infer_auto_device_map(
            rival, memory, no_split_module_classes=["LlamaDecoderLayer"]
        )
        rival = accelerate.dispatch_model(rival, places, main_device=device.index)
        rival(tokens)
        ratio = machine.mean_s(lambda: rival(tokens)) / step_s
    text += f"; {ratio:.2f}x as fast as accelerate's offload (target 1.2x)"
    text += f", whose peak is {bytes_text(machine.peak_reserved())}"
    return Claim(text, same and peak <= budget and ratio >= 1.2)


def twice_the_budget(machine: Machine) -> Claim:
    def fresh() -> Job:
        machine.tidy()
        torch.manual_seed(0)
        return llama(machine.device.torch_device, machine.tiny, 1, 512)

    with _deterministic():
        job = fresh()
        expected = [job.step() for _ in range(SETTLING_STEPS)]
        plain_s, budget = machine.seconds(job.step), 3 * weight_bytes(job.model) // 2
        del job
        job = fresh()
        job.model.cpu()
        with placement_of(machine, job, budget):
            same = [job.step() for _ in range(SETTLING_STEPS)] == expected
            step_s, peak = machine.seconds(job.step), machine.peak_reserved()
    text = f"weights and AdamW state of twice {bytes_text(budget)}: peak {bytes_text(peak)}, "
    text += f"{step_s * 1000:.4g} ms against {plain_s * 1000:.4g} ms uncapped, "
    return Claim(text + ("same losses" if same else "OTHER LOSSES"), same and peak <= budget)
