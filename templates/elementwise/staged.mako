## A work-group reads a box of one input in that input's order into local memory, and writes it in dst's order.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.walk import WARP, locator
%>\
<%namespace file="finish.mako" import="finish"/>\
<%
    (name,), dims = held, range(kernel.space.rank)
    dtype = kernel.space.tensors[name].dtype
    word = min(column.width, max(1, 4 // dtype.itemsize))
    read, written = locator(kernel, box.read), locator(kernel, box.written)

    def turns(access):
        """Each turn's item, and the condition under which there is one."""
        items = box.size // access.width
        for start in range(0, items, kernel.group_size):
            yield c.plus("id", start), f"if (id < {items - start}) " if items - start < kernel.group_size else ""

    def placed(inside):
        return kernel.point("corner", **{f"i{dim}": f"{inside}.i{dim}" for dim in dims})
%>\
INLINE int slot(point_t at) {
    return ${" + ".join(c.times(f"at.i{dim}", stride) for dim, stride in box.strides.items())} + (uint)at.i${box.skew_dim} / ${box.skew_step} * ${box.skew};
}

INLINE void write(const args_t *a, point_t corner, point_t inside, local const scratch_t *scratch) {
% if turned_side:
<% place = f"inside.i{row.along}" %>\
    // Turn the box's row until each warp's scalars start on a sector. Half-written ones are slow.
    const uint first = (uint)(size_t)${kernel.buffer("dst")} / sizeof(*a->dst) + ${offset_macro(kernel, "dst")}(a, ${placed("inside")}) - ${place};
    ${place} = (${place} + -first % ${WARP}) % ${turned_side};
% endif
    const point_t at = ${placed("inside")};
    const ${c.c_type(dtype, row.width)} bits = ${c.joined(c.c_type(dtype, row.width), [f"scratch[slot(inside) + {lane * box.strides[row.along]}]" for lane in range(row.width)])};
${finish(["at"], {name: ["bits"]})}\
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = ${locator(kernel, box.corners)}(a, tile);
    const int id = get_local_id(0);
% for turn, (item, condition) in enumerate(turns(column)):
    const point_t inside${turn} = ${read}(a, ${f"min({item}, {box.size // column.width - 1})" if condition else item});
    const ${c.c_type(dtype, column.width)} bits${turn} = ${column.load_bits(name, placed(f"inside{turn}"))};
% endfor
% for turn, (item, condition) in enumerate(turns(column)):
  % for lane in range(0, column.width, word):
    ${condition}*(local ${c.c_type(dtype, word)} *)(scratch + ${c.plus(f"slot(inside{turn})", lane)}) = ${c.lanes_of(f"bits{turn}", column.width, lane, word)};
  % endfor
% endfor
    barrier(CLK_LOCAL_MEM_FENCE);
% for item, condition in turns(row):
    ${condition}write(a, corner, ${written}(a, ${item}), scratch);
% endfor
}
