## Before a persistent time loop: no factor has come, and no work-group has left. Past its depth, a factor is zero.
<%! from ocl_dnn.primitives.rnn.time_loop import STEPS %>
<% lanes = 16 // team.dtype.itemsize; vector = c.signed_type(team.dtype.itemsize, lanes) %>\
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t first = tile * GROUP_SIZE + get_local_id(0), stride = get_num_groups(0) * GROUP_SIZE;
    const index_t rows = (${kernel.size(STEPS, network.steps)} + 1) * ${kernel.size("sequences", network.directions * team.mail_rows)};
    if (first < ${kernel.size("teams", team.teams)}) ${kernel.buffer("departures", written=True)}[first] = 0;
% for product in recurrence.products:
<% vectors = kernel.size(f"{product.name}_vectors", 4 * team.mail_chunks(product)) %>\
    for (index_t i = first; i < rows * ${vectors}; i += stride) {
        const index_t count = ${kernel.extent(product.depth)} - ((uindex_t)i / ${4 * team.interleaved} * 4 + i % 4) % ${vectors} * ${lanes};
        ((global ${vector} *)${kernel.buffer(f"{product.name}_mailbox", written=True)})[i] =
            ${c.lane_numbers(team.dtype.itemsize, lanes)} < (${c.signed_type(team.dtype.itemsize)})clamp(count, (index_t)0, (index_t)${lanes});
    }
% endfor
}
