## Sums one output channel of the int8 weights in dst, and writes its entry of each array behind them.
<%!
    from ocl_dnn.codegen.walk import locator
    from ocl_dnn.core.dtypes import S32
%>\
<%
    count, weights = kernel.size("items", items), kernel.buffer("dst", written=True)
    end, start = kernel.size("weights_end", dst.padded_size), kernel.size("arrays_start", dst.compensation_start)
%>\
INLINE void body(const args_t *a, uint channel, local scratch_t *sums) {
    const int id = get_local_id(0);
    ${c.c_type(S32, access.width)} lanes = 0;
    for (index_t item = id; item < ${count}; item += GROUP_SIZE) {
        lanes += ${access.load("dst", f"{locator(kernel, axes)}(a, channel * {count} + item)", S32)};
    }
    sums[id] = ${" + ".join(c.lanes_of("lanes", access.width, lane, 1) for lane in range(access.width))};
% for level in reversed(range(kernel.group_size.bit_length() - 1)):
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < ${2**level}) sums[id] += sums[id + ${2**level}];
% endfor
    if (id == 0) {
        global uint *arrays = (global uint *)(${weights} + ${start});
% for place, factor in enumerate(factors):
        arrays[${place} * ${kernel.size("channels", channels)} + channel] = ${factor} * (uint)sums[0];
% endfor
        for (index_t filler = ${end}; channel == 0 && filler < ${start}; filler++) ${weights}[filler] = 0;
    }
}
