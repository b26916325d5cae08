## A member whose warps share out the sequences. Each streams its factors past all the weights, which are in local memory,
## and a lane ends up with every gate of its cells. See ByBatch.

<%def name="head()">\
#define BLOCK ${team.block}
#define ROW_COLUMN(row, gates) (row / 8 / gates * 8 + row % 8)
#define ROW_GATE(row, gates) (row / 8 % gates)
#define CELL_SEQUENCE(id, cell) ((id / 32 * LINES + cell / 2 % LINES) * 8 + id % 4 * 2 + cell % 2)
#define CELL_COLUMN(id, cell) (cell / 2 / LINES * 8 + id % 32 / 4)
</%def>

<%def name="functions(product)">\
<% name, strips, chunks = product.name, team.strips(product), team.chunks(product) %>\
typedef struct { float sums[LINES][${2 * strips}]; } ${name}_registers_t;
#define ${name.upper()}_WEIGHTS(strip, chunk) ((local uint4 *)(scratch + ${team.stowage(product)}))[((chunk) * ${strips} + (strip)) * 32 + id % 32]

INLINE void hold_${name}_weights(const args_t *a, index_t direction, index_t member, ${name}_registers_t *own, local scratch_t *scratch) {
    const int id = get_local_id(0);
    for (int chunk = id / 32; chunk < ${chunks}; chunk += WARPS)
        UNROLL_FOR_PTX for (int strip = 0; strip < ${strips}; strip++)
            ${name.upper()}_WEIGHTS(strip, chunk) = load_${name}_weights(a, direction, member, strip, chunk);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply_${name}_block(int block, uint4 factors[BLOCK][LINES], ${name}_registers_t *own, local scratch_t *scratch) {
    const int id = get_local_id(0);
    warp_barrier();
    UNROLL_FOR_PTX for (int i = 0; i < BLOCK * ${strips} * LINES; i++) {
        const int line = i % LINES, pair = i / LINES % ${strips // 2}, piece = i / LINES / ${strips // 2};
        const uint4 factor = factors[piece / 2][line];
        mma(own->sums[line] + 4 * pair, ${name.upper()}_WEIGHTS(2 * pair + piece % 2, block * BLOCK + piece / 2), piece % 2 ? factor.hi : factor.lo, EXCHANGE);
    }
}

// Blocks of chunks go round a ring of registers. The others are asked for only once the first has come.
<%
    blocks = chunks // team.block

    def look_at(block):
        return f"peek_{name}(a, corner, last, {block} * BLOCK, BLOCK, factors[{block % team.ring}]);"
%>\
INLINE bool multiply_${name}(const args_t *a, point_t corner, index_t last, int patience, ${name}_registers_t *own, local scratch_t *scratch) {
    uint4 factors[${team.ring}][BLOCK][LINES];
    bool came = true;
    corner.SEQUENCE += (int)get_local_id(0) / 32 * 8 * LINES;
    UNROLL_FOR_PTX for (int i = 0; i < LINES * ${2 * strips}; i++) own->sums[i % LINES][i / LINES] = 0;
    ${look_at(0)}
% for block in range(blocks):
    while (is_lacking(factors[${block % team.ring}], BLOCK) && (came = patience-- > 0)) ${look_at(block)}
  % for later in range(block + team.ring - 1 if block else 1, min(block + team.ring, blocks)):
    ${look_at(later)}
  % endfor
    multiply_${name}_block(${block}, factors[${block % team.ring}], own, scratch);
% endfor
    return came;
}

INLINE sum_t ${name}_sum(${name}_registers_t *own, int cell, int gate, local scratch_t *scratch) {
    return own->sums[cell / 2 % LINES][(cell / 2 / LINES * ${product.sums.gates} + gate) * 2 + cell % 2];
}
</%def>
