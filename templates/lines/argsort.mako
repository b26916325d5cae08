## A merge sort of items, each an index below an unsigned key, between two arrays of the work-item's own.
<%!
    from ocl_dnn.codegen.chain import Epilogue
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.codegen.walk import locator
    from ocl_dnn.core import dtypes
%>\
<%
    stored, epilogue, is_wide = problem.src.dtype, Epilogue(access, problem.chain), runs.shape[-1] > 1
    signed = dtypes.S64 if is_wide else dtypes.S32
    dtype, word = dtypes.float_for(stored) if dtypes.is_float(stored) else signed, c.c_type(signed)
%>\
typedef ${"ulong2" if is_wide else "ulong"} item_t;

INLINE item_t item_at(const args_t *a, point_t at) {
    const ${c.c_type(dtype)} x = ${source.load("src", "at", dtype)};
% if dtypes.is_float(stored):
    // Both zeros get one key, and NaN the largest.
    const ${word} bits = as_${word}(x + 0), order = x != x ? ${word.upper()}_MAX : bits < 0 ? bits ^ ${word.upper()}_MAX : bits;
% else:
    const ${word} order = x;
% endif
    const ulong key = as_u${word}(order ^ ${word.upper()}_${"MAX" if problem.descending else "MIN"});
    return ${f"(item_t)(at.i{dim}, key)" if is_wide else f"key << 32 | at.i{dim}"};
}

// Without a branch on the keys, which no processor could predict. It makes only the first `count` items.
INLINE void merge(global const item_t *left, long lefts, global const item_t *right, long rights, global item_t *to, long count) {
    long i = 0, j = 0;
    while (i < lefts && j < rights && i + j < count) {
        const bool takes_right = ${"right[j].y < left[i].y" if is_wide else "right[j] < left[i]"};
        to[i + j] = ${"*(takes_right ? right + j : left + i)" if is_wide else "min(left[i], right[j])"};
        j += takes_right;
        i += !takes_right;
    }
    for (; i < lefts && i + j < count; i++) to[i + j] = left[i];
    for (; j < rights && i + j < count; j++) to[i + j] = right[j];
}

INLINE void sort(const args_t *a, point_t at, global item_t *from, global item_t *to) {
    const long length = ${length}, count = ${kernel.extent(dim)};
    for (at.i${dim} = 0; at.i${dim} < length; at.i${dim}++) from[at.i${dim}] = item_at(a, at);
    for (long run = 1; run < length; run *= 2) {
        for (long left = 0; left < length; left += 2 * run)
            merge(from + left, min(run, length - left), from + left + run, min(run, length - left - run), to + left, count);
        global item_t *merged = to;
        to = from;
        from = merged;
    }
    for (at.i${dim} = 0; at.i${dim} < count; at.i${dim}++) {
        const long index = ${f"from[at.i{dim}].x" if is_wide else f"(uint)from[at.i{dim}]"};
        ${epilogue.apply("at", widened(kernel, "index", dtypes.S64, epilogue.value_dtype, 1), "result")};
        ${epilogue.store("at", "result")};
    }
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    global item_t *own = (global item_t *)${kernel.buffer("runs", runs, written=True)} + (index_t)tile * 2 * ${length};
    const index_t first = tile * ${kernel.size("share", walk.items_per_group)}, end = min(first + a->share, ${kernel.size("lines", walk.items)});
    for (index_t line = first; line < end; line++) sort(a, ${locator(kernel, walk.axes)}(a, line), own, own + ${length});
}
