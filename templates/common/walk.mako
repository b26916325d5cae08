## From an item's number to its point.
<%def name="locate(name, axes, suffix)">
<% terms = [[] for _ in range(kernel.space.rank)] %>
INLINE point_t ${name}(const args_t *a, uindex_t rest0) {
% for place, axis in enumerate(axes[:-1]):
<% count = axis.count if axis.fixed else kernel.size(f"count{place}{suffix}", axis.count) %>
    const uindex_t rest${place + 1} = ${f"rest{place} / {count}" if axis.fixed else kernel.quotient(f"rest{place}", f"count{place}{suffix}", axis.count)};
    const index_t index${place} = rest${place} - rest${place + 1} * ${count};
<% terms[axis.dim].append(c.times(f"index{place}", axis.step)) %>
% endfor
<% terms[axes[-1].dim].append(c.times(f"rest{len(axes) - 1}", axes[-1].step)) %>
    return point(${", ".join(" + ".join(sum) or "0" for sum in terms)});
}
</%def>

## The body of a kernel that calls `visit(a, position)` once per item: at its point, or at its place on a flat line.
<%def name="body_visiting(walk, flat=False)">\
<%
    from ocl_dnn.codegen.walk import locator

    inner, items = walk.axes[0], kernel.size("items", walk.items)
    position = c.times("item", inner.step) if flat else f"{locator(kernel, walk.axes)}(a, item)"
%>\
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
% if not kernel.device.is_cpu:
    const index_t item = (index_t)tile * ${c.times("GROUP_SIZE", walk.repeats)} + (index_t)get_local_id(0);
<% later = [f", {locator(kernel, walk.axes)}(a, item + {turn} * GROUP_SIZE)" for turn in range(1, walk.repeats)] %>\
    if (item < ${items}) visit(a, ${position}${"".join(later)});
% else:
<% stretch = kernel.size("items_per_group", walk.items_per_group) %>\
    index_t item = tile * ${stretch};
    const index_t end = min(item + ${stretch}, ${items});
  % if flat:
    for (; item < end; item++) visit(a, ${position});
  % else:
<% count = inner.count if inner.fixed else kernel.size("count0", inner.count) %>\
    while (item < end) {
        const index_t row = ${f"item / {count}" if inner.fixed else kernel.quotient("item", "count0", inner.count)};
        index_t row_end = (row + 1) * ${count};
        point_t at = ${position};
    % if len(walk.axes) == 1:
        for (; item < end; item++, at.i${inner.dim} += ${inner.step}) visit(a, at);
    % else:
<% outer, plane = walk.axes[1], inner.count * walk.axes[1].count %>\
        // Rows may be short, so only a plane of them is located.
        const index_t plane_end = min((index_t)(${kernel.quotient("item", "plane", plane)} + 1) * ${kernel.size("plane", plane)}, end);
        for (; item < plane_end; row_end += ${count}, at.i${inner.dim} -= ${c.times(str(count), inner.step)}, at.i${outer.dim} += ${outer.step})
            for (; item < min(row_end, end); item++, at.i${inner.dim} += ${inner.step}) visit(a, at);
    % endif
    }
  % endif
% endif
}
</%def>
