## What every GEMM kernel shares: its types, the order of its tiles, and the way from sums to dst.
## A tile's corner is a point whose DEPTH is the number of its split.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.codegen.chain import Epilogue, worth_fetching
    from ocl_dnn.codegen.walk import locator
%>
<%namespace file="matrix.mako" import="zero_point"/>

<%def name="head()">\
<% tile_rows, tile_columns, band = (kernel.size(f"tile_{name}", getattr(grid, name)) if grid.varies else getattr(grid, name) for name in ("rows", "columns", "band")) %>\
#define TILE_ROWS ${tile_rows}
#define TILE_COLUMNS ${tile_columns}
#define TILE_DEPTH ${grid.depth}
#define ROW i${gemm.row}
#define COLUMN i${gemm.column}
#define DEPTH i${gemm.depth}
#define ROWS ${kernel.size("rows", gemm.rows)}
#define COLUMNS ${kernel.size("columns", gemm.columns)}
// One expression, so that it is fused where the device can. Integer sums are unsigned, so that they may wrap.
#define MULTIPLY_ADD(x, y, sum) ((x) * (y) + (sum))
typedef ${gemm.sum_type()} sum_t;

INLINE point_t moved(point_t at, index_t rows, index_t columns) {
    at.ROW += rows;
    at.COLUMN += columns;
    return at;
}

// Tiles run down bands of rows, so that those in flight share their operands in the cache.
INLINE point_t tile_corner(const args_t *a, uindex_t tile) {
<% down, across = grid.tiles_down(gemm), grid.tiles_across(gemm) %>\
% if axes := grid.plane_axes(gemm):
    const uindex_t plane = ${kernel.quotient("tile", "plane_tiles", down * across)};
    const point_t origin = ${locator(kernel, axes)}(a, plane);
    tile -= plane * ${kernel.size("plane_tiles", down * across)};
% else:
    const point_t origin = {0};
% endif
    const uindex_t band = ${kernel.quotient("tile", "band_tiles", grid.band * across)};
    tile -= band * ${kernel.size("band_tiles", grid.band * across)};
    const bool is_whole = band < ${kernel.size("whole_bands", down // grid.band)};
    const uindex_t across = is_whole ? tile / ${band} : ${kernel.quotient("tile", "last_band", down % grid.band)};
    const uindex_t down = band * ${band} + tile - across * (is_whole ? ${band} : ${kernel.size("last_band", down % grid.band)});
    return moved(origin, down * TILE_ROWS, across * TILE_COLUMNS);
}

// A split's share of the depth is a whole number of tiles, and operands are zero past their end.
INLINE index_t depth_share(const args_t *a) { return ${kernel.size("depth_share", grid.depth_share(gemm))}; }
INLINE index_t first_depth(const args_t *a, point_t corner) { return ${"corner.DEPTH * depth_share(a)" if grid.splits > 1 else 0}; }
</%def>

## `emit` takes `width` sums of one row to dst, or to the partial sums of a split. It is `finish`, which only reads
## memory, and `store_result`: a template that calls several of the first before the second overlaps their loads.
## With `down`, the sums are of one column. With `fetches`, both take what `fetch` has loaded of the chain's first
## operands, which a template can do before it has the sums.
<%def name="epilogue(width, down=False, fetches=False)">\
<%
    access, sums = Access(kernel, gemm.row if down else gemm.column, width, streams=down), gemm.sum_type(width)
    value = c.c_type(gemm.accumulator, width)
    given = worth_fetching(gemm.chain, kernel.space) if fetches and grid.splits == 1 else []
    parameters = f"const args_t *a, point_t at, sums_t sums{', fetched_t fetched' * fetches}"
%>\
typedef ${sums} sums_t;
% if fetches:
typedef struct { ${" ".join(f"{c.c_type(kernel.space.tensors[name].dtype, width)} {name};" for name in given) or "int nothing;"} } fetched_t;

INLINE fetched_t fetch(const args_t *a, point_t at) {
    const fetched_t fetched = {${", ".join(access.load_bits(name, "at") for name in given) or 0}};
    return fetched;
}

% endif
% if grid.splits > 1:
typedef ${value} result_t;
INLINE result_t finish(${parameters}) { return as_${value}(sums); }
INLINE void store_result(const args_t *a, point_t at, result_t result) { ${access.store_bits("partials", "at", "result")}; }
% else:
<% chain = Epilogue(access, gemm.chain, given) %>\
typedef ${chain.result_type} result_t;

INLINE result_t finish(${parameters}) {
${compensation(access)}\
    result_t result;
    POST_OP_CHAIN(a, at, ${f"convert_{chain.value_type}" if chain.value_type != value else ""}(as_${value}(sums)), result${"".join(f", fetched.{name}" for name in given)});
    return result;
}

INLINE void store_result(const args_t *a, point_t at, result_t result) { ${chain.store("at", "result")}; }
% endif

INLINE void emit(${parameters}) {
    if (at.ROW < ROWS && at.COLUMN < COLUMNS) store_result(a, at, finish(a, at, sums${", fetched" * fetches}));
}
</%def>

## Tensor cores multiply the stored integers. The zero points then come off through the sums of rows and columns.
<%def name="compensation(access)">\
<% shifted = [(side, other) for side, other in (("lhs", "rhs"), ("rhs", "lhs")) if f"{other}_sums" in gemm.operands] %>\
% for side, other in shifted:
    const sums_t ${side}_zero = ${zero_point(side, access)};
    sums -= ${side}_zero * as_${gemm.sum_type(access.width)}(${access.load(f"{other}_sums", "at", gemm.accumulator)});
% endfor
% if len(shifted) == 2:
    sums += lhs_zero * rhs_zero * (sum_t)${kernel.size("products", gemm.patches.products if gemm.patches else gemm.length)};
% endif
</%def>
