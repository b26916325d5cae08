## Loaders for an operand that is a matrix in memory. A line is a row of lhs or a column of rhs.
<%!
    from ocl_dnn.codegen.access import Access, offset_macro
    from ocl_dnn.core.desc import NumberDesc
    from ocl_dnn.core.dtypes import S64, is_float
%>

## The point of an element in the batch of `corner`.
<%def name="element(side, line='line', depth='depth')">\
<% fields = [f"corner.i{dim}" for dim in range(gemm.row)] + ([line, "0"] if side.name == "lhs" else ["0", line]) %>\
point(${", ".join([*fields, depth])})\
</%def>

<%def name="zero_point(side_name, access)">\
<%
    name, sums = f"{side_name}_zero_point", gemm.sum_type(access.width)
    number_dtype = gemm.accumulator if is_float(gemm.accumulator) else S64
%>\
% if isinstance(gemm.operands[name], NumberDesc):
(${sums})((sum_t)${kernel.number(name, number_dtype)})\
% else:
as_${sums}(${access.load(name, "at", gemm.accumulator)})\
% endif
</%def>

## load_<side>: `width` values along a dim, less their zero point, from any layout and dtype. Zero past the depth.
<%def name="values(side, along, width)">\
<%
    access = Access(kernel, along, width, unsure=frozenset({side.line, gemm.depth}), zero_outside=True)
    sums, shifted = gemm.sum_type(width), f"{side.name}_zero_point" in gemm.operands
%>\
INLINE ${sums} load_${side.name}(const args_t *a, point_t corner, index_t line, index_t depth) {
% if side.name not in gemm.operands:
    return 1;
% else:
    const point_t at = ${element(side)};
    const ${sums} values = as_${sums}(${access.load(side.name, "at", gemm.accumulator)});
  % if shifted or access.is_uniform(side.name):
<%
    size = gemm.accumulator.itemsize
    lanes = c.lane_numbers(size, width) if along == gemm.depth else f"({c.signed_type(size, width)})0"
%>\
    const ${c.signed_type(size)} inside = ${kernel.extent(gemm.depth)} - depth;
    return ${lanes} < inside ? values${f" - {capture(zero_point, side.name, access)}" if shifted else ""} : (${sums})0;
  % else:
    return values;
  % endif
% endif
}
</%def>

## <side>_address: where an element is stored.
<%def name="address(side)">\
INLINE global const ${c.c_type(side.dtype)} *${side.name}_address(const args_t *a, point_t corner, index_t line, index_t depth) {
    const point_t at = ${element(side)};
    return ${kernel.buffer(side.name)} + ${offset_macro(kernel, side.name)}(a, at);
}
</%def>

## start_<side> and settle_<side>: a chunk of 16 bytes, along the operand's contiguous dim, into local memory.
## An aligned operand goes by an asynchronous copy. Any other waits in `held`, a register, until it is settled.
<%def name="chunks(side)">\
<%
    size, along = side.dtype.itemsize, side.contiguous
    coordinates = {side.line: "line", gemm.depth: "depth"}
    other = side.line if along == gemm.depth else gemm.depth
%>\
% if side.is_aligned:
${address(side)}
% endif
INLINE void start_${side.name}(const args_t *a, point_t corner, index_t line, index_t depth, bool is_inside,
                      copies_t *copies, local uchar *scratch, uint offset, uint4 *held) {
% if side.is_aligned and kernel.space.extents[along] % (16 // size) == 0:
    // Lines past the end repeat the last ones.
    if (!is_inside) line = min(line, ${kernel.extent(side.line)} - ${1 if side.is_depth_major else 16 // size});
    copy_async_if(copies, scratch, offset, ${side.name}_address(a, corner, line, depth), is_inside || depth < ${kernel.extent(gemm.depth)});
% elif side.is_aligned:
    const index_t inside = clamp(${kernel.extent(along)} - ${coordinates[along]}, (index_t)0, (index_t)${16 // size});
    const uint bytes = ${coordinates[other]} < ${kernel.extent(other)} ? inside * ${size} : 0;
    copy_async(copies, scratch, offset, ${side.name}_address(a, corner, line, depth), is_inside ? 16 : bytes);
% else:
<% access = Access(kernel, along, 16 // size, unsure=frozenset(coordinates), zero_outside=True) %>\
    *held = as_uint4(${access.load_bits(side.name, capture(element, side))});
% endif
}

INLINE void settle_${side.name}(local uchar *scratch, uint offset, const uint4 *held) {
% if not side.is_aligned:
    *(local uint4 *)(scratch + offset) = *held;
% endif
}
</%def>

## describe_<side> and copy_<side>: Hopper's copy engine brings `lines` x TILE_DEPTH, in panels 128 bytes wide.
## Lines outside the operand cost it far more than real ones, so a box is no higher than the operand.
<%def name="boxes(side, lines)">\
<%
    size = side.dtype.itemsize
    dims = [gemm.depth, side.line] if side.is_depth_major else [side.line, gemm.depth]
    box = [grid.depth, lines] if side.is_depth_major else [128 // size, grid.depth]
    dims += side.batch_dims
    panel, height = box[dims.index(side.line)], lines
    if side.is_depth_major:
        height = box[1] = kernel.size(f"{side.name}_box", min(lines, kernel.space.extents[side.line]))
    box += [1] * len(side.batch_dims)
    bytes_type, pairs_type, rounded_to_tf32, swizzle_128_bytes = 0, 1, 11, 3
%>\
INLINE void describe_${side.name}(const args_t *a, uint draft) {
    MAP_ADDRESS(draft, ${kernel.buffer(side.name)});
    MAP_MODE(draft, rank, ${len(dims) - 1});
    MAP_MODE(draft, elemtype, ${{1: bytes_type, 2: pairs_type, 4: rounded_to_tf32}[size]});
    MAP_MODE(draft, swizzle_mode, ${swizzle_128_bytes});
% for place, dim in enumerate(dims):
    MAP_DIM(draft, ${place}, ${kernel.extent(dim)}, ${box[place]});
  % if place:
    MAP_STRIDE(draft, ${place - 1}, ${kernel.size(f"{side.name}_pitch{dim}", side.stride(dim) * size or 16, S64)});
  % endif
% endfor
}

INLINE void copy_${side.name}(const args_t *a, global const uchar *map, point_t corner, index_t depth, uint to, uint mbarrier) {
    mbarrier_expect(mbarrier, ${height} * 128);
% for line in range(0, lines, panel):
<% at = ["depth" if dim == gemm.depth else c.plus(f"corner.i{dim}", line * (dim == side.line)) for dim in dims] %>\
    __asm__ volatile("cp.async.bulk.tensor.${len(dims)}d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {${", ".join(f"%{3 + place}" for place in range(len(dims)))}}], [%2];"
                     :: "r"(${c.plus("to", line * 128)}), "l"((ulong)map), "r"(mbarrier), ${", ".join(f'"r"((int)({x}))' for x in at)}
                     : "memory");
% endfor
}
</%def>
