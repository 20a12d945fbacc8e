"""gpuc: write the plain kernel, get the tuned one. The manual for this package is docs/python.md."""

import numpy as _np

from gpuc import _library as _lib
from gpuc._errors import *  # noqa: F403
from gpuc._errors import make_error as _make_error
from gpuc._files import save_png as save_png
from gpuc._files import save_safetensors as save_safetensors
from gpuc._gpu import GPU as GPU
from gpuc._gpu import Device as Device
from gpuc._gpu import devices as devices
from gpuc._graph import Function as Function
from gpuc._graph import Graph as Graph
from gpuc._graph import Port as Port
from gpuc._kernel import Kernel as Kernel
from gpuc._model import Model as Model
from gpuc._tensor import Tensor as Tensor
from gpuc._types import NUMPY_TYPES as _NUMPY_TYPES
from gpuc._types import TYPE_NAMES as _TYPE_NAMES
from gpuc._types import bfloat16 as bfloat16
from gpuc.layers import *  # noqa: F403
from gpuc.operators import *  # noqa: F403

_lib.connect(Tensor, _np.ndarray, _np.generic, _make_error, _NUMPY_TYPES, _TYPE_NAMES)

__version__: str = _lib.version()
