## A warpgroup's products over the stages of a ring, each of which holds slices of 128 bytes of depth.
## `is_gathered` says that work-items fill them, and not the copy engine alone.
<%! from ocl_dnn.primitives.matmul.tensor_cores import ptx_types, register_constraint %>

<%def name="functions(is_gathered)">\
<%
    lhs, rhs = gemm.sides
    blocks, registers, constraint = -(-tile.rows // 64) // tile.warpgroups, tile.columns // 2, register_constraint(gemm.accumulator)

    def descriptor(side):
        """Panels are 8 KiB apart and groups of eight 128-byte rows 1 KiB, swizzled."""
        return f"{(1 if side.is_depth_major else 8192 >> 4) << 16 | 1024 >> 4 << 32 | 1 << 62:#x}UL"

    def advance(side, piece):
        return piece // 4 * tile.slice_bytes + piece % 4 * (32 if side.is_depth_major else 16 * 128) >> 4

    transposes = "".join(f", {int(not side.is_depth_major)}" for side in gemm.sides)
    modifiers = {1: "", 2: f", 1, 1{transposes}", 4: ", 1, 1"}[lhs.dtype.itemsize]
%>\
#define STAGES ${tile.stages}
#define STAGE_BYTES ${tile.slices * tile.slice_bytes}
#define LHS_BYTES ${tile.lhs_lines * 128}
#define BLOCKS ${blocks}
#define SUMS ${registers}

// The addresses of the stages, and of each one's two mbarriers.
typedef struct { uint stages, filled, emptied; } ring_t;

// Starts the product of 64 rows and TILE_COLUMNS columns over 32 bytes of depth.
INLINE void multiply(sum_t *sums, ulong lhs, ulong rhs) {
    __asm__ volatile(
        SM90A("wgmma.mma_async.sync.aligned.m64n${tile.columns}k${32 // lhs.dtype.itemsize}.${".".join(ptx_types(gemm.accumulator, lhs.dtype, rhs.dtype))} "
              "{${", ".join(f"%{i}" for i in range(registers))}}, %${registers}, %${registers + 1}, 1${modifiers};")
        : ${", ".join(f"{constraint}(sums[{i}])" for i in range(registers))}
        : "l"(lhs), "l"(rhs));
}

// The compiler takes wgmma for synchronous. This keeps it from moving other uses of the sums past this point.
INLINE void pin(sum_t sums[BLOCKS][SUMS]) {
#pragma unroll
    for (int i = 0; i < BLOCKS * SUMS; i++) __asm__ volatile("" : ${constraint}(sums[i / SUMS][i % SUMS]) :: "memory");
}

INLINE void clear(sum_t sums[BLOCKS][SUMS]) {
#pragma unroll
    for (int i = 0; i < BLOCKS * SUMS; i++) sums[i / SUMS][i % SUMS] = 0;
    pin(sums);
}

INLINE void release(ring_t ring, uint step) {
    if (get_local_id(0) % 32 == 0) mbarrier_arrive(ring.emptied + 8 * (step % STAGES));
}

// Starts the products of so many steps, and releases each stage but the last when its products are done.
INLINE void multiply_steps(sum_t sums[BLOCKS][SUMS], ring_t ring, uint first_row, uint step, uint steps) {
    uint done = 0;
#pragma unroll 1
    do {
        const uint stage = ring.stages + step % STAGES * STAGE_BYTES;
        const ulong lhs = ${descriptor(lhs)} | (stage + first_row * 128) >> 4;
        const ulong rhs = ${descriptor(rhs)} | (stage + LHS_BYTES) >> 4;
        mbarrier_wait(ring.filled + 8 * (step % STAGES), step / STAGES);
% if is_gathered:
        fence_for_engines();
% endif
        WGMMA_BEGIN();
% for piece in range(4 * tile.slices):
  % for block in range(blocks):
        multiply(sums[${block}], ${c.plus("lhs", (block * 8192 >> 4) + advance(lhs, piece))}, ${c.plus("rhs", advance(rhs, piece))});
  % endfor
% endfor
        WGMMA_COMMIT();
        WGMMA_WAIT(1);
        if (done) release(ring, step - 1);
        step++;
    } while (++done < steps);
}
</%def>
