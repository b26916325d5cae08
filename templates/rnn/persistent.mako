## The whole time loop in one launch; see Team. A turn is one pass of one product: wait for the factor, multiply, run the
## cell, and mail the next factor. OpenCL does not promise that a team's members run at the same time. So one that waits
## too long notes its turn and leaves, and the last to leave plays all turns that remain, with the same code.
<%!
    from dataclasses import replace

    from ocl_dnn.codegen.access import offset_macro
%>
<%namespace name="walk" file="walk.mako"/>
<%namespace name="cell" file="${context['recurrence'].side}.mako"/>
<%namespace name="share" file="${context['team'].template}.mako"/>
<%namespace file="/matmul/instruction.mako" import="define_mma"/>
<% head, functions = capture(walk.head), capture(cell.functions) %>\
#define WARPS ${team.warps}
#define COLUMNS ${team.columns}
#define ROWS ${team.rows}
#define MEMBERS ${kernel.size("members", team.members)}
#define PASSES ${kernel.size("passes", team.passes) if team.passes > 1 else 1}
#define TURNS_PER_STEP (${len(recurrence.products)} * PASSES)
#define STALLED scratch[${team.sums}]
#define NEXT_MEMBER scratch[${team.sums + 1}]
#define NEXT_TURN scratch[${team.sums + 2}]
#define EXCHANGE (scratch + ${team.sums + 4})
${share.head()}

// What the cell reads of its own place. It travels behind the arguments.
#define FETCHED ((fetched_t *)a)
typedef struct {
    args_t arguments;
    local scratch_t *scratch;
% for (name, gate), lanes in tensors.fetched.items():
    ${c.c_type(tensors.dtype(name), lanes)} ${name}_${gate};
% endfor
} fetched_t;

${head}
<%def name="loads(of_sequences)">\
% for (name, gate), lanes in tensors.fetched.items():
  % if (Dim.SEQUENCE in tensors.placed[name].dims) == of_sequences:
    fetched.${name}_${gate} = ${replace(tensors.access(name), width=lanes, unsure=frozenset(map(int, (Dim.UNIT, Dim.CHANNEL)))).load_bits(name, f"in_gate(at, {gate})")};
  % endif
% endfor
</%def>\
// What a work-item's column has for all sequences and steps.
INLINE fetched_t fetch_column(const args_t *a, index_t direction, index_t member, local scratch_t *scratch) {
    const int id = get_local_id(0);
    const point_t at = at_step(a, 0, direction, 0, member * COLUMNS + OWN_COLUMN(id));
    fetched_t fetched = {*a, scratch};
${loads(False)}\
    return fetched;
}

INLINE fetched_t fetch(const args_t *a, point_t at, fetched_t fetched) {
${loads(True)}\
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
${share.send(product)}
% endfor
${functions}
% if team.on_tensor_cores:
${define_mma("mma", *team.factor_dtypes, team.accumulator)}
% endif
% for product in recurrence.products:
${share.functions(product)}
% endfor
// The sequence and column of one of a work-item's places in a pass, and whether it has that place.
INLINE bool own_place(point_t *at, index_t member, index_t last, int place) {
    const int id = get_local_id(0), row = OWN_ROW(id, place);
    const bool has_place = row < ROWS && at->SEQUENCE + row <= last;
    at->SEQUENCE = min(at->SEQUENCE + row, last);
    at->UNIT = at->CHANNEL = has_place ? member * COLUMNS + OWN_COLUMN(id) : -1;
    return has_place;
}

// Plays a member's turns from `due` on, and returns the first that it has not played. No barrier is in a condition.
INLINE index_t play(const args_t *a, index_t direction, index_t first, index_t last, index_t member, index_t due, int patience, local scratch_t *scratch) {
% for product in recurrence.products:
    ${share.hold(product)}
% endfor
    const fetched_t column = fetch_column(a, direction, member, scratch);
    index_t step = due / TURNS_PER_STEP, turn = step * TURNS_PER_STEP, pass;
    do {
% for product in recurrence.products:
        pass = 0;
        do {
            const point_t corner = at_step(a, step, direction, first + pass * ROWS, 0);
  % for n in range(team.places):
            point_t at${n} = corner;
            const bool has_place${n} = own_place(&at${n}, member, last, ${n});
    % if recurrence.side == "backward" and product.name == "state":
            fetched_t fetched${n} = fetch(a, step + 1 < STEPS ? next_step(a, at${n}) : at${n}, column);
    % else:
            fetched_t fetched${n} = fetch(a, at${n}, column);
    % endif
    % if prefetches and product is recurrence.products[0]:
            if (has_place${n} && step + 2 < STEPS) prefetch_step(a, at_step(a, step + 2, direction, at${n}.SEQUENCE, at${n}.UNIT));
    % endif
  % endfor
            ${share.multiply(product, "turn == due ? patience : 0")}
  % if team.has_mail:
            if (!has_come && turn == due) STALLED = 1;
  % endif
            barrier(CLK_LOCAL_MEM_FENCE);
            const bool plays = turn++ == due${" && !STALLED" * team.has_mail};
  % for n in range(team.places):
            if (plays && has_place${n}) ${share.finish(product, n)};
  % endfor
            due += plays;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        } while (++pass < PASSES);
% endfor
    } while (turn == due && ++step < STEPS);
    return due;
}

% if team.has_mail:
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

% endif
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t team = tile / MEMBERS, direction = team % DIRECTIONS, slice_rows = ${kernel.size("slice_rows", team.slice_rows)};
    const index_t first = team / DIRECTIONS * slice_rows, last = min(first + slice_rows, BATCH) - 1;
    index_t member = tile % MEMBERS, due = 0;
    for (index_t i = 0; i < PASSES * ${team.places}; i++) {
        point_t at = at_step(a, 0, direction, first + i / ${team.places} * ROWS, 0);
        if (own_place(&at, member, last, i % ${team.places})) {
            fetched_t fetched = fetch(a, at, fetch_column(a, direction, member, scratch));
            start(&fetched.arguments, at);
        }
    }
    if (get_local_id(0) == 0) STALLED = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
% if team.has_mail:
    // Whoever comes after a member has left need not wait for it.
    int patience = *(global volatile int *)(a->departures + team) ? 0 : ${kernel.size("patience", patience)};
    bool rescues = false;
    do {
        due = play(a, direction, first, last, member, due, patience, scratch);
        if (get_local_id(0) == 0) choose_next(a, team, member, due, &rescues, scratch);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        member = (int)NEXT_MEMBER;
        due = NEXT_TURN;
        patience = 0;
    } while (member >= 0);
% else:
    play(a, direction, first, last, member, due, 0, scratch);
% endif
}
