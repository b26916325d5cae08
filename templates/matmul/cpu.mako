## A CPU. One work-item walks down a panel of packed rhs, which stays in its core's cache, a register tile at a time.
<%! from ocl_dnn.codegen.access import offset_macro %>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="matrix" file="matrix.mako"/>
<%namespace name="patches" file="patches.mako"/>
<%
    cells = [(i, j) for i in range(tile.rows) for j in range(tile.vectors)]
    down = grid.splits == 1 and gemm.runs_down
%>\
${skeleton.head()}
${skeleton.epilogue(tile.lanes, down)}
${patches.addresses(gemm.sides[0], tile.rows) if gemm.patches else matrix.address(gemm.sides[0])}
${matrix.address(gemm.sides[1])}
#define VECTORS ${tile.vectors}
#define DEPTH_BLOCK ${depth_block}

// Adds `length` products to the sums of ${tile.rows} rows, in runs that lie side by side in lhs.
INLINE void multiply(const args_t *a, point_t corner, index_t depth, int length, bool is_first, int turn, sums_t (*sums)[VECTORS]) {
    global const sums_t *rhs = (global const sums_t *)rhs_address(a, corner, corner.COLUMN, depth);
    // Each turn over this part of rhs fetches a share of the next, which is seldom in a cache yet.
    global const sums_t *ahead = rhs + length * (VECTORS + turn % VECTORS);
% for i, j in cells:
    sums_t sum${i}_${j} = is_first ? (sums_t)0 : sums[${i}][${j}];
% endfor
% if gemm.patches:
    const patches_t patches = patches_at(a, corner);
% endif
    do {
% if gemm.patches:
        const spot_t tap = tap_at(a, depth, length);
        const addresses_t addresses = spot_addresses(a, patches, tap);
% endif
        const int run = ${"tap.count" if gemm.patches else "length"};
% for i in range(tile.rows):
        global const sum_t *lhs${i} = (global const sum_t *)${f"(size_t)addresses.s{i}" if gemm.patches else f"lhs_address(a, corner, min(corner.ROW + {i}, {kernel.extent(gemm.row)} - 1), depth)"};
% endfor
#pragma unroll 4
        for (long k = 0; k < run; k++, rhs += VECTORS) {
            PREFETCH(ahead++);
% for i, j in cells:
            sum${i}_${j} = MULTIPLY_ADD((sums_t)lhs${i}[k], rhs[${j}], sum${i}_${j});
% endfor
        }
        depth += run;
        length -= run;
    } while (length);
% for i, j in cells:
    sums[${i}][${j}] = sum${i}_${j};
% endfor
}

// Fetches the results' cache lines while their sums are worked out.
INLINE void prefetch_dst(const args_t *a, point_t corner) {
% if grid.splits == 1:
<% dst = f"{kernel.buffer('dst', written=True)} + {offset_macro(kernel, 'dst')}" %>\
  % if down:
    if (corner.ROW % ${tile.lanes} >= ${tile.rows}) return;
#pragma unroll 1
    for (int j = 0; j < min(COLUMNS - corner.COLUMN, (index_t)${tile.columns}); j++) PREFETCH(${dst}(a, moved(corner, 0, j)));
  % else:
#pragma unroll 1
    for (int i = 0; i < ${tile.rows}; i++)
        for (int j = 0; j < VECTORS; j++) PREFETCH(${dst}(a, moved(corner, i, j * ${tile.lanes})));
  % endif
% endif
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    const int rows = min(ROWS - corner.ROW, (index_t)TILE_ROWS);
    const index_t first = first_depth(a, corner), end = min(first + depth_share(a), ${kernel.extent(gemm.depth)});
    sums_t sums[${most_rows}][VECTORS];
    for (index_t depth = first; depth < end; depth += DEPTH_BLOCK)
        for (int row = 0; row < rows; row += ${tile.rows}) {
            const bool is_last = end - depth <= DEPTH_BLOCK;
            sums_t (*own)[VECTORS] = sums + ${"row" if down else "(end - first > DEPTH_BLOCK ? row : 0)"};
            // Where tiles go across, products are short, and only the next panel's lines would come in time.
            if (is_last) prefetch_dst(a, moved(corner, row, a->tile_band == 1 ? TILE_COLUMNS : 0));
            // A tile that is all padding has no panel.
            if (corner.COLUMN < ${kernel.extent(gemm.column)})
                multiply(a, moved(corner, row, 0), depth, min(end - depth, (index_t)DEPTH_BLOCK), depth == first, row / ${tile.rows}, own);
% if not down:
#pragma unroll 1
            for (int i = 0; is_last && i < min(rows - row, ${tile.rows}); i++)
#pragma unroll
                for (int j = 0; j < VECTORS; j++) emit(a, moved(corner, row + i, j * ${tile.lanes}), own[i][j]);
% endif
        }
% if down:
<% statements, columns = c.transposed(gemm.accumulator, [f"as_{c.c_type(gemm.accumulator, tile.lanes)}(sums[row + {i}][j])" for i in range(tile.lanes)], tile.lanes, "turned") %>\
    for (int j = 0; j < VECTORS; j++)
        for (int row = 0; row < rows; row += ${tile.lanes}) {
  % for statement in statements:
            ${statement}
  % endfor
            const sums_t columns[] = {${", ".join(f"as_{gemm.sum_type(tile.lanes)}({column})" for column in columns)}};
#pragma unroll 1
            for (int i = 0; i < ${tile.lanes}; i++) emit(a, moved(corner, row, j * ${tile.lanes} + i), columns[i]);
        }
% endif
}
