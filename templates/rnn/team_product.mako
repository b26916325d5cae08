## A member's share of a product; see Team. Lane 4r + q holds quarter q of each chunk of its warp's depth:
## of row r of every strip of the weights, and of the factor of its sequences. The rows are a column's gates in turn.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.core.dtypes import F32, S32
%>

<%def name="head()">\
#define LINES ${team.lines}
#define OWN_ROW(id, place) (id / COLUMNS)
#define OWN_COLUMN(id) (id % COLUMNS)
</%def>

## Vector i of a mailbox before any mail has come. Past its depth, a factor is zero.
<%def name="empty(product, vectors)">\
<% size = team.dtype.itemsize; lanes = 16 // size %>\
        const index_t count = ${kernel.extent(product.depth)} - (uindex_t)i % ${vectors} * ${lanes};
        const int4 empty = as_int4(${c.lane_numbers(size, lanes)} < (${c.signed_type(size)})clamp(count, (index_t)0, (index_t)${lanes}));
</%def>

<%def name="hold(product)">\
${product.name}_weights_t ${product.name}_weights;
    hold_${product.name}_weights(a, direction, member, &${product.name}_weights, scratch);\
</%def>

<%def name="multiply(product, patience)">\
${product.name}_factors_t factors;
            const bool has_come = receive_${product.name}(a, corner, last, ${patience}, factors);
            multiply_${product.name}(&${product.name}_weights, factors, scratch);\
</%def>

<%def name="finish(product, place)">\
finish_${product.name}(&fetched0.arguments, at0, scratch)\
</%def>

<%def name="send(product)">\
<% mailbox, bits = f"{product.name}_mailbox", "ushort" if team.dtype.itemsize == 2 else "uint" %>\
INLINE void send_${product.name}(const args_t *a, point_t at, int gate, float value) {
% if network.is_quantized and not team.multiplies_bytes:
    value -= ${kernel.number("h_zero_point", network.accumulator)};
% endif
<% word = f"as_{bits}({capture(as_mail, 1)})" %>\
    at.${product.depth.name} = gate * UNITS + at.${product.factor.along.name};
    send_${bits}((global ${bits} *)${kernel.buffer(mailbox, written=True)} + ${offset_macro(kernel, mailbox)}(a, at), ${rounded(word, 1)});
}
</%def>

## The variable `value` as the mail holds it.
<%def name="as_mail(lanes)">\
% if team.multiplies_bytes:
convert_ushort${c.suffix(lanes)}(as_uint${c.suffix(lanes)}(value + ROUNDER))\
% else:
${narrowed(kernel, "value", F32, team.dtype, lanes)}\
% endif
</%def>

## Words as the tensor cores should get them.
<%def name="rounded(words, count=4)">\
% if team.on_tensor_cores and team.dtype == F32:
(uint${c.suffix(count)})(EACH(${c.suffix(count)}, tf32_from_float, ${words}, ${words}))\
% else:
${words}\
% endif
</%def>

<%def name="load_weights(product)">\
<% name, width, words = product.name, kernel.extent(product.sums.along), "uint2" if team.multiplies_bytes else "uint4" %>\
// A quarter of a chunk of one column, or zero outside the matrix.
INLINE ${words} load_${name}_chunk(const args_t *a, index_t direction, int gate, index_t column, int chunk, int quarter) {
    const index_t chunks = (${kernel.extent(product.depth)} + ${team.chunk - 1}) / ${team.chunk};
    global const ${words} *line = (global const ${words} *)${kernel.buffer(f"{name}_matrix")} + ((direction * ${product.sums.gates} + gate) * ${width} + column) * chunks * 4;
    return column < ${width} && chunk < chunks ? line[4 * chunk + quarter] : 0;
}
</%def>

<%def name="functions(product)">\
<%
    name, gates, width = product.name, product.sums.gates, kernel.extent(product.sums.along)
    strips, chunks, pitch, mailbox = team.strips(product), team.chunks(product), team.pitch(product), f"{product.name}_mailbox"
    held, vectors, ones = team.held(product), team.weight_vectors(product), "0x10001" if team.dtype.itemsize == 2 else 1
    words, part = ("uint2", "int") if team.multiplies_bytes else ("uint4", "float")
%>\
// The first chunks of the weights stay in registers, and any others in local memory.
typedef struct {
    uint4 held[${vectors}][${held}];
% if team.multiplies_bytes:
    uint starts[${strips}];  // of the sums, which takes off the codes' zero point
% endif
} ${name}_weights_t;
typedef uint4 ${name}_factors_t[LINES][${chunks}];
#define ${name.upper()}_STOWED(vector, chunk) ((local uint4 *)(scratch + ${team.stowage(product)}))[((chunk - ${held}) * ${vectors} + vector) * GROUP_SIZE + id]
#define ${name.upper()}_WEIGHTS(vector, chunk) (chunk < ${held} ? weights->held[vector][chunk % ${held}] : ${name.upper()}_STOWED(vector, chunk))

${load_weights(product)}
INLINE ${words} load_${name}_weights(const args_t *a, index_t direction, index_t member, int strip, int chunk) {
    const int id = get_local_id(0), row = 8 * strip + id % 32 / 4;
    const index_t column = row < COLUMNS * ${gates} ? member * COLUMNS + row / ${gates} : ${width};
    return load_${name}_chunk(a, direction, row % ${gates}, column, id / 32 * ${chunks} + chunk, id % 4);
}

INLINE void hold_${name}_weights(const args_t *a, index_t direction, index_t member, ${name}_weights_t *weights, local scratch_t *scratch) {
    const int id = get_local_id(0);
% if team.multiplies_bytes:
    uint sums[${2 * strips}] = {0};
% endif
    UNROLL_FOR_PTX for (int i = 0; i < ${vectors * chunks}; i++) {
        const int vector = i % ${vectors}, chunk = i / ${vectors};
% if team.multiplies_bytes:
        // A pair of strips holds one fragment.
        const uint2 upper = load_${name}_weights(a, direction, member, 2 * vector, chunk), lower = load_${name}_weights(a, direction, member, 2 * vector + 1, chunk);
        const uint4 words = (uint4)(upper.x, lower.x, upper.y, lower.y) & (uint)${kernel.size("all_bits", -1, S32)};
        mma(sums + 4 * vector, words, (uint2)0x01010101, EXCHANGE);
% elif team.on_tensor_cores:
        // A pair of strips holds two fragments. Masking them frees their words from the registers that the loads chose.
        const uint4 upper = load_${name}_weights(a, direction, member, vector & ~1, chunk), lower = load_${name}_weights(a, direction, member, vector | 1, chunk);
        const uint4 fragment = vector % 2 ? (uint4)(upper.z, lower.z, upper.w, lower.w) : (uint4)(upper.x, lower.x, upper.y, lower.y);
        const uint4 words = ${rounded("fragment")} & (uint)${kernel.size("all_bits", -1, S32)};
% else:
        const uint4 words = load_${name}_weights(a, direction, member, vector, chunk);
% endif
        if (chunk < ${held}) weights->held[vector][chunk % ${held}] = words;
        else ${name.upper()}_STOWED(vector, chunk) = words;
    }
% if team.multiplies_bytes:
    UNROLL_FOR_PTX for (int strip = 0; strip < ${strips}; strip++) weights->starts[strip] = -H_ZERO_POINT * sums[2 * strip];
% endif
}

// Waits for the factors of a pass's sequences, none of them past `last`. Returns whether they came.
INLINE bool receive_${name}(const args_t *a, point_t corner, index_t last, int patience, ${name}_factors_t factors) {
    const int id = get_local_id(0);
    uint lacking;
    do {
        UNROLL_FOR_PTX for (int line = 0; line < LINES; line++) {
            point_t at = corner;
            at.SEQUENCE = min(corner.SEQUENCE + ${"8 * line + id % 32 / 4" if team.on_tensor_cores else "line"}, last);
            global const uint4 *mail = (global const uint4 *)(${kernel.buffer(mailbox)} + ${offset_macro(kernel, mailbox)}(a, at)) + id / 32 * ${4 * chunks} + id % 4;
            UNROLL_FOR_PTX for (int chunk = 0; chunk < ${chunks}; chunk++) factors[line][chunk] = peek(mail + 4 * chunk);
        }
        lacking = 0;
        UNROLL_FOR_PTX for (int i = 0; i < LINES * ${chunks}; i++) lacking |= lacks_mail(factors[i / ${chunks}][i % ${chunks}], ${ones});
    } while (lacking && patience--);
    return !lacking;
}

// Leaves each warp's sums in local memory.
INLINE void multiply_${name}(const ${name}_weights_t *weights, ${name}_factors_t factors, local scratch_t *scratch) {
    const int id = get_local_id(0);
    local ${part} *parts = (local ${part} *)scratch + id / 32 * ROWS * ${pitch} + id % 32 / 4;
${(on_tensor_cores if team.on_tensor_cores else by_lanes)(name, strips, chunks, team.chains(product), pitch)}\
}

INLINE void finish_${name}(const args_t *a, point_t at, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    local const ${part} *parts = (local const ${part} *)scratch + id / COLUMNS * ${pitch} + id % COLUMNS * ${gates};
<% exact = team.exact_warps(product) %>\
    const sum_t sums[${gates}] = {
% for gate in range(gates):
<% terms = [f"parts[{warp * team.rows * pitch + gate}]" for warp in range(team.warps)] %>\
        ${" + ".join(f"(sum_t)({' + '.join(terms[first : first + exact])})" for first in range(0, team.warps, exact))},
% endfor
    };
    if (at.${product.sums.along.name} < ${width}) after_${name}(a, at, sums);
}
</%def>

<%def name="on_tensor_cores(name, strips, chunks, chains, pitch)">\
<% pieces = 1 if team.multiplies_bytes else 2 %>\
    ${"uint" if team.multiplies_bytes else "float"} sums[${chains}][LINES][${2 * strips}] = {{{0}}};
% if team.multiplies_bytes:
    UNROLL_FOR_PTX for (int i = 0; i < LINES * ${2 * strips}; i++) sums[0][i % LINES][i / LINES] = weights->starts[i / LINES / 2];
% endif
    warp_barrier();
    UNROLL_FOR_PTX for (int i = 0; i < ${chunks * pieces * strips // 2} * LINES; i++) {
        const int line = i % LINES, pair = i / LINES % ${strips // 2}, piece = i / LINES / ${strips // 2};
        const int chunk = piece / ${pieces}, vector = ${pieces} * pair + piece % ${pieces};
        const uint4 factor = factors[line][chunk];
        const uint2 words = ${"(uint2)(low_bytes(factor.lo), low_bytes(factor.hi))" if team.multiplies_bytes else "piece % 2 ? factor.hi : factor.lo"};
        mma(sums[piece % ${chains}][line] + 4 * pair, ${name.upper()}_WEIGHTS(vector, chunk), words, EXCHANGE);
    }
    UNROLL_FOR_PTX for (int i = 0; i < LINES * ${2 * strips}; i++) {
        const int line = i / ${2 * strips}, place = i % ${2 * strips};
        parts[(8 * line + id % 4 * 2 + place % 2) * ${pitch} + place / 2 * 8] = ${" + ".join(f"sums[{chain}][line][place]" for chain in range(chains))};
    }
</%def>

<%def name="by_lanes(name, strips, chunks, chains, pitch)">\
    float sums[${chains}][LINES * ${strips}] = {{0}};
    UNROLL_FOR_PTX for (int chunk = 0; chunk < ${chunks}; chunk++) {
        UNROLL_FOR_PTX for (int i = 0; i < LINES * ${strips}; i++) {
            const int strip = i / LINES;
            const float4 weight = as_float4(${name.upper()}_WEIGHTS(strip, chunk)), factor = as_float4(factors[i % LINES][chunk]);
% for lane in range(4):
            sums[${lane % chains}][i] = fma(weight.s${lane}, factor.s${lane}, sums[${lane % chains}][i]);
% endfor
        }
    }
    UNROLL_FOR_PTX for (int i = 0; i < LINES * ${strips}; i++) sums[0][i] = ${" + ".join(f"sums[{chain}][i]" for chain in range(chains))};
    UNROLL_FOR_PTX for (int i = 0; i < 2 * LINES * ${strips}; i++) {
        float *sum = sums[0] + i % (LINES * ${strips});
        *sum += from_lane_xor(*sum, 1 + i / (LINES * ${strips}), EXCHANGE);
    }
    UNROLL_FOR_PTX for (int i = 0; i < LINES * ${strips}; i++)
        if (id % 4 == 0) parts[i % LINES * ${pitch} + i / LINES * 8] = sums[0][i];
</%def>
