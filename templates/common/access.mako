## A tensor's stored bits at a point. The contract is that of codegen/access.py.
<%! from ocl_dnn.codegen.access import offset_macro %>

<%def name="load(name, access, tensor)">
<%
    dtype, width, piece = kernel.space.tensors[tensor].dtype, access.width, access.piece(tensor)
    vector = c.c_type(dtype, width)
%>
INLINE ${vector} ${name}(const args_t *a, point_t at) {
% if access.is_uniform(tensor):
    return (${vector})(${access.narrower(1).load_bits(tensor, "at")});
% elif digit := access.varying_run(tensor):
    if (${is_in_one_run(access, tensor, digit)}) {
        ${access.prefetch(tensor)}const index_t offset = ${offset_macro(kernel, tensor)}(a, at);
        return ${access.mover("load", tensor, ragged=False)}(${kernel.buffer(tensor)}, offset, ${width});
    }
    ${c.c_type(dtype)} lanes[${width}];
    ${each_point(access)} lanes[lane] = ${access.lane().load_bits(tensor, "at")};
    return vload${width}(0, lanes);
% elif piece.width < width:
<% points = [kernel.point(**{f"i{access.along}": lane}) for lane in range(0, width, piece.width)] %>
    return (${vector})(
        ${",\n        ".join(piece.load_bits(tensor, point) for point in points)});
% else:
<% count, ragged = access.loaded_count(tensor) %>
    ${access.prefetch(tensor)}const int count = ${count};
    const ${vector} bits = ${access.mover("load", tensor, ragged=ragged)}(${kernel.buffer(tensor)}, ${offset_macro(kernel, tensor)}(a, at), count);
    return ${first_lanes("bits", "count", dtype, width) if access.zero_outside and access.by_words(tensor, ragged=ragged) else "bits"};
% endif
}
</%def>

<%def name="store(name, access, tensor)">
<% dtype, width, piece = kernel.space.tensors[tensor].dtype, access.width, access.piece(tensor) %>
INLINE void ${name}(const args_t *a, point_t at, ${c.c_type(dtype, width)} bits) {
% if digit := access.varying_run(tensor):
    if (${is_in_one_run(access, tensor, digit)}) {
        ${access.prefetch(tensor)}const index_t offset = ${offset_macro(kernel, tensor)}(a, at);
        ${access.mover("store", tensor, ragged=False)}(${kernel.buffer(tensor, written=True)}, offset, bits, ${width});
        return;
    }
    ${each_point(access)} ${access.lane().store_bits(tensor, "at", f"(({c.c_type(dtype)} *)&bits)[lane]")};
% elif piece.width < width:
  % for lane in range(0, width, piece.width):
    ${piece.store_bits(tensor, kernel.point(**{f"i{access.along}": lane}), c.lanes_of("bits", width, lane, piece.width))};
  % endfor
% else:
  % if kernel.space.padded_dims and kernel.space.tensors[tensor].padded_size > kernel.space.tensors[tensor].size:
    const int values = ${access.count(tensor)[0]};
    if (values < ${width}) bits = ${first_lanes("bits", "values", dtype, width)};
<% count, ragged = access.count(tensor, padded=True) %>
  % else:
<% count, ragged = access.count(tensor) %>
  % endif
    ${access.prefetch(tensor)}const int count = ${count};
    ${access.mover("store", tensor, ragged=ragged)}(${kernel.buffer(tensor, written=True)}, ${offset_macro(kernel, tensor)}(a, at), bits, count);
% endif
}
</%def>

## Whether a vector lies inside the tensor, and between two carries of a digit.
<%def name="is_in_one_run(access, tensor, digit)">\
<% place, size = f"at.i{access.along}", kernel.size(f"run_of_{tensor}", digit.size) %>\
(${access.count(tensor)[0]}) == ${access.width} && ${place} + ${access.width} <= ((index_t)${kernel.quotient(place, f"run_of_{tensor}", digit.size)} + 1) * ${size}\
</%def>

<%def name="each_point(access)">\
_Pragma("unroll 1") for (int lane = 0; lane < ${access.width}; lane++, at.i${access.along}++)\
</%def>

## A vector with all but its first `count` lanes zeroed.
<%def name="first_lanes(bits, count, dtype, width)">\
${c.lane_numbers(dtype.itemsize, width)} < (${c.signed_type(dtype.itemsize)})(${count}) ? ${bits} : (${c.c_type(dtype, width)})0\
</%def>
