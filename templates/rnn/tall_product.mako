## A member's share of a product; see TallTeam. Lane 4r + q of a warp loads bytes 16q to 16q + 15 of each chunk of the
## factors of its sequences r and r + 8, and ends with all gates of their columns 4q to 4q + 3.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.core.dtypes import F32
    from ocl_dnn.primitives.matmul.tensor_cores import ptx_types
%>
<%namespace file="team_product.mako" import="load_weights, rounded"/>

<%def name="head()">\
#define OWN_ROW(id, place) (id / 32 * 16 + id % 32 / 4 + 8 * place)
#define OWN_COLUMN(id) (id % 4 * 4)
#define PIECE ${team.piece}

INLINE void peek_piece(uint4 factors[PIECE][2], global const uint4 **mail, int piece) {
    UNROLL_FOR_PTX for (int i = 0; i < 2 * PIECE; i++) factors[i / 2][i % 2] = peek(mail[i % 2] + (piece * PIECE + i / 2) * 32);
}

// Members write whole words.
INLINE bool lacks_piece(uint4 factors[PIECE][2]) {
    uint4 highest = 0;
    UNROLL_FOR_PTX for (int i = 0; i < 2 * PIECE; i++) highest = max(highest, factors[i / 2][i % 2]);
    return lacks_mail(highest, 1);
}
</%def>

<%def name="send(product)">\
<% mailbox, words = f"{product.name}_mailbox", team.dtype.itemsize %>\
// Eight sequences' chunks alternate, so that a warp's load takes whole cache lines.
INLINE global uint *${product.name}_mail(const args_t *a, point_t at, uint sequence, uint depth) {
    at.SEQUENCE = sequence & ~7;
    at.${product.depth.name} = (depth / ${team.chunk} * 8 + sequence % 8) * ${team.chunk} + depth % ${team.chunk};
    return (global uint *)(${kernel.buffer(mailbox, written=True)} + ${offset_macro(kernel, mailbox)}(a, at));
}

INLINE void send_${product.name}(const args_t *a, point_t at, int gate, reals value) {
    const uint${words} words = as_uint${words}(${narrowed(kernel, "value", F32, team.dtype, 4)});
    send_uint${words}(${product.name}_mail(a, at, at.SEQUENCE, gate * UNITS + at.${product.factor.along.name}), ${rounded("words")});
}
</%def>

<%def name="multiply(product, patience)">\
${product.name}_sums_t sums;
            const bool has_come = multiply_${product.name}(a, corner, last, ${patience}, sums, scratch);\
</%def>

<%def name="finish(product, place)">\
finish_${product.name}(&fetched${place}.arguments, at${place}, sums + ${2 * place})\
</%def>

<%def name="hold(product)">\
hold_${product.name}_weights(a, direction, member, scratch);\
</%def>

<%def name="functions(product)">\
<%
    name, gates, width = product.name, product.sums.gates, kernel.extent(product.sums.along)
    lines, chunks, stowage = team.columns * gates, team.chunks(product), team.stowage(product)
    pieces, ahead = chunks // team.piece, min(team.ahead, chunks // team.piece)
%>\
typedef float ${name}_sums_t[${lines // 2}];

${load_weights(product)}
// A chunk of the weights is four planes, one for each word of a lane's sixteen bytes. A plane has four words for each line.
INLINE void hold_${name}_weights(const args_t *a, index_t direction, index_t member, local scratch_t *scratch) {
#pragma unroll 8
    for (uint i = get_local_id(0); i < ${4 * lines * chunks}; i += GROUP_SIZE) {
        const uint line = i / 4 % ${lines}, chunk = i / ${4 * lines}, column = line % 8 / 2 * 4 + line / 8 % 2 * 2 + line % 2;
        const uint4 loaded = load_${name}_chunk(a, direction, line / COLUMNS, member * COLUMNS + column, chunk, i % 4), words = ${rounded("loaded")};
        local uint *to = scratch + ${stowage} + chunk * ${16 * lines} + i % ${4 * lines};
% for plane in range(4):
        to[${plane * 4 * lines}] = words.s${plane};
% endfor
    }
% if kernel.device.is_hopper:
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
% endif
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Adds the product of a piece of the factors, from this chunk on.
INLINE void add_${name}_piece(${name}_sums_t sums, uint4 factors[PIECE][2], int first, local scratch_t *scratch) {
    uint4 fragments[2 * PIECE];
    UNROLL_FOR_PTX for (int i = 0; i < 2 * PIECE; i++) {
        const uint4 upper = factors[i / 2][0], lower = factors[i / 2][1];
        fragments[i] = i % 2 ? (uint4)(upper.z, lower.z, upper.w, lower.w) : (uint4)(upper.x, lower.x, upper.y, lower.y);
    }
    local const uint *planes = scratch + ${stowage} + first * ${16 * lines};
    warp_barrier();
% if kernel.device.is_hopper:
    // Without a swizzle, a descriptor holds the address and the distances to the next plane and the next eight lines.
    const ulong weights = upsample(128u >> 4, ${16 * lines}u >> 4 << 16 | shared_address(planes) >> 4);
    WGMMA_BEGIN();
#pragma unroll
    for (int i = 0; i < 2 * PIECE; i++)
        __asm__ volatile(SM90A("wgmma.mma_async.sync.aligned.m64n${lines}k${team.chunk // 2}.${".".join(ptx_types(F32, team.dtype, team.dtype))} "
                               "{${", ".join(f"%{i}" for i in range(lines // 2))}}, {${", ".join(f"%{lines // 2 + i}" for i in range(4))}}, %${lines // 2 + 4}, 1, 1, 1${", 0" * (team.dtype != F32)};")
            : ${", ".join(f'"+f"(sums[{i}])' for i in range(lines // 2))}
            : ${", ".join(f'"r"(fragments[i].s{i})' for i in range(4))}, "l"(weights + i * ${2 * lines}));
    WGMMA_COMMIT();
    WGMMA_WAIT(0);
#pragma unroll
    for (int i = 0; i < ${lines // 2}; i++) __asm__ volatile("" : "+f"(sums[i]) :: "memory");
% else:
    UNROLL_FOR_PTX for (int i = 0; i < 2 * PIECE * ${lines // 8}; i++) {
        const int fragment = i / ${lines // 8}, strip = i % ${lines // 8};
        local const uint *word = planes + fragment * ${8 * lines} + 32 * strip + get_local_id(0) % 32;
        mma(sums + 4 * strip, fragments[fragment], (uint2)(word[0], word[${4 * lines}]), EXCHANGE);
    }
% endif
}

// Takes the factors of a pass's sequences, none of them past `last`, as they come. Returns whether all did.
INLINE bool multiply_${name}(const args_t *a, point_t corner, index_t last, int patience, ${name}_sums_t sums, local scratch_t *scratch) {
    const int id = get_local_id(0);
    global const uint4 *mail[2];
    UNROLL_FOR_PTX for (int place = 0; place < 2; place++)
        mail[place] = (global const uint4 *)${name}_mail(a, corner, min(corner.SEQUENCE + OWN_ROW(id, place), last), 0) + id % 4;
% if team.polls:
    // Waiting on a sample of each member's mail leaves the caches free for those that are still at work.
    const index_t latest = min(corner.SEQUENCE + id / 32 * 16 + 15, last);
    bool lacks;
    do {
        lacks = false;
        UNROLL_FOR_PTX for (int i = 0; i < ${-(-chunks * team.chunk // team.columns // 32)}; i++) {
            const uint depth = min((32 * i + id % 32) * COLUMNS, ${chunks * team.chunk} - COLUMNS);
            lacks |= lacks_mail(peek((global const uint4 *)${name}_mail(a, corner, latest, depth)), 1);
        }
    } while (lacks && --patience > 0);
    warp_barrier();
% endif
    uint4 factors[${ahead}][PIECE][2];
    bool has_come = true;
    UNROLL_FOR_PTX for (int i = 0; i < ${lines // 2}; i++) sums[i] = 0;
    UNROLL_FOR_PTX for (int piece = 0; piece < ${ahead}; piece++) peek_piece(factors[piece], mail, piece);
    UNROLL_FOR_PTX for (int piece = 0; piece < ${pieces}; piece++) {
        while (lacks_piece(factors[piece % ${ahead}]) && (has_come = has_come && --patience > 0)) peek_piece(factors[piece % ${ahead}], mail, piece);
        add_${name}_piece(sums, factors[piece % ${ahead}], piece * PIECE, scratch);
        if (piece + ${ahead} < ${pieces}) peek_piece(factors[piece % ${ahead}], mail, piece + ${ahead});
    }
    return has_come;
}

INLINE void finish_${name}(const args_t *a, point_t at, const float *own) {
    const sums_t sums[${gates}] = {${", ".join(f"(sums_t)({', '.join(f'own[{8 * gate + i}]' for i in (0, 1, 4, 5))})" for gate in range(gates))}};
    if (at.${product.sums.along.name} < ${width}) after_${name}(a, at, sums);
}
</%def>
