## One product of one step, with its cell function. Neighbouring work-groups read the same columns of the matrix.
<%namespace name="walk" file="walk.mako"/>
<%namespace name="cell" file="${context['recurrence'].side}.mako"/>
<%namespace name="multiplier" file="${context['multiplier']}"/>
<% turn = capture(walk.turn) %>\
${walk.head()}
${cell.functions()}
${multiplier.tile_function(product)}
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint slices = ${kernel.size("slices", -(-network.batch // tiling.rows))}, across = ${kernel.size("across", tiling.across(product))};
    const index_t first = tile % slices * ${kernel.size("slice_rows", tiling.rows)};
    ${product.name}_tile(a, at_step(a, ${turn}, tile / slices / across, first, 0), tile / slices % across, scratch);
}
