## A member whose warps share out the depth, and add up their sums in local memory. See ByDepth.

<%def name="head()">\
#define ROW_COLUMN(row, gates) (row / gates)
#define ROW_GATE(row, gates) (row % gates)
#define CELL_SEQUENCE(id, cell) (id / COLUMNS)
#define CELL_COLUMN(id, cell) (id % COLUMNS)
</%def>

<%def name="functions(product)">\
<%
    name, gates = product.name, product.sums.gates
    strips, chunks, held, pitch = team.strips(product), team.chunks(product), team.held(product), team.pitch(product)
%>\
// The first chunks of the weights stay in registers, and any others in local memory.
typedef struct { uint4 weights[${strips}][${held}]; } ${name}_registers_t;
#define ${name.upper()}_STOWED(strip, chunk) ((local uint4 *)(scratch + ${team.stowage(product)}))[((chunk - ${held}) * ${strips} + strip) * GROUP_SIZE + id]
#define ${name.upper()}_WEIGHTS(strip, chunk) (chunk < ${held} ? own->weights[strip][chunk % ${held}] : ${name.upper()}_STOWED(strip, chunk))

INLINE void hold_${name}_weights(const args_t *a, index_t direction, index_t member, ${name}_registers_t *own, local scratch_t *scratch) {
    const int id = get_local_id(0);
    UNROLL_FOR_PTX for (int i = 0; i < ${strips * chunks}; i++) {
        const int strip = i % ${strips}, chunk = i / ${strips};
        const uint4 words = load_${name}_weights(a, direction, member, strip, id / 32 * ${chunks} + chunk);
        if (chunk < ${held}) own->weights[strip][chunk % ${held}] = words;
        else ${name.upper()}_STOWED(strip, chunk) = words;
    }
}

INLINE bool multiply_${name}(const args_t *a, point_t corner, index_t last, int patience, ${name}_registers_t *own, local scratch_t *scratch) {
    const int id = get_local_id(0);
    local float *parts = (local float *)scratch + id / 32 * ROWS * ${pitch} + id % 32 / 4;
    uint4 factors[${chunks}][LINES];
    bool lacks;
    do peek_${name}(a, corner, last, id / 32 * ${chunks}, ${chunks}, factors);
    while ((lacks = is_lacking(factors, ${chunks})) && patience--);
${(on_tensor_cores if team.on_tensor_cores else by_lanes)(name, strips, chunks, team.chains(product), pitch)}\
    return !lacks;
}

INLINE sum_t ${name}_sum(${name}_registers_t *own, int cell, int gate, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    local const float *parts = (local const float *)scratch + id / COLUMNS * ${pitch} + id % COLUMNS * ${gates} + gate;
<% terms, exact = [f"parts[{warp * team.rows * pitch}]" for warp in range(team.warps)], team.exact_parts(product) %>\
    return ${" + ".join(f"(sum_t)({' + '.join(terms[first : first + exact])})" for first in range(0, team.warps, exact))};
}
</%def>

<%def name="on_tensor_cores(name, strips, chunks, chains, pitch)">\
    float sums[${chains}][LINES][${2 * strips}] = {{{0}}};
    warp_barrier();
    UNROLL_FOR_PTX for (int i = 0; i < ${chunks * strips} * LINES; i++) {
        const int line = i % LINES, pair = i / LINES % ${strips // 2}, piece = i / LINES / ${strips // 2};
        const int chunk = piece / 2, strip = 2 * pair + piece % 2;
        const uint4 factor = factors[chunk][line];
        mma(sums[piece % ${chains}][line] + 4 * pair, ${name.upper()}_WEIGHTS(strip, chunk), piece % 2 ? factor.hi : factor.lo, EXCHANGE);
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
            const float4 weight = as_float4(${name.upper()}_WEIGHTS(strip, chunk)), factor = as_float4(factors[chunk][i % LINES]);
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
