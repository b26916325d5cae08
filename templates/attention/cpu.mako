## A CPU. A vector's lanes are rows of the tile, so the softmax never crosses lanes, and k and v are taken as scalars.
<%!
    from ocl_dnn.codegen.fold import Fold
    from ocl_dnn.primitives.attention.grid import HEAD, QUERY
%>
<%namespace name="skeleton" file="skeleton.mako"/>
<%
    vectors, real = grid.rows // lanes, problem.chain.real
    cells = [(i, j) for i in range(4) for j in range(vectors)]
    peak, ints = Fold("peak", real, lanes), c.signed_type(real.itemsize, lanes)
%>\
${skeleton.head(lanes)}
${skeleton.tiles()}
${skeleton.loads(lanes)}
${skeleton.mask(lanes)}
${skeleton.emit(lanes, grid.columns, grid.splits > 1)}
${skeleton.transpose(lanes)}
#define VECTORS ${vectors}
#define TILE_DEPTH ${depth}
#define EACH_VECTOR(j) _Pragma("unroll") for (int j = 0; j < VECTORS; j++)
#define EACH_LANE(lane) _Pragma("unroll 1") for (int lane = 0; lane < WIDTH; lane++)

// One number for each row of the tile.
typedef reals line_t[VECTORS];

// Four lines of `sums` become kept * sums + factors @ lines, or just the product if nothing is kept.
INLINE void multiply(line_t *sums, const reals *kept, const real *factors, int pitch, int step, line_t *lines, int length) {
% for i, j in cells:
    reals sum${i}_${j} = kept ? sums[${i}][${j}] * kept[${j}] : 0;
% endfor
#pragma unroll 2
    for (long n = 0; n < length; n++, factors += step) {
% for i, j in cells:
        sum${i}_${j} += factors[${i} * pitch] * lines[n][${j}];
% endfor
    }
% for i, j in cells:
    sums[${i}][${j}] = sum${i}_${j};
% endfor
}

% if problem.mask:
INLINE void apply_mask(const args_t *a, point_t corner, index_t first, int keys, line_t *scores) {
    for (int key = 0; key < keys; key += WIDTH) {
        reals square[WIDTH];
  % if kernel.space.placements["mask"][QUERY] or (grid.heads > 1 and kernel.space.placements["mask"][HEAD]):
        for (int j = 0; j < VECTORS; j++) {
            EACH_LANE(lane) square[lane] = load_mask(a, at_row(a, corner, j * WIDTH + lane), first + key);
            transpose(square);
            EACH_LANE(lane) scores[key + lane][j] = MASKED(scores[key + lane][j], square[lane]);
        }
  % else:
        square[0] = load_mask(a, corner, first + key);
        EACH_LANE(lane) EACH_VECTOR(j) scores[key + lane][j] = MASKED(scores[key + lane][j], (reals)(((real *)square)[lane]));
  % endif
    }
}

% endif
% if problem.causal:
INLINE void hide_the_future(const args_t *a, point_t corner, index_t first, int keys, line_t *scores) {
    if (first + keys <= horizon(a, corner)) return;
    const int seen_by_first = horizon(a, corner) - first;
    for (int key = 0; key < keys; key++)
        EACH_VECTOR(j) {
            const ${ints} seen = seen_by_first + (j * WIDTH + ${c.lane_numbers(real.itemsize, lanes)}) / TILE_HEADS;
            scores[key][j] = key < seen ? scores[key][j] : -(real)INFINITY;
        }
}

% endif
// Turns scores into weights, and says how much of the sums so far is kept.
INLINE void weigh(line_t *scores, int keys, line_t peaks, line_t totals, line_t kept) {
    line_t raised, added;
    EACH_VECTOR(j) raised[j] = peaks[j], added[j] = 0;
    for (int key = 0; key < keys; key++) EACH_VECTOR(j) raised[j] = ${peak.of(kernel, "scores[key][j]", "raised[j]")};
    for (int key = 0; key < keys; key++) EACH_VECTOR(j) added[j] += scores[key][j] = weight(scores[key][j], raised[j]);
    EACH_VECTOR(j) {
        kept[j] = weight(peaks[j], raised[j]);
        totals[j] = totals[j] * kept[j] + added[j];
        peaks[j] = raised[j];
    }
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    line_t queries[TILE_DEPTH], scores[TILE_KEYS], sums[TILE_COLUMNS], peaks, totals, kept;
    reals square[WIDTH], four_keys[4][TILE_DEPTH / WIDTH], values[TILE_KEYS][TILE_COLUMNS / WIDTH];
#pragma unroll 1
    for (int i = 0; i < VECTORS * TILE_DEPTH / WIDTH; i++) {
        const int j = i / (TILE_DEPTH / WIDTH), depth = i % (TILE_DEPTH / WIDTH) * WIDTH;
        EACH_LANE(lane) square[lane] = load_q(a, corner, j * WIDTH + lane, depth) * SCALE;
        transpose(square);
        EACH_LANE(lane) queries[depth + lane][j] = square[lane];
    }
    EACH_VECTOR(j) peaks[j] = NO_PEAK, totals[j] = 0;
    for (int column = 0; column < TILE_COLUMNS; column++) EACH_VECTOR(j) sums[column][j] = 0;

    for (index_t first = corner.KEY, end = end_key(a, corner); first < end; first += TILE_KEYS) {
        const int keys = min(end - first, (index_t)TILE_KEYS);
        for (int key = 0; key < keys; key += 4) {
#pragma unroll 1
            for (int i = 0; i < 4; i++) {
                for (int n = 0; n < TILE_DEPTH / WIDTH; n++) four_keys[i][n] = load_k(a, corner, first + key + i, n * WIDTH);
                for (int n = 0; n < TILE_COLUMNS / WIDTH; n++) values[key + i][n] = load_v(a, corner, first + key + i, n * WIDTH);
            }
            multiply(scores + key, 0, (const real *)four_keys, TILE_DEPTH, 1, queries, TILE_DEPTH);
        }
% if problem.mask:
        apply_mask(a, corner, first, keys, scores);
% endif
% if problem.causal:
        hide_the_future(a, corner, first, keys, scores);
% endif
        weigh(scores, keys, peaks, totals, kept);
#pragma unroll 1
        for (int column = 0; column < TILE_COLUMNS; column += 4)
            multiply(sums + column, kept, (const real *)values + column, 1, TILE_COLUMNS, scores, keys);
    }

#pragma unroll 1
    for (int i = 0; i < VECTORS * TILE_COLUMNS / WIDTH; i++) {
        const int j = i / (TILE_COLUMNS / WIDTH), column = i % (TILE_COLUMNS / WIDTH) * WIDTH;
        EACH_LANE(lane) square[lane] = sums[column + lane][j];
        transpose(square);
        EACH_LANE(lane) {
            const int row = j * WIDTH + lane;
            if (has_row(a, corner, row))
                emit(a, at_column(at_row(a, corner, row), column), ((real *)peaks)[row], ((real *)totals)[row], square[lane]);
        }
    }
}
