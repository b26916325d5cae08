// The equations of the recurrent cells, on values in registers. Every recurrence kernel calls these.
// Forward, `gates` comes with each gate's argument and leaves with its value. Backward, `deltas` gets the gradients of
// the arguments. A kernel defines HAS_PEEPHOLE for an LSTM.

INLINE reals with_peephole(reals value, reals weight, reals factor) {
    return HAS_PEEPHOLE ? fma(weight, factor, value) : value;
}

INLINE reals lstm_memory(const reals gates[4], reals c) { return fma(gates[1], c, gates[0] * gates[2]); }

// The gates are i, f, g and o. Advances c, and returns the output before any projection.
INLINE reals lstm_forward(reals gates[4], const reals peephole[3], reals *c) {
    gates[0] = logistic_forward(with_peephole(gates[0], peephole[0], *c));
    gates[1] = logistic_forward(with_peephole(gates[1], peephole[1], *c));
    gates[2] = tanh_forward(gates[2]);
    *c = lstm_memory(gates, *c);
    gates[3] = logistic_forward(with_peephole(gates[3], peephole[2], *c));
    return gates[3] * tanh_forward(*c);
}

// Takes diff_c back to c, the state before the step. `terms` gets what the step adds to the peephole's gradient.
INLINE void lstm_backward(const reals gates[4], const reals peephole[3], reals c, reals diff_output, reals *diff_c,
                          reals deltas[4], reals terms[3]) {
    const reals next_c = lstm_memory(gates, c), squashed = tanh_forward(next_c);
    deltas[3] = diff_output * squashed * logistic_slope_from_dst(gates[3]);
    const reals through_output = diff_output * gates[3] * tanh_slope_from_dst(squashed);
    const reals total = with_peephole(*diff_c + through_output, peephole[2], deltas[3]);
    deltas[0] = total * gates[2] * logistic_slope_from_dst(gates[0]);
    deltas[1] = total * c * logistic_slope_from_dst(gates[1]);
    deltas[2] = total * gates[0] * tanh_slope_from_dst(gates[2]);
    *diff_c = with_peephole(with_peephole(total * gates[1], peephole[0], deltas[0]), peephole[1], deltas[1]);
    terms[0] = deltas[0] * c;
    terms[1] = deltas[1] * c;
    terms[2] = deltas[3] * next_c;
}

// A GRU's gates are u, r and o. Returns `value` after the reset: h, or with linear-before-reset h's share of o.
INLINE reals gru_reset_forward(reals gates[3], reals value) {
    gates[0] = logistic_forward(gates[0]);
    gates[1] = logistic_forward(gates[1]);
    return gates[1] * value;
}

// Sets r's delta, and returns the gradient of `value`.
INLINE reals gru_reset_backward(const reals gates[3], reals value, reals diff, reals deltas[3]) {
    deltas[1] = diff * value * logistic_slope_from_dst(gates[1]);
    return diff * gates[1];
}

// Returns the next h. Without attention, pass 0.
INLINE reals gru_update_forward(reals gates[3], real attention, reals h) {
    const reals kept = (1 - attention) * gates[0];
    gates[2] = tanh_forward(gates[2]);
    return fma(kept, h, (1 - kept) * gates[2]);
}

// Sets the deltas of u and o, and each unit's term of the attention's gradient. Returns what reaches h directly.
INLINE reals gru_update_backward(const reals gates[3], real attention, reals h, reals diff, reals deltas[3], reals *term) {
    const reals kept = (1 - attention) * gates[0], diff_kept = diff * (h - gates[2]);
    deltas[0] = diff_kept * (1 - attention) * logistic_slope_from_dst(gates[0]);
    deltas[2] = diff * (1 - kept) * tanh_slope_from_dst(gates[2]);
    *term = -diff_kept * gates[0];
    return diff * kept;
}
