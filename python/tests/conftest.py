import os

import pytest

import gpuc

DEVICES = [os.environ["GPUC_DEVICE"]] if os.environ.get("GPUC_DEVICE") else ["cpu", "vulkan"]


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """The processes of one run share a disk cache, which is not the user's."""
    os.environ.setdefault("GPUC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def gpu(device):
    return gpuc.GPU.shared(device)


@pytest.fixture
def any_gpu():
    """For what the package does alike on every device."""
    return gpuc.GPU.shared(DEVICES[0])


@pytest.fixture
def cpu():
    return gpuc.GPU.shared("cpu")
