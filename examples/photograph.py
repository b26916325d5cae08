"""Normalise a photograph's local contrast on the best OpenCL device, and check the result against NumPy.

Usage: python examples/photograph.py [RESULT.png]
"""

import sys
from types import ModuleType
from typing import Any

import numpy as np
import skimage.data
import skimage.io

import ocl_dnn as dnn
from ocl_dnn import post

WARM_TINT = np.array([0.66, 0.62, 0.56], np.float32).reshape(3, 1, 1)


def normalise(image: Any, library: ModuleType = dnn) -> Any:
    """From uint8 to uint8 in three kernels. `library` is ocl_dnn, or its twin in NumPy."""
    x = library.reorder(image, layout="nChw4c", post_ops=[post.dequantize(1 / 255)])
    chain = [post.binary("mul", WARM_TINT), post.eltwise("clip", 0, 1)]
    y = library.lrn(x, size=5, alpha=1.0, beta=0.25, k=0.01, mode="within", post_ops=chain)
    return library.reorder(y, layout="nhwc", dtype=np.uint8, post_ops=[post.quantize(1 / 255)])


def main() -> None:
    photograph = skimage.data.astronaut()  # NASA's portrait of Eileen Collins, in the public domain
    image = photograph.transpose(2, 0, 1)[None]  # shapes are in (n, c, h, w) order; the memory stays HWC

    program = dnn.compile(normalise, image)
    result = program(image).numpy()
    print(f"device: {program.engine.device.name}")
    print(f"image:  {' x '.join(map(str, photograph.shape))} {photograph.dtype}")
    for kernel in program.kernels:
        print(f"kernel: {kernel.name}")

    # A value within rounding of a tie may land on either side of it.
    steps = abs(result.astype(int) - normalise(image, dnn.reference))
    agrees = steps.max() <= 1 and steps.mean() < 1e-3
    verdict = "ok" if agrees else "FAILED"
    print(f"check:  {verdict}, {np.count_nonzero(steps)} of {steps.size} values differ, by at most {steps.max()}")
    if not agrees:
        sys.exit(1)
    if len(sys.argv) > 1:
        skimage.io.imsave(sys.argv[1], result[0].transpose(1, 2, 0))


if __name__ == "__main__":
    main()
