## Indices counted from the start. One that is out of range stays so, and no element looks it up.
<%namespace file="sampler.mako" import="body_checking_indices, checked_index"/>\
INLINE long sample(const args_t *a, point_t at, bool *is_bad) {
${checked_index("src", kernel.size("indexed_extent", extent, dtype))}\
    return index;
}

${body_checking_indices()}
