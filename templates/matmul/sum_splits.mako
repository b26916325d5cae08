## Adds up the partial sums of a split depth, always in the same order, and runs the chain.
<%! from ocl_dnn.codegen.access import Access %>
<%namespace name="skeleton" file="skeleton.mako"/>
${skeleton.head()}
${skeleton.epilogue(4, fetches=True)}
#define IN_FLIGHT ${1 if kernel.device.is_cpu else 8}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    const point_t corner = moved(tile_corner(a, tile), id / (TILE_COLUMNS / 4), id % (TILE_COLUMNS / 4) * 4);
    if (corner.ROW >= ROWS || corner.COLUMN >= COLUMNS) return;
    const fetched_t fetched = fetch(a, corner);
    sums_t sums = 0, parts[IN_FLIGHT];
    point_t at = corner;
#pragma unroll 1
    do {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, at.DEPTH++)
            parts[i] = at.DEPTH < ${kernel.size("splits", splits)} ? as_${gemm.sum_type(4)}(${Access(kernel, gemm.column, 4).load_bits("partials", "at")}) : 0;
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) sums += parts[i];
    } while (at.DEPTH < a->splits);
    emit(a, corner, sums, fetched);
}
