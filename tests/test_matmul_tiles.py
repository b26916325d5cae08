"""Each tile of each matmul kernel at the sizes around it, splits of the depth, and NVIDIA's real instructions."""

import logging

import numpy as np
import pytest
from matmul_support import factors
from support import ON_GPU, assert_close, bfloat16, on, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.core.abilities import GUESSES
from ocl_dnn.core.errors import DeviceError
from ocl_dnn.core.plan import KernelPlan, Plan
from ocl_dnn.primitives import matmul
from ocl_dnn.primitives.matmul import mma, tiled, wgmma
from ocl_dnn.runtime import hopper

# The dtypes and the layouts of a and b that tensor cores take as they are.
FORMS = [
    (np.float16, np.float16, "ab", "ab"),
    (bfloat16, bfloat16, "ba", "ba"),
    (np.uint8, np.int8, "ab", "ba"),
    (np.float32, np.float32, "ab", "ba"),
]
BOTH_COPIES = "reorder_rows_8_and_more"


def pitched(values, layout):
    """A view whose lines start on 16 bytes, whatever their length, with other values between them."""
    room = np.pad(values, [(0, -extent % 16) for extent in values.shape], constant_values=99)
    return dnn.asarray(room, layout=layout)[: values.shape[0], : values.shape[1]]


def run(implementation, rows, columns, depth, form=FORMS[0], *, place=pitched, **options):
    """One product against the reference. Returns the names of its kernels."""
    a, b = factors((rows, depth), (depth, columns), *form[:2])
    rounds = a.dtype == np.float32 and implementation in ("mma", "wgmma")
    options |= {"math": "tf32" if rounds else "strict", "layout": "ab"}
    tensors = place(a, layout=form[2]), place(b, layout=form[3])
    program = dnn.compile(lambda a, b: dnn.matmul(a, b, **options), *tensors, implementation=implementation)
    result = program(*tensors).numpy()
    assert_close(result, dnn.reference.matmul(a, b, **options), 4e-3 if rounds else None, f"{rows}x{columns}x{depth}")
    assert program(*tensors).numpy().tobytes() == result.tobytes()
    return [kernel.name for kernel in program.kernels]


def around(rows, columns, depth):
    """Below, at and above a tile; then more than a band of tiles, and enough depth to go round a ring of stages."""
    near = [(rows + step, columns + step, depth + step) for step in (-1, 0, 1)]
    return [(max(m, 17), max(n, 17), k) for m, n, k in near] + [(9 * rows + 1, 2 * columns + 1, 6 * depth + 1)]


@pytest.fixture
def hopper_engine(engines):
    if engines["nvidia"].abilities.nvidia_sm != 90:
        pytest.skip("needs a Hopper GPU")
    return engines["nvidia"]


def roomy(engine, **abilities):
    return engine.pretending(**{"max_group_size": 256, "item_registers": 256, "compute_units": 1} | abilities)


@pytest.mark.parametrize(
    ("place", "tile"), list(enumerate([*tiled.TILES, tiled.FLAT_TILE, *tiled.LAST_RESORTS])), ids=str
)
def test_tiled(engines, monkeypatch, place, tile):
    monkeypatch.setattr(tiled, "_choices", lambda gemm, device: [(tile, tile.grid)])
    form = (np.float32, np.float32, ("ab", "ba")[place % 2], ("ab", "ba")[place // 2 % 2])
    with roomy(engines["gpu"]):
        for sizes in around(tile.rows, tile.columns, tile.depth):
            assert run("tiled", *sizes, form) == [f"matmul_tiled_{tile.rows}x{tile.columns}"]


@pytest.mark.parametrize("tile", tiled.FLOAT64_TILES, ids=str)
@pytest.mark.parametrize("layouts", [("ab", "ab"), ("ba", "ba")], ids=str)
def test_tiled_float64_on_tensor_cores(hopper_engine, monkeypatch, tile, layouts):
    monkeypatch.setattr(tiled, "FLOAT64_TILES", (tile, tile))
    with hopper_engine.pretending():
        for sizes in around(tile.rows, tile.columns, 2 * tile.depth):
            assert run("tiled", *sizes, (np.float64, np.float64, *layouts)) == [f"matmul_tiled_64x{tile.columns}"]
        assert run("tiled", 67, 69, 35, (np.float64, np.float64, *layouts), place=dnn.asarray)


@pytest.mark.parametrize(("tile", "form"), list(zip([*mma.TILES, mma.TILES[-1]], FORMS, strict=True)), ids=str)
def test_mma(engines, monkeypatch, tile, form):
    if tile is not mma.TILES[1] and not ON_GPU:
        pytest.skip("a CPU has the time to build the twins of one tile")
    monkeypatch.setattr(mma, "TILES", (tile,))
    twins = {"local_memory": 64 << 10} if engines["nvidia"].abilities.emulate_ptx else {}
    with roomy(engines["nvidia"], **twins):
        for sizes in around(tile.rows, tile.columns, 64 // np.dtype(form[0]).itemsize):
            assert run("mma", *sizes, form) == [f"matmul_mma_{tile.rows}x{tile.columns}"]


@pytest.mark.parametrize("form", FORMS[: 3 if ON_GPU else 1], ids=str)
def test_mma_takes_small_misaligned_operands_in_place(engines, form):
    with engines["nvidia"]:
        assert len(run("mma", 37, 67, 131, form, place=dnn.asarray)) == 1


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("tile", wgmma.TILES, ids=str)
def test_wgmma(hopper_engine, monkeypatch, tile, form):
    monkeypatch.setattr(wgmma, "TILES", (tile,))
    monkeypatch.setattr(wgmma, "_worth_realigning", lambda *_: ())  # the tile is to meet the operands as they are
    depth = 128 // np.dtype(form[0]).itemsize
    sizes = [*around(tile.rows, tile.columns, depth), (tile.rows + 1, tile.columns + 1, 20 * depth + 1)]
    if tile.loaded_rows:
        sizes, form = [(1 + m % tile.loaded_rows, n, k) for m, n, k in sizes], (*form[:2], "ab", form[3])
    with hopper_engine.pretending(compute_units=3):
        for size in sizes:
            assert run("wgmma", *size, form)[0] == f"matmul_wgmma_{tile.rows}x{tile.columns}"


def test_wgmma_realigns_rows_that_straddle_cache_lines(hopper_engine):
    with hopper_engine.pretending(compute_units=3):
        assert run("wgmma", 520, 530, 1290)[:-1] == [BOTH_COPIES]


def test_wgmma_aligns_large_operands(hopper_engine):
    with hopper_engine:
        assert run("wgmma", 1001, 903, 771, place=dnn.asarray, bias=random((903,)))[:-1] == [BOTH_COPIES]


@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
def test_cpu(engines, vector_bytes):
    with engines["cpu"].pretending(vector_bytes=vector_bytes, compute_units=1):
        for sizes in [*around(48, 64, 4), (145, 64, 3), (17, 65, 4099)]:
            run("cpu", *sizes, (np.float32, np.float32, "ab", "ab"), place=dnn.asarray)


def test_the_cpus_candidates_differ_and_agree(engines):
    a, b = factors((301, 9), (9, 190), np.float32, np.float32)
    offers = set()
    for guess in range(GUESSES):
        with engines["cpu"].pretending(vector_bytes=64, compute_units=2, guess=guess) as engine:
            assert_close(dnn.matmul(a, b), dnn.reference.matmul(a, b))
            offers |= {executable.plan.kernels[-1] for executable in engine.executables.values()}
    assert len(offers) >= GUESSES - 1


@pytest.mark.parametrize("layout", ["ab", "ba"])
@pytest.mark.parametrize("kind", ["cpu", "gpu", "nvidia"])
def test_skinny(engines, kind, layout):
    dtype = np.float16 if kind == "nvidia" else np.float32
    larger = [(7, 130, 1031), (5, 9001, 367)] * ON_GPU
    with engines[kind]:
        for sizes in (1, 256, 256), (3, 1027, 257), (16, 63, 255), (9, 300, 65), *larger:
            is_refused = (kind, layout) == ("cpu", "ba") and sizes[0] > 4
            run("cpu" if is_refused else "skinny", *sizes, (dtype, dtype, "ab", layout), place=dnn.asarray)


@pytest.mark.parametrize("implementation", matmul.GEMMS)
def test_a_long_depth_is_split(engines, request, implementation):
    kind = {"cpu": "cpu", "mma": "nvidia"}.get(implementation, "gpu")
    engine = request.getfixturevalue("hopper_engine") if implementation == "wgmma" else engines[kind]
    rows, depth = (3, 40009) if implementation == "skinny" else (19, 20011)
    chain = [post.eltwise("relu")]
    with engine.pretending(compute_units=32, max_group_size=64):
        names = run(implementation, rows, 21, depth, bias=random((21,)), post_ops=chain)
        assert names[-1] == "matmul_sum_splits"
        if ON_GPU or implementation != "mma":
            assert run(implementation, rows, 21, depth, FORMS[2], a_zero_point=3, b_zero_point=-2)[-1] == names[-1]


def test_the_next_implementation_runs_if_the_driver_refuses_hopper_code(engines, monkeypatch, caplog):
    def cannot_be_retargeted(problem, device):
        source = "//SM90A is lost with this comment\nkernel void refused(global int *dst) { *dst = 0; }"
        return Plan((KernelPlan("refused", source, (), frozenset(), 1, 1),))

    monkeypatch.setitem(matmul.IMPLEMENTATIONS, "wgmma", cannot_be_retargeted)
    a, b = factors((32, 64), (64, 64), np.float16)
    with engines["nvidia"].pretending(), caplog.at_level(logging.WARNING, "ocl_dnn"):
        program = dnn.compile(dnn.matmul, a, b)
        assert_close(program(a, b), dnn.reference.matmul(a, b))
    assert program.kernels[0].implementation == "mma"
    assert "the driver refused wgmma" in caplog.text


def test_retargeting():
    ptx = b".version 8.5\n.target sm_90, texmode_independent\n//SM90A wgmma.fence.sync.aligned;\n"
    assert hopper.retargeted(ptx) == b".version 8.5\n.target sm_90a, texmode_independent\nwgmma.fence.sync.aligned;\n"
    for unusable in ptx.replace(b"8.5", b"8.4"), ptx.replace(b"sm_90", b"sm_100"), ptx.replace(b"//SM90A", b"//"):
        with pytest.raises(DeviceError, match="the driver's"):
            hopper.retargeted(unusable)


@on("cpu")
def test_a_cpus_tile_of_one_work_item_has_its_barriers_inline(engine, monkeypatch):
    monkeypatch.setattr(tiled, "TILES", tiled.LAST_RESORTS[-1:])
    a, b = random((19, 9)), random((9, 21))
    program = dnn.compile(dnn.matmul, a, b, implementation="tiled")
    assert "barrier(" in program.kernels[0].source and "noinline" not in program.kernels[0].source
    assert_close(program(a, b), dnn.reference.matmul(a, b))
