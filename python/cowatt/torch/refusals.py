"""What placement cannot work with, said before anything goes wrong."""

from collections.abc import Sequence

import torch
from torch.nn.parallel import DataParallel, DistributedDataParallel

from cowatt.errors import InputError


def _raise_compiled() -> None:
    raise InputError(
        "placement does not work with torch.compile, which hides the operators that it follows",
        "place the model uncompiled, or give the compiler an activation_memory_budget instead",
    )


# The compiler would make an error of its own of this one.
_refuse_compiled = torch._disable_dynamo(_raise_compiled)


def _refuse_parallel() -> None:
    raise InputError(
        "placement does not work with DistributedDataParallel, DataParallel or sharded parameters",
        "place a model that runs on one GPU",
    )


def refuse_model(model: object, optimizers: Sequence[object]) -> None:
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"a {type(model).__name__} is not a model", "give a torch.nn.Module")
    for optimizer in optimizers:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise InputError(
                f"a {type(optimizer).__name__} is not an optimizer", "give a torch.optim.Optimizer"
            )
    for part in model.modules():
        if hasattr(part, "_orig_mod") or part._compiled_call_impl is not None:
            _refuse_compiled()
        if isinstance(part, (DataParallel, DistributedDataParallel)):
            _refuse_parallel()
        if isinstance(part, torch.jit.ScriptModule):
            raise InputError("placement does not work with TorchScript", "place the plain model")
    for parameter in model.parameters():
        if hasattr(parameter, "device_mesh"):
            _refuse_parallel()
        if torch.nn.parameter.is_lazy(parameter):
            raise InputError(
                "a lazy parameter has no size yet", "call the model once, then place it"
            )


def refuse_compiling() -> None:
    if torch.compiler.is_compiling() or torch._C._dynamo.eval_frame.get_eval_frame_callback():
        _refuse_compiled()


def refuse_call() -> None:
    if DistributedDataParallel._active_ddp_module is not None:
        _refuse_parallel()
    if torch._C._are_functorch_transforms_active():
        raise InputError(
            "placement does not work under torch.func's transforms, such as grad and vmap",
            "call remove() on the placement first, or use torch.autograd.grad",
        )
    if torch._C._autograd._top_saved_tensors_default_hooks(False) is not None:
        raise InputError(
            "the placed model is called under a checkpoint or other hooks on saved tensors",
            "take those away: placement does their job",
        )
