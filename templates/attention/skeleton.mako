## What attention's kernels share: the order of the tiles, their rows and keys, the mask, and the way to dst.
## A row's summary is its peak score, the total of its weights e^(score - peak), and its weighted sums of v.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.codegen.chain import Epilogue
    from ocl_dnn.codegen.fold import Fold
    from ocl_dnn.codegen.walk import locator
    from ocl_dnn.core.dtypes import BOOL
    from ocl_dnn.primitives.attention.grid import COLUMN, DIM_NAMES, INPUT_DIMS, KEY, QUERY
%>

## `reals` become vectors of `lanes`.
<%def name="head(lanes)">\
<% kernel.real = problem.chain.real, lanes %>\
% for dim, name in enumerate(DIM_NAMES):
#define ${name} i${dim}
% endfor
#define WIDTH ${lanes}
// A peak starts finite, so that a stretch of masked keys adds 0 to the total rather than NaN.
#define NO_PEAK ${Fold("peak", problem.chain.real, 1).empty}

INLINE reals weight(reals score, reals peak) { return exp2_of_negative((score - peak) * REAL(1.4426950408889634)); }

INLINE point_t at_column(point_t at, index_t column) {
    at.COLUMN += column;
    return at;
}
</%def>

<%def name="tiles()">\
#define TILE_ROWS ${grid.rows}
#define TILE_HEADS ${grid.heads}
#define TILE_KEYS ${grid.keys}
#define TILE_COLUMNS ${grid.columns}
#define QUERIES ${kernel.extent(QUERY)}
#define KEYS ${kernel.extent(KEY)}
#define HEADS_PER_GROUP ${kernel.size("heads_per_group", problem.heads_per_group)}
#define SCALE ${kernel.size("scale", problem.scale, problem.chain.real)}

INLINE point_t tile_corner(const args_t *a, uindex_t tile) {
    point_t corner = ${locator(kernel, grid.axes)}(a, tile);
% if problem.causal:
    // Late and early queries alternate, so that any two neighbouring tiles have about the same work.
    corner.QUERY = corner.QUERY % 2 ? corner.QUERY / 2 : ${kernel.size("query_tiles", grid.query_tiles)} - 1 - corner.QUERY / 2;
% endif
    corner.QUERY *= TILE_ROWS / TILE_HEADS;
    corner.HEAD += corner.KV_HEAD * HEADS_PER_GROUP;
% if grid.splits > 1:
    corner.KEY = corner.SPLIT * ${kernel.size("share", grid.share)};
% endif
    return corner;
}

INLINE bool has_row(const args_t *a, point_t corner, uint row) {
    return corner.QUERY + (int)(row / TILE_HEADS) < QUERIES &&
           (TILE_HEADS == 1 || corner.HEAD + (int)(row % TILE_HEADS) < (corner.KV_HEAD + 1) * HEADS_PER_GROUP);
}

// A row that a tile at an edge lacks repeats one that it has.
INLINE point_t at_row(const args_t *a, point_t at, uint row) {
    at.QUERY = min(at.QUERY + (int)(row / TILE_HEADS), QUERIES - 1);
    if (TILE_HEADS > 1) at.HEAD = min(at.HEAD + (int)(row % TILE_HEADS), (at.KV_HEAD + 1) * HEADS_PER_GROUP - 1);
    return at;
}

// A row sees the keys before this one, which may be negative.
INLINE index_t horizon(const args_t *a, point_t row) { return KEYS${" - (QUERIES - 1 - row.QUERY)" if problem.causal else ""}; }

// A tile's steps start at corner.KEY and end before this key.
INLINE index_t end_key(const args_t *a, point_t corner) {
    const index_t end = horizon(a, at_row(a, corner, TILE_ROWS - 1));
    return ${"min(end, corner.KEY + a->share)" if grid.splits > 1 else "end"};
}
</%def>

## load_q, load_k and load_v give zero past the width and past the last key.
<%def name="loads(lanes)">\
% for name in "qkv":
<%
    along = INPUT_DIMS[name][-1]
    access = Access(kernel, along, lanes, frozenset({along} if name == "q" else {along, KEY}), zero_outside=True)
%>\
INLINE reals load_${name}(const args_t *a, point_t at, ${"uint row" if name == "q" else "index_t key"}, index_t place) {
    ${"at = at_row(a, at, row)" if name == "q" else "at.KEY = key"};
    at.${DIM_NAMES[along]} += place;
    return ${access.load(name, "at", problem.chain.real)};
}

% endfor
</%def>

## MASKED applies a mask's values to scaled scores.
<%def name="masked()">\
#define MASKED(scores, mask) (${"(mask) != 0 ? (scores) : -(real)INFINITY" if problem.mask.dtype == BOOL else "(scores) + (mask)"})
</%def>

<%def name="mask(lanes)">\
% if problem.mask:
${masked()}\
INLINE reals load_mask(const args_t *a, point_t at, index_t key) {
    at.KEY = key;
    return ${Access(kernel, KEY, lanes, frozenset({KEY})).load("mask", "at", problem.chain.real)};
}
% endif
</%def>

## The scores of a row for a vector of keys, from their products with q.
<%def name="row_scores(lanes)">\
<% size = problem.chain.real.itemsize %>\
${mask(lanes)}\

INLINE reals row_scores(const args_t *a, point_t row, index_t key, reals products) {
    const reals scores = ${"MASKED(products * SCALE, load_mask(a, row, key))" if problem.mask else "products * SCALE"};
    const ${c.signed_type(size)} seen = clamp(horizon(a, row) - key, (index_t)0, (index_t)WIDTH);
    return ${c.lane_numbers(size, lanes)} < seen ? scores : -(real)INFINITY;
}
</%def>

## `emit` takes a vector of a row's summary to dst, or to the temporaries if it is that of a split.
<%def name="emit(lanes, tile_columns, is_split)">\
<% access, real = Access(kernel, COLUMN, lanes), problem.chain.real %>\
INLINE void emit(const args_t *a, point_t at, real peak, real total, reals sums) {
% if -kernel.space.extents[COLUMN] % tile_columns >= lanes:
    if (at.COLUMN >= ${kernel.extent(COLUMN)}) return;
% endif
% if is_split:
    ${access.store("partials", "at", "sums", real)};
    if (at.COLUMN) return;
    ${access.narrower(1).store("peaks", "at", "peak", real)};
    ${access.narrower(1).store("totals", "at", "total", real)};
% else:
<% chain = Epilogue(access, problem.chain) %>\
    const reals value = sums * reciprocal((reals)(total == 0 ? 1 : total));
    ${chain.apply("at", "value", "result")};
    ${chain.store("at", "result")};
% endif
}
</%def>

## Turns a square of vectors around, in a CPU's registers.
<%def name="transpose(lanes)">\
<% statements, columns = c.transposed(problem.chain.real, [f"square[{row}]" for row in range(lanes)], lanes, "mixed") %>\
INLINE void transpose(reals *square) {
% for statement in statements:
    ${statement}
% endfor
% for lane, column in enumerate(columns):
    square[${lane}] = ${column};
% endfor
}
</%def>
