## `mma.sync` for these dtypes, as the function `name` of cl_kernels/tensor_cores.cl.
<%!
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.primitives.matmul.tensor_cores import ptx_types, register_constraint
%>

<%def name="define_mma(name, lhs, rhs, accumulator)">\
<%
    lanes, types = 4 // lhs.itemsize, ptx_types(accumulator, lhs, rhs)
    words, scalar = {"lhs": lhs, "rhs": rhs}, "float" if types[0] == "f32" else "uint"
%>\
% if kernel.device.emulate_ptx:
INLINE ${scalar} dot_words(uint lhs, uint rhs) {
<% factors = [widened(kernel, f"as_{c.c_type(dtype, lanes)}({word})", dtype, accumulator, lanes) for word, dtype in words.items()] %>\
    const ${c.c_type(accumulator, lanes)} products = ${" * ".join(factors)};
    return ${" + ".join(c.lanes_of("products", lanes, lane, 1) for lane in range(lanes))};
}
% endif
DEFINE_MMA(${name}, ${scalar}, "m16n8k${8 * lanes}.row.col.${".".join([*types, types[0]])}", ${register_constraint(accumulator)}, dot_words)
</%def>
