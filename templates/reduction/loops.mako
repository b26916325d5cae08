## A team goes through its row, or a part of it, in steps. Each member keeps a summary of its own until the end.
<%namespace file="summary.mako" import="load_step, load_summary, summarise, summary_type"/>\
<%namespace file="rows.mako" import="body_visiting_rows, row_at, write_elements, write_row"/>\
<%
    is_cpu, vectors = kernel.device.is_cpu, kernel.size("span", span)
    # A GPU folds lanes for free, and saves registers by it. A CPU leaves them apart until the end.
    folds_lanes_early = teams.lanes_in_row and not is_cpu
    start = f"row.i0 * {vectors} + done + member" if parts else "done + member"
    each_row = "for (int side = 0; side < count; side++) " if is_cpu and teams.abreast > 1 else ""
    side = "side" if each_row else "0"
    row = capture(row_at, f"first + {side}")
%>\
${summary_type()}
% if task.reads != "row":
INLINE summary_t with_step(const args_t *a, summary_t earlier, point_t row, index_t done, index_t member) {
    const index_t vector = ${start};
${load_step("vector")}\
  % if folds_lanes_early and teams.width > 1:
    % for field, fold in folds.items():
    earlier.${field} = (${fold.type})(earlier.${field}.s0);
    % endfor
  % endif
${summarise(True, "earlier", across_lanes=folds_lanes_early)}\
    return s;
}

INLINE summary_t of_team(summary_t own, local scratch_t *scratch) {
  % if teams.size > 1 or (teams.lanes_in_row and is_cpu):
${summarise(False, "own", across_lanes=teams.lanes_in_row and is_cpu, across_team=True)}\
    return s;
  % else:
    return own;
  % endif
}
% endif

% if task.writes == "elements":
INLINE void write_step(const args_t *a, summary_t s, point_t row, index_t done, index_t member) {
    const index_t vector = ${start};
${load_step("vector")}\
${write_elements()}\
}
% else:
INLINE void write_row(const args_t *a, summary_t s, point_t row, index_t member) {
${write_row()}\
}
% endif

INLINE void visit(const args_t *a, index_t first, int count, index_t member, local scratch_t *scratch) {
    summary_t summaries[${teams.abreast if each_row else 1}];
% if task.reads == "row":
    ${each_row}summaries[${side}] = (summary_t)${load_summary("row", row)};
% else:
    ${each_row}summaries[${side}] = (summary_t){${", ".join(fold.empty for fold in folds.values())}};
    for (index_t done = 0; done < ${vectors}; done += ${teams.step})
        ${each_row}summaries[${side}] = with_step(a, summaries[${side}], ${row}, done, member);
    ${each_row}summaries[${side}] = of_team(summaries[${side}], scratch);
% endif
    if (!count) return;
% if task.writes != "elements":
    ${each_row}write_row(a, summaries[${side}], ${row}, member);
% else:
  % if is_cpu:
    for (index_t done = 0; done < ${vectors}; done += ${teams.step})
  % else:
    // Backwards, since the row's end is the likeliest to be in the cache still.
    for (index_t done = ${vectors} - ${teams.step}; done >= 0; done -= ${teams.step})
  % endif
        ${each_row}write_step(a, summaries[${side}], ${row}, done, member);
% endif
}

${body_visiting_rows()}
