"""Softmax, norms, reductions, pooling and the copying layers. On a GPU the first tensor has 256 MiB or more."""

from ..command_case import CommandCase, scaled

BORDER = "widths=0:0,0:0,1:1,1:1"

# The primitive, its words with N for the batch, and its options, as on the command line.
CASES = [
    ("softmax", "Nx1024:float32", {}),
    ("softmax", "Nx12x512x512:float16", {}),
    ("softmax", "Nx12x197x197:float16", {}),
    ("softmax", "Nx10:float32", {}),
    ("softmax", "Nx21x128x128:float32 axis=1", {}),
    ("softmax", "Nx128256:float32", {}),
    ("log_softmax", "Nx32000:float32", {}),
    ("layer_norm", "Nx128x768:float32 768 768", {}),
    ("layer_norm", "Nx4096:float16 4096 4096", {}),
    ("layer_norm", "Nx3136x96:float32 96 96", {}),
    ("rms_norm", "Nx4096:float32 4096", {}),
    ("rms_norm", "Nx32x128:bfloat16 128", {}),
    ("group_norm", "Nx256x32x32:float32 256 256 groups=32", {}),
    ("group_norm", "Nx320x64x64:float16:nhwc 320 320 groups=32", {"chain": "swish"}),
    ("batch_norm", "Nx64x56x56:float32 64 64 64 64", {"chain": "relu"}),
    ("batch_norm", "Nx256x28x28:float16:nhwc 256 256 256 256", {}),
    ("reduce", "Nx1000:float32 alg=sum keepdims=true", {}),
    ("reduce", "Nx1024:float32 alg=sum axes=0 keepdims=true", {}),
    ("reduce", "Nx16:float32 alg=max axes=1 keepdims=true", {}),
    ("reduce", "Nx768:float16 alg=norm_l2 axes=1 keepdims=true", {}),
    ("reduce", "Nx50257:float32 alg=argmax axes=1 keepdims=true", {}),
    ("reduce", "Nx256x28x28:float16:nhwc alg=mean axes=2,3 keepdims=true", {}),
    ("pool", "Nx2048x7x7:float32 alg=avg kernel=7", {}),
    ("pool", "Nx64x112x112:float32 alg=max kernel=3 stride=2 padding=1", {}),
    ("pool", "Nx64x112x112:float16:nhwc alg=max kernel=3 stride=2 padding=1", {}),
    ("pool", "Nx128x56x56:float32:nChw16c alg=max kernel=2", {}),
    ("pool", "Nx192x35x35:float32 alg=avg kernel=3 stride=1 padding=1", {}),
    ("where", "Nx12x128x128:float32 1 Nx1x128x128", {}),
    ("concat", "Nx64x56x56:float32 Nx32x56x56 axis=1", {}),
    ("concat", "Nx128x28x28:float16:nhwc Nx128x28x28:float16:nhwc axis=1", {}),
    ("pad", f"Nx64x56x56:float32 {BORDER}", {}),
    ("pad", f"Nx64x56x56:float16:nhwc {BORDER} mode=reflect", {}),
    ("resample", "Nx128x40x40:float32 size=80", {}),
    ("resample", "Nx64x64x64:float32 size=96 mode=linear", {}),
    ("resample", "Nx64x64x64:float16:nhwc size=128 mode=linear", {}),
]


def cases(is_cpu: bool) -> list[CommandCase]:
    nbytes = (32 if is_cpu else 256) << 20
    lookup = CommandCase("gather", ("50257x1024:float32", str(nbytes // 4096)))
    return [*(scaled(primitive, words, options, nbytes) for primitive, words, options in CASES), lookup]
