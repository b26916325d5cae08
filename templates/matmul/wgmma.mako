## Hopper. A work-group stays on its multiprocessor and takes tile after tile. One warpgroup feeds a ring of
## stages; teams of warpgroups multiply. Two teams take turns, so that one's epilogue hides behind the other's products.
<%! from ocl_dnn.primitives.matmul.tensor_cores import STAGING_BYTES %>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="fragments" file="fragments.mako"/>
<%namespace name="step" file="wgmma_step.mako"/>
<%namespace name="matrix" file="matrix.mako"/>
<%namespace name="patches" file="patches.mako"/>
<%
    lhs, rhs = gemm.sides
    lines = {"lhs": tile.lhs_lines, "rhs": tile.rhs_lines}
    budgets = tile.registers(gemm)
%>\
${skeleton.head()}
${fragments.epilogue()}
#define TEAMS ${tile.teams}
#define TEAM_WARPS ${4 * tile.warpgroups}
${step.functions(gemm.patches)}
## The loop of a feeder. The caller's body starts to fill the stage at `to` with the tile's operands at `depth`.
<%def name="each_stage(for_tile='')">\
    uint step = 0;
    for (uint tile = group; tile < ${kernel.size("tiles", grid.tiles(gemm))}; tile += get_num_groups(0)) {
        const point_t corner = tile_corner(a, tile);
${for_tile}\
#pragma unroll 1
        for (index_t done = 0; done < depth_share(a); done += TILE_DEPTH, step++) {
            const uint stage = step % STAGES, filled = ring.filled + 8 * stage, to = ring.stages + stage * STAGE_BYTES;
            const index_t depth = first_depth(a, corner) + done;
            mbarrier_wait(ring.emptied + 8 * stage, step / STAGES - 1);
${caller.body()}\
        }
    }
</%def>\
% for place, side in enumerate(gemm.sides):
  % if not side.patches:
${matrix.boxes(side, lines[side.name])}
// A tensor map holds a raw address, which OpenCL does not promise to keep between launches. So each builds its own.
INLINE global uchar *map_${side.name}(const args_t *a, uint group, uint drafts) {
    global uchar *map = ${kernel.buffer("tensor_maps", maps, written=True)} + (2 * group + ${place}) * TENSOR_MAP_BYTES;
    const uint lane = lane_number(), draft = drafts + ${place} * TENSOR_MAP_BYTES;
    ((local uint *)(size_t)draft)[lane] = 0;
    warp_barrier();
    if (lane == 0) describe_${side.name}(a, draft);
    warp_barrier();
    publish_tensor_map(map, draft);
    return map;
}

// Once the ring has gone round, a stage may hold what it needs already.
INLINE void fill_${side.name}(const args_t *a, global const uchar *map, point_t corner, index_t depth, uint step, uint stage, uint filled) {
    if (${kernel.size(f"{side.name}_stays", int(grid.stays(gemm, side, tile.stages)))} && step >= STAGES) mbarrier_arrive(filled);
    else copy_${side.name}(a, map, corner, depth, stage${" + LHS_BYTES" * place}, filled);
}

  % endif
% endfor
% if gemm.patches:
<% gathered, copied = (lhs, rhs) if lhs.patches else (rhs, lhs) %>\
${patches.chunks(gathered)}
#define PATCHES ${lines[gathered.name] // 16}

// The copy engine's tiles cannot follow a flat run of pixels. So each work-item copies one chunk of every 16th line.
INLINE void feed(const args_t *a, uint group, ring_t ring, uint warp, uint drafts) {
    global const uchar *map = warp ? 0 : map_${copied.name}(a, group, drafts);
    const uint id = get_local_id(0) % 128, line = id / 8, chunk = id % 8;
    const uint place = ${"LHS_BYTES + " * (gathered is rhs)}line * 128 + (chunk ^ line % 8) * 16;
    copies_t copies;
    spot_t patches[PATCHES];
<%def name="locate_patches(line)">\
#pragma unroll
        for (int i = 0; i < PATCHES; i++) patches[i] = patch_at(a, corner, corner.i${line} + line + 16 * i);
</%def>\
<%self:each_stage for_tile="${capture(locate_patches, gathered.line)}">\
            if (id == 0) fill_${copied.name}(a, map, corner, depth, step, to, filled);
            const spot_t tap = tap_at(a, depth + chunk * (TILE_DEPTH / 8), TILE_DEPTH / 8);
#pragma unroll
            for (int i = 0; i < PATCHES; i++) copy_chunk(a, patches[i], tap, &copies, 0, to + place + 2048 * i);
            mbarrier_arrive_after_copies(filled);
</%self:each_stage>\
    commit_copies(&copies);
    AWAIT_COPIES(&copies, 0, 0);
}
% else:
  % for side in gemm.sides:
INLINE void feed_${side.name}(const args_t *a, uint group, ring_t ring, uint drafts) {
    global const uchar *map = map_${side.name}(a, group, drafts);
    if (lane_number()) return;
<%self:each_stage>\
            fill_${side.name}(a, map, corner, depth, step, to, filled);
</%self:each_stage>\
}

  % endfor
INLINE void feed(const args_t *a, uint group, ring_t ring, uint warp, uint drafts) {
    if (warp == 0) feed_lhs(a, group, ring, drafts);
    else if (warp == 1) feed_rhs(a, group, ring, drafts);
}
% endif

INLINE void multiply_tiles(const args_t *a, uint group, ring_t ring, uint warp, local sum_t *staging) {
    const uint team = warp / TEAM_WARPS, first_row = warp % TEAM_WARPS / 4 * 64 * BLOCKS;
    const uint groups = get_num_groups(0), steps = (uint)depth_share(a) / TILE_DEPTH;
    uint step = team * steps;
    for (uint tile = group + team * groups; tile < a->tiles; tile += TEAMS * groups, step += TEAMS * steps) {
        const point_t corner = moved(tile_corner(a, tile), first_row + warp % 4 * 16, 0);
        sum_t sums[BLOCKS][SUMS];
        clear(sums);
        if (TEAMS > 1 && tile != group) named_barrier_wait(1 + team, 32 * TEAMS * TEAM_WARPS);
        multiply_steps(sums, ring, first_row, step, steps);
        if (TEAMS > 1 && tile + groups < a->tiles) named_barrier_signal(2 - team, 32 * TEAMS * TEAM_WARPS);
        WGMMA_WAIT(0);
        pin(sums);
        release(ring, step + steps - 1);
% for block in range(tile.rows // 64 // tile.warpgroups):
  % for column in range(0, tile.columns, 64):
        emit_fragments(a, moved(corner, ${64 * block}, ${column}), sums[${block}] + ${column // 2}, ${min(64, tile.columns - column)}, staging);
  % endfor
% endfor
    }
}

INLINE void body(const args_t *a, uint group, local scratch_t *scratch) {
    DECLARE_LARGE_LOCAL(pool, ${tile.local_bytes});
    const uint staging = pool + STAGES * STAGE_BYTES, drafts = staging + TEAMS * TEAM_WARPS * ${STAGING_BYTES};
    const ring_t ring = {pool, drafts + 2 * TENSOR_MAP_BYTES, drafts + 2 * TENSOR_MAP_BYTES + 8 * STAGES};
    const uint warp = warp_number();
    mbarriers_init(ring.filled, STAGES, ${1 + 128 if gemm.patches else 2}, warp);
    mbarriers_init(ring.emptied, STAGES, TEAM_WARPS, warp);
    fence_for_engines();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= TEAMS * TEAM_WARPS) {
% if budgets:
        SET_REGISTERS(dec, ${budgets[0]});
% endif
        feed(a, group, ring, warp - TEAMS * TEAM_WARPS, drafts);
    } else {
% if budgets:
        SET_REGISTERS(inc, ${budgets[1]});
% endif
        multiply_tiles(a, group, ring, warp, (local sum_t *)(size_t)(staging + warp * ${STAGING_BYTES}));
    }
}
