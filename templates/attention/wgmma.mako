## Hopper. A work-group stays on its multiprocessor and takes tile after tile. One warp per operand feeds a ring of
## stages. Each other warpgroup has 64 rows: it turns one block's scores into weights while the tensor cores multiply the
## weights of the block before by v. Warpgroups take turns to start products, so that one's softmax hides behind another's.
<%!
    from ocl_dnn.core.dtypes import F32, S64
    from ocl_dnn.primitives.attention.grid import BATCH, COLUMN, DEPTH, DIM_NAMES, HEAD, INPUT_DIMS, KEY, KV_HEAD, QUERY
    from ocl_dnn.primitives.attention.wgmma import PANEL
    from ocl_dnn.primitives.matmul.tensor_cores import ptx_types
%>
<%namespace name="fragments" file="fragments.mako"/>
<%
    types = ".".join(ptx_types(F32, problem.q.dtype, problem.q.dtype))
    scores, sums = tile.keys // 2, tile.columns // 2
    boxes = {
        "q": {DEPTH: PANEL, HEAD: grid.heads, QUERY: grid.queries, BATCH: 1},
        "k": {DEPTH: PANEL, KEY: tile.keys, KV_HEAD: 1, BATCH: 1},
        "v": {COLUMN: PANEL, KEY: tile.keys, KV_HEAD: 1, BATCH: 1},
    }
    panel_bytes = {"q": 128 * tile.rows, "k": 128 * tile.keys, "v": 128 * tile.keys}
    takes_turns = tile.warpgroups > 1

    def registers(first, count):
        return "{" + ", ".join(f"%{first + i}" for i in range(count)) + "}"
%>\
${fragments.softmax()}
#define WARPGROUPS ${tile.warpgroups}

// The compiler takes wgmma for synchronous. This keeps it from moving other uses of some registers past this point.
#define PIN(constraint, values, count) UNROLLED(i, count) __asm__ volatile("" : constraint(values[i]) :: "memory")

// The addresses of an operand's stages, and of each one's two mbarriers.
typedef struct { uint stages, filled, emptied, count, stage_bytes; } ring_t;

INLINE uint await_stage(ring_t ring, uint step) {
    mbarrier_wait(ring.filled + 8 * (step % ring.count), step / ring.count);
    return ring.stages + step % ring.count * ring.stage_bytes;
}

INLINE void release(ring_t ring, uint step) {
    if (get_local_id(0) % 32 == 0) mbarrier_arrive(ring.emptied + 8 * (step % ring.count));
}

// A work-group takes two neighbouring tiles at a time, except where the last ones are too few to go round.
INLINE uint tile_of_turn(const args_t *a, uint turn) {
    const uint groups = get_num_groups(0), group = get_group_id(0), first = turn / 2 * 2 * groups;
    return first + (first + groups < ${kernel.size("tiles", grid.tiles)} ? 2 * group + turn % 2 : group + turn % 2 * groups);
}

% for place, (name, box) in enumerate(boxes.items()):
<% desc = problem.inputs[name]; strides = {dim: stride * (extent > 1) for dim, extent, stride in zip(INPUT_DIMS[name], desc.shape, desc.strides)} %>\
INLINE void feed_${name}(const args_t *a, ring_t ring, uint draft) {
    global uchar *map = ${kernel.buffer("tensor_maps", maps, written=True)} + (3 * get_group_id(0) + ${place}) * TENSOR_MAP_BYTES;
    const uint lane = lane_number();
    ((local uint *)(size_t)draft)[lane] = 0;
    warp_barrier();
    if (lane == 0) {
        MAP_ADDRESS(draft, ${kernel.buffer(name)});
        MAP_MODE(draft, rank, 3);
        MAP_MODE(draft, elemtype, 1);
        MAP_MODE(draft, swizzle_mode, 3);
  % for order, (dim, side) in enumerate(box.items()):
        MAP_DIM(draft, ${order}, ${kernel.extent(dim)}, ${side});
    % if order:
        MAP_STRIDE(draft, ${order - 1}, ${kernel.size(f"{name}_pitch{dim}", 2 * strides[dim] or 16, S64)});
    % endif
  % endfor
    }
    warp_barrier();
    publish_tensor_map(map, draft);
    if (lane) return;
    uint step = 0;
    for (uint turn = 0, tile; (tile = tile_of_turn(a, turn)) < a->tiles; turn++) {
        point_t at = tile_corner(a, tile);
#pragma unroll 1
        for (const uint end = step + ${1 if name == "q" else "steps_of(a, at)"}; step < end; step++, at.KEY += TILE_KEYS) {
            const uint stage = step % ring.count, filled = ring.filled + 8 * stage;
            mbarrier_wait(ring.emptied + 8 * stage, step / ring.count - 1);
            mbarrier_expect(filled, ring.stage_bytes);
            UNROLLED(panel, ${tile.stage_bytes[name] // panel_bytes[name]})
                __asm__ volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2];"
                                 :: "r"(ring.stages + stage * ring.stage_bytes + panel * ${panel_bytes[name]}), "l"((ulong)map), "r"(filled),
                                    "r"(panel * ${PANEL}), ${", ".join(f'"r"((int)at.{DIM_NAMES[dim]})' for dim in list(box)[1:])} : "memory");
        }
    }
}

% endfor
// Groups of eight swizzled 128-byte rows are 1 KiB apart. Only a transposed operand's instruction spans panels.
INLINE ulong descriptor(uint address, uint panel_bytes) { return upsample(1u << 30 | 1024 >> 4, panel_bytes >> 4 << 16 | address >> 4); }

INLINE void start_scores(float *scores, uint q_stage, uint k_stage) {
    const ulong q = descriptor(q_stage, 16), k = descriptor(k_stage, 16);
    WGMMA_BEGIN();
% for piece in range(tile.depth // 16):
    __asm__ volatile(SM90A("wgmma.mma_async.sync.aligned.m64n${tile.keys}k16.${types} ${registers(0, scores)}, %${scores}, %${scores + 1}, ${int(piece > 0)}, 1, 1, 0, 0;")
        : ${", ".join(f'"{"+" if piece else "="}f"(scores[{i}])' for i in range(scores))}
        : ${", ".join(f'"l"({c.plus(name, piece // 4 * panel_bytes[name] + piece % 4 * 32 >> 4)})' for name in "qk")});
% endfor
    WGMMA_COMMIT();
}

INLINE void start_sums(float *sums, uint *weights, uint v_stage) {
    const ulong v = descriptor(v_stage, ${panel_bytes["v"]});
    PIN("+f", sums, SUMS);
    PIN("+r", weights, SCORES / 2);
    WGMMA_BEGIN();
    UNROLLED(piece, TILE_KEYS / 16)
        __asm__ volatile(SM90A("wgmma.mma_async.sync.aligned.m64n${tile.columns}k16.${types} ${registers(0, sums)}, ${registers(sums, 4)}, %${sums + 4}, 1, 1, 1, 1;")
            : ${", ".join(f'"+f"(sums[{i}])' for i in range(sums))}
            : ${", ".join(f'"r"(weights[4 * piece + {i}])' for i in range(4))}, "l"(v + piece * (16 * 128 >> 4)));
    WGMMA_COMMIT();
}

INLINE void attend(const args_t *a, uint warp, ring_t q, ring_t k, ring_t v) {
    const uint warpgroup = warp / 4;
    uint step = 0;
% if takes_turns:
    if (warpgroup == WARPGROUPS - 1) named_barrier_signal(1, 256);
% endif
    for (uint turn = 0, tile; (tile = tile_of_turn(a, turn)) < a->tiles; turn++) {
        const point_t corner = tile_corner(a, tile);
        const uint end = step + steps_of(a, corner);
        const index_t last_whole = horizon(a, at_row(a, corner, 16 * warp)) - TILE_KEYS;
        index_t first = corner.KEY;
        float scores[SCORES], sums[SUMS];
        uint weights[SCORES / 2];
        row_t rows[2] = {new_row(a, corner, warp, 0), new_row(a, corner, warp, 1)};

        const uint q_stage = await_stage(q, turn) + warpgroup * 64 * 128;
        start_scores(scores, q_stage, await_stage(k, step));
        UNROLLED(i, SUMS) sums[i] = 0;
        WGMMA_WAIT(0);
        PIN("+f", scores, SCORES);
        release(k, step);
        hide(a, scores, rows, first, first > last_whole);
        weigh(a, scores, rows, 0);
        round_weights(weights, scores);
        uint k_stage = step + 1 < end ? await_stage(k, step + 1) : 0;
#pragma unroll 1
        while (++step < end) {
% if takes_turns:
            named_barrier_wait(1 + warpgroup, 256);
% endif
            start_scores(scores, q_stage, k_stage);
            rescale(sums, rows);
            start_sums(sums, weights, await_stage(v, step - 1));
% if takes_turns:
            named_barrier_signal(warpgroup == WARPGROUPS - 1 ? 1 : 2 + warpgroup, 256);
% endif
            WGMMA_WAIT(1);
            PIN("+f", scores, SCORES);
            release(k, step);
            first += TILE_KEYS;
            hide(a, scores, rows, first, first > last_whole);
            weigh(a, scores, rows, 0);
            PIN("+f", scores, SCORES);
            // This wait's loop also keeps ptxas from hoisting the next one above the softmax.
            if (step + 1 < end) k_stage = await_stage(k, step + 1);
            WGMMA_WAIT(0);
            PIN("+f", sums, SUMS);
            PIN("+f", scores, SCORES);
            release(v, step - 1);
            round_weights(weights, scores);
        }
        release(q, turn);
        rescale(sums, rows);
        start_sums(sums, weights, await_stage(v, step - 1));
        WGMMA_WAIT(0);
        PIN("+f", sums, SUMS);
        release(v, step - 1);
        emit_rows(a, corner, warp, rows, sums, 0);
    }
}

INLINE void body(const args_t *a, uint group, local scratch_t *scratch) {
    DECLARE_LARGE_LOCAL(pool, ${tile.local_bytes});
<% total, place, before = sum(tile.stages.values()), 0, 0 %>\
    const uint drafts = pool + ${sum(tile.stages[name] * size for name, size in tile.stage_bytes.items())};
    const uint filled = drafts + 3 * TENSOR_MAP_BYTES, emptied = filled + 8 * ${total};
% for name, count in tile.stages.items():
    const ring_t ${name} = {pool + ${place}, filled + 8 * ${before}, emptied + 8 * ${before}, ${count}, ${tile.stage_bytes[name]}};
<% place, before = place + count * tile.stage_bytes[name], before + count %>\
% endfor
    const uint warp = warp_number();
    mbarriers_init(filled, ${total}, 1, warp);
    mbarriers_init(emptied, ${total}, 4 * WARPGROUPS, warp);
    fence_for_engines();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= 4 * WARPGROUPS) {
% if tile.registers:
        SET_REGISTERS(dec, ${tile.registers[0]});
% endif
% for place, name in enumerate(boxes):
        ${"else " * bool(place)}if (warp == 4 * WARPGROUPS + ${place}) feed_${name}(a, ${name}, drafts + ${place} * TENSOR_MAP_BYTES);
% endfor
    } else {
% if tile.registers:
        SET_REGISTERS(inc, ${tile.registers[1]});
% endif
        attend(a, warp, q, k, v);
    }
}
