"""Takes --gib of GPU memory, and reads and writes all of it in every step."""

import common
import torch

parser = common.options(default_steps=70)
parser.add_argument("--gib", type=float, required=True)
args = common.start(parser)
values = torch.rand(int(args.gib * 2**30) // 4, device=args.device)

for _ in common.steps(args):
    values.sin_()
common.finish(values.mean())
