"""That each operator reaches the right function with its arguments and options in the right places.

The library's own suites cover types, sizes and devices. Expected values come from NumPy, and for the layers from
ONNX's reference operators, which are written in it.
"""

import math
import re

import numpy as np
import pytest
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator

import gpuc
from gpuc import _errors, layers, operators
from support import ROOT, check, random

X = np.float32([[-1.75, -0.5, 0.25], [0.75, 0.5, 2.5]])
UNIT, POSITIVE = X / 3, abs(X) + 1
A, B = np.int32([7, -7, 0, 3, 12]), np.int32([2, 2, 1, 3, 0])
DIVISORS = np.int32([2, 2, 1, 3, -5])
SPECIAL = np.float32([1, np.nan, -np.inf])
IMAGE, VOLUME, ROWS = random(2, 4, 6, 7), random(1, 2, 4, 5, 6), random(1, 2, 3, 4)
CHANNELS = [random(4, seed=seed) for seed in range(3)]
TARGETS = np.int64([2, 0])


def onnx(operator, *inputs, output=0, **attributes):
    names = [f"x{place}" if value is not None else "" for place, value in enumerate(inputs)]
    node = make_node(operator, names, [f"y{place}" for place in range(output + 1)], **attributes)
    return ReferenceEvaluator(node).run(None, dict(zip(names, inputs, strict=True)))[output]


def case(expected, *arguments, **options):
    return expected, arguments, options


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def standardised(x, axis, epsilon):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon)


def turned(x, angles):
    pairs = (x[..., 0::2] + 1j * x[..., 1::2]) * np.exp(1j * angles)
    return np.stack([pairs.real, pairs.imag], -1).reshape(x.shape)


def attended(q, k, v):
    return softmax(np.where(np.tri(3, 5, 1), q @ k.mT * 0.3, -np.inf), -1) @ v


erf = np.vectorize(math.erf)
SAME_IN_NUMPY = {
    "abs sign floor ceil trunc round reciprocal exp expm1 sin cos tan atan sinh cosh tanh asinh": (X,),
    "sqrt log log1p log2 log10 acosh": (POSITIVE,),
    "asin acos atanh": (UNIT,),
    "isnan isinf isfinite": (SPECIAL,),
    "logical_not bitwise_not": (A,),
    "add maximum minimum pow atan2 bitwise_and bitwise_or bitwise_xor left_shift right_shift": (A, B),
    "logical_and logical_or logical_xor equal not_equal greater greater_equal less less_equal": (A, B),
    "remainder fmod": (A, DIVISORS),
    "where": (X > 0, X, 5),
    "reshape": (X, (3, -1)),
    "broadcast_to": (X, (2, 2, 3)),
    "squeeze": (ROWS,),
    "flip sum prod mean min max argmax argmin": (X, 1),
    "any all": (X > 0, 0),
    "tile": (X, (2, 1, 2)),
    "tril triu": (X, 1),
}
W1, W2, W3 = random(6, 2, 3), random(6, 2, 3, 2), random(2, 2, 2, 3, 2)
KEYS, VALUES, ANGLES = random(1, 2, 5, 4), random(1, 2, 5, 6), random(3, 2)
BOXES = np.float32([[0, 0, 4, 4], [0, 1, 4, 5], [6, 6, 9, 9]])
PLACES, GRID = np.int64([[1, 0, 1]]), random(2, 3, 2, 2) / 2
POOL2, POOL3 = {"kernel_shape": [3, 2], "strides": [2, 1]}, {"kernel_shape": [2, 3, 2], "strides": [2, 1, 2]}

# fmt: off
CASES = {
    **{name: case(getattr(np, name)(*each), *each) for names, each in SAME_IN_NUMPY.items() for name in names.split()},
    "neg": case(-X, X),
    "rsqrt": case(POSITIVE**-0.5, POSITIVE),
    "erf": case(erf(X), X),
    "cast": case(X.astype(np.int32), X, np.int32),
    "relu": case(np.maximum(X, 0), X),
    "sigmoid": case(sigmoid(X), X),
    "silu": case(X * sigmoid(X), X),
    "gelu": case(X * (1 + erf(X / 2**0.5)) / 2, X),
    "gelu_tanh": case(X * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))) / 2, X),
    "softsign": case(X / (1 + abs(X)), X),
    "hard_swish": case(X * np.clip(X / 6 + 0.5, 0, 1), X),
    "mish": case(X * np.tanh(np.log1p(np.exp(X))), X),
    "leaky_relu": case(np.where(X < 0, X / 100, X), X),
    "thresholded_relu": case(X * (X > 0.5), X, 0.5),
    "elu": case(onnx("Elu", X, alpha=2.0), X, 2),
    "celu": case(onnx("Celu", X, alpha=2.0), X, 2),
    "selu": case(onnx("Selu", X), X),
    "softplus": case(2 * np.log1p(np.exp(3 * X)), X, 2, 3),
    "hard_sigmoid": case(np.clip(X / 6 + 0.5, 0, 1), X),
    "scaled_tanh": case(2 * np.tanh(3 * X), X, 2, 3),
    "shrink": case(onnx("Shrink", X, lambd=0.6, bias=0.25), X, 0.6, 0.25),
    "sub": case(A - B, A, B),
    "mul": case(A * B, A, B),
    "div": case(A / DIVISORS, A, DIVISORS),
    "floor_div": case(A // DIVISORS, A, DIVISORS),
    "trunc_div": case(np.trunc(A / DIVISORS), A, DIVISORS),
    "prelu": case(np.where(X < 0, X * POSITIVE, X), X, POSITIVE),
    "clamp": case(X.clip(0, 1), X, 0, 1),
    "flatten": case(ROWS.reshape(1, 6, 4), ROWS, 1, 2),
    "unsqueeze": case(X[None, :, None], X, (0, 2)),
    "permute": case(ROWS.transpose(2, 0, 3, 1), ROWS, (2, 0, 3, 1)),
    "transpose": case(ROWS.mT, ROWS),
    "shuffle": case(X.T.reshape(2, 3), X, (1, 0), (2, 3), None),
    "view": case(X[:, ::-2], X, (2, 2), (3, -2), 2),
    "contiguous": case(X.T, X.T),
    "as_image": case(ROWS, ROWS),
    "split": case((X[:, :2], X[:, 2:]), X, 2, axis=-1),
    "pad": case(np.pad(X, [(0, 1), (2, 0)], "reflect"), X, (0, 2), (1, 0), "reflect"),
    "depth_to_space": case(onnx("DepthToSpace", IMAGE, blocksize=2, mode="CRD"), IMAGE, 2),
    "space_to_depth": case(onnx("SpaceToDepth", IMAGE[..., 1:], blocksize=2), IMAGE[..., 1:], 2, "pixel"),
    "gather": case(X.take(TARGETS, 1), X, TARGETS, 1),
    "embedding": case(X[PLACES], X, PLACES),
    "gather_elements": case(np.take_along_axis(X, PLACES, 0), X, PLACES),
    "gather_nd": case([X[1, 2]], X, [[1, 2]]),
    "scatter_elements": case(X + [[0, 5, 0], [5, 0, 5]], X, PLACES, np.float32([5]), mode="add"),
    "scatter_nd": case([X[0], X[0]], X, [[1]], X[:1]),
    "one_hot": case(np.eye(4)[TARGETS], TARGETS, 4),
    "nonzero": case(np.argwhere(X > 0), X > 0),
    "compress": case(X[:, ::2], X, [True, False, True], 1),
    "unique": case(tuple(np.unique_all(B)), B),
    "logsumexp": case(np.log(np.exp(X).sum(keepdims=True)), X, keepdims=True),
    "weighted_average": case(np.average(X, 1, POSITIVE), X, POSITIVE, 1),
    "cumsum": case(X[:, ::-1].cumsum(1)[:, ::-1] - X, X, 1, exclusive=True, reverse=True),
    "topk": case((np.sort(X)[:, :2], np.argsort(X)[:, :2]), X, 2, smallest=True),

    "matmul": case(X.T @ POSITIVE + X[0], X, POSITIVE, X[0], transpose_a=True),
    "linear": case(X @ POSITIVE.T + X[:, 0], X, POSITIVE, X[:, 0]),
    "conv1d": case(onnx("Conv", IMAGE[..., 0], W1, group=2, pads=[2, 1]), IMAGE[..., 0], W1, groups=2, pad=(2, 1)),
    "conv2d": case(onnx("Conv", IMAGE, W2, group=2, strides=[2, 1], dilations=[2, 2], pads=[1, 0, 1, 0]),
                   IMAGE, W2, groups=2, stride=(2, 1), dilation=2, pad=(1, 0)),
    "conv3d": case(onnx("Conv", VOLUME, W3, pads=[1, 0, 2, 0, 1, 0]), VOLUME, W3, pad=(1, 0, 2, 0, 1, 0)),
    "conv_transpose2d": case(onnx("ConvTranspose", ROWS, W3[:, :, 0], strides=[2, 2], output_padding=[1, 0]),
                             ROWS, W3[:, :, 0], stride=2, output_pad=(1, 0)),
    "conv_transpose3d": case(onnx("ConvTranspose", VOLUME, W3, strides=[1, 2, 1]), VOLUME, W3, stride=(1, 2, 1)),
    "im2col": case(np.lib.stride_tricks.sliding_window_view(ROWS, (2, 3), (2, 3)).transpose(0, 1, 4, 5, 2, 3)
                   .reshape(1, 12, 4), ROWS, (2, 3)),
    "max_pool2d": case(onnx("MaxPool", IMAGE, **POOL2, ceil_mode=1), IMAGE, (3, 2), stride=(2, 1), ceil_mode=True),
    "avg_pool2d": case(onnx("AveragePool", IMAGE, **POOL2, pads=[1] * 4, count_include_pad=1),
                       IMAGE, (3, 2), stride=(2, 1), pad=1, count_padding=True),
    "max_pool3d": case(onnx("MaxPool", VOLUME, **POOL3), VOLUME, (2, 3, 2), stride=(2, 1, 2)),
    "avg_pool3d": case(onnx("AveragePool", VOLUME, **POOL3), VOLUME, (2, 3, 2), stride=(2, 1, 2)),
    "argmax_pool2d": case(ROWS.argmax(2, keepdims=True) * 4 + np.arange(4), ROWS, (3, 1)),
    "argmax_pool3d": case(VOLUME.argmax(2, keepdims=True) * 30 + np.arange(30).reshape(5, 6), VOLUME, (4, 1, 1)),
    "max_unpool": case([[[0, 6, 0, 5]]], np.float32([[[5, 6]]]), [[[3, 1]]], 4),
    "resize2d": case(onnx("Resize", ROWS, None, np.float32([1, 1, 2, 3]), mode="linear"),
                     ROWS, scale=(2, 3), mode="bilinear"),
    "resample": case([np.interp([0.5, 1.25], range(3), row) for row in X], X, 1, 2, 0.5, 0.75, mode="bilinear"),
    "grid_sample": case(onnx("GridSample", IMAGE, GRID, padding_mode="border", align_corners=1),
                        IMAGE, GRID, padding="edge", align_corners=True),
    "roi_align": case(onnx("RoiAlign", IMAGE, BOXES, PLACES[0], output_height=2, output_width=3, spatial_scale=0.5),
                      IMAGE, BOXES, PLACES[0], (2, 3), scale=0.5, aligned=True),
    "nms": case([1, 2, -1], BOXES, np.float32([0.5, 0.9, 0.2]), 0.5),
    "softmax": case(softmax(X, 0), X, 0),
    "log_softmax": case(np.log(softmax(X, -1)), X),
    "layer_norm": case(standardised(X, -1, 0.1) * X[0] + X[1], X, X[0], X[1], epsilon=0.1),
    "rms_norm": case(X / np.sqrt((X * X).mean() + 1e-5), X, axis=0),
    "batch_norm": case((X - X[0]) / np.sqrt(POSITIVE[0] + 1e-5) * X[1] + UNIT[0], X, X[0], POSITIVE[0], X[1], UNIT[0]),
    "group_norm": case(standardised(IMAGE.reshape(2, 2, -1), -1, 1e-5).reshape(IMAGE.shape), IMAGE, 2),
    "instance_norm": case(onnx("InstanceNormalization", IMAGE, *CHANNELS[:2]), IMAGE, *CHANNELS[:2]),
    "normalize": case(X / abs(X).sum(0), X, 1, 0),
    "local_response_norm": case(IMAGE / (3 + 2 * IMAGE**2) ** 0.5, IMAGE, 1, 2, 0.5, 3),
    "nll_loss": case([-X[0, 2], 0], X, TARGETS, reduction="each", ignored=0),
    "cross_entropy": case(onnx("SoftmaxCrossEntropyLoss", X, TARGETS, POSITIVE[0]), X, TARGETS, POSITIVE[0]),
    "sdpa": case(attended(ROWS, KEYS, VALUES), ROWS, KEYS, VALUES, scale=0.3, causal=True, offset=1),
    "rope": case(turned(ROWS, np.outer([2, 3, 4], [1, 0.1])), ROWS, interleaved=True, base=100, offset=2),
    "rotate_pairs": case(turned(ROWS, ANGLES), ROWS, np.cos(ANGLES), np.sin(ANGLES), interleaved=True),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_operator(any_gpu, name):
    expected, (first, *others), options = CASES[name]
    actual = getattr(gpuc, name)(any_gpu.asarray(first), *others, **options)
    for one, wanted in zip(
        *((actual, expected) if isinstance(expected, tuple) else ([actual], [expected])), strict=True
    ):
        check(one, wanted)


def test_concat_takes_more_tensors_than_fit_the_stack(any_gpu):
    parts = [np.float32([number]) for number in range(300)]
    check(gpuc.concat([*parts, any_gpu.zeros(1)]), [*range(300), 0])


def test_einsum(any_gpu):
    check(gpuc.einsum("ij,kj->ki", X, any_gpu.asarray(POSITIVE)), POSITIVE @ X.T)


def test_bad_arguments_are_named(any_gpu):
    x = any_gpu.asarray(IMAGE)
    for call, kind, words in [
        (lambda: gpuc.relu(IMAGE), TypeError, "needs a gpuc.Tensor"),
        (lambda: gpuc.softmax(x, 1.5), TypeError, "softmax: axis must be a whole number"),
        (lambda: gpuc.softmax(x, 2**32), OverflowError, "axis"),
        (lambda: gpuc.pad(x, 1, 1, "mirror"), ValueError, "'reflect'"),
        (lambda: gpuc.max_pool2d(x, 2, strides=2), TypeError, "strides"),
        (lambda: gpuc.max_pool2d(x, 2, pad=(1, 1, 1)), ValueError, "pad has 3"),
        (lambda: gpuc.max_pool2d(x, 2, stride=0), ValueError, "stride"),
        (lambda: gpuc.sum(x, range(9)), gpuc.Error, "sum"),
        (lambda: gpuc.split(x, [1, 2]), ValueError, "make up"),
    ]:
        with pytest.raises(kind, match=words):
            call()


# ---- The package against the headers


def declared(*headers):
    return re.sub(r"//.*", "", "".join((ROOT / "include" / name).read_text() for name in headers))


def test_every_operator_is_offered_and_tested():
    in_c = set(
        re.findall(r"GPUC_API .*?gpuc_(\w+)\(", declared("gpuc/operators.h", "gpuc/layers.h", "gpuc/quantize.h"))
    )
    spelled_otherwise = {"activation", "elementwise", "where_values", "clamp_values", "scalar", "slice", "slice_axis"}
    questions = {name for name in in_c if re.fullmatch(r"quant_format.*|quantized_(format|group|axis)", name)}
    offered = {*operators.__all__, *layers.__all__}
    assert in_c - offered - set(dir(gpuc.GPU)) == spelled_otherwise | questions
    assert {name for name in offered - CASES.keys() if "quantize" not in name} == {"concat", "einsum"}


def test_every_option_is_offered():
    structs = re.findall(r"typedef struct \w+_options \{(.*?)\}", declared("gpuc/operators.h", "gpuc/layers.h"), re.S)
    fields = set(re.findall(r"(\w+)(?:\[\d\])?[,;]", "".join(structs)))
    package = "".join((ROOT / "python/gpuc" / name).read_text() for name in ("operators.py", "layers.py"))
    assert "ceil_mode" in fields and fields <= set(re.findall(r'(\w+)"?:', package))


def test_every_error_has_a_class():
    assert {name.lower() for name in re.findall(r"GPUC_(ERROR_\w+) =", declared("gpuc.h"))} == set(_errors.CLASSES)
    assert all(getattr(gpuc, kind.__name__) is kind for kind in _errors.CLASSES.values())
