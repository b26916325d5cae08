## Adds up the partial sums of a split depth, always in the same order, and runs the chain.
<%! from ocl_dnn.codegen.access import Access %>
<%namespace name="skeleton" file="skeleton.mako"/>
${skeleton.head()}
${skeleton.epilogue(4)}
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    const point_t corner = moved(tile_corner(a, tile), id / (TILE_COLUMNS / 4), id % (TILE_COLUMNS / 4) * 4);
    if (corner.ROW >= ROWS || corner.COLUMN >= COLUMNS) return;
    sums_t sums = 0;
#pragma unroll 4
    for (point_t at = corner; at.DEPTH < ${kernel.size("splits", splits)}; at.DEPTH++)
        sums += as_${gemm.sum_type(4)}(${Access(kernel, gemm.column, 4).load_bits("partials", "at")});
    emit(a, corner, sums);
}
