## NVIDIA from sm_80 on. Each warp takes 64 columns of some rows; a ring of stages holds 64 bytes of depth each.
<%! from ocl_dnn.primitives.matmul.tensor_cores import STAGING_BYTES %>
<%namespace file="instruction.mako" import="define_mma"/>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace name="fragments" file="fragments.mako"/>
<%namespace name="loader" file="loaders.mako"/>
<%
    size = gemm.sides[0].dtype.itemsize
    sides = list(zip(gemm.sides, (tile.rows, tile.columns), ("ROW", "COLUMN"), (0, tile.rows * 64)))
%>\
${skeleton.head()}
${fragments.epilogue()}
#define STAGES ${tile.stages}
#define STAGE_BYTES ${tile.stage_bytes}
#define BLOCKS ${tile.warp_rows // 16}

${define_mma("multiply", *(side.dtype for side in gemm.sides), gemm.accumulator)}\

% for side, lines, field, start in sides:
${loader.chunks(side)}
// Where in a stage the chunk with an element is. The swizzle spreads the eight rows of a matrix over all banks.
INLINE uint ${side.name}_place(uint line, uint depth) {
  % if side.is_depth_major:
    return ${start} + line * 64 + (depth / ${16 // size} ^ (line / 2 % 4)) * 16;
  % else:
    return ${start} + depth * ${2 * lines} + (line / 8 ^ depth % ${min(8, lines // 8)}) * 16;
  % endif
}

// The line and depth of a work-item's chunks.
INLINE uint2 ${side.name}_chunk(int i) {
    const uint id = get_local_id(0);
  % if side.is_depth_major:
    return (uint2)(id / 4 + i * GROUP_SIZE / 4, id % 4 * ${16 // size});
  % else:
    return (uint2)(id % ${lines // 8} * 8, id / ${lines // 8} + i * GROUP_SIZE / ${lines // 8});
  % endif
}

// 16 lines over the first or second 32 bytes of a stage's depth, as four matrices in the order that mma takes.
INLINE uint4 ${side.name}_fragment(local const uchar *scratch, uint stage, uint line, uint piece, local uint *exchange) {
    const uint lane = get_local_id(0) % 32;
    const uint ${"lower" if side.name == "lhs" else "deeper"} = lane / 8 % 2, ${"deeper" if side.name == "lhs" else "lower"} = lane / 16;
  % if side.is_depth_major:
    const uint place = ${side.name}_place(line + 8 * lower + lane % 8, (2 * piece + deeper) * ${16 // size});
  % else:
    const uint place = ${side.name}_place(line + 8 * lower, 16 * piece + 8 * deeper + lane % 8);
  % endif
    const uint4 words = load_matrices(scratch, stage + place, ${"false" if side.is_depth_major else "true"}, exchange);
    return ${"(uint4)(EACH(4, tf32_from_float, words, words))" if size == 4 else "words"};
}

% endfor
typedef struct { uint4 ${", ".join(f"{side.name}[{4 * lines // kernel.group_size}]" for side, lines, _, _ in sides)}; } held_t;

<%def name="each_chunk(sides)">\
% for side, lines, field, _ in sides:
#pragma unroll
    for (int i = 0; i < ${4 * lines // kernel.group_size}; i++) {
        const uint2 chunk = ${side.name}_chunk(i);
        const uint offset = stage + ${side.name}_place(chunk.x, chunk.y);
        ${caller.body(name=side.name, field=field)}
    }
% endfor
</%def>\
INLINE void start_chunks(const args_t *a, point_t corner, index_t depth, bool is_inside, copies_t *copies,
                         local uchar *scratch, uint stage, held_t *held) {
<%self:each_chunk sides="${sides}" args="name, field">\
start_${name}(a, corner, corner.${field} + (int)chunk.x, depth + (int)chunk.y, is_inside, copies, scratch, offset, held->${name} + i);\
</%self:each_chunk>\
}

// Checks and partial copies take as many instructions as the products, so only a stage at an edge has them.
INLINE void start_stage(const args_t *a, point_t corner, uint step, copies_t *copies, local uchar *scratch, uint stage, held_t *held) {
    const index_t depth = first_depth(a, corner) + (index_t)step * TILE_DEPTH;
% if all(side.is_aligned for side in gemm.sides):
    if (depth + TILE_DEPTH <= ${kernel.extent(gemm.depth)} && corner.ROW + TILE_ROWS <= ${kernel.extent(gemm.row)} && corner.COLUMN + TILE_COLUMNS <= ${kernel.extent(gemm.column)})
        start_chunks(a, corner, depth, true, copies, scratch, stage, held);
    else
% endif
        start_chunks(a, corner, depth, false, copies, scratch, stage, held);
    commit_copies(copies);
}

INLINE void settle_stage(local uchar *scratch, uint stage, const held_t *held) {
<%self:each_chunk sides="${sides}" args="name, field">\
settle_${name}(scratch, offset, held->${name} + i);\
</%self:each_chunk>\
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const point_t corner = tile_corner(a, tile);
    const uint warp = get_local_id(0) / 32, steps = (uint)depth_share(a) / TILE_DEPTH;
    const uint row = warp / (TILE_COLUMNS / 64) * 16 * BLOCKS, column = warp % (TILE_COLUMNS / 64) * 64;
    local uint *exchange = (local uint *)(scratch + STAGES * STAGE_BYTES);
    copies_t copies = {0};
    held_t held[STAGES - 1];
    sum_t sums[BLOCKS][32];
#pragma unroll
    for (int i = 0; i < BLOCKS * 32; i++) sums[i / 32][i % 32] = 0;
% for step in range(tile.stages - 1):
    start_stage(a, corner, ${step}, &copies, scratch, ${step} * STAGE_BYTES, held + ${step});
% endfor
% for step in range(tile.stages - 1):
    settle_stage(scratch, ${step} * STAGE_BYTES, held + ${step});
% endfor
    uint stage = 0, spent = (STAGES - 1) * STAGE_BYTES;
#pragma unroll 1
    for (uint step = 0; step < steps; step++) {
        AWAIT_COPIES(&copies, scratch, ${tile.stages - 2});
        barrier(CLK_LOCAL_MEM_FENCE);
        start_stage(a, corner, step + STAGES - 1, &copies, scratch, spent, held);
        UNROLL_FOR_PTX for (int piece = 0; piece < 2; piece++) {
            uint4 lhs[BLOCKS];
            UNROLL_FOR_PTX for (int i = 0; i < BLOCKS; i++) lhs[i] = lhs_fragment(scratch, stage, row + 16 * i, piece, exchange);
            UNROLL_FOR_PTX for (int j = 0; j < 4; j++) {
                const uint4 rhs = rhs_fragment(scratch, stage, column + 16 * j, piece, exchange);
                UNROLL_FOR_PTX for (int i = 0; i < 2 * BLOCKS; i++)
                    multiply(sums[i / 2] + 8 * j + i % 2 * 4, lhs[i / 2], i % 2 ? rhs.hi : rhs.lo, exchange);
            }
        }
        settle_stage(scratch, spent, held);
        spent = stage;
        stage = stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
    }
    AWAIT_COPIES(&copies, scratch, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
% for block in range(tile.warp_rows // 16):
    emit_fragments(a, moved(corner, row + ${16 * block}, column), sums[${block}], 64, (local sum_t *)(scratch + warp * ${STAGING_BYTES}));
% endfor
}
