## A tensor's stored bits at a position on dst's line. The contract is that of codegen/flat.py.
<%! from ocl_dnn.codegen.access import Access, offset_macro %>
<%namespace file="access.mako" import="first_lanes"/>

<%def name="load(name, access, tensor)">
<% count, ragged = access.count(tensor) %>
INLINE ${c.c_type(kernel.space.tensors[tensor].dtype, access.width)} ${name}(const args_t *a, index_t at) {
    return ${access.mover("load", tensor, ragged=ragged)}(${kernel.buffer(tensor)}, at, ${count});
}
</%def>

<%def name="store(name, access, tensor)">
<%
    dtype, width, piece = kernel.space.tensors[tensor].dtype, access.width, access.row_piece
    count, ragged = access.count(tensor)
%>
INLINE void ${name}(const args_t *a, index_t at, ${c.c_type(dtype, width)} bits) {
% if kernel.space.padded_dims:
<% values = kernel.function("values_at", "common/flat.mako", "values_at", piece=piece) %>
  % for lane in range(0, width, piece.width):
<% part = c.lanes_of("bits", width, lane, piece.width) %>
    const int values${lane} = ${values}(a, ${access.locate(c.plus("at", lane))});
    if (values${lane} < ${piece.width}) ${part} = ${first_lanes(part, f"values{lane}", dtype, piece.width)};
  % endfor
% endif
    ${access.mover("store", tensor, ragged=ragged)}(${kernel.buffer(tensor, written=True)}, at, bits, ${count});
}
</%def>

## How many lanes at a point are values rather than padding.
<%def name="values_at(name, piece)">
INLINE int ${name}(const args_t *a, point_t at) {
    return ${piece.count("dst")[0]};
}
</%def>

## A tensor that is laid out otherwise than dst, or broadcast.
<%def name="gather(name, access, tensor)">
<%
    dtype, width, along = kernel.space.tensors[tensor].dtype, access.width, access.along
    vector, piece, row = c.c_type(dtype, width), access.row_piece, Access(kernel, along, width, on_grid=False)
    linear = len(kernel.space.placements[tensor][along]) == 1

    def load_piece(piece, position):
        return piece.load_bits(tensor, access.locate(access.inside(position, piece.width)))
%>
INLINE ${vector} ${name}(const args_t *a, index_t at) {
% if access.mostly_in_one_row:
    const point_t first = ${access.locate("at")};
    const int in_row = min(${kernel.extent(along)} - first.i${along}, (index_t)${width});
  ## Where every warp meets the end of a row, a second path for the other lanes would only add work.
  % if kernel.device.is_cpu or kernel.space.extents[along] > 32 * width or not linear:
    if (in_row == ${width}) return ${row.load_bits(tensor, "first")};
  % endif
% endif
% if access.mostly_in_one_row and row.is_uniform(tensor):
    const ${vector} here = ${row.load_bits(tensor, "first")}, next = ${load_piece(row.narrower(1), "at + in_row")};
    return ${c.lane_numbers(dtype.itemsize, width)} < (${c.signed_type(dtype.itemsize)})in_row ? here : next;
% elif access.mostly_in_one_row and linear:
    ## Along the row the offset is linear, so the next row's lanes lie where they would if it began before this vector.
    point_t next = ${access.locate(access.inside("at + in_row", 1))};
    next.i${along} = -in_row;
<% offset, stride = offset_macro(kernel, tensor), f"{offset_macro(kernel, tensor)}(a, {kernel.point('first', **{f'i{along}': 1})}) - here" %>
    const index_t here = ${offset}(a, first), there = ${offset}(a, next), stride = ${stride};
    return (${vector})(
        ${",\n        ".join(f"{kernel.buffer(tensor)}[({lane} < in_row ? here : there) + {lane} * stride]" for lane in range(width))});
% else:
    return (${vector})(
        ${",\n        ".join(load_piece(piece, c.plus("at", lane)) for lane in range(0, width, piece.width))});
% endif
}
</%def>
