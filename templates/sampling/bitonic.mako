## One Pass. A work-group has pieces of `slots` entries in local memory. An entry is a key that orders as an unsigned integer,
## and then its place in the row, so that ties keep their order. A work-item takes eight through up to three stages at once.
<%!
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>\
<%namespace file="sampler.mako" import="checked_index"/>\
<%
    dim, dtype, merges = rows.dim, problem.src.dtype, step.span > slots
    key, key_bits = {"uint": ("ushort", 16), "ulong": ("uint", 32), "ulong2": ("ulong", 64)}[entry]
    bits, pieces = kernel.size("slot_bits", slots.bit_length() - 1), step.pieces(slots)
%>\
#define SLOT(place) scratch[(place) + (place) / 8]
#define LAST_ENTRY (~(scratch_t)0)
#define LENGTH ${kernel.size("length", step.length)}

// Part of the results of one span, from the rank `first` on.
typedef struct { index_t row, span, first; } piece_t;

INLINE piece_t piece_of(const args_t *a, uint tile, uint slot) {
    const index_t number = ((index_t)tile * (8 * GROUP_SIZE) + slot) >> ${bits};
    piece_t piece = {${kernel.quotient("number", "row_pieces", pieces)}};
    piece.span = number - piece.row * ${kernel.size("row_pieces", pieces)};
% if merges:
<% span_pieces = -(-step.merged // slots) %>\
    const index_t in_row = piece.span;
    piece.span = ${kernel.quotient("in_row", "span_pieces", span_pieces)};
    piece.first = (in_row - piece.span * ${kernel.size("span_pieces", span_pieces)}) * (8 * GROUP_SIZE);
% endif
    return piece;
}

INLINE bool precedes(scratch_t x, scratch_t y) { return ${"x.s0 < y.s0 || (x.s0 == y.s0 && x.s1 < y.s1)" if entry == "ulong2" else "x < y"}; }

% if step.number:
INLINE scratch_t entry_at(const args_t *a, index_t row, index_t place) {
    return ((global const scratch_t *)${kernel.buffer("runs", entries)})[row * LENGTH + place];
}
% else:
INLINE ${key} key_at(const args_t *a, point_t at) {
  % if indices:
    bool found_bad = false, *is_bad = &found_bad;
${checked_index("indices", kernel.size("indexed_extent", indices.extent, dtypes.S64))}\
    if (found_bad) *${kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True)} = 1;
    const long place = is_inside ? index : ${kernel.size("indexed_extent", indices.extent, dtypes.S64)};
    ${source.store_bits("src", "at", "place")};
    return place;
  % elif dtypes.is_float(dtype):
    const ${key} sign = (${key})1 << ${8 * dtype.itemsize - 1}, bits = as_u${c.signed_type(dtype.itemsize)}(${source.load_bits("src", "at")});
    return isnan(${source.load("src", "at", dtypes.float_for(dtype))}) ? ~(${key})0 : bits > sign ? bits ^ (2 * sign - 1) : bits | sign;
  % else:
    return (${key})${source.load("src", "at", dtypes.S64 if key_bits > 32 else dtypes.S32)} ^ (${key})1 << ${key_bits - 1};
  % endif
}

INLINE scratch_t entry_at(const args_t *a, index_t row, index_t place) {
    point_t at = ${locate}(a, row);
    at.i${dim} = place;
    return ${"(ulong2)" if entry == "ulong2" else "upsample"}((${key})${"~" * problem.descending}key_at(a, at), (${key})place);
}
% endif

% if merges:
// It bisects for where the piece starts in two runs. The lesser of one going up and the other coming down are the piece's
// entries, and lack only the last doubling.
INLINE void load(const args_t *a, uint tile, local scratch_t *scratch) {
    const piece_t piece = piece_of(a, tile, 0);
    const index_t run = ${kernel.size("run", step.span // 2)}, left = 2 * piece.span * run;
    const index_t right = min(left + run, LENGTH), end = min(right + run, LENGTH);
    index_t low = max(piece.first - (end - right), (index_t)0), high = min(piece.first, right - left);
    while (low < high) {
        const index_t middle = low + (high - low) / 2;
        if (precedes(entry_at(a, piece.row, right + piece.first - middle - 1), entry_at(a, piece.row, left + middle))) high = middle;
        else low = middle + 1;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const index_t slot = get_local_id(0) + i * GROUP_SIZE;
        const index_t up = left + low + slot, down = right + piece.first - low + 8 * GROUP_SIZE - 1 - slot;
        const scratch_t x = up < right ? entry_at(a, piece.row, up) : LAST_ENTRY, y = down < end ? entry_at(a, piece.row, down) : LAST_ENTRY;
        SLOT(slot) = precedes(x, y) ? x : y;
    }
}
% else:
INLINE void load(const args_t *a, uint tile, local scratch_t *scratch) {
#pragma unroll ${1 if indices else 8}
    for (int i = 0; i < 8; i++) {
        const uint slot = get_local_id(0) + i * GROUP_SIZE;
        const piece_t piece = piece_of(a, tile, slot);
        const index_t place = (piece.span << ${bits}) + (slot & ((1U << ${bits}) - 1));
        SLOT(slot) = piece.row < ${kernel.size("rows", rows.count)} && place < LENGTH ? entry_at(a, piece.row, place) : LAST_ENTRY;
    }
}
% endif

INLINE void order(scratch_t *low, scratch_t *high, bool falls) {
    const scratch_t x = *low, y = *high;
    const bool swaps = precedes(y, x) != falls;
    *low = swaps ? y : x;
    *high = swaps ? x : y;
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0), slots = 1U << ${bits};
    load(a, tile, scratch);
    barrier(CLK_LOCAL_MEM_FENCE);
    // Sorted stretches double in length. A stage orders the pairs of slots that differ in one bit, from bit `top` - 1 down.
    for (int doubling = ${bits if merges else 1}, top = doubling; doubling <= ${bits}; top = top > 3 ? top - 3 : ++doubling) {
        const int low = max(top - 3, 0);
        const uint first = id >> low << (low + 3) | (id & ((1U << low) - 1)), falling = 1U << doubling & (slots - 1);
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
        const piece_t piece = piece_of(a, tile, slot);
        const index_t merged = ${kernel.size("merged", step.merged)}, kept = ${kernel.size("kept", step.pieces(1))};
        const index_t rank = piece.first + (slot & (slots - 1)), place = piece.span * merged + rank;
        if (piece.row < ${kernel.size("rows", rows.count)} && rank < merged && place < kept) {
% if step.is_last:
            point_t at = ${locate}(a, piece.row);
            at.i${dim} = place;
            const long index = ${"SLOT(slot).s1" if entry == "ulong2" else f"({key})SLOT(slot)"};
            ${epilogue.apply("at", widened(kernel, "index", dtypes.S64, epilogue.value_dtype, 1), "y")};
            ${epilogue.store("at", "y")};
% else:
            ((global scratch_t *)${kernel.buffer("longer_runs", entries, written=True)})[piece.row * kept + place] = SLOT(slot);
% endif
        }
    }
}
