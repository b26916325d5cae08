## From the 4x4 pixels of x that a tile of results reads to their 16 places.
<%namespace name="tiles" file="tiles.mako"/>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
${tiles.head()}
${tiles.define_corner_of()}
${tiles.define_taps()}
INLINE void visit(const args_t *a, point_t at) {
    const point_t corner = corner_of(a, at);
    values_t pixels[4][4];
    ${tiles.each(4)} {
        const point_t from = tap_of(corner, i, j);
        pixels[i][j] = is_in_x(a, from) ? ${source.load("src", "from", dtype)} : (values_t)0;
    }
${tiles.transformed("places", "pixels", 4, ["{0} - {2}", "{1} + {2}", "{2} - {1}", "{1} - {3}"])}\
${tiles.store_places("places")}\
}

${body_visiting(walk)}
