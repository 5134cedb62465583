"""What the PyTorch programs here share: options, repeatable arithmetic and their output."""

import argparse
import os
from collections.abc import Iterator

import torch


def options(default_steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=default_steps, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda")
    return parser


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_deterministic_debug_mode("error")
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.backends.cudnn.benchmark = False
    torch.backends.cuda.enable_cudnn_sdp(False)  # Its gradients vary from run to run.
    torch.manual_seed(args.seed)
    return args


def steps(args: argparse.Namespace) -> Iterator[int]:
    """Counts the steps, and prints about fifty of them once they are done."""
    for step in range(args.steps):
        yield step
        if (step + 1) % max(1, args.steps // 50) == 0:
            if args.device != "cpu":
                torch.cuda.synchronize(args.device)
            print(f"step {step + 1}", flush=True)


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def finish(result: torch.Tensor) -> None:
    print(f"result {result.item():.9g}", flush=True)
    if not result.isfinite():
        raise SystemExit("the result is not finite")
