## A cell's function without a product: `start`, or the one that follows a product whose sums are in memory.
<%namespace name="walk" file="walk.mako"/>
<%namespace name="cell" file="${context['recurrence'].side}.mako"/>
<% turn = capture(walk.turn) if product else 0 %>\
${walk.head()}
${cell.functions()}
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint row = tile / ${kernel.size("chunks", chunks)};
    ${walk.each_column(kernel.size("width", width))} {
        const point_t at = at_step(a, ${turn}, row / BATCH, row % BATCH, column);
% if product:
<% loads = [tensors.access("sums").load_bits("sums", f"in_gate(at, {gate})") for gate in range(product.sums.gates)] %>\
        const sums_t sums[${len(loads)}] = {${", ".join(loads)}};
        after_${product.name}(a, at, sums);
% else:
        start(a, at);
% endif
    }
}
