"""Resize and Upsample. Which elements blend, and by what weights, follows from the shapes alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

import ocl_dnn as dnn

from ... import post
from ...core import dtypes
from ...core.errors import InvalidArgument
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import operator

_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_TRANSFORMS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn"),
    *("align_corners", "asymmetric", "tf_crop_and_resize"),
)
_MODES = ("nearest", "linear", "cubic")


class _Axis(NamedTuple):
    dim: int
    old: int
    new: int
    scale: float

    def places(self, transform: str, start: float, end: float) -> np.ndarray:
        """Where each result lies among the input's elements."""
        steps, length = np.arange(self.new), self.old * self.scale
        if transform in ("align_corners", "tf_crop_and_resize"):
            if self.new == 1:
                return np.array([0 if transform == "align_corners" else (start + end) / 2 * (self.old - 1)])
            return start * (self.old - 1) + steps * (end - start) * (self.old - 1) / (self.new - 1)
        if transform == "pytorch_half_pixel" and self.new == 1:
            return np.zeros(1)
        if transform == "asymmetric":
            return steps / self.scale
        shift = {"tf_half_pixel_for_nn": 0.5, "half_pixel_symmetric": self.old / 2 * (1 - self.new / length)}
        return (steps + 0.5) / self.scale - 0.5 + shift.get(transform, 0)

    def nearest(self, places: np.ndarray, rounding: str) -> np.ndarray:
        if rounding == "by_direction":
            rounding = "ceil" if self.scale < 1 else "floor"
        # A scale such as 0.7 is only as exact as float32, and so are the ties that it means.
        tied = np.where(np.isclose(2 * places, np.round(2 * places), 2**-22, 2**-22), np.round(2 * places) / 2, places)
        return _ROUNDINGS[rounding](tied).clip(0, self.old - 1).astype(int)


@operator(
    "Resize",
    only={
        "mode": _MODES,
        "nearest_mode": _ROUNDINGS,
        "coordinate_transformation_mode": _TRANSFORMS,
        "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
    },
)
def resize(
    node: Context,
    x: Value,
    roi: Value = None,
    scales: Value = None,
    sizes: Value = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    transform = coordinate_transformation_mode
    if node.opset < 11:  # as Upsample
        scales, transform, nearest_mode = roi, "asymmetric", "by_direction"
    dims = range(x.ndim) if axes is None else node.axes(axes, x.ndim)
    crops = transform == "tf_crop_and_resize"
    corners = node.read(roi) if crops and roi is not None else np.repeat([0, 1], len(dims))
    regions = corners.astype(float).reshape(2, len(dims)).T
    every = _axes(node, x, dims, scales, sizes, keep_aspect_ratio_policy)
    places = {axis: axis.places(transform, *region) for axis, region in zip(every, regions, strict=True)}
    places = {axis: at for axis, at in places.items() if not np.array_equal(at, np.arange(axis.old))}
    if mode == "nearest":
        y = _picked(x, {axis: axis.nearest(at, nearest_mode) for axis, at in places.items()})
    elif mode == "linear" and not antialias and _is_resampling(x, {axis: at + 0.5 for axis, at in places.items()}, 0.5):
        y = dnn.resample(x, _shape(x, places)[2:], "linear", dtype=x.dtype)
    else:
        y = x
        for axis, at in places.items():
            taps = _taps(at, min(axis.scale, 1) if antialias else 1, None if mode == "linear" else cubic_coeff_a)
            y = _blended(y, axis, *taps, bool(exclude_outside))
    for axis, at in places.items() if crops else ():
        y = calls.where(calls.along((at >= 0) & (at <= axis.old - 1), axis.dim, x.ndim), y, extrapolation_value)
    return y if y.dtype == x.dtype else calls.reorder(y, dtype=x.dtype)


@operator("Upsample", only={"mode": _MODES[:2]})
def upsample(node: Context, x: Value, scales: Value, *, mode: str = "nearest") -> Value:
    return resize(node, x, scales, mode=mode)


def _axes(node: Context, x: Value, dims: Sequence[int], scales: Value, sizes: Value, policy: str) -> list[_Axis]:
    old = np.array([x.shape[dim] for dim in dims])
    if sizes is not None and sizes.size:
        new = np.array(node.ints(sizes))
        factors = new / old
        if policy != "stretch":
            factors[:] = factors.min() if policy == "not_larger" else factors.max()
            new = np.floor(old * factors + 0.5)
    elif scales is not None and scales.size:
        factors = node.read(scales)
        new = np.floor(old.astype(factors.dtype) * factors)
    else:
        raise InvalidArgument("it needs scales or sizes")
    if not all(np.isfinite(factors) & (factors > 0)):
        raise InvalidArgument(f"the scales are {factors.tolist()}; they must be positive")
    axes = [_Axis(dim, int(a), int(b), float(scale)) for dim, a, b, scale in zip(dims, old, new, factors, strict=True)]
    calls.check_fits(_shape(x, axes), x.dtype)
    return axes


def _shape(x: Value, axes: Iterable[_Axis]) -> tuple[int, ...]:
    new = {axis.dim: axis.new for axis in axes}
    return tuple(new.get(dim, extent) for dim, extent in enumerate(x.shape))


def _is_resampling(x: Value, places: dict[_Axis, np.ndarray], centre: float) -> bool:
    """Whether `resample` reads the same places: those of its cells' centres, or their whole parts with no centre."""
    if not places or not 3 <= x.ndim <= 5 or any(axis.dim < 2 or not axis.new for axis in places):
        return False
    own = {axis: (np.arange(axis.new) + centre) * axis.old / axis.new for axis in places}
    return all(np.allclose(at, own[axis] if centre else np.floor(own[axis]), 0, 1e-9) for axis, at in places.items())


def _picked(x: Value, picks: dict[_Axis, np.ndarray]) -> Value:
    if _is_resampling(x, picks, 0):
        return dnn.resample(x, _shape(x, picks)[2:])
    for axis, indices in picks.items():
        x = calls.gather(x, indices, axis.dim)
    return x


def _taps(places: np.ndarray, shrink: float, cubic: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The indices around each place, and their weights. Antialiasing widens the filter by 1 / shrink."""
    reach = math.ceil((1 if cubic is None else 2) / shrink)
    indices = np.floor(places).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = abs(indices - places[:, None]) * shrink
    if cubic is None:
        return indices, np.maximum(1 - distance, 0)
    near, far = np.polyval([cubic + 2, -cubic - 3, 0, 1], distance), cubic * np.polyval([1, -5, 8, -4], distance)
    return indices, np.select([distance <= 1, distance < 2], [near, far])


def _blended(x: Value, axis: _Axis, indices: np.ndarray, weights: np.ndarray, exclude_outside: bool) -> Value:
    inside, real = indices.clip(0, axis.old - 1), dtypes.float_for(x.dtype)
    weights = weights * (inside == indices) if exclude_outside else weights
    totals = weights.sum(1, keepdims=True)
    weights = (
        (weights / np.where(totals, totals, 1)).astype(real).reshape(*indices.shape, *[1] * (x.ndim - axis.dim - 1))
    )
    terms = calls.gather(x, inside, axis.dim, post_ops=[post.binary("mul", weights)], dtype=real)
    return calls.reduce(terms, "sum", axis.dim + 1)
