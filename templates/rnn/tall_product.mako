## A member's share of a product; see TallTeam. Lane 4r + q of a warp has the sequences r and r + 8 of a block of sixteen.
## Of each eight words of their factors, a fragment, it multiplies 2q and 2q + 1. It ends with their columns 4q to 4q + 3.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.primitives.matmul.tensor_cores import ptx_types, register_constraint
    from ocl_dnn.primitives.rnn.tall_teams import AHEAD, PIECE
%>
<%namespace file="team_product.mako" import="as_mail, load_weights, rounded"/>

<%def name="head()">\
#define OWN_ROW(id, place) (id / 32 * 16 + id % 32 / 4 + 8 * place)
#define OWN_COLUMN(id) (id % 4 * 4)
#define PIECE ${PIECE}
#define AHEAD ${AHEAD}
</%def>

## Vector i of a mailbox before any mail has come. Past the depth and past the batch, a factor is zero.
<%def name="empty(product, vectors)">\
        const index_t fragments = ${vectors} / 2, depth = ((uindex_t)i / 32 % fragments * 8 + i % 4 * 2) * ${4 // team.dtype.itemsize};
        const index_t sequence = ((uindex_t)i / 32 / fragments * 16 + i % 32 / 4) % ${kernel.size("mail_rows", team.mail_rows)};
        const int inside = depth < ${kernel.extent(product.depth)} ? min(${kernel.extent(Dim.SEQUENCE)} - sequence, (index_t)16) : 0;
        const int4 empty = (int4)(0, 8, 0, 8) < inside;
</%def>

<%def name="send(product)">\
<% mailbox, words = f"{product.name}_mailbox", team.dtype.itemsize %>\
// The mail of a block of sequences lies as the lanes hold it, fragment after fragment.
INLINE global uint4 *${product.name}_mail(const args_t *a, point_t at, index_t sequence) {
    at.SEQUENCE = sequence & ~15;
    return (global uint4 *)(${kernel.buffer(mailbox, written=True)} + ${offset_macro(kernel, mailbox)}(a, at));
}

INLINE void send_${product.name}(const args_t *a, point_t at, int gate, reals value) {
    const uint${words} stored = as_uint${words}(${as_mail(4)}), words = ${rounded("stored", words)};
    const uint word = (uint)(gate * UNITS + at.${product.factor.along.name}) / ${4 // words}, row = at.SEQUENCE & 15;
    global uint *mail = (global uint *)(${product.name}_mail(a, at, at.SEQUENCE) + word / 8 * 32 + row % 8 * 4 + word % 8 / 2) + row / 8;
% for place in range(words):
    send_uint(mail + ${2 * place}, words.s${place});
% endfor
    // A later step's mailbox has left the cache since it was emptied.
    const index_t vectors_per_step = ${product.name}_mail(a, next_step(a, at), 0) - ${product.name}_mail(a, at, 0);
    if (at.STEP + 2 <= STEPS) prefetch_line(mail + 2 * 4 * vectors_per_step);
}
</%def>

<%def name="multiply(product, patience)">\
${product.name}_sums_t sums;
            const bool has_come = multiply_${product.name}(a, corner, last, ${patience}, sums, ${f"{product.name}_starts" if team.multiplies_bytes else 0}, scratch);\
</%def>

<%def name="finish(product, place)">\
finish_${product.name}(&fetched${place}.arguments, at${place}, sums + ${2 * place})\
</%def>

<%def name="hold(product)">\
hold_${product.name}_weights(a, direction, member, scratch);\
% if team.multiplies_bytes:

    ${product.name}_sums_t ${product.name}_starts;
    find_${product.name}_starts(a, ${product.name}_starts, scratch);\
% endif
</%def>

<%def name="functions(product)">\
<%
    name, gates, width = product.name, product.sums.gates, kernel.extent(product.sums.along)
    lines, chunks, stowage = team.columns * gates, team.chunks(product), team.stowage(product)
    fragments, member_fragments = 2 * chunks, team.dtype.itemsize // 2
    merged, part = (2, "uint") if team.multiplies_bytes else (1, "float")  # two fragments of mail make one of bytes
    constraint, modifiers = register_constraint(team.accumulator), {1: "", 2: ", 1, 1, 0", 4: ", 1, 1"}[team.weights_dtype.itemsize]
%>\
typedef ${part} ${name}_sums_t[${lines // 2}];

${load_weights(product)}
// The weights for a fragment are two planes, of its even and its odd words, or of its halves if they are bytes. A plane has four words for each line.
INLINE void hold_${name}_weights(const args_t *a, index_t direction, index_t member, local scratch_t *scratch) {
#pragma unroll 8
    for (uint i = get_local_id(0); i < ${4 * lines * chunks}; i += GROUP_SIZE) {
        const uint line = i / 4 % ${lines}, chunk = i / ${4 * lines}, column = line % 8 / 2 * 4 + line / 8 % 2 * 2 + line % 2;
% if team.multiplies_bytes:
        local uint2 *plane = (local uint2 *)(scratch + ${stowage} + (2 * chunk + i % 4 / 2) * ${4 * lines} + 4 * line);
        plane[i % 2] = load_${name}_chunk(a, direction, line / COLUMNS, member * COLUMNS + column, chunk, i % 4);
% else:
        const uint4 stored = load_${name}_chunk(a, direction, line / COLUMNS, member * COLUMNS + column, chunk, i % 4), words = ${rounded("stored")};
        local uint2 *plane = (local uint2 *)(scratch + ${stowage} + (2 * chunk + i % 4 / 2) * ${8 * lines} + 4 * line) + i % 2;
        plane[0] = words.even;
        plane[${2 * lines}] = words.odd;
% endif
    }
% if kernel.device.is_hopper:
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
% endif
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Adds the product of a piece of the factors, which starts at the fragment `first`.
INLINE void add_${name}_piece(${name}_sums_t sums, const uint4 *mail, int first, local scratch_t *scratch) {
    local const uint *planes = scratch + ${stowage} + first * ${8 * lines // merged};
% if team.multiplies_bytes:
    uint4 factors[PIECE / 2];
    UNROLL_FOR_PTX for (int i = 0; i < PIECE / 2; i++)
        factors[i] = (uint4)(low_bytes(mail[2 * i].even), low_bytes(mail[2 * i].odd), low_bytes(mail[2 * i + 1].even), low_bytes(mail[2 * i + 1].odd));
% else:
    const uint4 *factors = mail;
% endif
% if kernel.device.is_hopper:
    // Without a swizzle, a descriptor holds the address and the distances to the next plane and the next eight lines.
    const ulong weights = upsample(128u >> 4, ${16 * lines}u >> 4 << 16 | shared_address(planes) >> 4);
    WGMMA_BEGIN();
#pragma unroll
    for (int i = 0; i < ${PIECE // merged}; i++)
        __asm__ volatile(SM90A("wgmma.mma_async.sync.aligned.m64n${lines}k${32 // team.weights_dtype.itemsize}.${".".join(ptx_types(team.accumulator, *team.factor_dtypes))} "
                               "{${", ".join(f"%{i}" for i in range(lines // 2))}}, {${", ".join(f"%{lines // 2 + i}" for i in range(4))}}, %${lines // 2 + 4}, 1${modifiers};")
            : ${", ".join(f"{constraint}(sums[{i}])" for i in range(lines // 2))}
            : ${", ".join(f'"r"(factors[i].s{i})' for i in range(4))}, "l"(weights + i * ${2 * lines}));
    WGMMA_COMMIT();
    WGMMA_WAIT(0);
#pragma unroll
    for (int i = 0; i < ${lines // 2}; i++) __asm__ volatile("" : ${constraint}(sums[i]) :: "memory");
% else:
    UNROLL_FOR_PTX for (int i = 0; i < ${PIECE // merged * lines // 8}; i++) {
        const int fragment = i / ${lines // 8}, strip = i % ${lines // 8};
        local const uint *word = planes + fragment * ${8 * lines} + 32 * strip + get_local_id(0) % 32;
        mma(sums + 4 * strip, factors[fragment], (uint2)(word[0], word[${4 * lines}]), EXCHANGE);
    }
% endif
}

% if team.multiplies_bytes:
// Sums that start from these have the codes' zero point taken off.
INLINE void find_${name}_starts(const args_t *a, ${name}_sums_t starts, local scratch_t *scratch) {
    uint4 ones[PIECE];
    UNROLL_FOR_PTX for (int i = 0; i < PIECE; i++) ones[i] = 0x10001;
    UNROLL_FOR_PTX for (int i = 0; i < ${lines // 2}; i++) starts[i] = 0;
#pragma unroll 1
    for (int first = 0; first < ${fragments}; first += PIECE) add_${name}_piece(starts, ones, first, scratch);
    UNROLL_FOR_PTX for (int i = 0; i < ${lines // 2}; i++) starts[i] = i & 2 ? starts[i - 2] : -H_ZERO_POINT * starts[i];
}

% endif
// Waits for the factors of a pass's sequences, none of them past `last`, and multiplies them. Returns whether they came.
INLINE bool multiply_${name}(const args_t *a, point_t corner, index_t last, int patience, ${name}_sums_t sums, const ${part} *starts, local scratch_t *scratch) {
    const int id = get_local_id(0), lane = id % 32;
    global const uint4 *mail = ${name}_mail(a, corner, min(corner.SEQUENCE + id / 32 * 16, last));
    bool lacks;
    do {
        // Waiting on a sample of each member's mail leaves the caches free for those that are still at work.
        do {
            lacks = false;
            UNROLL_FOR_PTX for (int i = 0; i < ${fragments}; i += ${32 * member_fragments})
                lacks |= lacks_mail(peek(mail + 32 * min(i + lane * ${member_fragments}, ${fragments - 1})), 1);
        } while (lacks && --patience > 0);
        warp_barrier();
        uint4 factors[AHEAD][PIECE];
        uint highest = 0;
        UNROLL_FOR_PTX for (int i = 0; i < ${lines // 2}; i++) sums[i] = starts ? starts[i] : 0;
        UNROLL_FOR_PTX for (int i = 0; i < AHEAD * PIECE; i++) factors[i / PIECE][i % PIECE] = peek(mail + 32 * i + lane);
#pragma unroll 1
        for (int first = 0; first < ${fragments}; first += AHEAD * PIECE)
            UNROLL_FOR_PTX for (int piece = 0; piece < AHEAD; piece++) {
                uint4 *own = factors[piece];
                UNROLL_FOR_PTX for (int i = 0; i < PIECE; i++) highest = max(max(max(max(highest, own[i].x), own[i].y), own[i].z), own[i].w);
                add_${name}_piece(sums, own, first + piece * PIECE, scratch);
                if (first + AHEAD * PIECE < ${fragments})
                    UNROLL_FOR_PTX for (int i = 0; i < PIECE; i++) own[i] = peek(mail + 32 * (first + (AHEAD + piece) * PIECE + i) + lane);
            }
        // Members write whole words. Seldom does one lag behind its sample.
        lacks = highest == ~0u;
    } while (any_in_group(lacks && --patience > 0, EXCHANGE));
    return !lacks;
}

INLINE void finish_${name}(const args_t *a, point_t at, const ${part} *own) {
    const sums_t sums[${gates}] = {${", ".join(f"(sums_t)({', '.join(f'own[{8 * gate + i}]' for i in (0, 1, 4, 5))})" for gate in range(gates))}};
    if (at.${product.sums.along.name} < ${width}) after_${name}(a, at, sums);
}
</%def>
