"""Eltwise, binary, reorder and LRN, where memory decides. On a GPU the largest tensor of a case has 256 MiB or more."""

from ..command_case import CommandCase, scaled

EIGHT_STAGES = "mul:channel,add:channel,gelu_erf,add:full,clip:-1:6,mul:0.5,max:-0.25,linear:2:1"
INT8_BLOCK = "dequantize:0.05,mul:channel,add:channel,relu,quantize:0.1"

# The primitive, its words with N for the batch, and its options, as on the command line.
CASES = [
    ("eltwise", "Nx64x56x56:float32 alg=relu", {}),
    ("eltwise", "Nx97x55x55:float32 alg=gelu_erf", {}),
    ("eltwise", "Nx3001:float32 alg=soft_relu", {}),
    ("eltwise", "Nx96x55x55:float32:nChw16c alg=mish", {}),
    ("eltwise", "Nx128x3072:float16 alg=gelu_tanh", {}),
    ("eltwise", "Nx60x57x57:float16:nChw16c alg=logistic", {}),
    ("eltwise", "Nx64x56x56:float16:nhwc alg=tanh", {}),
    ("eltwise", "Nx1001x77:bfloat16 alg=swish", {}),
    ("eltwise", "Nx64x56x56:int8:nhwc alg=relu", {}),
    ("eltwise_backward", "Nx64x56x56:float32 alg=relu", {}),
    ("eltwise_backward", "Nx197x3072:float32 alg=gelu_erf", {}),
    ("eltwise_backward", "Nx75x55x55:float16:nhwc alg=swish", {}),
    ("eltwise_backward", "Nx44x56x56:float16:nChw8c alg=elu", {}),
    ("binary", "Nx64x56x56:float32 alg=add", {}),
    ("binary", "Nx96x55x55:float32 96x1x1 alg=mul", {}),
    ("binary", "Nx512x7x7:float16 512x1x1 alg=add", {}),
    ("binary", "Nx67x28x28:float16:nhwc 67x1x1 alg=prelu", {}),
    ("binary", "Nx12x197x197:float16 Nx1x1x197 alg=add", {}),
    ("binary", "Nx64x56x56:float32:nhwc Nx64x56x56:float32:nchw alg=sub", {}),
    ("binary", "Nx64x56x56:int8:nChw16c alg=add", {}),
    ("binary", "Nx1023:float32 alg=gt", {}),
    ("eltwise", "Nx96x55x55:float32 alg=linear alpha=0.5 beta=0.1", {"chain": "gelu_erf,add:full,clip:0:6,mul:0.5"}),
    ("reorder", "Nx96x55x55:float32", {"chain": EIGHT_STAGES}),
    ("reorder", "Nx96x55x55:float16:nhwc", {"chain": EIGHT_STAGES}),
    ("reorder", "Nx90x55x55:float16:nChw16c", {"chain": EIGHT_STAGES}),
    ("eltwise", "Nx64x56x56:float16:nhwc alg=hardswish", {"chain": "sum:0.5"}),
    ("reorder", "Nx64x56x56:int8:nhwc", {"chain": INT8_BLOCK, "dst_dtype": "int8"}),
    ("reorder", "Nx96x55x55:int8", {"chain": INT8_BLOCK, "dst_dtype": "int8"}),
    ("reorder", "Nx96x55x55:float32", {"dst_layout": "nhwc"}),
    ("reorder", "Nx96x55x55:float32:nhwc", {"dst_layout": "nchw"}),
    ("reorder", "Nx96x55x55:float32", {"dst_layout": "nChw16c"}),
    ("reorder", "Nx90x56x56:float32:nChw16c", {"dst_layout": "nchw"}),
    ("reorder", "Nx96x55x55:float32:nChw8c", {"dst_layout": "nChw16c"}),
    ("reorder", "Nx64x56x56:float16", {"dst_layout": "nhwc"}),
    ("reorder", "Nx96x55x55:float16:nhwc", {"dst_layout": "nchw"}),
    ("reorder", "Nx100x28x28:float16:nhwc", {"dst_layout": "nChw16c"}),
    ("reorder", "Nx64x56x56:int8", {"dst_layout": "nhwc"}),
    ("reorder", "Nx96x55x55:int8", {"dst_layout": "nChw4c"}),
    ("reorder", "Nx96x55x55:float32", {"chain": "quantize:0.05", "dst_dtype": "int8", "dst_layout": "nhwc"}),
    ("reorder", "Nx3x224x224:uint8:nhwc", {"chain": "dequantize:channel:128", "dst_layout": "nchw"}),
    ("reorder", "Nx3x224x224:float32", {"dst_dtype": "float16", "dst_layout": "nhwc"}),
    ("reorder", "Nx4099:float32", {"dst_dtype": "bfloat16"}),
    ("reorder", "Nx512x3x3:float32", {"chain": "quantize:0.05", "dst_dtype": "int8", "dst_layout": "OIhw4i16o4i"}),
    ("reorder", "Nx512x3x3:float32", {"dst_layout": "hwio"}),
    ("reorder", "Nx96x55x55:float16", {"dst_layout": "nhwc"}),
    ("reorder", "Nx64x56x56:int8:nhwc", {"dst_layout": "nchw"}),
    ("lrn", "Nx96x55x55:float32", {}),
    ("lrn", "Nx96x55x55:float32:nhwc", {}),
    ("lrn", "Nx90x55x55:float32:nChw16c", {"chain": "relu,mul:channel"}),
    ("lrn", "Nx256x27x27:float16", {}),
    ("lrn", "Nx192x56x56:float16:nhwc beta=0.6", {}),
    ("lrn", "Nx64x56x56:float32 training=true", {}),
    ("lrn", "Nx64x56x56:float32 size=3 mode=within", {}),
    ("lrn", "Nx64x55x55:float32:nhwc size=5 mode=within", {}),
    ("lrn_backward", "Nx96x55x55:float32", {}),
    ("lrn_backward", "Nx96x55x55:float16:nhwc", {}),
    ("lrn_backward", "Nx96x55x55:float32:nChw16c", {}),
    ("lrn_backward", "Nx64x56x56:float32 size=3 mode=within", {}),
]


def cases(is_cpu: bool) -> list[CommandCase]:
    return [scaled(primitive, words, options, (32 if is_cpu else 256) << 20) for primitive, words, options in CASES]
