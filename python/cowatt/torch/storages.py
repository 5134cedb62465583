"""Tensors as views of storages. Nothing here launches a kernel or shows to a dispatch mode."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch

Storage: TypeAlias = torch.UntypedStorage
T = TypeVar("T")

unseen = torch._C._DisableTorchDispatch
_NOTHING = torch.empty(0, device="cpu")
_VIEW_KEY = torch._C.DispatchKey.ADInplaceOrView
_count_modes = torch._C._len_torch_dispatch_stack
_is_excluded = torch._C._dispatch_tls_is_dispatch_key_excluded
_exclude = torch._C._dispatch_tls_set_dispatch_key_excluded
_set_data = vars(torch._C.TensorBase)["data"].__set__
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def quietly(work: Callable[..., T], *args: Any) -> T:
    """As within `unseen`, which takes longer than most of what is done in it."""
    if not _count_modes():
        return work(*args)
    with unseen():
        return work(*args)


class Layout(NamedTuple):
    """Where a tensor lies in its storage."""

    dtype: torch.dtype
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]

    def over(self, storage: Storage) -> torch.Tensor:
        return quietly(_view, storage, *self)


def _view(storage: Storage, dtype: torch.dtype, *where: Any) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *where)


def layout_of(tensor: torch.Tensor) -> Layout:
    return Layout(tensor.dtype, tensor.storage_offset(), tensor.size(), tensor.stride())


def storage_at(address: int, nbytes: int, device: torch.device) -> Storage:
    """It does not own its memory."""
    return torch._C._construct_storage_from_data_pointer(address, device, nbytes)


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its storage and layout say all about it."""
    return (
        type(tensor) in _PLAIN_TYPES
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_conj() or tensor.is_neg())
        and not tensor._is_zerotensor()
    )


def bytes_of(tensor: torch.Tensor) -> int:
    """About, if it is sparse."""
    if tensor.is_sparse or tensor.is_sparse_csr:
        return tensor._nnz() * (tensor.itemsize + torch.int64.itemsize * tensor.dim())
    return tensor.nbytes


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether its elements fill one run of memory, in any order."""
    expected = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.size(), strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def tensors_using(storage: Storage) -> int:
    return torch._C._storage_Use_Count(storage._cdata) - 1


def detached(tensor: torch.Tensor) -> torch.Tensor:
    """A subclass must see it, or its alias would be an empty shell."""
    if type(tensor) in _PLAIN_TYPES:
        return quietly(torch.Tensor.detach, tensor)
    return tensor.detach()


def alias_of(tensor: torch.Tensor) -> torch.Tensor:
    """Shares the tensor's version counter, also from within a dispatch mode."""
    if not _is_excluded(_VIEW_KEY):
        return detached(tensor)
    _exclude(_VIEW_KEY, False)
    try:
        return detached(tensor)
    finally:
        _exclude(_VIEW_KEY, True)


def hollow_out(alias: torch.Tensor) -> torch.Tensor:
    """It keeps its version counter alone."""
    quietly(_set_data, alias, _NOTHING)
    return alias


def rebind(tensor: torch.Tensor, storage: Storage) -> None:
    """Points a dense tensor at a storage that has its contents from the first byte on."""
    with torch.inference_mode(tensor.is_inference()), unseen():
        tensor.data = layout_of(tensor)._replace(offset=0).over(storage)


def tensors_in(*groups: Any) -> list[torch.Tensor]:
    """Among an operator's arguments or results, which nest lists one deep at most."""
    found: list[torch.Tensor] = []
    for group in groups:
        for item in group if isinstance(group, (tuple, list)) else (group,):
            if isinstance(item, torch.Tensor):
                found.append(item)
            elif isinstance(item, (tuple, list)):
                found += [part for part in item if isinstance(part, torch.Tensor)]
    return found
