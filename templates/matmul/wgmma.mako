## Hopper. A work-group stays on its multiprocessor and takes tile after tile. One warpgroup feeds a ring of
## stages; teams of warpgroups multiply. Two teams take turns, so that one's epilogue hides behind the other's products.
<%! from ocl_dnn.primitives.matmul.tensor_cores import STAGING_BYTES, ptx_types, register_constraint %>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="fragments" file="fragments.mako"/>
<%namespace name="matrix" file="matrix.mako"/>
<%namespace name="patches" file="patches.mako"/>
<%
    lhs, rhs = gemm.sides
    blocks, registers = tile.rows // 64 // tile.warpgroups, tile.columns // 2
    lines = {"lhs": tile.lhs_lines, "rhs": tile.columns}
    budgets = tile.registers(gemm)
    constraint = register_constraint(gemm.accumulator)

    def descriptor(side):
        """Panels are 8 KiB apart and groups of eight 128-byte rows 1 KiB, swizzled."""
        return f"{(1 if side.is_depth_major else 8192 >> 4) << 16 | 1024 >> 4 << 32 | 1 << 62:#x}UL"

    def advance(side, piece):
        return piece * (32 if side.is_depth_major else 16 * 128) >> 4

    transposes = "".join(f", {int(not side.is_depth_major)}" for side in gemm.sides)
    modifiers = {1: "", 2: f", 1, 1{transposes}", 4: ", 1, 1"}[lhs.dtype.itemsize]
%>\
${skeleton.head()}
${fragments.epilogue()}
#define TEAMS ${tile.teams}
#define TEAM_WARPS ${4 * tile.warpgroups}
#define STAGES ${tile.stages}
#define STAGE_BYTES ${tile.stage_bytes}
#define LHS_BYTES ${tile.lhs_lines * 128}

// The addresses of the stages, and of each one's two mbarriers.
typedef struct { uint stages, filled, emptied; } ring_t;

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

// Starts the product of 64 rows and TILE_COLUMNS columns over 32 bytes of depth.
INLINE void multiply(sum_t *sums, ulong lhs, ulong rhs) {
    __asm__ volatile(
        SM90A("wgmma.mma_async.sync.aligned.m64n${tile.columns}k${grid.depth // 4}.${".".join(ptx_types(gemm.accumulator, *(side.dtype for side in gemm.sides)))} "
              "{${", ".join(f"%{i}" for i in range(registers))}}, %${registers}, %${registers + 1}, 1${modifiers};")
        : ${", ".join(f"{constraint}(sums[{i}])" for i in range(registers))}
        : "l"(lhs), "l"(rhs));
}

// The compiler takes wgmma for synchronous. This keeps it from moving other uses of the sums past this point.
INLINE void pin(sum_t sums[${blocks}][${registers}]) {
#pragma unroll
    for (int i = 0; i < ${blocks * registers}; i++) __asm__ volatile("" : ${constraint}(sums[i / ${registers}][i % ${registers}]) :: "memory");
}

INLINE void release(ring_t ring, uint step) {
    if (get_local_id(0) % 32 == 0) mbarrier_arrive(ring.emptied + 8 * (step % STAGES));
}

INLINE void multiply_tiles(const args_t *a, uint group, ring_t ring, uint warp, local sum_t *staging) {
    const uint team = warp / TEAM_WARPS, first_row = warp % TEAM_WARPS / 4 * ${64 * blocks};
    const uint groups = get_num_groups(0), steps = (uint)depth_share(a) / TILE_DEPTH;
    uint step = team * steps;
    for (uint tile = group + team * groups; tile < a->tiles; tile += TEAMS * groups, step += (TEAMS - 1) * steps) {
        const point_t corner = moved(tile_corner(a, tile), first_row + warp % 4 * 16, 0);
        sum_t sums[${blocks}][${registers}];
#pragma unroll
        for (int i = 0; i < ${blocks * registers}; i++) sums[i / ${registers}][i % ${registers}] = 0;
        pin(sums);
        if (TEAMS > 1 && tile != group) named_barrier_wait(1 + team, 32 * TEAMS * TEAM_WARPS);
        uint done = 0;
#pragma unroll 1
        do {
            const uint stage = ring.stages + step % STAGES * STAGE_BYTES;
            const ulong lhs = ${descriptor(lhs)} | (stage + first_row * 128) >> 4;
            const ulong rhs = ${descriptor(rhs)} | (stage + LHS_BYTES) >> 4;
            mbarrier_wait(ring.filled + 8 * (step % STAGES), step / STAGES);
% if gemm.patches:
            fence_before_wgmma();
% endif
            WGMMA_BEGIN();
% for piece in range(4):
  % for block in range(blocks):
            multiply(sums[${block}], ${c.plus("lhs", (block * 8192 >> 4) + advance(lhs, piece))}, ${c.plus("rhs", advance(rhs, piece))});
  % endfor
% endfor
            WGMMA_COMMIT();
            WGMMA_WAIT(1);
            if (done) release(ring, step - 1);
            step++;
        } while (++done < steps);
        if (TEAMS > 1 && tile + groups < a->tiles) named_barrier_signal(2 - team, 32 * TEAMS * TEAM_WARPS);
        WGMMA_WAIT(0);
        pin(sums);
        release(ring, step - 1);
% for block in range(blocks):
  % for column in range(0, tile.columns, 64):
        emit_fragments(a, moved(corner, ${64 * block}, ${column}), sums[${block}] + ${column // 2}, staging);
  % endfor
% endfor
    }
}

INLINE void body(const args_t *a, uint group, local scratch_t *scratch) {
    DECLARE_LARGE_LOCAL(pool, ${tile.local_bytes});
    const uint staging = pool + STAGES * STAGE_BYTES, drafts = staging + TEAMS * TEAM_WARPS * ${STAGING_BYTES};
    const ring_t ring = {pool, drafts + 2 * TENSOR_MAP_BYTES, drafts + 2 * TENSOR_MAP_BYTES + 8 * STAGES};
    const uint id = get_local_id(0), warp = warp_number();
    if (id < STAGES) {
        mbarrier_init(ring.filled + 8 * id, ${1 + 128 if gemm.patches else 2});
        mbarrier_init(ring.emptied + 8 * id, TEAM_WARPS);
    }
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
