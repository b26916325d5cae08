## The running softmax on the tensor cores' sums. A warp has 16 rows, and its scores become its next factor where they are.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.core.dtypes import BOOL, F32
    from ocl_dnn.primitives.attention.grid import KEY
%>
<%namespace name="skeleton" file="skeleton.mako"/>

## With `sharers`, so many warps have the same rows, and each takes its share of a block's keys.
<%def name="softmax(sharers=1)">\
<%
    # A positive scale keeps the order of the scores and their -inf, so it can wait for the exponent's multiply-add.
    scales_late = problem.scale > 1e-30 and (not problem.mask or problem.mask.dtype == BOOL)
    fetches_masks = sharers > 1 and bool(problem.mask)
%>\
${skeleton.head(4)}
${skeleton.tiles()}
${skeleton.emit(4, grid.columns, grid.splits > 1)}
#define WARP_KEYS ${grid.keys // sharers}
#define SCORES (WARP_KEYS / 2)
#define SUMS (TILE_COLUMNS / 2)
#define UNROLLED(i, count) UNROLL_FOR_PTX for (int i = 0; i < count; i++)

// A tile whose rows see no key still takes one step.
INLINE uint steps_of(const args_t *a, point_t corner) {
    return max((end_key(a, corner) - corner.KEY + TILE_KEYS - 1) / TILE_KEYS, (index_t)1);
}

// A lane has two rows, eight apart, and of each eight keys or columns one pair. Four lanes share a row.
#define ROW_OF(i) ((i) / 2 % 2)
#define PLACE_OF(i) ((i) / 4 * 8 + (i) % 2)

typedef struct { point_t at; float peak, total, kept;${" float2 masks[SCORES / 4];" * fetches_masks} } row_t;

INLINE row_t new_row(const args_t *a, point_t corner, uint warp, int r) {
    const row_t row = {at_row(a, corner, 16 * warp + get_local_id(0) % 32 / 4 + 8 * r), NO_PEAK, 0, 0};
    return row;
}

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

  % if fetches_masks:
// With so few scores, a warp has the registers to load their mask while the keys arrive.
INLINE void fetch_masks(const args_t *a, row_t *rows, index_t first) {
    const index_t key = first + (int)(get_local_id(0) % 4 * 2);
    UNROLLED(pair, SCORES / 2) rows[pair % 2].masks[pair / 2] = load_mask(a, rows[pair % 2].at, key + PLACE_OF(2 * pair), false);
}

  % endif
INLINE void apply_mask(const args_t *a, float *scores, const row_t *rows, index_t key, bool is_inside) {
    UNROLLED(pair, SCORES / 2) {
        const float2 mask = ${"rows[pair % 2].masks[pair / 2]" if fetches_masks else "load_mask(a, rows[pair % 2].at, key + PLACE_OF(2 * pair), is_inside)"};
        UNROLLED(i, 2) scores[2 * pair + i] = MASKED(scores[2 * pair + i]${"" if scales_late else " * SCALE"}, i ? mask.s1 : mask.s0);
    }
}

% endif
// Applies the mask and, in a block at the edge of what the warp's rows see, their horizons.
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
INLINE void weigh(const args_t *a, float *scores, row_t *rows, local uint *exchange) {
    const float factor = ${"SCALE * " * scales_late}M_LOG2E_F;
    UNROLLED(r, 2) {
        float highest[2] = {scores[2 * r], scores[2 * r + 1]}, added[2] = {0, 0};
        UNROLLED(i, SCORES) if (ROW_OF(i) == r && i > 3) highest[i % 2] = fmax(highest[i % 2], scores[i]);
        float peak = fmax(highest[0], highest[1]);
        UNROLLED(bit, 2) peak = fmax(peak, from_lane_xor(peak, 1 << bit, exchange));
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
    UNROLLED(i, SCORES / 2) weights[i] = as_uint(${narrowed(kernel, "(float2)(scores[2 * i], scores[2 * i + 1])", F32, problem.q.dtype, 2)});
}

INLINE void rescale(float *sums, const row_t *rows) { UNROLLED(i, SUMS) sums[i] *= rows[ROW_OF(i)].kept; }

% if sharers > 1:
#define SUMMARY_PITCH (TILE_COLUMNS + 8)

// The warps join their summaries in local memory, where a row's peak and total follow its sums.
INLINE void emit_shared_rows(const args_t *a, point_t corner, const row_t *rows, const float *sums, local float *summaries, local uint *exchange) {
    const uint id = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(r, 2) {
        local float2 *own = (local float2 *)(summaries + (id / 32 * 16 + id % 32 / 4 + 8 * r) * SUMMARY_PITCH) + id % 4;
        float total = rows[r].total;
        UNROLLED(bit, 2) total += from_lane_xor(total, 1 << bit, exchange);
        UNROLLED(n, SUMS / 4) own[4 * n] = (float2)(sums[4 * n + 2 * r], sums[4 * n + 2 * r + 1]);
        own[TILE_COLUMNS / 2] = (float2)(rows[r].peak${" * M_LN2_F" * scales_late}, total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint row = id / (GROUP_SIZE / 16);
    local const float *summary = summaries + row * SUMMARY_PITCH;
    float peak = NO_PEAK, total = 0, shares[${sharers}];
    UNROLLED(i, ${sharers}) peak = fmax(peak, shares[i] = summary[16 * i * SUMMARY_PITCH + TILE_COLUMNS]);
    UNROLLED(i, ${sharers}) total += (shares[i] = weight(shares[i], peak).s0) * summary[16 * i * SUMMARY_PITCH + TILE_COLUMNS + 1];
    UNROLLED(turn, (4 * TILE_COLUMNS + GROUP_SIZE - 1) / GROUP_SIZE) {
        const uint column = (turn * GROUP_SIZE / 16 + id % (GROUP_SIZE / 16)) * 4;
        if (column >= TILE_COLUMNS || !has_row(a, corner, row)) break;
        reals quad = 0;
        UNROLLED(i, ${sharers}) quad += shares[i] * *(local const reals *)(summary + 16 * i * SUMMARY_PITCH + column);
        emit(a, at_column(at_row(a, corner, row), column), peak, total, quad);
    }
}
% else:
// Neighbouring lanes swap pairs, so that each has four columns side by side.
INLINE void emit_rows(const args_t *a, point_t corner, uint warp, const row_t *rows, const float *sums, local uint *exchange) {
    const uint lane = lane_number(), is_odd = lane % 2;
    UNROLLED(r, 2) {
        const uint row = 16 * warp + lane / 4 + 8 * r;
        const point_t at = at_column(at_row(a, corner, row), is_odd * 6 + lane % 4 * 2);
        float total = rows[r].total;
        UNROLLED(bit, 2) total += from_lane_xor(total, 1 << bit, exchange);
        reals quads[SUMS / 8];
        UNROLLED(n, SUMS / 8) {
            const float2 left = (float2)(sums[8 * n + 2 * r], sums[8 * n + 2 * r + 1]);
            const float2 right = (float2)(sums[8 * n + 2 * r + 4], sums[8 * n + 2 * r + 5]), given = is_odd ? left : right;
            const float2 taken = (float2)(from_lane_xor(given.s0, 1, exchange), from_lane_xor(given.s1, 1, exchange));
            quads[n] = is_odd ? (reals)(taken, right) : (reals)(left, taken);
        }
        if (has_row(a, corner, row)) UNROLLED(n, SUMS / 8) emit(a, at_column(at, 16 * n), rows[r].peak${" * M_LN2_F" * scales_late}, total, quads[n]);
    }
}
% endif
</%def>
