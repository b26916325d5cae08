## A CPU with too few rows to fill a vector, as in decoding. Lanes run along the width, and along the keys for the softmax.
<%! from ocl_dnn.codegen.fold import Fold %>
<%namespace name="skeleton" file="skeleton.mako"/>
<% peak, add = (Fold(operation, problem.chain.real, lanes) for operation in ("peak", "add")) %>\
${skeleton.head(lanes)}
${skeleton.tiles()}
${skeleton.loads(lanes)}
${skeleton.row_scores(lanes)}
${skeleton.emit(lanes, grid.columns, grid.splits > 1)}
${skeleton.transpose(lanes)}
#define DEPTH_VECTORS ${depth // lanes}
#define COLUMN_VECTORS (TILE_COLUMNS / WIDTH)
#define EACH_ROW(row) _Pragma("unroll") for (int row = 0; row < TILE_ROWS; row++)

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    reals queries[TILE_ROWS][DEPTH_VECTORS], sums[TILE_ROWS][COLUMN_VECTORS], peaks[TILE_ROWS], totals[TILE_ROWS];
    for (int row = 0; row < TILE_ROWS; row++) {
        for (int n = 0; n < DEPTH_VECTORS; n++) queries[row][n] = load_q(a, corner, row, n * WIDTH);
        for (int n = 0; n < COLUMN_VECTORS; n++) sums[row][n] = 0;
        peaks[row] = NO_PEAK, totals[row] = 0;
    }

    for (index_t first = corner.KEY, end = end_key(a, corner); first < end; first += TILE_KEYS) {
        reals products[TILE_ROWS][TILE_KEYS], values[TILE_KEYS][COLUMN_VECTORS];
#pragma unroll 1
        for (int key = 0; key < TILE_KEYS; key++) {
            reals terms[TILE_ROWS] = {0};
            for (int n = 0; n < DEPTH_VECTORS; n++) {
                const reals k = load_k(a, corner, first + key, n * WIDTH);
                EACH_ROW(row) terms[row] += queries[row][n] * k;
            }
            EACH_ROW(row) products[row][key] = terms[row];
            for (int n = 0; n < COLUMN_VECTORS; n++) values[key][n] = load_v(a, corner, first + key, n * WIDTH);
        }
#pragma unroll 1
        for (int row = 0; row < TILE_ROWS; row++) {
            reals *terms = products[row];
            transpose(terms);
            const reals scores = row_scores(a, at_row(a, corner, row), first, ${add.of(kernel, *(f"terms[{lane}]" for lane in range(lanes)))});
            const reals raised = ${peak.of_lanes(kernel, peak.of(kernel, "scores", "peaks[row]"))};
            const reals weights = weight(scores, raised), kept = weight(peaks[row], raised);
            totals[row] = totals[row] * kept + weights;
            peaks[row] = raised;
            for (int n = 0; n < COLUMN_VECTORS; n++) {
                reals sum = sums[row][n] * kept;
% for key in range(lanes):
                sum += ${c.lanes_of("weights", lanes, key, 1)} * values[${key}][n];
% endfor
                sums[row][n] = sum;
            }
        }
    }

#pragma unroll 1
    for (int i = 0; i < TILE_ROWS * COLUMN_VECTORS; i++) {
        const int row = i / COLUMN_VECTORS, n = i % COLUMN_VECTORS;
        if (has_row(a, corner, row))
            emit(a, at_column(at_row(a, corner, row), n * WIDTH), peaks[row].s0, ${add.of_lanes(kernel, "totals[row]")}.s0, sums[row][n]);
    }
}
