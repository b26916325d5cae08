## A work-item loads the `held` inputs as columns, turns them in registers, and writes the rows.
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace file="finish.mako" import="finish"/>\
<% rows = {} %>\
INLINE void visit(const args_t *a, point_t at) {
% for name in held:
<%
    dtype, columns = kernel.space.tensors[name].dtype, [f"{name}_column{lane}" for lane in range(row.width)]
    rounds, rows[name] = c.transposed(dtype, columns, column.width, f"{name}_turn")
%>\
  % for lane, variable in enumerate(columns):
    const ${c.c_type(dtype, column.width)} ${variable} = ${column.load_bits(name, kernel.point(**{f"i{row.along}": lane}))};
  % endfor
  % for statement in rounds:
    ${statement}
  % endfor
% endfor
${finish([kernel.point(**{f"i{column.along}": line}) for line in range(column.width)], rows)}\
}

${body_visiting(walk)}
