## `runs` holds sorted runs of indices into src, side by side. The first pass has none, and each index is a run.
<%! from ocl_dnn.core import dtypes %>\
<%namespace file="sampler.mako" import="body_sampling"/>\
<%
    (dim,) = sampler.extents
    is_real = dtypes.is_float(problem.src.dtype)
    key_dtype = dtypes.float_for(problem.src.dtype) if is_real else dtypes.S64
    low, high = ("other", "key") if problem.descending else ("key", "other")
%>\
INLINE index_t index_at(const args_t *a, point_t at, index_t place) {
    at.i${dim} = place;
    return ${source.load("runs", "at", dtype) if step.number else "place"};
}

INLINE ${c.c_type(key_dtype)} key_at(const args_t *a, point_t at, index_t place) {
    at.i${dim} = index_at(a, at, place);
    return ${source.load("src", "at", key_dtype)};
}

// Strictly, so that ties keep their order. NaN is the largest.
INLINE bool precedes(const args_t *a, point_t at, index_t place, index_t other_place) {
    const ${c.c_type(key_dtype)} key = key_at(a, at, place), other = key_at(a, at, other_place);
    return ${low} < ${high}${f" || ({high} != {high} && {low} == {low})" if is_real else ""};
}

// It bisects for how many of the merged run's elements before this one come from the left run.
INLINE long sample(const args_t *a, point_t at) {
    const index_t run = ${kernel.size("run", step.span // 2)}, length = ${kernel.size("length", step.length)};
    const index_t place = min(at.i${dim}, ${kernel.extent(dim)} - 1), pair = ${kernel.quotient("place", "merged", step.merged)};
    const index_t rank = place - pair * ${kernel.size("merged", step.merged)};
    const index_t left = 2 * pair * run, right = min(left + run, length), end = min(right + run, length);
    index_t low = max(rank - (end - right), (index_t)0), high = min(rank, right - left);
    while (low < high) {
        const index_t middle = low + (high - low) / 2;
        if (precedes(a, at, right + rank - middle - 1, left + middle)) high = middle;
        else low = middle + 1;
    }
    const index_t next_left = left + low, next_right = right + rank - low;
    const bool takes_right = next_left == right || (next_right < end && precedes(a, at, next_right, next_left));
    return index_at(a, at, takes_right ? next_right : next_left);
}

${body_sampling()}
