## Before a persistent time loop: no factor has come, and no work-group has left.
<%! from ocl_dnn.primitives.rnn.time_loop import STEPS %>
<%namespace name="share" file="${context['team'].template}.mako"/>\
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t first = tile * GROUP_SIZE + get_local_id(0), stride = get_num_groups(0) * GROUP_SIZE;
    const index_t rows = (${kernel.size(STEPS, network.steps)} + 1) * ${kernel.size("sequences", network.directions * team.mail_rows)};
    if (first < ${kernel.size("teams", team.teams)}) ${kernel.buffer("departures", written=True)}[first] = 0;
% for product in recurrence.products:
<% vectors = kernel.size(f"{product.name}_vectors", 4 * team.mail_chunks(product)) %>\
    for (index_t i = first; i < rows * ${vectors}; i += stride) {
${share.empty(product, vectors)}\
        ((global int4 *)${kernel.buffer(f"{product.name}_mailbox", written=True)})[i] = empty;
    }
% endfor
}
