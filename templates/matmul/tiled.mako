## Any device. A work-group multiplies one slice of its operands in local memory, fills a second, and fetches a third
## into registers. A work-item's sums are 4 x 4 blocks spread over the tile, so that its reads are whole vectors.
<%!
    import itertools

    FETCHED = 4
%>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="loader" file="loaders.mako"/>
<%
    down, across = tile.rows // tile.item_rows, tile.columns // tile.item_columns
    side_by_side, steps = min(8, across), "TILE_DEPTH / 4" if tile.on_tensor_cores else "TILE_DEPTH"
    # How many neighbouring rows a work-item has, and how far its next rows and its next vector lie.
    together, row_gap, column_gap = (2, 16, 16) if tile.on_tensor_cores else (4, 4 * down, 4 * across)
    sides = list(zip(gemm.sides, (tile.rows, tile.columns), ("ROW", "COLUMN"), (0, tile.depth * (tile.rows + 4))))
%>\
${skeleton.head()}
${skeleton.epilogue(4, fetches=True)}
#define SLICE ${tile.slice_size}
#define ITEM_ROWS ${tile.item_rows}
#define ITEM_VECTORS ${tile.item_columns // 4}

% for side, lines, field, start in sides:
<% vectors, pitch, deep = lines * tile.depth // 4 // kernel.group_size, lines + 4, max(min(2, tile.depth // 4), kernel.group_size // lines) %>\
${loader.values(side, gemm.depth if side.is_depth_major else side.line, 4)}
// The line and depth of a work-item's vectors.
INLINE int2 ${side.name}_vector(int i) {
    const uint id = get_local_id(0);
  % if side.is_depth_major:
    return (int2)(id / ${deep} + i * GROUP_SIZE / ${deep} % ${lines}, (id % ${deep} + i * GROUP_SIZE / ${deep * lines} * ${deep}) * 4);
  % else:
    return (int2)(id % ${lines // 4} * 4, id / ${lines // 4} + i * GROUP_SIZE / ${lines // 4});
  % endif
}

INLINE void fetch_${side.name}(const args_t *a, point_t corner, index_t depth, sums_t *held) {
#pragma unroll
    for (int i = 0; i < ${vectors}; i++)
        held[i] = load_${side.name}(a, corner, corner.${field} + ${side.name}_vector(i).x, depth + ${side.name}_vector(i).y);
}

INLINE void share_${side.name}(const sums_t *held, local sum_t *slice) {
#pragma unroll
    for (int i = 0; i < ${vectors}; i++) {
        const int2 place = ${side.name}_vector(i);
        local sum_t *to = slice + ${start} + place.y * ${pitch} + ${"(place.x ^ (place.y & 4) * 2)" if tile.on_tensor_cores and side.is_depth_major else "place.x"};
  % if side.is_depth_major:
        ${" ".join(f"to[{lane * pitch}] = held[i].s{lane};" for lane in range(4))}
  % elif tile.on_tensor_cores:
        ((local double2 *)to)[place.x >> 4 & 1] = held[i].lo;
        ((local double2 *)to)[~place.x >> 4 & 1] = held[i].hi;
  % else:
        *(local sums_t *)to = held[i];
  % endif
    }
}

% endfor
% if tile.on_tensor_cores:
// A warp has 32 rows of sums. Its lines are dealt to the instruction in pairs, which leaves a work-item with whole vectors.
// Some lines have changed places in the slice, so that filling it meets no bank conflicts.
typedef struct { double2 lhs[2], rhs[ITEM_VECTORS]; } factors_t;

INLINE void read_factors(local const sum_t *slice, int step, int row, int column, factors_t *factors) {
    const int depth = 4 * step + get_local_id(0) % 4, pair = get_local_id(0) % 32 / 4 * 2;
% for (side, lines, _, start), first, pairs in zip(sides, ("row", "column"), (2, tile.item_columns // 4)):
  % for i in range(pairs):
    factors->${side.name}[${i}] = *(local const double2 *)(slice + ${start} + depth * ${lines + 4} + (${first} & ~31) + (pair ^ ${"step % 2 * 8" if side.is_depth_major else i % 2 * 2}) + ${16 * i});
  % endfor
% endfor
}

INLINE void multiply(const factors_t *factors, sums_t sums[ITEM_ROWS][ITEM_VECTORS]) {
    double c0, c1, c2, c3;
% for i, j, odd in itertools.product(range(2), range(tile.item_columns // 4), range(2)):
<% four = [f"sums[{2 * i + place // 2}][{j}].s{odd + place % 2 * 2}" for place in range(4)] %>\
    __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
                     : "=d"(c0), "=d"(c1), "=d"(c2), "=d"(c3)
                     : "d"(factors->lhs[${i}].s0), "d"(factors->lhs[${i}].s1), "d"(factors->rhs[${j}].s${odd}), ${", ".join(f'"d"({sum})' for sum in four)});
    ${" ".join(f"{sum} = c{place};" for place, sum in enumerate(four))}
% endfor
}
% else:
typedef struct { sums_t lhs[ITEM_ROWS / 4], rhs[ITEM_VECTORS]; } factors_t;

INLINE void read_factors(local const sum_t *slice, int depth, int row, int column, factors_t *factors) {
% for (side, lines, _, start), first, items in zip(sides, ("row", "column"), (down, across)):
#pragma unroll
    for (int i = 0; i < ${lines // items // 4}; i++)
        factors->${side.name}[i] = *(local const sums_t *)(slice + ${start} + depth * ${lines + 4} + ${first} + i * ${4 * items});
% endfor
}

// Going back and forth, each product shares a factor with the one before.
INLINE void multiply(const factors_t *factors, sums_t sums[ITEM_ROWS][ITEM_VECTORS]) {
% for i in range(tile.item_rows):
  % for j in range(tile.item_columns)[::-1 if i % 2 else 1]:
<% sum = f"sums[{i}][{j // 4}].s{j % 4}" %>\
    ${sum} = MULTIPLY_ADD(factors->lhs[${i // 4}].s${i % 4}, factors->rhs[${j // 4}].s${j % 4}, ${sum});
  % endfor
% endfor
}
% endif

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    const uint id = get_local_id(0);
% if tile.on_tensor_cores:
    const int row = id / 32 / ${across // 4} * 32 + id % 32 / 4 * 2, column = id / 32 % ${across // 4} * ${4 * tile.item_columns} + id % 4 * 4;
% else:
    const int row = id / ${side_by_side} % ${down} * 4, column = (id % ${side_by_side} + id / ${side_by_side * down} * ${side_by_side}) * 4;
% endif
    const index_t first = first_depth(a, corner), end = first + depth_share(a);
    sums_t sums[ITEM_ROWS][ITEM_VECTORS], ${", ".join(f"{side.name}[{lines * tile.depth // 4 // kernel.group_size}]" for side, lines, _, _ in sides)};
#pragma unroll
    for (int i = 0; i < ITEM_ROWS * ITEM_VECTORS; i++) sums[i / ITEM_VECTORS][i % ITEM_VECTORS] = 0;
    fetch_lhs(a, corner, first, lhs);
    fetch_rhs(a, corner, first, rhs);
    share_lhs(lhs, scratch);
    share_rhs(rhs, scratch);
    int now = 0;
    factors_t factors[2];
    fetch_lhs(a, corner, first + TILE_DEPTH, lhs);
    fetch_rhs(a, corner, first + TILE_DEPTH, rhs);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (index_t depth = first; depth < end; depth += TILE_DEPTH) {
        read_factors(scratch + now, 0, row, column, factors);
        share_lhs(lhs, scratch + SLICE - now);
        share_rhs(rhs, scratch + SLICE - now);
        fetch_lhs(a, corner, depth + 2 * TILE_DEPTH, lhs);
        fetch_rhs(a, corner, depth + 2 * TILE_DEPTH, rhs);
#pragma unroll
        for (int i = 0; i < ${steps}; i++) {
            if (i + 1 < ${steps}) read_factors(scratch + now, i + 1, row, column, factors + (i + 1) % 2);
            multiply(factors + i % 2, sums);
        }
        now = SLICE - now;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    // A load cannot pass an earlier store, so several vectors' operands are fetched before any of them is stored.
    fetched_t fetched[${FETCHED}] = {{0}};
<% vectors = list(itertools.product(range(tile.item_rows), range(tile.item_columns // 4))) %>\
% for start in range(0, len(vectors), FETCHED):
  % for n, (i, j) in enumerate(vectors[start : start + FETCHED]):
    const point_t at${i}_${j} = moved(corner, row + ${i // together * row_gap + i % together}, column + ${j * column_gap});
    if (at${i}_${j}.ROW < ROWS && at${i}_${j}.COLUMN < COLUMNS) fetched[${n}] = fetch(a, at${i}_${j});
  % endfor
  % for n, (i, j) in enumerate(vectors[start : start + FETCHED]):
    emit(a, at${i}_${j}, sums[${i}][${j}], fetched[${n}]);
  % endfor
% endfor
}
