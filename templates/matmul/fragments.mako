## The epilogue of the tensor-core kernels. A lane holds pairs of columns, so a warp turns its sums around in local
## memory, eight rows at a time, until each lane has as wide a vector as dst takes and the warp stores whole cache lines.
<%! from ocl_dnn.primitives.matmul.tensor_cores import STAGING_PITCH, store_width %>
<%namespace name="skeleton" file="skeleton.mako"/>

<%def name="epilogue()">\
<%
    width = store_width(kernel, gemm, grid)
    columns = min(64, 32 * width)
    vectors, pair, piece = columns // 2 // width, gemm.sum_type(2), gemm.sum_type(min(width, 4))
%>\
${skeleton.epilogue(width)}
#define STAGING_PITCH ${STAGING_PITCH}
#define LANES_ACROSS ${columns // width}
#define ROW_STEP (32 / LANES_ACROSS)
#define VECTORS ${vectors}

// Swapping the quads of the right half keeps both sides of the exchange free of bank conflicts.
INLINE uint staged(uint row, uint column) { return row * STAGING_PITCH + (column ^ (column >> 3 & 4)); }

// Takes a warp's 16 rows from `at` to dst: `count` columns, but at most ${columns}.
INLINE void emit_block(const args_t *a, point_t at, const sum_t *fragments, int count, local sum_t *staging) {
    const uint lane = lane_number(), row = lane / LANES_ACROSS, column = lane % LANES_ACROSS * ${width};
    sums_t sums[VECTORS];
% for half in range(2):
#pragma unroll
    for (int i = 0; i < ${columns // 8}; i++)
        if (8 * i < count) *(local ${pair} *)(staging + staged(lane / 4, i / 4 * 32 + lane % 4 * 2) + i % 4 * 8) =
            (${pair})(fragments[4 * i + ${2 * half}], fragments[4 * i + ${2 * half + 1}]);
    warp_barrier();
#pragma unroll
    for (int i = 0; i < VECTORS / 2; i++)
        sums[${half} * VECTORS / 2 + i] = ${c.joined("sums_t", [f"*(local {piece} *)(staging + (staged(row, column) ^ {first}) + i * ROW_STEP * STAGING_PITCH)" for first in range(0, width, 4)])};
    warp_barrier();
% endfor
    at = moved(at, row, column);
    const bool has_column = at.COLUMN < COLUMNS && (count >= ${columns} || column < count);
    if (at.ROW + 16 - ROW_STEP < ROWS && has_column) {
        result_t results[VECTORS];
% for i in range(vectors):
        results[${i}] = finish(a, moved(at, ${i} * ROW_STEP, 0), sums[${i}]);
% endfor
% for i in range(vectors):
        store_result(a, moved(at, ${i} * ROW_STEP, 0), results[${i}]);
% endfor
    } else if (has_column) {
        // Shifting the sums down keeps them in registers, with one copy of the chain.
#pragma unroll 1
        for (; at.ROW < ROWS; at.ROW += ROW_STEP) {
            emit(a, at, sums[0]);
#pragma unroll
            for (int i = 0; i < VECTORS - 2; i++) sums[i] = sums[i + 1];
        }
    }
}

// The same for up to 64 columns.
INLINE void emit_fragments(const args_t *a, point_t at, const sum_t *fragments, int count, local sum_t *staging) {
% for column in range(0, 64, columns):
    if (count > ${column}) emit_block(a, moved(at, 0, ${column}), fragments + ${column // 2}, count - ${column}, staging);
% endfor
}
</%def>
