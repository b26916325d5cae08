## At each step a team scans the totals of its work-items' vectors in local memory, and carries the last to the next step.
<%! from ocl_dnn.codegen.conversions import widened %>\
<%
    dim, width, vector = rows.dim, access.width, c.c_type(fold.dtype, access.width)
    lanes = [f"x.s{lane:x}" for lane in range(width)][::-1 if problem.reverse else 1]
    team_size, count = kernel.size("team", team), kernel.size("vectors", vectors)
    lane_type = c.signed_type(fold.dtype.itemsize)
%>\
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0), team = ${team_size}, member = id & (team - 1);
    const index_t row = ((index_t)tile * GROUP_SIZE + id) >> ${kernel.size("team_bits", team.bit_length() - 1)};
    point_t at = ${locate}(a, row);
    ${fold.type} carry = ${fold.empty};
    for (index_t first = 0; first < ${count}; first += team) {
        const bool is_inside = first + member < ${count} && row < ${kernel.size("rows", rows.count)};
        at.i${dim} = (${f"{count} - 1 - first - member" if problem.reverse else "first + member"}) * ${width};
        ${vector} x = (${vector})${fold.empty};
        if (is_inside) {
            const ${lane_type} inside = min(${kernel.extent(dim)} - at.i${dim}, (index_t)${width});
            x = ${c.lane_numbers(fold.dtype.itemsize, width)} < inside ? ${access.load("src", "at", fold.dtype)} : x;
        }
% for before, lane in zip(lanes, lanes[1:]):
        ${lane} = ${fold.of(kernel, before, lane)};
% endfor
        ${fold.type} total = scratch[id] = ${lanes[-1]};
        uint now = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint reach = 1; reach < team; reach *= 2) {
            if (member >= reach) total = ${fold.of(kernel, "scratch[now + id - reach]", "total")};
            now = GROUP_SIZE - now;
            scratch[now + id] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        const ${fold.type} before = member ? ${fold.of(kernel, "carry", "scratch[now + id - 1]")} : carry;
        carry = ${fold.of(kernel, "carry", "scratch[now + id - member + team - 1]")};
        barrier(CLK_LOCAL_MEM_FENCE);
% for place, lane in reversed(list(enumerate(lanes))):
        ${lane} = ${"before" if problem.exclusive and not place else fold.of(kernel, "before", lanes[place - problem.exclusive])};
% endfor
        if (is_inside) {
            ${epilogue.apply("at", widened(kernel, "x", fold.dtype, epilogue.value_dtype, width), "y")};
            ${epilogue.store("at", "y")};
        }
    }
}
