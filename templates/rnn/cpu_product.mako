## A CPU's tile of a product: register tiles over the panels of the packed matrix. See CpuTile.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import widened
%>

## <name>_tile computes one tile of columns for the sequences from `corner` on, and hands the sums to the cell.
<%def name="tile_function(product)">\
<%
    name, tile = product.name, tiling.tiles[product.name]
    width = kernel.extent(product.sums.along)
%>\
% for rows in range(1, tile.rows + 1):
${register_tile(product, tile, rows)}
% endfor
INLINE void ${name}_tile(const args_t *a, point_t corner, index_t tile, local scratch_t *scratch) {
    const index_t end = min(corner.SEQUENCE + ${kernel.size("slice_rows", tiling.rows)}, BATCH);
    while (corner.SEQUENCE < end) {
        // Even shares, since a register tile with few rows waits for the matrix.
        const int left = end - corner.SEQUENCE, rows = left <= ${tile.rows} ? left : min((left + 1) / 2, ${tile.rows});
        sums_t sums[${tile.rows}][${tile.panels}];
        switch (rows) {
% for rows in range(1, tile.rows + 1):
        case ${rows}: multiply_${name}_${rows}(a, corner, tile * ${tile.panels}, sums); break;
% endfor
        }
#pragma unroll 1
        for (int i = 0; i < rows * ${tile.blocks}; i++) {
            point_t at = corner;
            at.SEQUENCE += i / ${tile.blocks};
            at.UNIT = at.CHANNEL = tile * ${tile.columns} + i % ${tile.blocks} * ${tile.lanes};
            if (at.UNIT < ${width}) after_${name}(a, at, sums[i / ${tile.blocks}] + i % ${tile.blocks} * ${tile.gates});
        }
        corner.SEQUENCE += rows;
    }
}
</%def>

<%def name="register_tile(product, tile, rows)">\
<%
    factor, matrix, at_once = f"{product.name}_factor", f"{product.name}_matrix", tile.panels_at_once(rows)
    stored, depth = c.c_type(tensors.dtype(matrix), tile.lanes), kernel.extent(product.depth)
    panels = kernel.size(f"{product.name}_panels", -(-product.width // tile.lanes) * tile.gates)
    cells = [(i, j) for i in range(rows) for j in range(at_once)]
%>\
INLINE void multiply_${product.name}_${rows}(const args_t *a, point_t at, index_t first_panel, sums_t (*sums)[${tile.panels}]) {
% for i in range(rows):
    global const ${c.c_type(tensors.dtype(factor))} *row${i} = ${kernel.buffer(factor)} + ${offset_macro(kernel, factor)}(a, at);
    at.SEQUENCE++;
% endfor
#pragma unroll 1
    for (int j = 0; j < ${tile.panels}; j += ${at_once}) {
% for j in range(at_once):
        global const ${stored} *panel${j} = (global const ${stored} *)${kernel.buffer(matrix)}
            + (at.DIRECTION * ${panels} + min(${c.plus("first_panel + j", j)}, ${panels} - 1)) * ${depth};
% endfor
        sums_t ${", ".join(f"sum{i}_{j} = 0" for i, j in cells)};
        // Unrolled, the loads of the next turn would push sums out of the registers.
#pragma unroll 1
        for (long k = 0; k < ${depth}; k++) {
% for j in range(at_once):
            const sums_t weights${j} = ${widened(kernel, f"panel{j}[k]", tensors.dtype(matrix), network.accumulator, tile.lanes)};
% endfor
% for i, j in cells:
            sum${i}_${j} += (sums_t)(row${i}[k]${" - H_ZERO_POINT" if network.is_quantized else ""}) * weights${j};
% endfor
        }
% for i, j in cells:
        sums[${i}][${c.plus("j", j)}] = sum${i}_${j};
% endfor
    }
}
</%def>
