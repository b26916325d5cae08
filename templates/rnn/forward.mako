## A cell's traffic with memory in the forward pass; its equations are in cl_kernels/cells.cl.
## "gates" holds the input's share of each gate. Training leaves in its place what the backward pass needs.
<%!
    from ocl_dnn.codegen.conversions import narrowed, widened
    from ocl_dnn.core.dtypes import S32, U8
%>
<%namespace name="walk" file="walk.mako"/>

<%def name="functions()">\
<% is_coded = network.is_quantized %>\
% if is_coded:
#define H_SCALE ${kernel.number("h_scale", network.real)}
#define H_ZERO_POINT ${kernel.number("h_zero_point", S32)}
% endif

// What feeds a product is first rounded to the state's dtype. A code is such a stored value, held in a float.
INLINE reals encoded(const args_t *a, reals value) {
% if is_coded:
    // Each step waits for this, and conversions to bytes and back take longer.
    value = value * (1 / H_SCALE) + (real)H_ZERO_POINT;
    value = value > 0 ? value : 0;
    return (value < 255 ? value : 255) + ROUNDER - ROUNDER;
% else:
    return ${widened(kernel, narrowed(kernel, "value", network.real, network.state_dtype, tensors.lanes), network.state_dtype, network.real, tensors.lanes)};
% endif
}

INLINE reals decoded(const args_t *a, reals code) { return ${"(code - (real)H_ZERO_POINT) * H_SCALE" if is_coded else "code"}; }

INLINE void start(const args_t *a, point_t at) {
    if (at.CHANNEL < CHANNELS) {
        const reals code = ${tensors.load("h0") if "h0" in tensors and tensors.dtype("h0") == U8 else f"encoded(a, {tensors.load('h0')})"};
        ${tensors.store("state", "code")};
        ${publish("h", "code")};
    }
% if "c" in tensors:
    if (at.UNIT < UNITS) ${tensors.store("c", tensors.load("c0"))};
% endif
}

// Ends a step with the new h, which a sequence that lacks the step ignores.
INLINE void advance(const args_t *a, point_t at, reals h) {
    const reals previous = ${tensors.load("state")}, code = is_active(a, at) ? encoded(a, h) : previous;
    const reals output = is_active(a, at) ? code : (reals)${"H_ZERO_POINT" if is_coded else 0};
    ${tensors.store("state", "code", at="next_step(a, at)")};
    ${publish("outputs", "output")};
    if (at.STEP == STEPS - 1) ${publish("h", "code")};
% if "states" in tensors:
    ${tensors.store("states", "is_active(a, at) ? previous : (reals)0")};
% endif
}
% if network.has_middle:

INLINE void hand_to_middle(const args_t *a, point_t at, reals value) {
    const reals code = encoded(a, value);
    ${tensors.store("middle", "code")};
  % if "middles" in tensors:
    ${tensors.store("middles", "is_active(a, at) ? code : (reals)0")};
  % endif
}
% endif

${{"vanilla": vanilla, "lstm": lstm, "gru": gru, "lbr_gru": lbr_gru}[recurrence.layer.cell.family]()}\
</%def>

<%def name="vanilla()">\
<% cell = recurrence.layer.cell %>\
INLINE void after_state(const args_t *a, point_t at, const sums_t *sums) {
    const reals gates[1] = {${argument(0)}};
${save(0)}\
    advance(a, at, ${cell.activation}_forward(gates[0]${f", {c.literal(cell.alpha, network.real)}" if cell.activation == "relu" else ""}));
}
</%def>

<%def name="lstm()">\
INLINE void after_state(const args_t *a, point_t at, const sums_t *sums) {
    reals c = ${tensors.load("c")};
    reals gates[5] = {${", ".join(capture(argument, gate) for gate in range(4))}, c};
    const reals peephole[3] = ${walk.loaded("peephole", 3)};
    const reals output = lstm_forward(gates, peephole, &c);
    if (is_active(a, at)) ${tensors.store("c", "c")};
${save(0, 1, 2, 3, 4)}\
    ${"hand_to_middle" if network.has_projection else "advance"}(a, at, output);
}
% if network.has_projection:

INLINE void after_middle(const args_t *a, point_t at, const sums_t *sums) {
    advance(a, at, ${real_sums(0, 0, "projection_scale")});
}
% endif
</%def>

<%def name="gru()">\
INLINE void after_state(const args_t *a, point_t at, const sums_t *sums) {
    reals gates[3] = {${argument(0)}, ${argument(1)}};
    hand_to_middle(a, at, gru_reset_forward(gates, decoded(a, ${tensors.load("state")})));
    ${tensors.store("gates", "gates[0]")};
${save(1)}\
}

INLINE void after_middle(const args_t *a, point_t at, const sums_t *sums) {
    reals gates[3] = {${tensors.load("gates")}, (reals)0, ${tensors.load("gates", 2)} + ${real_sums(0, 2)}};
    advance(a, at, gru_update_forward(gates, ${walk.attention()}, decoded(a, ${tensors.load("state")})));
${save(2)}\
}
</%def>

<%def name="lbr_gru()">\
INLINE void after_state(const args_t *a, point_t at, const sums_t *sums) {
    reals gates[4] = {${argument(0)}, ${argument(1)}, ${tensors.load("gates", 2)}, ${real_sums(2, 2)} + ${tensors.load("linear_bias")}};
    gates[2] += gru_reset_forward(gates, gates[3]);
    advance(a, at, gru_update_forward(gates, ${walk.attention()}, decoded(a, ${tensors.load("state")})));
${save(0, 1, 2, 3)}\
}
</%def>

<%def name="argument(gate)">\
${tensors.load("gates", gate)} + ${real_sums(gate, gate)}\
</%def>

<%def name="real_sums(place, gate, scale='scale')">\
${widened(kernel, f"sums[{place}]", accumulator, network.real, tensors.lanes)}\
${f" * ({tensors.load(scale, gate)}{' * H_SCALE' * network.is_quantized})" if scale in tensors else " * H_SCALE" * network.is_quantized}\
</%def>

<%def name="save(*gates)">\
% for gate in gates if "states" in tensors else ():
    ${tensors.store("gates", f"gates[{gate}]", gate)};
% endfor
</%def>

## Stores a code in a tensor that holds either codes or real numbers.
<%def name="publish(name, code)">\
${tensors.store(name, code if tensors.dtype(name) == U8 else f"decoded(a, {code})")}\
</%def>
