## With `whole`, dst holds the fold of each block of src.
<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
<% (dim,) = sampler.extents %>\
INLINE ${fold.type} sample(const args_t *a, point_t at) {
    const index_t place = min(at.i${dim}, ${kernel.extent(dim)} - 1), block = ${"place" if whole else f"place / {block}"};
    const index_t start = ${f"place + {int(problem.exclusive)}" if problem.reverse and not whole else f"block * {block}"};
    const index_t stop = ${f"min((block + 1) * {block}, {capture(src_extent, dim)})" if problem.reverse or whole else f"place + {int(not problem.exclusive)}"};
    ${fold.type} total = ${fold.empty};
    for (at.i${dim} = start; at.i${dim} < stop; at.i${dim}++) total = ${fold.of(kernel, "total", source.load("src", "at", dtype))};
% if "carries" in kernel.space.tensors:
    at.i${dim} = block;
    total = ${fold.of(kernel, source.load("carries", "at", dtype), "total")};
% endif
    return total;
}

${body_sampling()}
