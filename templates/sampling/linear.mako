## blend<n> interpolates along the n innermost mapped dims.
<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
<% vector, scalar, dims = c.c_type(dtype, source.width), c.c_type(dtype), sorted(sampler.extents, reverse=True) %>\
INLINE ${vector} blend0(const args_t *a, point_t at) { return ${source.load("src", "at", dtype)}; }

% for level, dim in enumerate(dims):
<% extent = kernel.extent(dim) %>\
INLINE ${vector} blend${level + 1}(const args_t *a, point_t at) {
    // The centre of dst's cell in src, as an exact fraction over twice dst's extent.
    const index_t place = max((2 * min(at.i${dim}, ${extent} - 1) + 1) * ${src_extent(dim)} - ${extent}, (index_t)0);
    at.i${dim} = ${kernel.quotient("place", f"twice{dim}", 2 * kernel.space.extents[dim])};
    const ${scalar} weight = (${scalar})(place - at.i${dim} * 2 * ${extent}) * (1 / (${scalar})(2 * ${extent}));
    const ${vector} low = blend${level}(a, at);
    at.i${dim} = min(at.i${dim} + 1, ${src_extent(dim)} - 1);
    return low * (1 - weight) + blend${level}(a, at) * weight;
}

% endfor
#define sample blend${len(dims)}

${body_sampling()}
