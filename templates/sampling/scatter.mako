## With a `line`, `order` sorts `places`, so the updates of one place are neighbours in it, in their own order.
## Without, a work-item reads all indices, 16 at a time so that their loads overlap, and marks its own in a mask.
<%!
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>\
<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
<%
    (dim,), indices = sampler.extents, problem.indices
    count = kernel.size("updates_count", indices.size)
%>\
<%def name="apply_update(number)">\
        at.i${dim} = ${number};
% for row, point in enumerate(points):
<% update = source.load("updates", point, dtype) %>\
        rows[${row}] = ${fold.of(kernel, f"rows[{row}]", update) if fold else update};
% endfor
</%def>\
INLINE void sample(const args_t *a, point_t at, ${c.c_type(dtype, source.width)} *rows) {
    const index_t place = at.i${dim} = min(at.i${dim}, ${src_extent(dim)} - 1);
% for row, point in enumerate(points):
    rows[${row}] = ${source.load("src", point, dtype)};
% endfor
% if line:
<% places, order = kernel.buffer("places", line), kernel.buffer("order", line) %>\
    index_t low = 0, high = ${count};
    while (low < high) {
        const index_t middle = low + (high - low) / 2;
        if (${places}[${order}[middle]] < place) low = middle + 1;
        else high = middle;
    }
    for (; low < ${count} && ${places}[${order}[low]] == place; low++) {
${apply_update(f"{order}[low]")}\
    }
% else:
    const long extent = ${src_extent(dim)};
    bool is_bad = false;
    for (index_t first = 0; first < ${count}; first += 16) {
        uint own = 0;
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const long given = ${kernel.buffer("indices", indices)}[min(first + i, ${count} - 1) * ${kernel.size("index_stride", indices.strides[0])}];
            is_bad |= (given < -extent) | (given >= extent);
            own |= ((given == place) | (given == place - extent)) & (first + i < ${count}) ? 0x80000000u >> i : 0;
        }
        for (; own; own ^= 0x80000000u >> clz(own)) {
${apply_update("first + (int)clz(own)")}\
        }
    }
    if (is_bad) *${kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True)} = 1;
% endif
}

${body_sampling(together=True)}
