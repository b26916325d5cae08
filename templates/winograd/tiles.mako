## What Winograd's three transforms share. Each multiplies a square of vectors by a matrix from both sides.
<%!
    from ocl_dnn.core.dtypes import S32
    from ocl_dnn.core.plan import TURN
%>

<%def name="head()">\
% for dim, own in dims.items():
#define ${dim.name} i${own}
% endfor
typedef ${c.c_type(dtype, access.width)} values_t;
</%def>

## Declares the square `name`, from the square `given`. `lines` combine the values {0}, {1}, ... of a row or column.
<%def name="transformed(name, given, size, lines)">\
    values_t halfway[${len(lines)}][${size}], ${name}[${len(lines)}][${len(lines)}];
    _Pragma("unroll") for (int j = 0; j < ${size}; j++) {
% for i, line in enumerate(lines):
        halfway[${i}][j] = ${line.format(*(f"{given}[{k}][j]" for k in range(size)))};
% endfor
    }
    _Pragma("unroll") for (int i = 0; i < ${len(lines)}; i++) {
% for j, line in enumerate(lines):
        ${name}[i][${j}] = ${line.format(*(f"halfway[i][{k}]" for k in range(size)))};
% endfor
    }
</%def>

<%def name="each(size)">\
_Pragma("unroll") for (int i = 0; i < ${size}; i++) _Pragma("unroll") for (int j = 0; j < ${size}; j++)\
</%def>

<%def name="store_places(square)">\
    ${each(4)} {
        at.PLACE = 4 * i + j;
        ${access.store_bits("dst", "at", f"{square}[i][j]")};
    }
</%def>

## Defines `corner_of`, from a tile of this turn's slab to its first result. Past the last tile, the image is outside.
<%def name="define_corner_of()">\
INLINE point_t corner_of(const args_t *a, point_t at) {
    const index_t tile = ${f"{kernel.size(TURN, 0, S32)} * {kernel.size('slab', tiling.slab)} + " if tiling.turns > 1 else ""}at.IMAGE;
    const index_t line = ${kernel.quotient("tile", "across", tiling.across)};
    at.IMAGE = ${kernel.quotient("line", "down", tiling.down)};
    at.ROW = 2 * (line - at.IMAGE * ${kernel.size("down", tiling.down)});
    at.COLUMN = 2 * (tile - line * ${kernel.size("across", tiling.across)});
    at.PLACE = 0;
    return at;
}
</%def>

## Defines `tap_of`, the point of x that a result's tap reads, and `is_in_x`.
<%def name="define_taps()">\
<% rows, columns = task.extents("a") %>\
INLINE point_t tap_of(point_t at, int i, int j) {
    at.ROW += ${c.plus("i", -task.slides[0].before)};
    at.COLUMN += ${c.plus("j", -task.slides[1].before)};
    return at;
}

INLINE bool is_in_x(const args_t *a, point_t at) {
    return at.IMAGE < ${kernel.size("images", tiling.images)} && (uindex_t)at.ROW < (uindex_t)${kernel.size("rows", rows)} && (uindex_t)at.COLUMN < (uindex_t)${kernel.size("columns", columns)};
}
</%def>
