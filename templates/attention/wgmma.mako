## Hopper. A work-group stays on its multiprocessor and takes tile after tile. One warp per operand feeds a ring of
## stages. Each other warpgroup has 64 rows: it turns one block's scores into weights while the tensor cores multiply the
## weights of the block before by v. Warpgroups take turns to start products, so that one's softmax hides behind another's.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.core.dtypes import BOOL, F32, S64
    from ocl_dnn.primitives.attention.grid import BATCH, COLUMN, DEPTH, DIM_NAMES, HEAD, INPUT_DIMS, KEY, KV_HEAD, QUERY
    from ocl_dnn.primitives.attention.wgmma import PANEL
    from ocl_dnn.primitives.matmul.tensor_cores import ptx_types
%>
<%namespace name="skeleton" file="skeleton.mako"/>
<%
    dtype, types = problem.q.dtype, ".".join(ptx_types(F32, problem.q.dtype, problem.q.dtype))
    scores, sums = tile.keys // 2, tile.columns // 2
    boxes = {
        "q": {DEPTH: PANEL, HEAD: grid.heads, QUERY: grid.queries, BATCH: 1},
        "k": {DEPTH: PANEL, KEY: tile.keys, KV_HEAD: 1, BATCH: 1},
        "v": {COLUMN: PANEL, KEY: tile.keys, KV_HEAD: 1, BATCH: 1},
    }
    panel_bytes = {"q": 128 * tile.rows, "k": 128 * tile.keys, "v": 128 * tile.keys}
    # A positive scale keeps the order of the scores and their -inf, so it can wait for the exponent's multiply-add.
    scales_late = problem.scale > 1e-30 and (not problem.mask or problem.mask.dtype == BOOL)
    takes_turns = tile.warpgroups > 1

    def registers(first, count):
        return "{" + ", ".join(f"%{first + i}" for i in range(count)) + "}"
%>\
${skeleton.head(4)}
${skeleton.tiles()}
${skeleton.emit(4, grid.columns, grid.splits > 1)}
#define WARPGROUPS ${tile.warpgroups}
#define SCORES ${scores}
#define SUMS ${sums}
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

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

// A tile whose rows see no key still takes one step.
INLINE uint steps_of(const args_t *a, point_t corner) {
    return max((end_key(a, corner) - corner.KEY + TILE_KEYS - 1) / TILE_KEYS, (index_t)1);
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

// A lane has two rows, eight apart, and of each eight keys or columns one pair. Four lanes share a row.
#define ROW_OF(i) ((i) / 2 % 2)
#define PLACE_OF(i) ((i) / 4 * 8 + (i) % 2)

typedef struct { point_t at; float peak, total, kept; } row_t;

% if problem.mask:
<%
    single, pair = Access(kernel, KEY, 1), Access(kernel, KEY, 2)
    has_pairs = pair.is_aligned("mask") and kernel.space.extents[KEY] % 2 == 0
%>\
${skeleton.masked()}\
// Past the last key it repeats that key's, which needs no branch.
INLINE float2 load_mask(const args_t *a, point_t at, index_t key, bool is_inside) {
  % if has_pairs:
    at.KEY = is_inside ? key : min(key, KEYS - 2);
    % if problem.mask.dtype == BOOL:
    const uint bytes = as_ushort(${pair.load_bits("mask", "at")});
    return (float2)(bytes & 0xFF, bytes & 0xFF00);
    % else:
    return ${pair.load("mask", "at", F32)};
    % endif
  % else:
    point_t next = at;
    at.KEY = is_inside ? key : min(key, KEYS - 1);
    next.KEY = is_inside ? key + 1 : min(key + 1, KEYS - 1);
    return (float2)(${single.load("mask", "at", F32)}, ${single.load("mask", "next", F32)});
  % endif
}

INLINE void apply_mask(const args_t *a, float *scores, const row_t *rows, index_t key, bool is_inside) {
    UNROLLED(pair, SCORES / 2) {
        const float2 mask = load_mask(a, rows[pair % 2].at, key + PLACE_OF(2 * pair), is_inside);
        UNROLLED(i, 2) scores[2 * pair + i] = MASKED(scores[2 * pair + i]${"" if scales_late else " * SCALE"}, i ? mask.s1 : mask.s0);
    }
}

% endif
INLINE void hide(const args_t *a, float *scores, const row_t *rows, index_t first, bool is_edge) {
    const index_t key = first + (int)(get_local_id(0) % 4 * 2);
% if problem.mask:
    if (is_edge) apply_mask(a, scores, rows, key, false);
    else apply_mask(a, scores, rows, key, true);
% elif not scales_late:
    UNROLLED(i, SCORES) scores[i] *= SCALE;
% endif
    if (is_edge) UNROLLED(i, SCORES) scores[i] = PLACE_OF(i) < horizon(a, rows[ROW_OF(i)].at) - key ? scores[i] : -INFINITY;
}

INLINE float power_of_two(float exponent) { return exp2_of_negative((reals)exponent).s0; }

// Turns scores into weights, and says how much of each row's sums so far is kept.${" Peaks are in units of log(2)." * scales_late}
INLINE void weigh(const args_t *a, float *scores, row_t *rows) {
    const float factor = ${"SCALE * " * scales_late}M_LOG2E_F;
    UNROLLED(r, 2) {
        float highest[2] = {scores[2 * r], scores[2 * r + 1]}, added[2] = {0, 0};
        UNROLLED(i, SCORES) if (ROW_OF(i) == r && i > 3) highest[i % 2] = fmax(highest[i % 2], scores[i]);
        float peak = fmax(highest[0], highest[1]);
        UNROLLED(bit, 2) peak = fmax(peak, from_lane_xor(peak, 1 << bit, 0));
        peak = fmax(rows[r].peak, peak${" * factor" * scales_late});
        rows[r].kept = power_of_two((rows[r].peak - peak)${" * factor" * (not scales_late)});
        rows[r].peak = peak;
        UNROLLED(i, SCORES) if (ROW_OF(i) == r) {
            scores[i] = power_of_two(${"fma(scores[i], factor, -peak)" if scales_late else "(scores[i] - peak) * factor"});
            added[i % 2] = i > 3 ? added[i % 2] + scores[i] : scores[i];
        }
        rows[r].total = fma(rows[r].total, rows[r].kept, added[0] + added[1]);
    }
}

INLINE void round_weights(uint *weights, const float *scores) {
    UNROLLED(i, SCORES / 2) weights[i] = as_uint(${narrowed(kernel, "(float2)(scores[2 * i], scores[2 * i + 1])", F32, dtype, 2)});
}

INLINE void rescale(float *sums, const row_t *rows) { UNROLLED(i, SUMS) sums[i] *= rows[ROW_OF(i)].kept; }

// Neighbouring lanes swap pairs, so that each has four columns side by side.
INLINE void emit_rows(const args_t *a, point_t corner, uint first_row, const row_t *rows, const float *sums) {
    const uint lane = lane_number(), is_odd = lane % 2;
    UNROLLED(r, 2) {
        const uint row = first_row + lane / 4 + 8 * r;
        const point_t at = at_column(at_row(a, corner, row), is_odd * 8 + (lane & 2) * 2);
        float total = rows[r].total;
        UNROLLED(bit, 2) total += from_lane_xor(total, 1 << bit, 0);
        reals quads[SUMS / 8];
        UNROLLED(n, SUMS / 8) {
            const float2 left = (float2)(sums[8 * n + 2 * r], sums[8 * n + 2 * r + 1]);
            const float2 right = (float2)(sums[8 * n + 2 * r + 4], sums[8 * n + 2 * r + 5]), given = is_odd ? left : right;
            const float2 taken = (float2)(from_lane_xor(given.s0, 1, 0), from_lane_xor(given.s1, 1, 0));
            quads[n] = is_odd ? (reals)(taken, right) : (reals)(left, taken);
        }
        if (has_row(a, corner, row)) UNROLLED(n, SUMS / 8) emit(a, at_column(at, 16 * n), rows[r].peak${" * M_LN2_F" * scales_late}, total, quads[n]);
    }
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
        row_t rows[2];
        UNROLLED(r, 2) rows[r] = (row_t){at_row(a, corner, 16 * warp + get_local_id(0) % 32 / 4 + 8 * r), NO_PEAK, 0, 0};

        const uint q_stage = await_stage(q, turn) + warpgroup * 64 * 128;
        start_scores(scores, q_stage, await_stage(k, step));
        UNROLLED(i, SUMS) sums[i] = 0;
        WGMMA_WAIT(0);
        PIN("+f", scores, SCORES);
        release(k, step);
        hide(a, scores, rows, first, first > last_whole);
        weigh(a, scores, rows);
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
            weigh(a, scores, rows);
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
        emit_rows(a, corner, 16 * warp, rows, sums);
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
    const uint id = get_local_id(0), warp = warp_number();
    if (id < ${total}) {
        mbarrier_init(filled + 8 * id, 1);
        mbarrier_init(emptied + 8 * id, 4 * WARPGROUPS);
    }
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
