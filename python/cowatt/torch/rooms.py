"""What is left free against fragmentation: small holes cannot hold a large tensor."""

from typing import NamedTuple

from cowatt.torch.profile import Profile


class Room(NamedTuple):
    # Shares of the activations' room and of the largest tensor.
    of_activations: float
    of_largest: float
    # Whether the memory of the step's most demanding kernel is kept clear from the step's start.
    clears_peak: bool
    # The chance that the allocator meets its limit all the same, if a tensor is large.
    risk: float


ROOMS = (
    Room(0.06, 0, False, 1),
    Room(0.03, 0.1, True, 0.2),
    Room(0.08, 0.5, True, 0.05),
    Room(0.2, 1.5, True, 0),
)
# What is left of that chance where spacers keep the largest tensors' place clear.
SPACED_RISK = 0.5
# A step that meets the limit for its largest tensors does so about this often.
USUAL_RETRIES = 2
# One that meets it more often loses its room to many holes, and sooner or later runs out of memory.
# The next plan leaves them this share of the activations' room more, whatever that costs. So it
# does after fewer retries if no other room is to be had.
HOLES = 0.2


def clear_of_peak(profile: Profile) -> list[int]:
    """Per kernel, the bytes to leave free for the most demanding one, if that is still to come."""
    peak = profile.floor.index(profile.floor_peak)
    taken = profile.floor[:peak]
    for key in set(profile.managed).intersection(profile.kernels[peak].reads):
        value = profile.values[key]
        for k in range(value.free_at or 0, peak):
            taken[k] += value.nbytes * (k not in value.reads)
    clear = [max(profile.floor_peak - nbytes, 0) for nbytes in taken]
    return clear + [0] * (len(profile.kernels) - peak)


def spacers_for(profile: Profile) -> dict[int, int]:
    """By kernel, the bytes of the largest tensors that follow its result before the peak.

    Half-precision logits die soon after their full copies are made. Below those they would leave a
    hole too small for the next. With the copies' room taken meanwhile, they land above it.
    """
    peak = profile.floor.index(profile.floor_peak)
    made = [v for v in profile.values if v.maker is not None and v.maker < peak]
    largest = [value for value in made if value.nbytes == profile.largest]
    spacers = {}
    for value in made:
        if value.maker is None or value.saved or not 4 > profile.largest / (value.nbytes or 1) > 1:
            continue
        # Short of a workspace, cuDNN would quietly choose other kernels.
        if profile.kernels[value.maker].name == "convolution":
            continue
        life = range(value.maker, value.free_at or 0)
        nbytes = sum(other.nbytes for other in largest if other.maker in life)
        if nbytes and profile.floor[value.maker] + nbytes <= profile.floor_peak:
            spacers[value.maker] = nbytes
    return spacers
