## Handing out the rows, and writing what follows from their summaries.
<%!
    import math

    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.codegen.walk import locator
%>
<%namespace file="summary.mako" import="point_in_row, row_length"/>

<%def name="row_at(number)">\
${locator(kernel, teams.kept_axes)}(a, ${number})\
</%def>

## The body of a kernel that calls `visit(a, first, count, member, scratch)` for `count` rows from the number `first`.
## On a GPU the count is 1, or 0 for a spare team, which repeats the last row to meet the barriers and writes nothing.
<%def name="body_visiting_rows()">\
<% rows = kernel.size("rows", teams.rows) %>\
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
% if kernel.device.is_cpu:
<% stretch = kernel.size("rows_per_group", teams.rows_per_group(parts or 1)) %>\
    const index_t start = tile * ${stretch}, end = min(start + ${stretch}, ${rows});
    for (index_t first = start; first < end; first += ABREAST) visit(a, first, min(end - first, (index_t)ABREAST), 0, scratch);
% else:
    const uint id = get_local_id(0);
  % if task.reads == "row":
    // The rows that were summarised last may still be in the cache.
    tile = ${kernel.size("groups", teams.groups(parts))} - 1 - tile;
  % endif
    const index_t number = (index_t)tile * (GROUP_SIZE / TEAM) + id / (ABREAST * TEAM) * ABREAST + id % ABREAST;
    visit(a, min(number, ${rows} - 1), number < ${rows}, id / ABREAST % TEAM, scratch);
% endif
}
</%def>

## Normalises a step's vectors by the summary `s`. All loads come before the first store, which might alias them.
<%def name="write_elements()">\
% for n in range(teams.depth):
    const reals y${n} = ${task.statistic.result}(s, ${row_length(task.dtype)}, x${n});
    ${epilogue.apply(f"at{n}", f"y{n}", f"result{n}", [f"{name}_at{n}" for name in epilogue.given])};
% endfor
% for n in range(teams.depth):
    ${f"if (is_real{n}) " * (n >= sure_depth)}${epilogue.store(f"at{n}", f"result{n}")};
% endfor
</%def>

## Stores the summary `s` or its result: once, or along the dims of the row that the output has.
<%def name="write_row()">\
% if written_axes:
    for (index_t vector = member; vector < ${kernel.size("written", math.prod(axis.count for axis in written_axes))}; vector += TEAM) {
        const point_t at = ${point_in_row(written_axes, "vector", "_written")};
% else:
    if (member == 0) {
        const point_t at = row;
% endif
% if epilogue:
<% dtype = list(folds.values())[-1].dtype %>\
        const ${c.c_type(dtype, teams.width)} whole = ${task.statistic.result}(s, ${row_length(dtype)});
        const ${epilogue.value_type} y = ${widened(kernel, c.lanes_of("whole", teams.width, 0, stores.width), dtype, epilogue.value_dtype, stores.width)};
        ${epilogue.apply("at", "y", "result")};
        ${epilogue.store("at", "result")};
% else:
  % for field, name in task.summary_names(task.writes).items():
        ${stores.store_bits(name, "at", c.lanes_of(f"s.{field}", teams.width, 0, stores.width))};
  % endfor
% endif
    }
</%def>
