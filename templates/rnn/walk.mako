## Where a recurrent kernel is. A point names a step of one sequence in one direction, and a column.
<%!
    from ocl_dnn.core.dtypes import S32, S64
    from ocl_dnn.core.plan import TURN
    from ocl_dnn.primitives.rnn.time_loop import STEPS
%>

<%def name="is_active()">\
// Whether the sequence has this step.
INLINE bool is_active(const args_t *a, point_t at) {
    return ${f"at.TIME < {tensors.scalar('lengths', S64)}" if "lengths" in tensors else "true"};
}
</%def>

<%def name="head()">\
#define STEPS ${kernel.size(STEPS, network.steps)}
#define DIRECTIONS ${kernel.extent(Dim.DIRECTION)}
#define BATCH ${kernel.extent(Dim.SEQUENCE)}
#define UNITS ${kernel.extent(Dim.UNIT)}
#define CHANNELS ${kernel.extent(Dim.CHANNEL)}
<% if recurrence.layer.cell.kind == "lstm": kernel.defines["HAS_PEEPHOLE"] = str(int("peephole" in tensors)) %>\
typedef ${c.c_type(accumulator)} sum_t;
typedef ${c.c_type(accumulator, tensors.lanes)} sums_t;

// A reversed direction walks all steps too, and carries its state through those that a sequence lacks.
INLINE point_t at_step(const args_t *a, index_t number, index_t direction, index_t sequence, index_t column) {
    point_t at = {0};
    at.STEP = number;
    at.TIME = direction != ${kernel.size("starts_at_end", int(recurrence.starts_at_end), S32)} ? STEPS - 1 - number : number;
    at.SLOT = number & 1;
    at.DIRECTION = direction;
    at.SEQUENCE = sequence;
    at.UNIT = at.CHANNEL = column;
    return at;
}

INLINE point_t next_step(const args_t *a, point_t at) { return at_step(a, at.STEP + 1, at.DIRECTION, at.SEQUENCE, at.UNIT); }

INLINE point_t in_gate(point_t at, int gate) {
    at.GATE = gate;
    return at;
}

${is_active()}\
</%def>

## The turn of a kernel that is launched once for each step.
<%def name="turn()">\
${kernel.size(TURN, 0, S32)}\
</%def>

## A loop over the vectors of one row that fall to this work-item, where `chunks` work-groups share the row.
<%def name="each_column(width)">\
<% count = kernel.size("chunks", chunks) %>\
for (index_t column = (tile % ${count} * GROUP_SIZE + get_local_id(0)) * ${tensors.lanes}; column < ${width}; column += ${count} * GROUP_SIZE * ${tensors.lanes})\
</%def>

<%def name="loaded(name, count)">\
{${", ".join(tensors.load(name, gate) for gate in range(count))}}\
</%def>

<%def name="attention()">\
${tensors.scalar("attention", network.real) if "attention" in tensors else 0}\
</%def>
