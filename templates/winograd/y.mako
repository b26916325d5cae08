## From the sums at a tile's 16 places to its 2x2 results, and through the chain to dst.
<%!
    from dataclasses import replace

    from ocl_dnn.codegen.chain import Epilogue
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.primitives.conv.winograd.transforms import Dim
%>\
<%namespace name="tiles" file="tiles.mako"/>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%
    epilogue = Epilogue(replace(access, unsure=frozenset({dims[Dim.ROW], dims[Dim.COLUMN]})), task.problem.chain)
    zeroing, every = replace(source, zero_outside=True), "all" if access.width > 1 else ""
%>\
${tiles.head()}
${tiles.define_corner_of()}
${tiles.define_taps()}
INLINE void finish(const args_t *a, point_t at, values_t sums) {
    ${epilogue.apply("at", widened(kernel, "sums", dtype, epilogue.value_dtype, access.width), "y")};
    ${epilogue.store("at", "y")};
}

// The transforms subtract, which turns infinities into NaN, and they may overflow. This is the definition.
INLINE values_t summed_over_taps(const args_t *a, point_t at) {
    values_t sums = 0;
    _Pragma("unroll 1") for (at.INPUT = 0; at.INPUT < ${kernel.size("inputs", task.tensor("b").shape[-1])} && !${every}(sums != sums); at.INPUT++)
        _Pragma("unroll 1") for (int n = 0; n < 9; n++) {
            point_t tap = at, from = tap_of(at, n / 3, n % 3);
            tap.ROW = n / 3, tap.COLUMN = n % 3;
            if (is_in_x(a, from)) sums += ${source.load("x", "from", dtype)} * ${zeroing.load("w", "tap", dtype)};
        }
    return sums;
}

INLINE point_t result_of(point_t corner, int i, int j) {
    corner.ROW += i, corner.COLUMN += j;
    return corner;
}

INLINE void visit(const args_t *a, point_t at) {
    const point_t corner = corner_of(a, at);
    if (corner.IMAGE >= ${kernel.size("images", tiling.images)}) return;
    values_t places[4][4];
    ${tiles.each(4)} {
        at.PLACE = 4 * i + j;
        places[i][j] = ${zeroing.load("src", "at", dtype)};
    }
${tiles.transformed("sums", "places", 4, ["{0} + {1} + {2}", "{1} - {2} - {3}"])}\
    const values_t zero_if_finite = sums[0][0] * 0 + sums[0][1] * 0 + sums[1][0] * 0 + sums[1][1] * 0;
    if (${every}(zero_if_finite == 0)) {
        ${tiles.each(2)} finish(a, result_of(corner, i, j), sums[i][j]);
    } else {
        _Pragma("unroll 1") for (int n = 0; n < 4; n++) {
            const point_t result = result_of(corner, n / 2, n % 2);
            finish(a, result, summed_over_taps(a, result));
        }
    }
}

${body_visiting(walk)}
