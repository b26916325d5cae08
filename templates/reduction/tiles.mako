## A work-group holds one part of an image's pixels in local memory, mails a summary of each group of channels, and
## normalises its part once the mail of all parts has come. OpenCL does not promise that the others run at the same time.
## So one that has waited too long summarises the missing parts itself.
<%!
    import math

    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.codegen.walk import locator
    from ocl_dnn.core.dtypes import F32
%>
<%
    src, width, parts = problem.src, access.width, kernel.size("parts", mail.shape[1])
    pixels = kernel.size("pixels", math.prod(src.shape[2:]))
%>\
#define WIDTH ${width}
#define CHANNELS ${src.shape[1]}
#define GROUPS ${problem.groups}
#define GROUP_CHANNELS (CHANNELS / GROUPS)
#define ROWS ${rows}
#define DEPTH ${depth}
#define TEAM ${team}
#define AHEAD 5  // looks at the mail that are in flight

typedef ${c.c_type(src.dtype, width)} bits_t;
typedef struct { float count, centre, drift, spread; } summary_t;
typedef struct { reals count, centre, drift, spread; } summaries_t;

#define HELD(n) ((local bits_t *)scratch)[n * GROUP_SIZE + get_local_id(0)]
#define TERMS ((local float *)scratch + 4 * DEPTH * GROUP_SIZE)
#define OF_GROUPS ((local summary_t *)(TERMS + WIDTH * GROUP_SIZE))
#define MISSING ((local uint *)(OF_GROUPS + GROUPS))
#define EXCHANGE (MISSING + 1)

// A work-item has one vector of channels, in DEPTH pixels that are ROWS apart. It is also in the team of one group.
INLINE uint own_row(void) { return (uint)get_local_id(0) / (CHANNELS / WIDTH); }
INLINE uint own_channel(void) { return (uint)get_local_id(0) % (CHANNELS / WIDTH) * WIDTH; }
INLINE uint own_group(void) { return min((uint)get_local_id(0) / TEAM, GROUPS - 1u); }
INLINE bool leads_team(void) { return get_local_id(0) % TEAM == 0 && get_local_id(0) < GROUPS * TEAM; }

#define OF_LANES(field) (reals)(${", ".join(f"OF_GROUPS[(own_channel() + {lane}) / GROUP_CHANNELS].field" for lane in range(width))})

INLINE index_t own_pixel(index_t part, int n) { return (part * DEPTH + n) * ROWS + own_row(); }

// How many of its pixels the image has.
INLINE int own_depth(const args_t *a, index_t part) {
    return own_row() < ROWS ? min((uindex_t)(${pixels} - own_pixel(part, 0) + ROWS - 1) / ROWS, (uindex_t)DEPTH) : 0;
}

INLINE point_t own_point(const args_t *a, index_t image, index_t part, int n) {
    point_t at = ${locator(kernel, pixel_axes)}(a, own_pixel(part, n));
    at.i${kernel.space.dim_of(0)} = image;
    at.i${access.along} = own_channel();
    return at;
}

INLINE reals values_of(bits_t bits) { return ${widened(kernel, "bits", src.dtype, F32, width)}; }

INLINE float team_sum(float own, local scratch_t *scratch) {
    UNROLL_FOR_PTX for (uint distance = 1; distance < TEAM; distance *= 2) own += from_lane_xor(own, distance, EXCHANGE);
    return own;
}

// Gives each team the sum of all work-items' lanes that lie in its group.
INLINE float group_sum(reals terms, local scratch_t *scratch) {
    ((local float4 *)TERMS)[get_local_id(0) * WIDTH / 4] = ${c.lanes_of("terms", width, 0, 4)};
% if width > 4:
    ((local float4 *)TERMS)[get_local_id(0) * WIDTH / 4 + 1] = terms.hi;
% endif
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
#pragma unroll 8
    for (uint i = get_local_id(0) % TEAM; i < ROWS * GROUP_CHANNELS; i += TEAM)
        sum += TERMS[i / GROUP_CHANNELS * CHANNELS + own_group() * GROUP_CHANNELS + i % GROUP_CHANNELS];
    barrier(CLK_LOCAL_MEM_FENCE);
    return team_sum(sum, scratch);
}

// Holds a part, and gives each team its group's summary.
INLINE summary_t summarise(const args_t *a, index_t image, index_t part, local scratch_t *scratch) {
    copies_t copies = {0};
    const int depth = own_depth(a, part);
    for (int n = 0; n < depth; n++) {
        const point_t at = own_point(a, image, part, n);
        copy_async(&copies, (local uchar *)scratch, 16 * (n * GROUP_SIZE + get_local_id(0)), ${kernel.buffer("src")} + ${offset_macro(kernel, "src")}(a, at), 16);
    }
    commit_copies(&copies);
    AWAIT_COPIES(&copies, (local uchar *)scratch, 0);
    // About a lane's first value, one pass will do: rounding errors grow at most DEPTH times.
    summaries_t own = {(reals)depth, depth ? values_of(HELD(0)) : 0, (reals)0, (reals)0};
    for (int n = 1; n < depth; n++) {
        const reals x = values_of(HELD(n));
        own.drift += drift_of_element(own, x, 0);
        own.spread += spread_of_element(own, x, 0);
    }
    summary_t s;
    s.count = min(${pixels} - part * DEPTH * ROWS, (index_t)(DEPTH * ROWS)) * GROUP_CHANNELS;
    const float total = group_sum(centre_of_part(s, own) + own.drift, scratch);
    if (leads_team()) OF_GROUPS[own_group()].centre = total / s.count;
    if (get_local_id(0) == 0) *MISSING = ${parts};
    barrier(CLK_LOCAL_MEM_FENCE);
    s.centre = OF_GROUPS[own_group()].centre;
    const summaries_t lanes = {(reals)s.count, OF_LANES(centre)};
    s.drift = group_sum(drift_of_part(lanes, own), scratch);
    s.spread = group_sum(spread_of_part(lanes, own), scratch);
    return s;
}

// Adds up the drifts and spreads of all parts about the centre of `s`. Returns a part whose mail has not come, if any.
INLINE uint gather(const args_t *a, global const uint4 *mail, summary_t *s, int patience) {
    uint missing;
    // The last part starts last. Waiting for it alone leaves the caches free for those that are still at work.
    while (lacks_mail(peek(mail + (${parts} - 1) * GROUPS), 1) && --patience > 0);
    do {
        missing = ${parts};
        s->drift = s->spread = 0;
#pragma unroll 1
        for (uint first = get_local_id(0) % TEAM; first < ${parts}; first += AHEAD * TEAM) {
            uint4 words[AHEAD];
            UNROLL_FOR_PTX for (uint i = 0; i < AHEAD; i++) words[i] = peek(mail + min(first + i * TEAM, (uint)${parts} - 1) * GROUPS);
            UNROLL_FOR_PTX for (uint i = 0; i < AHEAD; i++) {
                const summary_t p = {as_float(words[i].x), as_float(words[i].y), as_float(words[i].z), as_float(words[i].w)};
                if (lacks_mail(words[i], 1)) missing = min(missing, first + i * TEAM);
                if (first + i * TEAM < ${parts}) s->drift += drift_of_part(*s, p), s->spread += spread_of_part(*s, p);
            }
        }
    } while (missing < ${parts} && --patience > 0);
    return missing;
}

INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t image = tile / ${parts}, own_part = tile % ${parts};
    global uint4 *mail = (global uint4 *)${kernel.buffer("mail", mail, written=True)} + image * ${parts} * GROUPS + own_group();
% for name in epilogue.given:
    const ${c.c_type(kernel.space.tensors[name].dtype, width)} own_${name} = ${access.load_bits(name, "own_point(a, image, 0, 0)")};
% endfor
    index_t part, next = own_part;
    int patience = ${kernel.size("patience", patience)};
    bool is_complete;
    do {
        part = next;
        summary_t s = summarise(a, image, part, scratch);
        if (leads_team()) send_first(mail + part * GROUPS, as_uint4((float4)(s.count, s.centre, s.drift, s.spread)));
        const uint missing = gather(a, mail, &s, patience);
        if (missing < ${parts}) atomic_min(MISSING, missing);
        warp_barrier();
        s.drift = team_sum(s.drift, scratch);
        s.spread = team_sum(s.spread, scratch);
        if (leads_team()) OF_GROUPS[own_group()] = s;
        barrier(CLK_LOCAL_MEM_FENCE);
        is_complete = *MISSING == ${parts};
        next = is_complete ? own_part : *MISSING;
        patience = 0;
    } while (!is_complete || part != own_part);

    const summaries_t s = {(reals)((float)${pixels} * GROUP_CHANNELS), OF_LANES(centre), OF_LANES(drift), OF_LANES(spread)};
    for (int n = 0, depth = own_depth(a, part); n < depth; n++) {
        const point_t at = own_point(a, image, part, n);
        const reals y = standard_result(s, s.count, values_of(HELD(n)));
        ${epilogue.apply("at", "y", "result", [f"own_{name}" for name in epilogue.given])};
        ${epilogue.store("at", "result")};
    }
}
