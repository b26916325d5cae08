## The whole time loop in one launch; see Team. A turn is one pass of one product: wait for the factor, multiply, run the
## cell, and mail the next factor. OpenCL does not promise that a team's members run at the same time. So one that waits
## too long notes its turn and leaves, and the last to leave plays all turns that remain, with the same code.
<%!
    from dataclasses import replace

    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.core.dtypes import F32
%>
<%namespace name="walk" file="walk.mako"/>
<%namespace name="cell" file="${context['recurrence'].side}.mako"/>
<%namespace name="member" file="member.mako"/>
<%namespace name="warps" file="${context['team'].template}"/>
<%namespace file="/matmul/instruction.mako" import="define_mma"/>
<% head, functions = capture(walk.head), capture(cell.functions) %>\
#define WARPS ${team.warps}
#define COLUMNS ${team.columns}
#define ROWS ${team.rows}
#define LINES ${team.lines}
#define CELLS ${team.cells}
#define MEMBERS ${kernel.size("members", team.members)}
#define PASSES ${kernel.size("passes", team.passes) if team.passes > 1 else 1}
#define TURNS_PER_STEP (${len(recurrence.products)} * PASSES)
#define STALLED scratch[${team.sums}]
#define NEXT_MEMBER scratch[${team.sums + 1}]
#define NEXT_TURN scratch[${team.sums + 2}]
#define EXCHANGE (scratch + ${team.sums + 4})

// What the cell reads of its own place. It travels behind the arguments.
#define FETCHED ((fetched_t *)a)
typedef struct {
    args_t arguments;
% for name, gate in tensors.fetched:
    ${c.c_type(tensors.dtype(name))} ${name}_${gate};
% endfor
} fetched_t;

${head}
INLINE fetched_t fetch(const args_t *a, point_t at) {
    const fetched_t fetched = {
        *a,
% for name, gate in tensors.fetched:
        ${replace(tensors.access(name), unsure=frozenset(map(int, (Dim.UNIT, Dim.CHANNEL)))).load_bits(name, f"in_gate(at, {gate})")},
% endfor
    };
    return fetched;
}
% if prefetches:

// What a later step will fetch may be in no cache.
INLINE void prefetch_step(const args_t *a, point_t at) {
  % for name, gate in tensors.fetched:
<% dims = tensors.placed[name].dims %>\
    % if dims[0] == Dim.TIME:
    if (at.${dims[-1].name} < ${kernel.extent(dims[-1])}) prefetch_line(a->${name} + ${offset_macro(kernel, name)}(a, in_gate(at, ${gate})));
    % endif
  % endfor
}
% endif

% for product in recurrence.products:
${member.send(product)}
% endfor
${functions}
% if team.on_tensor_cores:
${define_mma("mma", team.dtype, team.dtype, F32)}
% endif
${warps.head()}
${member.is_lacking()}
% for product in recurrence.products:
${member.reading(product)}
${warps.functions(product)}
% endfor
// Where one of a work-item's cells lies in a pass. If it has none there, the column is -1.
INLINE point_t place_of(point_t at, int cell, index_t member, index_t last) {
    const int id = get_local_id(0), sequence = CELL_SEQUENCE(id, cell);
    at.UNIT = at.CHANNEL = sequence < ROWS && at.SEQUENCE + sequence <= last ? member * COLUMNS + CELL_COLUMN(id, cell) : -1;
    at.SEQUENCE = min(at.SEQUENCE + sequence, last);
    return at;
}

// Plays a member's turns from `due` on, and returns the first that it has not played. No barrier is in a condition.
INLINE index_t play(const args_t *a, index_t direction, index_t first, index_t last, index_t member, index_t due, int patience, local scratch_t *scratch) {
% for product in recurrence.products:
    ${product.name}_registers_t ${product.name};
    hold_${product.name}_weights(a, direction, member, &${product.name}, scratch);
% endfor
    index_t step = due / TURNS_PER_STEP, turn = step * TURNS_PER_STEP, pass;
    do {
% for product in recurrence.products:
<% name, along = product.name, product.sums.along %>\
        pass = 0;
        do {
            const point_t corner = at_step(a, step, direction, first + pass * ROWS, 0);
            fetched_t fetched[CELLS];
            UNROLL_FOR_PTX for (int cell = 0; cell < CELLS; cell++) {
                const point_t at = place_of(corner, cell, member, last);
                fetched[cell] = fetch(a, ${"step + 1 < STEPS ? next_step(a, at) : at" if recurrence.side == "backward" and name == "state" else "at"});
  % if prefetches and loop.first:
                if (at.UNIT >= 0 && step + 2 < STEPS) prefetch_step(a, at_step(a, step + 2, direction, at.SEQUENCE, at.UNIT));
  % endif
            }
            if (!multiply_${name}(a, corner, last, turn == due ? patience : 0, &${name}, scratch) && turn == due) STALLED = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            const bool plays = turn++ == due && !STALLED;
            UNROLL_FOR_PTX for (int cell = 0; cell < CELLS; cell++) {
                const point_t at = place_of(corner, cell, member, last);
                if (plays && (uindex_t)at.${along.name} < (uindex_t)${kernel.extent(along)}) {
                    const sum_t sums[] = {${", ".join(f"{name}_sum(&{name}, cell, {gate}, scratch)" for gate in range(product.sums.gates))}};
                    after_${name}(&fetched[cell].arguments, at, sums);
                }
            }
            due += plays;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        } while (++pass < PASSES);
% endfor
    } while (turn == due && ++step < STEPS);
    return due;
}

// One work-item notes how far a member got, and says which to play next: none, or in a rescue the one furthest behind,
// which lacks no factor. `departures` counts the members that have left, and in its upper half those that gave up.
INLINE void choose_next(const args_t *a, index_t team, index_t member, index_t due, bool *rescues, local scratch_t *scratch) {
    global int *progress = ${kernel.buffer("progress", written=True)} + team * MEMBERS;
    const index_t turns = STEPS * TURNS_PER_STEP;
    progress[member] = due;
    if (!*rescues) {
        const int note = due < turns ? 0x10001 : 1;
        device_fence();
        const int departures = atomic_add(${kernel.buffer("departures", written=True)} + team, note) + note;
        *rescues = (departures & 0xFFFF) == MEMBERS && departures > 0xFFFF;
        if (*rescues) device_fence();
    }
    member = -1;
    due = turns;
    for (index_t other = 0; *rescues && other < MEMBERS; other++)
        if (progress[other] < due) due = progress[member = other];
    STALLED = 0;
    NEXT_MEMBER = member;
    NEXT_TURN = due;
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
% if 4 * team.local_words > kernel.device.local_memory:
    DECLARE_LARGE_LOCAL(pool, ${4 * team.local_words});
    scratch = (local scratch_t *)(size_t)pool;
% endif
    const index_t team = tile / MEMBERS, direction = team % DIRECTIONS, slice_rows = ${kernel.size("slice_rows", team.slice_rows)};
    const index_t first = team / DIRECTIONS * slice_rows, last = min(first + slice_rows, BATCH) - 1;
    index_t member = tile % MEMBERS, due = 0;
    // Whoever comes after a member has left need not wait for it.
    int patience = *(global volatile int *)(a->departures + team) ? 0 : ${kernel.size("patience", patience)};
#pragma unroll 1
    for (index_t i = 0; i < PASSES * CELLS; i++) {
        const point_t at = place_of(at_step(a, 0, direction, first + i / CELLS * ROWS, 0), i % CELLS, member, last);
        if (at.UNIT >= 0) {
            fetched_t fetched = fetch(a, at);
            start(&fetched.arguments, at);
        }
    }
    if (get_local_id(0) == 0) STALLED = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    bool rescues = false;
    do {
        due = play(a, direction, first, last, member, due, patience, scratch);
        if (get_local_id(0) == 0) choose_next(a, team, member, due, &rescues, scratch);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        member = (int)NEXT_MEMBER;
        due = NEXT_TURN;
        patience = 0;
    } while (member >= 0);
}
