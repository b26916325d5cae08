## A team holds its whole row.
<%namespace file="summary.mako" import="load_step, summarise, summary_type"/>\
<%namespace file="rows.mako" import="body_visiting_rows, row_at, write_elements, write_row"/>\
${summary_type()}
INLINE void visit(const args_t *a, index_t first, int count, index_t member, local scratch_t *scratch) {
    const point_t row = ${row_at("first")};
${load_step("member")}\
% for name in epilogue.given if epilogue else ():
  % for n in range(teams.depth):
    const ${c.c_type(kernel.space.tensors[name].dtype, stores.width)} ${name}_at${n} = ${stores.load_bits(name, f"at{n}")};
  % endfor
% endfor
${summarise(True, across_lanes=teams.lanes_in_row, across_team=True)}\
    if (!count) return;
${write_elements() if task.writes == "elements" else write_row()}\
}

${body_visiting_rows()}
