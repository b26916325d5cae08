## Hopper, for a relay, where a tile's latency is all that counts. One warpgroup multiplies, and each operand has one that
## feeds it, without the copy engine, which is slow to start. Weights arrive while earlier legs still run.
<%! from ocl_dnn.primitives.matmul.tensor_cores import store_width %>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="step" file="wgmma_step.mako"/>
<%namespace name="loader" file="loaders.mako"/>
<%
    width = store_width(kernel, gemm, grid)
    vectors = tile.rows * tile.columns // width // 256
    held, pair, piece = min(vectors, 4), gemm.sum_type(2), gemm.sum_type(min(width, 4))
%>\
${skeleton.head()}
${skeleton.epilogue(width, fetches=True)}
${step.functions(True)}
#define SLICE_DEPTH ${grid.depth // tile.slices}
#define STAGING_PITCH (TILE_COLUMNS + 8)
#define LANES_ACROSS (TILE_COLUMNS / ${width})
#define ROW_STEP (256 / LANES_ACROSS)
#define SUMS_ARE_STAGED 2
#define RING_IS_SPENT 3

% for side, lines, start in zip(gemm.sides, (tile.rows, tile.columns), ("", "LHS_BYTES + ")):
${loader.chunks(side)}
// A work-item copies one chunk of every 16th row of 128 bytes.
INLINE void feed_${side.name}(const args_t *a, point_t corner, ring_t ring, uint inputs, local uchar *scratch) {
    const int id = get_local_id(0) % 128, row = id / 8, chunk = id % 8;
    const uint place = ${start}row * 128 + (chunk ^ row % 8) * 16, steps = (uint)depth_share(a) / TILE_DEPTH;
    const index_t line = corner.i${side.line} + ${"row" if side.is_depth_major else "8 * chunk"};
    index_t depth = first_depth(a, corner) + ${"chunk * (SLICE_DEPTH / 8)" if side.is_depth_major else "row"};
    copies_t copies;
  % if side.patches:
    spot_t patches[${lines // 16}];
#pragma unroll
    for (int i = 0; i < ${lines // 16}; i++) patches[i] = patch_at(a, corner, line + 16 * i);
  % endif
#pragma unroll 1
    for (uint step = 0, stage = 0; step < steps; step++, stage = stage == STAGES - 1 ? 0 : stage + 1) {
  % if side.patches:
        spot_t tap = tap_at(a, depth, SLICE_DEPTH / 8);
  % endif
        if (step >= STAGES) mbarrier_wait(ring.emptied + 8 * stage, step / STAGES - 1);
        else if (step == 0 && (${" || ".join(f"IS_FRESH(a, {name})" for name in [side.name, *["filler"] * bool(side.patches and side.patches.filler)])})) mbarrier_wait(inputs, 0);
#pragma unroll
        for (int slice = 0; slice < ${tile.slices}; slice++, depth += SLICE_DEPTH) {
            const uint offset = stage * STAGE_BYTES + slice * ${tile.slice_bytes} + place;
  % if side.patches:
            if (slice) tap = tap_at(a, depth, SLICE_DEPTH / 8);
  % endif
#pragma unroll
            for (int i = 0; i < ${lines // 16}; i++)
  % if side.patches:
                copy_chunk(a, patches[i], tap, &copies, scratch, offset + 2048 * i);
  % else:
                start_${side.name}(a, corner, ${"line + 16 * i, depth" if side.is_depth_major else "line + i / 4 * 64, depth + i % 4 * 16"}, false, &copies, scratch, offset + 2048 * i, 0);
  % endif
        }
        mbarrier_arrive_after_copies(ring.filled + 8 * stage);
    }
}

% endfor
// The sums take the ring's place in local memory.
INLINE void multiply_tile(const args_t *a, ring_t ring, local sum_t *staging) {
    const uint id = get_local_id(0);
    sum_t sums[BLOCKS][SUMS];
    clear(sums);
    multiply_steps(sums, ring, 0, 0, (uint)depth_share(a) / TILE_DEPTH);
    WGMMA_WAIT(0);
    pin(sums);
    named_barrier_wait(RING_IS_SPENT, 128);
    staging += (id / 32 * 16 + id % 32 / 4) * STAGING_PITCH + id % 4 * 2;
    if (id < 2 * TILE_ROWS)
#pragma unroll
        for (int i = 0; i < BLOCKS * SUMS; i += 2)
            *(local ${pair} *)(staging + (i / SUMS * 64 + i % 4 * 4) * STAGING_PITCH + i % SUMS / 4 * 8) =
                (${pair})(sums[i / SUMS][i % SUMS], sums[i / SUMS][i % SUMS + 1]);
    named_barrier_wait(SUMS_ARE_STAGED, GROUP_SIZE);
}

// The feeders run the epilogue, and fetch its operands while the last products are made.
INLINE void emit_tile(const args_t *a, point_t corner, local const sum_t *staging) {
    const int id = get_local_id(0) - 128, row = id / LANES_ACROSS, column = id % LANES_ACROSS * ${width};
    staging += row * STAGING_PITCH + column;
#pragma unroll 1
    for (int down = 0; down < TILE_ROWS; down += ${held} * ROW_STEP) {
        const point_t first = moved(corner, row + down, column);
        fetched_t fetched[${held}] = {{0}};  // or they would hold their registers in every leg
#pragma unroll
        for (int i = 0; i < ${held}; i++)
            if (first.ROW + i * ROW_STEP < ROWS && first.COLUMN < COLUMNS) fetched[i] = fetch(a, moved(first, i * ROW_STEP, 0));
        warp_barrier();
        if (down == 0) named_barrier_wait(SUMS_ARE_STAGED, GROUP_SIZE);
        sums_t sums[${held}];
#pragma unroll
        for (int i = 0; i < ${held}; i++)
            sums[i] = ${c.joined("sums_t", [f"*(local const {piece} *)(staging + (down + i * ROW_STEP) * STAGING_PITCH + {lane})" for lane in range(0, width, 4)])};
#pragma unroll
        for (int i = 0; i < ${held}; i++) emit(a, moved(first, i * ROW_STEP, 0), sums[i], fetched[i]);
    }
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0), warp = warp_number(), stages = shared_address(scratch);
    const ring_t ring = {stages, stages + STAGES * STAGE_BYTES, stages + STAGES * (STAGE_BYTES + 8)};
    const uint inputs = ring.emptied + 8 * STAGES;
    mbarriers_init(ring.filled, STAGES, 256, warp);
    mbarriers_init(ring.emptied, STAGES, 4, GROUP_SIZE / 32 - 1 - warp);
    mbarriers_init(inputs, 1, 1, warp);
    const point_t corner = tile_corner(a, tile);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp < 4) {
        if (id == 0) {
            AWAIT_INPUTS(a);
            mbarrier_arrive(inputs);
        }
        warp_barrier();
        multiply_tile(a, ring, (local sum_t *)scratch);
        if (id % 4 == 0 && id / 4 <= 2 * STAGES) mbarrier_invalidate(ring.filled + 2 * id);
    } else {
        if (warp < 8) feed_lhs(a, corner, ring, inputs, scratch);
        else feed_rhs(a, corner, ring, inputs, scratch);
        mbarrier_wait(inputs, 0);
        emit_tile(a, corner, (local sum_t *)scratch);
    }
}
