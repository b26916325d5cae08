## A team member's traffic with the mailboxes and the matrices. Lane 4r + q of a warp takes bytes 16q to 16q + 15 of a
## chunk: of row r of a strip of the weights, and of a factor, which on tensor cores is that of the r-th of eight sequences.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.core.dtypes import F32, S32
%>

<%def name="send(product)">\
<% mailbox, bits = f"{product.name}_mailbox", "ushort" if team.dtype.itemsize == 2 else "uint" %>\
INLINE void send_${product.name}(const args_t *a, point_t at, int gate, float value) {
% if network.is_quantized:
    value -= ${kernel.number("h_zero_point", network.accumulator)};
% endif
<% word = f"as_{bits}({narrowed(kernel, 'value', F32, team.dtype, 1)})" %>\
    at.${product.depth.name} = gate * UNITS + at.${product.factor.along.name};
    send_${bits}((global ${bits} *)${kernel.buffer(mailbox, written=True)} + ${offset_macro(kernel, mailbox)}(a, at), ${f"tf32_from_float({word}, 0)" if rounds() else word});
}
</%def>

<%def name="rounds()"><% return team.on_tensor_cores and team.dtype == F32 %></%def>

<%def name="reading(product)">\
<% name, mailbox, width = product.name, f"{product.name}_mailbox", kernel.extent(product.sums.along) %>\
// Some chunks of the factors from `at` on, whether they have come or not. No sequence is past `last`.
INLINE void peek_${name}(const args_t *a, point_t at, index_t last, int first, int count, uint4 factors[][LINES]) {
    const int lane = get_local_id(0) % 32;
    const index_t sequence = at.SEQUENCE;
    UNROLL_FOR_PTX for (int line = 0; line < LINES; line++) {
        at.SEQUENCE = min(sequence + ${"8 * line + lane / 4" if team.on_tensor_cores else "line"}, last);
        global const uint4 *mail = (global const uint4 *)(${kernel.buffer(mailbox)} + ${offset_macro(kernel, mailbox)}(a, at)) + lane % 4;
        UNROLL_FOR_PTX for (int chunk = 0; chunk < count; chunk++) factors[chunk][line] = peek(mail + 4 * first + 4 * chunk);
    }
}

// Zero outside the matrix. The template says in which column and gate a member's row lies.
INLINE uint4 load_${name}_strip(const args_t *a, index_t direction, index_t member, int strip, int chunk) {
    const int lane = get_local_id(0) % 32, row = 8 * strip + lane / 4;
    const int own = ROW_COLUMN(row, ${product.sums.gates}), gate = ROW_GATE(row, ${product.sums.gates});
    const index_t column = member * COLUMNS + own, chunks = (${kernel.extent(product.depth)} + ${team.chunk - 1}) / ${team.chunk};
    global const uint4 *line = (global const uint4 *)${kernel.buffer(f"{name}_matrix")} + ((direction * ${product.sums.gates} + gate) * ${width} + column) * chunks * 4;
    return own < COLUMNS && column < ${width} && chunk < chunks ? line[4 * chunk + lane % 4] : 0;
}

INLINE uint4 load_${name}_weights(const args_t *a, index_t direction, index_t member, int strip, int chunk) {
% if team.on_tensor_cores:
    // A pair of strips holds two fragments. Masking them frees their words from the registers that the loads chose.
    const uint4 upper = load_${name}_strip(a, direction, member, strip & ~1, chunk), lower = load_${name}_strip(a, direction, member, strip | 1, chunk);
    const uint4 fragment = strip % 2 ? (uint4)(upper.z, lower.z, upper.w, lower.w) : (uint4)(upper.x, lower.x, upper.y, lower.y);
    return ${"(uint4)(EACH(4, tf32_from_float, fragment, fragment))" if rounds() else "fragment"} & (uint)${kernel.size("all_bits", -1, S32)};
% else:
    return load_${name}_strip(a, direction, member, strip, chunk);
% endif
}
</%def>

<%def name="is_lacking()">\
INLINE bool is_lacking(uint4 factors[][LINES], int count) {
    uint lacking = 0;
    UNROLL_FOR_PTX for (int i = 0; i < count * LINES; i++) lacking |= lacks_mail(factors[i / LINES][i % LINES], ${"0x10001" if team.dtype.itemsize == 2 else 1});
    return lacking;
}
</%def>
