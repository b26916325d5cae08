## `order` sorts `places`, so the updates of one place are neighbours in it, in their own order.
<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
<%
    (dim,) = sampler.extents
    places, order, count = kernel.buffer("places", line), kernel.buffer("order", line), kernel.size("updates_count", line.size)
%>\
INLINE void sample(const args_t *a, point_t at, ${c.c_type(dtype, source.width)} *rows) {
    const index_t place = at.i${dim} = min(at.i${dim}, ${src_extent(dim)} - 1);
% for row, point in enumerate(points):
    rows[${row}] = ${source.load("src", point, dtype)};
% endfor
    index_t low = 0, high = ${count};
    while (low < high) {
        const index_t middle = low + (high - low) / 2;
        if (${places}[${order}[middle]] < place) low = middle + 1;
        else high = middle;
    }
    for (; low < ${count} && ${places}[${order}[low]] == place; low++) {
        at.i${dim} = ${order}[low];
% for row, point in enumerate(points):
<% update = source.load("updates", point, dtype) %>\
        rows[${row}] = ${fold.of(kernel, f"rows[{row}]", update) if fold else update};
% endfor
    }
}

${body_sampling(together=True)}
