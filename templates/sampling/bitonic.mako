## A work-group sorts runs of `span` places in local memory. An entry is a key that orders as an unsigned integer, and then
## its place in the run, so that ties keep their order. A work-item takes eight entries through up to three stages at once.
<%!
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>\
<%namespace file="sampler.mako" import="checked_index"/>\
<%
    dim, key = rows.dim, "ulong" if is_wide else "uint"
    bits, sign = kernel.size("span_bits", span.bit_length() - 1), f"(({key})1 << {63 if is_wide else 31})"
%>\
#define SLOT(place) scratch[(place) + (place) / 8]

INLINE ${key} key_at(const args_t *a, point_t at) {
% if indices:
    bool found_bad = false, *is_bad = &found_bad;
${checked_index("indices", kernel.size("indexed_extent", indices.extent, dtypes.S64))}\
    if (found_bad) *${kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True)} = 1;
    const long place = is_inside ? index : ${kernel.size("indexed_extent", indices.extent, dtypes.S64)};
    ${source.store_bits("src", "at", "place")};
    return place;
% elif dtypes.is_float(problem.src.dtype):
    const ${"double" if is_wide else "float"} x = ${source.load("src", "at", dtypes.float_for(problem.src.dtype))};
    const ${key} bits = as_${key}(x);
    return x != x ? ~(${key})0 : bits > ${sign} ? ~bits : bits | ${sign};
% else:
    return as_${key}(${source.load("src", "at", dtypes.S64 if is_wide else dtypes.S32)}) ^ ${sign};
% endif
}

INLINE void order(scratch_t *low, scratch_t *high, bool falls) {
    const scratch_t x = *low, y = *high;
    const bool swaps = (${"x.s0 > y.s0 || (x.s0 == y.s0 && x.s1 > y.s1)" if is_wide else "x > y"}) != falls;
    *low = swaps ? y : x;
    *high = swaps ? x : y;
}

// The start of a slot's row, and the number of its run in that row. False past the last row.
INLINE bool find_run(const args_t *a, uint tile, uint slot, point_t *at, index_t *run) {
    const index_t number = ((index_t)tile * (8 * GROUP_SIZE) + slot) >> ${bits};
    const index_t row = ${kernel.quotient("number", "runs", runs)};
    *run = number - row * ${kernel.size("runs", runs)};
    *at = ${locate}(a, row);
    return row < ${kernel.size("rows", rows.count)};
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0), span = 1U << ${bits};
    point_t at;
    index_t run;
#pragma unroll ${1 if indices else 8}
    for (int i = 0; i < 8; i++) {
        const uint slot = id + i * GROUP_SIZE, place = slot & (span - 1);
        const bool has_row = find_run(a, tile, slot, &at, &run);
        at.i${dim} = run * span + place;
        const ${key} key = has_row && at.i${dim} < ${kernel.size("length", rows.length)} ? ${"~" * problem.descending}key_at(a, at) : ~(${key})0;
        SLOT(slot) = ${"(ulong2)(key, place)" if is_wide else "upsample(key, place)"};
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // Sorted stretches double in length. A stage orders the pairs of slots that differ in one bit, from bit `top` - 1 down.
    for (int doubling = 1, top = 1; doubling <= ${bits}; top = top > 3 ? top - 3 : ++doubling) {
        const int low = max(top - 3, 0);
        const uint first = id >> low << (low + 3) | (id & ((1U << low) - 1)), falling = 1U << doubling & (span - 1);
        scratch_t entries[8];
#pragma unroll
        for (int i = 0; i < 8; i++) entries[i] = SLOT(first + (i << low));
% for bit in (2, 1, 0):
        if (top > ${bit}) {
  % for i in (i for i in range(8) if not i >> bit & 1):
            order(entries + ${i}, entries + ${i + (1 << bit)}, (first + (${i} << low)) & falling);
  % endfor
        }
% endfor
#pragma unroll
        for (int i = 0; i < 8; i++) SLOT(first + (i << low)) = entries[i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll 1
    for (uint slot = id; slot < 8 * GROUP_SIZE; slot += GROUP_SIZE) {
        const index_t rank = slot & (span - 1), merged = ${kernel.size("merged", merged)};
        const bool has_row = find_run(a, tile, slot, &at, &run);
        at.i${dim} = run * merged + rank;
        if (has_row && rank < merged && at.i${dim} < ${kernel.extent(dim)}) {
            const long index = run * span + (uint)SLOT(slot)${".s1" * is_wide};
            ${epilogue.apply("at", widened(kernel, "index", dtypes.S64, epilogue.value_dtype, 1), "y")};
            ${epilogue.store("at", "y")};
        }
    }
}
