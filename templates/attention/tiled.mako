## Any device. Each step multiplies q by a block of keys, passes the weights through local memory, and multiplies them by v.
<%!
    from ocl_dnn.codegen.fold import Fold
    from ocl_dnn.primitives.attention.grid import DEPTH
    from ocl_dnn.primitives.attention.tiled import LANES
%>
<%namespace name="skeleton" file="skeleton.mako"/>
<% peak, add = (Fold(operation, problem.chain.real, LANES) for operation in ("peak", "add")) %>\
${skeleton.head(LANES)}
${skeleton.tiles()}
${skeleton.loads(LANES)}
${skeleton.row_scores(LANES)}
${skeleton.emit(LANES, grid.columns, grid.splits > 1)}
#define DOWN ${tile.down}
#define ACROSS ${tile.across}
#define ITEM_ROWS ${tile.item_rows}
#define VECTORS ${tile.vectors}
#define CHUNK ${tile.chunk}
#define CHUNK_VECTORS (CHUNK / WIDTH)
#define PITCH (CHUNK_VECTORS + 1)
#define UNROLLED(i, count) _Pragma("${"unroll 1" if kernel.device.is_cpu else "unroll"}") for (int i = 0; i < count; i++)
#define TURNS(count) ((count + GROUP_SIZE - 1) / GROUP_SIZE)
#define SHARED_OUT(i, count) UNROLLED(turn, TURNS(count)) \
    for (uint i = turn * GROUP_SIZE + get_local_id(0), once = count % GROUP_SIZE == 0 || i < count; once; once = 0)
#define Q_VECTORS (TILE_ROWS * CHUNK_VECTORS)
#define K_VECTORS (TILE_KEYS * CHUNK_VECTORS)
#define V_VECTORS (CHUNK * ACROSS * VECTORS)
#define FETCHES_AHEAD ${int(kernel.device.item_registers > 128)}
#define HELD (TURNS(Q_VECTORS) + TURNS(K_VECTORS) + TURNS(V_VECTORS))

// Vectors in local memory, which may be aligned to only 16 bytes.
% if problem.chain.real.itemsize == 4:
#define READ(memory, place) ((local reals *)(memory))[place]
#define WRITE(memory, place, vector) READ(memory, place) = (vector)
% else:
#define READ(memory, place) vload4(place, memory)
#define WRITE(memory, place, vector) vstore4(vector, place, memory)
% endif

INLINE uint item_across(void) { return get_local_id(0) % ACROSS; }
INLINE uint item_row(int i) { return (uint)get_local_id(0) / ACROSS + i * DOWN; }

// Where registers allow, the next chunk waits in `held` while this one is multiplied, so no product waits for memory.
// A work-item's neighbouring keys are stored ACROSS lines apart, so that work-items read neighbouring lines.
INLINE void fetch_keys(const args_t *a, point_t corner, index_t first, index_t depth, reals *held) {
    SHARED_OUT(n, Q_VECTORS) held[turn] = load_q(a, corner, n / CHUNK_VECTORS, depth + (int)(n % CHUNK_VECTORS) * WIDTH);
    SHARED_OUT(n, K_VECTORS) {
        const int line = n / CHUNK_VECTORS, place = n % CHUNK_VECTORS, key = line % ACROSS * WIDTH + line / ACROSS;
        held[TURNS(Q_VECTORS) + turn] = load_k(a, corner, first + key, depth + place * WIDTH);
    }
}

INLINE void fetch_values(const args_t *a, point_t corner, index_t first, reals *held) {
    SHARED_OUT(n, V_VECTORS) {
        const int key = n / (ACROSS * VECTORS), place = n % (ACROSS * VECTORS);
        held[turn] = load_v(a, corner, first + key, place * WIDTH);
    }
}

INLINE void multiply_by_keys(const args_t *a, point_t corner, index_t first, local real *operands, reals *held, reals *products) {
    local real *keys = operands + TILE_ROWS * PITCH * WIDTH;
    UNROLLED(i, ITEM_ROWS) products[i] = 0;
    for (index_t depth = 0; depth < ${kernel.extent(DEPTH)}; depth += CHUNK) {
        if (!FETCHES_AHEAD) fetch_keys(a, corner, first, depth, held);
        SHARED_OUT(n, Q_VECTORS) WRITE(operands, n / CHUNK_VECTORS * PITCH + n % CHUNK_VECTORS, held[turn]);
        SHARED_OUT(n, K_VECTORS) WRITE(keys, n / CHUNK_VECTORS * PITCH + n % CHUNK_VECTORS, held[TURNS(Q_VECTORS) + turn]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (FETCHES_AHEAD) fetch_keys(a, corner, first, depth + CHUNK, held);
        UNROLLED(place, CHUNK_VECTORS) {
% for key in range(LANES):
            const reals k${key} = READ(keys, (item_across() + ${key} * ACROSS) * PITCH + place);
% endfor
            UNROLLED(i, ITEM_ROWS) {
                const reals q = READ(operands, item_row(i) * PITCH + place);
% for lane in range(LANES):
                products[i] += q.s${lane} * (reals)(${", ".join(f"k{key}.s{lane}" for key in range(LANES))});
% endfor
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE void multiply_by_values(const args_t *a, point_t corner, index_t first, local real *operands, local real *weights,
                               reals *held, reals (*sums)[VECTORS]) {
    for (int chunk = 0; chunk < TILE_KEYS; chunk += CHUNK) {
        if (!FETCHES_AHEAD) fetch_values(a, corner, first + chunk, held);
        SHARED_OUT(n, V_VECTORS) WRITE(operands, n, held[turn]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (FETCHES_AHEAD && chunk + CHUNK < TILE_KEYS) fetch_values(a, corner, first + chunk + CHUNK, held);
        else if (FETCHES_AHEAD) fetch_keys(a, corner, first + TILE_KEYS, 0, held);
        UNROLLED(place, CHUNK_VECTORS) UNROLLED(j, VECTORS) {
% for key in range(LANES):
            const reals v${key} = READ(operands, ((place * WIDTH + ${key}) * VECTORS + j) * ACROSS + item_across());
% endfor
            UNROLLED(i, ITEM_ROWS) {
                const reals p = READ(weights, item_row(i) * ACROSS + chunk / WIDTH + place);
% for key in range(LANES):
                sums[i][j] += p.s${key} * v${key};
% endfor
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

% for fold in (peak, add):
// Folds the lanes of each row's vectors over all the row's work-items.
INLINE void ${fold.operation}_across(reals *vectors, local real *exchange) {
    UNROLLED(i, ITEM_ROWS) exchange[item_row(i) * ACROSS + item_across()] = ${fold.of_lanes(kernel, "vectors[i]")}.s0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(i, ITEM_ROWS) {
  % if tile.across < LANES:
        vectors[i] = ${fold.of(kernel, *(f"(reals)exchange[item_row(i) * ACROSS + {item}]" for item in range(tile.across)))};
  % else:
        const reals parts = ${fold.of(kernel, *(f"READ(exchange, item_row(i) * (ACROSS / WIDTH) + {part})" for part in range(tile.across // LANES)))};
        vectors[i] = ${fold.of_lanes(kernel, "parts")};
  % endif
    }
}

% endfor
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    local real *weights = scratch + ${tile.operand_vectors} * WIDTH, *exchange = weights + TILE_ROWS * TILE_KEYS;
    reals sums[ITEM_ROWS][VECTORS], held[HELD];
    if (FETCHES_AHEAD) fetch_keys(a, corner, corner.KEY, 0, held);
    real peaks[ITEM_ROWS], totals[ITEM_ROWS];
    UNROLLED(i, ITEM_ROWS) {
        peaks[i] = NO_PEAK, totals[i] = 0;
        UNROLLED(j, VECTORS) sums[i][j] = 0;
    }
    for (index_t first = corner.KEY, end = end_key(a, corner); first < end; first += TILE_KEYS) {
        reals scores[ITEM_ROWS], raised[ITEM_ROWS];
        multiply_by_keys(a, corner, first, scratch, held, scores);
        if (FETCHES_AHEAD) fetch_values(a, corner, first, held);
        UNROLLED(i, ITEM_ROWS) {
            scores[i] = row_scores(a, at_row(a, corner, item_row(i)), first + (int)item_across() * WIDTH, scores[i]);
            raised[i] = ${peak.of(kernel, "scores[i]", "(reals)peaks[i]")};
        }
        peak_across(raised, exchange);
        UNROLLED(i, ITEM_ROWS) {
            const reals p = weight(scores[i], raised[i]), kept = weight((reals)peaks[i], raised[i]);
            WRITE(weights, item_row(i) * ACROSS + item_across(), p);
            totals[i] = totals[i] * kept.s0 + ${add.of_lanes(kernel, "p")}.s0;
            peaks[i] = raised[i].s0;
            UNROLLED(j, VECTORS) sums[i][j] *= kept;
        }
        multiply_by_values(a, corner, first, scratch, weights, held, sums);
    }
    reals row_totals[ITEM_ROWS];
    UNROLLED(i, ITEM_ROWS) row_totals[i] = (reals)(totals[i], 0, 0, 0);
    add_across(row_totals, exchange);
    UNROLLED(i, ITEM_ROWS) UNROLLED(j, VECTORS) {
        const point_t at = at_column(at_row(a, corner, item_row(i)), (j * ACROSS + item_across()) * WIDTH);
        if (has_row(a, corner, item_row(i))) emit(a, at, peaks[i], row_totals[i].s0, sums[i][j]);
    }
}
