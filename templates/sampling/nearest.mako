<%namespace file="sampler.mako" import="body_sampling, define_load_places, of_each_lane, src_extent"/>\
<% picked = access.along if runs else None %>\
% for dim in sampler.extents:
INLINE index_t nearest${dim}(const args_t *a, index_t place) {
    return ${kernel.quotient(f"min(place, {kernel.extent(dim)} - 1) * {capture(src_extent, dim)}", f"extent{dim}", kernel.space.extents[dim])};
}

% endfor
${define_load_places(runs) if runs else ""}
INLINE ${c.c_type(dtype, source.width)} sample(const args_t *a, point_t at) {
% for dim in sorted(sampler.extents.keys() - {picked}):
    at.i${dim} = nearest${dim}(a, at.i${dim});
% endfor
% if runs:
    return load_places(a, at, ${of_each_lane(f"nearest{picked}", kernel.index_dtype)});
% else:
    return ${source.load_bits("src", "at")};
% endif
}

${body_sampling()}
