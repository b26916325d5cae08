## A cell's traffic with memory in the backward pass; its equations are in cl_kernels/cells.cl.
## Steps are numbered from the forward pass's last. "state" and "middle" hold the deltas that the products take back,
## "carry" the part of h's gradient that goes round them, and "diff_c0" the running gradient of c.
<%namespace name="walk" file="walk.mako"/>

<%def name="functions()">\
// Nothing flows back from a step that a sequence lacks.
INLINE reals if_active(const args_t *a, point_t at, reals value) { return is_active(a, at) ? value : (reals)0; }

${{"vanilla": vanilla, "lstm": lstm, "gru": gru, "lbr_gru": lbr_gru}[recurrence.layer.cell.family]()}
// Takes the gradient of the h that a step left.
INLINE void enter(const args_t *a, point_t at, reals diff_h) {
    if (at.STEP == STEPS) {
        ${tensors.store("diff_h0", "diff_h")};
    } else {
        const reals direct = undo_step(a, at, diff_h + ${tensors.load("diff_outputs")});
        ${tensors.store("carry", "is_active(a, at) ? direct : diff_h")};
    }
}

INLINE void start(const args_t *a, point_t at) {
% if "diff_c0" in tensors:
    if (at.UNIT < UNITS) ${tensors.store("diff_c0", tensors.load("diff_c"))};
% endif
    if (at.CHANNEL < CHANNELS) enter(a, at, ${tensors.load("diff_h")});
}

INLINE void after_state(const args_t *a, point_t at, const sums_t *sums) {
    enter(a, next_step(a, at), sums[0] + ${tensors.load("carry")});
}
</%def>

## Each cell's undo_step goes as far as it can without a product, and returns what reaches the previous h directly.
<%def name="vanilla()">\
<% cell = recurrence.layer.cell %>\
INLINE reals undo_step(const args_t *a, point_t at, reals diff) {
    const reals argument = ${tensors.load("gates")};
    const reals slope = ${cell.activation}_slope(argument${f", {c.literal(cell.alpha, network.real)}" if cell.activation == "relu" else ""});
    const reals deltas[1] = {diff * pass_nan(argument, slope)};
${write("deltas", [0], "state", "deltas")}\
    return 0;
}
</%def>

<%def name="lstm()">\
INLINE void undo_gates(const args_t *a, point_t at, reals diff_output) {
    const reals gates[5] = ${walk.loaded("gates", 5)};
    const reals peephole[3] = ${walk.loaded("peephole", 3)};
    reals deltas[4], terms[3], diff_c = ${tensors.load("diff_c0")};
    lstm_backward(gates, peephole, gates[4], diff_output, &diff_c, deltas, terms);
    if (is_active(a, at)) ${tensors.store("diff_c0", "diff_c")};
${write("deltas", range(4), "state", "deltas")}\
${write("terms", range(3), "peephole_terms")}\
}

INLINE reals undo_step(const args_t *a, point_t at, reals diff) {
% if network.has_projection:
${write("(&diff)", [0], "middle", "projection_deltas")}\
% else:
    undo_gates(a, at, diff);
% endif
    return 0;
}
% if network.has_projection:

INLINE void after_middle(const args_t *a, point_t at, const sums_t *sums) { undo_gates(a, at, sums[0]); }
% endif
</%def>

<%def name="gru()">\
INLINE reals undo_step(const args_t *a, point_t at, reals diff) {
${undo_update(3)}\
${write("deltas", [0, 2], "deltas")}\
${write("deltas", [0], "state")}\
    ${tensors.store("middle", "if_active(a, at, deltas[2])")};
    return direct;
}

INLINE void after_middle(const args_t *a, point_t at, const sums_t *sums) {
    const reals gates[3] = ${walk.loaded("gates", 3)};
    reals deltas[3];
    const reals through_reset = gru_reset_backward(gates, ${tensors.load("states")}, sums[0], deltas);
    ${tensors.store("carry", f"{tensors.load('carry')} + if_active(a, at, through_reset)")};
${write("deltas", [1], "state", "deltas")}\
}
</%def>

<%def name="lbr_gru()">\
INLINE reals undo_step(const args_t *a, point_t at, reals diff) {
${undo_update(4)}\
    const reals diff_linear = gru_reset_backward(gates, gates[3], deltas[2], deltas);
${write("deltas", range(3), "deltas")}\
    deltas[2] = diff_linear;
${write("deltas", range(3), "state", "linear_deltas")}\
    return direct;
}
</%def>

<%def name="undo_update(rows)">\
    const reals gates[${rows}] = ${walk.loaded("gates", rows)};
    reals deltas[3], terms[1];
    const reals direct = gru_update_backward(gates, ${walk.attention()}, ${tensors.load("states")}, diff, deltas, terms);
${write("terms", [0], "attention_terms")}\
</%def>

## Stores these gates of an array in each of the targets that the call has.
<%def name="write(array, gates, *targets)">\
% for target in filter(tensors.takes, targets):
  % for gate in gates:
    ${tensors.store(target, f"if_active(a, at, {array}[{gate}])", gate)};
  % endfor
% endfor
</%def>
