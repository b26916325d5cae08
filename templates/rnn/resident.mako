## The whole time loop of some sequences of one direction. No other work-group touches their state.
<%namespace name="walk" file="walk.mako"/>
<%namespace name="cell" file="${context['recurrence'].side}.mako"/>
<%namespace name="multiplier" file="${context['multiplier']}"/>
${walk.head()}
${cell.functions()}
% for product in recurrence.products:
${multiplier.tile_function(product)}
% endfor
// No loop here is ever empty. Saying so with do-while keeps the barriers inside them unconditional.
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t first = tile / DIRECTIONS * ${kernel.size("slice_rows", tiling.rows)};
    index_t number = 0, place;
    do {
        const point_t corner = at_step(a, number, tile % DIRECTIONS, first, 0);
% for product in recurrence.products:
<% across = kernel.size(f"{product.name}_across", tiling.across(product)) %>\
        place = 0;
        // Every other step walks the matrix backwards, and so starts with what the cache still holds.
        do ${product.name}_tile(a, corner, number & 1 ? ${across} - 1 - place : place, scratch);
        while (++place < ${across});
% endfor
    } while (++number < STEPS);
}
