## From the 3x3 taps of w to their 16 places.
<%namespace name="tiles" file="tiles.mako"/>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
${tiles.head()}
INLINE void visit(const args_t *a, point_t at) {
    values_t taps[3][3];
    point_t tap = at;
    ${tiles.each(3)} {
        tap.ROW = i, tap.COLUMN = j;
        taps[i][j] = ${source.load("src", "tap", dtype)};
    }
${tiles.transformed("places", "taps", 3, ["{0}", "({0} + {2} + {1}) / 2", "({0} + {2} - {1}) / 2", "{2}"])}\
${tiles.store_places("places")}\
}

${body_visiting(walk)}
