<%namespace file="sampler.mako" import="body_checking_indices, checked_index, src_extent"/>\
<% (dim,) = sampler.extents %>\
INLINE ${c.c_type(dtype, source.width)} sample(const args_t *a, point_t at, bool *is_bad) {
${checked_index("indices", capture(src_extent, dim))}\
    at.i${dim} = is_inside ? (index_t)index : 0;
    return ${source.load_bits("src", "at")};
}

${body_checking_indices()}
