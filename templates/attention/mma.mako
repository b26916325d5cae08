## NVIDIA from sm_80 on. A warp holds its rows of q in registers. A block of v arrives while the scores are computed, and
## the next block of k while the weights are multiplied. Where rows are few, all warps share the same 16.
<%!
    from ocl_dnn.codegen.access import Access, offset_macro
    from ocl_dnn.core.dtypes import F32
    from ocl_dnn.primitives.attention.grid import COLUMN, DEPTH, DIM_NAMES
%>
<%namespace name="fragments" file="fragments.mako"/>
<%namespace file="/matmul/instruction.mako" import="define_mma"/>
${fragments.softmax(sharers)}
${define_mma("multiply", problem.q.dtype, problem.q.dtype, F32)}
#define PIECES ${depth // 16}
#define K_PITCH ${pitches["k"]}
#define V_PITCH ${pitches["v"]}
#define V_START (TILE_KEYS * K_PITCH)
#define FRAGMENT(words, piece) (uint4)(words[4 * piece], words[4 * piece + 1], words[4 * piece + 2], words[4 * piece + 3])

% for name, along, chunks, start in [("k", DEPTH, depth // 8, 0), ("v", COLUMN, grid.columns // 8, "V_START")]:
// Past the width and past the last key, the block gets zeros.
INLINE void start_${name}(const args_t *a, point_t at, index_t first, copies_t *copies, local uchar *scratch) {
    UNROLLED(turn, (TILE_KEYS * ${chunks} + GROUP_SIZE - 1) / GROUP_SIZE) {
        const uint chunk = turn * GROUP_SIZE + get_local_id(0);
        const int key = chunk / ${chunks}, place = chunk % ${chunks} * 8;
        at.KEY = first + key;
        at.${DIM_NAMES[along]} = place;
        if (TILE_KEYS * ${chunks} % GROUP_SIZE && key >= TILE_KEYS) break;
        const uint to = ${start} + key * ${name.upper()}_PITCH + 2 * place;
        global const void *from = ${kernel.buffer(name)} + ${offset_macro(kernel, name)}(a, at);
  % if kernel.space.extents[along] == 8 * chunks:
        copy_async_if(copies, scratch, to, from, at.KEY < KEYS);
  % else:
        copy_async(copies, scratch, to, from, at.KEY < KEYS ? 2 * clamp(${kernel.extent(along)} - place, (index_t)0, (index_t)8) : 0);
  % endif
    }
    commit_copies(copies);
}

% endfor
INLINE uint load_q_pair(const args_t *a, point_t at, int depth) {
    at.DEPTH = depth + get_local_id(0) % 4 * 2;
% if kernel.space.extents[DEPTH] == depth:
    return *(global const uint *)(${kernel.buffer("q")} + ${offset_macro(kernel, "q")}(a, at));
% else:
    return as_uint(${Access(kernel, DEPTH, 2, frozenset({DEPTH}), zero_outside=True).load_bits("q", "at")});
% endif
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    const uint lane = get_local_id(0) % 32, warp = get_local_id(0) / ${32 * sharers}, own_keys = get_local_id(0) / 32 % ${sharers} * WARP_KEYS;
    const uint steps = steps_of(a, corner);
    const index_t last_whole = horizon(a, at_row(a, corner, 16 * warp)) - WARP_KEYS;
    local uint *exchange = (local uint *)(scratch + ${exchange_start});
    copies_t copies = {0};
    start_k(a, corner, corner.KEY, &copies, scratch);
% if sharers > 1:
    start_v(a, corner, corner.KEY, &copies, scratch);
% endif
    row_t rows[2] = {new_row(a, corner, warp, 0), new_row(a, corner, warp, 1)};
    uint queries[4 * PIECES];
    float sums[SUMS];
    UNROLLED(i, 4 * PIECES) queries[i] = load_q_pair(a, rows[i % 2].at, i / 2 * 8);
    UNROLLED(i, SUMS) sums[i] = 0;
    // Where this lane's rows start, of the four matrices that cover 16 keys by 16 elements.
    const uint k_row = (own_keys + lane / 16 * 8 + lane % 8) * K_PITCH + lane / 8 % 2 * 16;
    const uint v_row = V_START + (own_keys + lane % 16) * V_PITCH + lane / 16 * 16;
    uint step = 0;
#pragma unroll 1
    do {
        const index_t first = corner.KEY + (index_t)step * TILE_KEYS;
        float scores[SCORES];
        uint weights[SCORES / 2];
% if sharers > 1 and problem.mask:
        fetch_masks(a, rows, first + (int)own_keys);
% endif
        AWAIT_COPIES(&copies, scratch, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        ${"if (step) " * (sharers > 1)}start_v(a, corner, first, &copies, scratch);
        UNROLLED(i, SCORES) scores[i] = 0;
        UNROLLED(piece, PIECES) UNROLLED(n, WARP_KEYS / 16) {
            const uint4 k = load_matrices(scratch, k_row + 16 * n * K_PITCH + 32 * piece, false, exchange);
            UNROLLED(i, 2) multiply(scores + 8 * n + 4 * i, FRAGMENT(queries, piece), i ? k.hi : k.lo, exchange);
        }
        AWAIT_COPIES(&copies, scratch, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + 1 < steps) start_k(a, corner, first + TILE_KEYS, &copies, scratch);
        hide(a, scores, rows, first + (int)own_keys, first + (int)own_keys > last_whole);
        weigh(a, scores, rows, exchange);
        round_weights(weights, scores);
        rescale(sums, rows);
        UNROLLED(piece, WARP_KEYS / 16) UNROLLED(n, TILE_COLUMNS / 16) {
            const uint4 v = load_matrices(scratch, v_row + 16 * piece * V_PITCH + 32 * n, true, exchange);
            UNROLLED(i, 2) multiply(sums + 8 * n + 4 * i, FRAGMENT(weights, piece), i ? v.hi : v.lo, exchange);
        }
    } while (++step < steps);
% if sharers > 1:
    emit_shared_rows(a, corner, rows, sums, (local float *)scratch, exchange);
% else:
    emit_rows(a, corner, warp, rows, sums, exchange);
% endif
}
