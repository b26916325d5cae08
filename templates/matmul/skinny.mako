## Few rows. rhs streams from memory once, straight into registers, along whichever of its dims is contiguous.
## A work-group is ACROSS work-items side by side, and DEEP that share the depth and add up their sums at the end.
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="loader" file="loaders.mako"/>
<%
    lhs, rhs = gemm.sides
    run = gemm.sum_type(tile.run)
    # A grid that varies uses only a part of the arrays.
    held, vectors = (context["most_rows"], "TILE_COLUMNS / WIDTH") if grid.varies else ("TILE_ROWS", "VECTORS")
    unroll = "#pragma unroll" + " 1" * grid.varies

    def lane(vector, width, place):
        return c.lanes_of(vector, width, place, 1)
%>\
${skeleton.head()}
${skeleton.epilogue(tile.width)}
#define ACROSS ${tile.across}
#define DEEP ${tile.deep}
#define WIDTH ${tile.width}
#define VECTORS ${tile.vectors}
#define RUN ${tile.run}

${loader.values(lhs, gemm.depth, tile.run)}
% if rhs.is_depth_major:
${loader.values(rhs, gemm.depth, tile.run)}
## A CPU keeps a sum per lane until the end. A GPU has no registers for that, and no need.
<% lanes = tile.run if kernel.device.is_cpu else 1 %>\
INLINE void multiply(const args_t *a, point_t corner, index_t first, index_t end, sums_t sums[VECTORS][TILE_ROWS]) {
    ${gemm.sum_type(lanes)} dots[TILE_ROWS][WIDTH];
#pragma unroll
    for (int i = 0; i < TILE_ROWS * WIDTH; i++) dots[i / WIDTH][i % WIDTH] = 0;
#pragma unroll 1
    for (index_t depth = first; depth < end; depth += TILE_DEPTH) {
        ${run} rhs[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) rhs[j] = load_rhs(a, corner, corner.COLUMN + j, depth);
#pragma unroll
        for (int i = 0; i < TILE_ROWS; i++) {
            const ${run} lhs = load_lhs(a, corner, corner.ROW + i, depth);
#pragma unroll
            for (int j = 0; j < WIDTH; j++) {
  % for start in range(0, tile.run, lanes):
                dots[i][j] = MULTIPLY_ADD(${c.lanes_of("lhs", tile.run, start, lanes)}, ${c.lanes_of("rhs[j]", tile.run, start, lanes)}, dots[i][j]);
  % endfor
            }
        }
    }
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++) {
  % for j in range(tile.width):
        ${lane("sums[0][i]", tile.width, j)} = ${" + ".join(lane(f"dots[i][{j}]", lanes, place) for place in range(lanes))};
  % endfor
    }
}
% else:
${loader.values(rhs, rhs.line, tile.width)}
INLINE void multiply(const args_t *a, point_t corner, index_t first, index_t end, sums_t sums[VECTORS][${held}]) {
${unroll}
    for (int i = 0; i < TILE_ROWS; i++)
        for (int j = 0; j < ${vectors}; j++) sums[j][i] = 0;
#pragma unroll 1
    for (index_t depth = first; depth < end; depth += TILE_DEPTH) {
        ${run} lhs[${held}];
${unroll}
        for (int i = 0; i < TILE_ROWS; i++) lhs[i] = load_lhs(a, corner, corner.ROW + i, depth);
        for (int j = 0; j < ${vectors}; j++) {
  % for place in range(tile.run):
            const sums_t rhs${place} = load_rhs(a, corner, corner.COLUMN + j * WIDTH, depth + ${place});
  % endfor
${unroll}
            for (int i = 0; i < TILE_ROWS; i++) {
  % for place in range(tile.run):
                sums[j][i] = MULTIPLY_ADD((sums_t)${f"(((sum_t *)(lhs + i))[{place}])" if grid.varies else lane("lhs[i]", tile.run, place)}, rhs${place}, sums[j][i]);
  % endfor
            }
        }
    }
}
% endif

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = ${0 if kernel.device.is_cpu else "get_local_id(0)"};
    const int x = ${"id / DEEP" if rhs.is_depth_major else "id % ACROSS"}, y = ${"id % DEEP" if rhs.is_depth_major else "id / ACROSS"};
    const point_t corner = moved(tile_corner(a, tile), 0, x * VECTORS * WIDTH);
    const index_t first = first_depth(a, corner);
    sums_t sums[VECTORS][${held}];
    multiply(a, corner, first + y * RUN, first + depth_share(a), sums);
% if tile.deep == 1:
    for (int i = 0; i < TILE_ROWS; i++)
        for (int j = 0; j < ${vectors}; j++) emit(a, moved(corner, i, j * WIDTH), sums[j][i]);
% else:
    // Work-item y ends up with the total of row y, so that one copy of the chain serves all rows.
<% parts = min(16, tile.deep // grid.rows) %>\
#define SLOT(row, y) scratch[(row) * (GROUP_SIZE + 1) + ${"x * DEEP + (y)" if rhs.is_depth_major else "(y) * ACROSS + x"}]
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++) SLOT(i, y) = sums[0][i];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int row = y % TILE_ROWS, part = y / TILE_ROWS;
    sums_t total = 0;
    if (part < ${parts}) {
        for (int other = 0; other < DEEP; other += ${parts}) total += SLOT(row, part + other);
        SLOT(row, part) = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (part == 0)
        for (int other = 1; other < ${parts}; other++) total += SLOT(row, other);
    if (y < TILE_ROWS) emit(a, moved(corner, y, 0), total);
% endif
}
