## A GPU's tile of a product. Work-items share out the depth, and add up their parts in local memory. See GpuTile.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.codegen.conversions import widened
%>

## <name>_tile computes one tile of columns for the sequences from `corner` on, and hands the sums to the cell.
## The whole work-group calls it, and afterwards sees what the cell wrote.
<%def name="tile_function(product)">\
<%
    name, tile = product.name, tiling.tiles[product.name]
    factor, matrix = f"{name}_factor", f"{name}_matrix"
    run, stored = c.c_type(network.accumulator, tile.run), c.c_type(tensors.dtype(matrix), tile.run)
    width, depth = kernel.extent(product.sums.along), kernel.extent(product.depth)
    factors = Access(kernel, int(product.depth), tile.run, zero_outside=True)
%>\
INLINE void ${name}_tile(const args_t *a, point_t corner, index_t tile, local scratch_t *scratch) {
    const int id = get_local_id(0), x = id % ${tile.columns}, y = id / ${tile.columns};
    const index_t column = tile * ${tile.columns} + x, runs = (${depth} + ${tile.run - 1}) / ${tile.run};
    global const ${stored} *matrix = (global const ${stored} *)${kernel.buffer(matrix)}
        + corner.DIRECTION * runs * ${tile.gates} * ${width} + min(column, ${width} - 1);
    sum_t parts[${tile.rows}][${tile.gates}] = {{0}};
#pragma unroll ${2 if tile.rows * tile.gates > 8 else 4}
    for (index_t run = y; run < runs; run += ${tile.deep}) {
% for gate in range(tile.gates):
        const ${run} weights${gate} = ${widened(kernel, f"matrix[({c.plus(c.times('run', tile.gates), gate)}) * {width}]", tensors.dtype(matrix), network.accumulator, tile.run)};
% endfor
#pragma unroll
        for (int row = 0; row < ${tile.rows}; row++) {
            point_t at = corner;
            at.SEQUENCE = min(corner.SEQUENCE + row, BATCH - 1);
            at.${product.depth.name} = run * ${tile.run};
            const ${run} values = ${factors.load(factor, "at", network.accumulator)}${" - H_ZERO_POINT" if network.is_quantized else ""};
% for gate in range(tile.gates):
  % for lane in range(tile.run):
            parts[row][${gate}] += values.s${lane} * weights${gate}.s${lane};
  % endfor
% endfor
        }
    }
#pragma unroll
    for (int i = 0; i < ${tile.gates * tile.rows}; i++) scratch[i * ${tile.pitch} + id] = parts[i % ${tile.rows}][i / ${tile.rows}];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (int row = y; row < ${tile.rows}; row += ${tile.deep}) {
        sum_t sums[${tile.gates}] = {0};
        for (int other = 0; other < ${tile.deep}; other++) {
% for gate in range(tile.gates):
            sums[${gate}] += scratch[(${c.plus("row", gate * tile.rows)}) * ${tile.pitch} + other * ${tile.columns} + x];
% endfor
        }
        point_t at = corner;
        at.SEQUENCE += row;
        at.UNIT = at.CHANNEL = column;
        if (at.SEQUENCE < BATCH && column < ${width}) after_${name}(a, at, sums);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
</%def>
