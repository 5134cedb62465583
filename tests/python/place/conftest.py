import gc
import os

import pytest

torch = pytest.importorskip("torch")
pytest.register_assert_rewrite("rig")

from rig import CudaRig, SimulatedRig  # noqa: E402

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
torch.set_num_threads(1)
torch.backends.cuda.matmul.allow_tf32 = True


@pytest.fixture(params=["sim", "cuda"] if torch.cuda.is_available() else ["sim"])
def rig(request):
    if request.param == "sim":
        yield SimulatedRig()
        return
    torch.use_deterministic_algorithms(True)
    yield CudaRig()
    torch.use_deterministic_algorithms(False)
    gc.collect()


@pytest.fixture
def sim():
    """For a test that needs the simulated GPU's counters, or its repeatable plans."""
    return SimulatedRig()
