## blend<n> interpolates along the first n of the mapped dims, which start with that of the lanes.
<%namespace file="sampler.mako" import="body_sampling, define_load_places, of_each_lane, src_extent"/>\
<%
    vector, scalar = c.c_type(dtype, source.width), c.c_type(dtype)
    dims = sorted(sampler.extents, key=lambda dim: (dim != access.along, -dim))
%>\
${define_load_places(runs) if runs else ""}
INLINE ${vector} blend0(const args_t *a, point_t at) { return ${source.load("src", "at", dtype)}; }

% for level, dim in enumerate(dims):
<% extent = kernel.extent(dim) %>\
// Where the centre of dst's cell lies in src, as an exact fraction over twice dst's extent.
INLINE index_t centre${dim}(const args_t *a, index_t place) {
    return max((2 * min(place, ${extent} - 1) + 1) * ${src_extent(dim)} - ${extent}, (index_t)0);
}

INLINE index_t low${dim}(const args_t *a, index_t place) {
    return ${kernel.quotient(f"centre{dim}(a, place)", f"twice{dim}", 2 * kernel.space.extents[dim])};
}

INLINE ${scalar} weight${dim}(const args_t *a, index_t place) {
    return (${scalar})(centre${dim}(a, place) - low${dim}(a, place) * 2 * ${extent}) * (1 / (${scalar})(2 * ${extent}));
}

INLINE ${vector} blend${level + 1}(const args_t *a, point_t at) {
  % if runs and not level:
    const ${vector} weight = ${of_each_lane(f"weight{dim}", dtype)};
    const ${c.c_type(kernel.index_dtype, source.width)} places = ${of_each_lane(f"low{dim}", kernel.index_dtype)}, last = ${src_extent(dim)} - 1;
    const ${vector} low = load_places(a, at, places);
    const ${vector} high = load_places(a, at, min(places + 1, last));
  % else:
    const ${scalar} weight = weight${dim}(a, at.i${dim});
    at.i${dim} = low${dim}(a, at.i${dim});
    const ${vector} low = blend${level}(a, at);
    at.i${dim} = min(at.i${dim} + 1, ${src_extent(dim)} - 1);
    const ${vector} high = blend${level}(a, at);
  % endif
    return low * (1 - weight) + high * weight;
}

% endfor
#define sample blend${len(dims)}

${body_sampling()}
