## Copies x, with zeros past the end of each sequence.
<%namespace name="walk" file="walk.mako"/>
${walk.is_active()}
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint row = tile / ${kernel.size("chunks", chunks)};
    point_t at = {0};
    at.TIME = row / ${kernel.extent(Dim.SEQUENCE)};
    at.SEQUENCE = row % ${kernel.extent(Dim.SEQUENCE)};
    ${walk.each_column(kernel.extent(Dim.CHANNEL))} {
        at.CHANNEL = column;
        ${c.c_type(tensors.dtype("x"), tensors.lanes)} bits = 0;
        if (is_active(a, at)) bits = ${tensors.access("x").load_bits("x", "at")};
        ${tensors.access("masked").store_bits("masked", "at", "bits")};
    }
}
