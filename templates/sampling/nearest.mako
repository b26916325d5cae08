<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
INLINE ${c.c_type(dtype, source.width)} sample(const args_t *a, point_t at) {
% for dim in sampler.extents:
    at.i${dim} = ${kernel.quotient(f"min(at.i{dim}, {kernel.extent(dim)} - 1) * {capture(src_extent, dim)}", f"extent{dim}", kernel.space.extents[dim])};
% endfor
    return ${source.load_bits("src", "at")};
}

${body_sampling()}
