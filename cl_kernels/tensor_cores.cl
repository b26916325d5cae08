// NVIDIA's warp-wide matrix instructions and asynchronous copies (sm_80), each with a portable twin.
// The twins use barriers, so the whole work-group must call them. They talk through EXCHANGE_WORDS per work-item.

#define EXCHANGE_WORDS 6

// Registers need unrolled loops, but every copy of a twin's barriers costs a CPU's compiler dearly.
#if INLINE_PTX
#define UNROLL_FOR_PTX _Pragma("unroll")
#else
#define UNROLL_FOR_PTX _Pragma("unroll 1")
#endif

INLINE uint shared_address(local const void *pointer) { return (uint)(size_t)pointer; }

// The compiler cannot hoist what depends on this, which keeps an epilogue's addresses out of the main loop's registers.
INLINE uint lane_number(void) {
#if INLINE_PTX
    uint lane;
    __asm__ volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
#else
    return get_local_id(0) % 32;
#endif
}

INLINE void warp_barrier(void) {
#if INLINE_PTX
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// The value of the lane whose number differs in these bits.
INLINE float from_lane_xor(float value, uint bits, local uint *exchange) {
#if INLINE_PTX
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bits));
#else
    exchange[get_local_id(0)] = as_uint(value);
    barrier(CLK_LOCAL_MEM_FENCE);
    value = as_float(exchange[get_local_id(0) ^ bits]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

// Four 8 x 8 matrices of 16-bit elements. Lane 8i + r points at row r of matrix i, and lane 4r + c gets that row's
// word c, or with `transposed` the column's.
INLINE uint4 load_matrices(local const uchar *scratch, uint offset, bool transposed, local uint *exchange) {
    uint words[4];
#if INLINE_PTX
#define LDMATRIX(modifier) \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) \
                     : "r"(shared_address(scratch) + offset) : "memory")
    if (transposed) LDMATRIX(".trans");
    else LDMATRIX("");
#else
    const uint id = get_local_id(0), row = id % 32 / 4, word = id % 4;
    exchange[id] = offset;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int matrix = 0; matrix < 4; matrix++) {
        local const uint *rows = exchange + id / 32 * 32 + 8 * matrix;
        local const uchar *low = scratch + (transposed ? rows[2 * word] + 2 * row : rows[row] + 4 * word);
        local const uchar *high = transposed ? scratch + rows[2 * word + 1] + 2 * row : low + 2;
        words[matrix] = upsample(upsample(high[1], high[0]), upsample(low[1], low[0]));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return (uint4)(words[0], words[1], words[2], words[3]);
}

// name(sums, lhs, rhs, exchange) adds the product of 16 and 8 lines of 32 bytes to a lane's four sums.
// The twin needs dot(x, y), the dot product of two words.
#if INLINE_PTX
#define DEFINE_MMA(name, type, operands, constraint, dot) \
    INLINE void name(type *sums, uint4 lhs, uint2 rhs, local uint *exchange) { \
        __asm__("mma.sync.aligned." operands " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                : constraint(sums[0]), constraint(sums[1]), constraint(sums[2]), constraint(sums[3]) \
                : "r"(lhs.s0), "r"(lhs.s1), "r"(lhs.s2), "r"(lhs.s3), "r"(rhs.s0), "r"(rhs.s1)); \
    }
#else
#define DEFINE_MMA(name, type, operands, constraint, dot) \
    INLINE void name(type *sums, uint4 lhs, uint2 rhs, local uint *exchange) { \
        const uint id = get_local_id(0); \
        vstore4(lhs, 0, exchange + EXCHANGE_WORDS * id); \
        vstore2(rhs, 0, exchange + EXCHANGE_WORDS * id + 4); \
        barrier(CLK_LOCAL_MEM_FENCE); \
        for (int i = 0; i < 4; i++) \
            for (int word = 0; word < 8; word++) { \
                const uint row_lane = id / 4 * 4 + word % 4, column_lane = id / 32 * 32 + (id % 4 * 2 + i % 2) * 4 + word % 4; \
                sums[i] += dot(exchange[EXCHANGE_WORDS * row_lane + i / 2 + word / 4 * 2], \
                               exchange[EXCHANGE_WORDS * column_lane + 4 + word / 4]); \
            } \
        barrier(CLK_LOCAL_MEM_FENCE); \
    }
#endif

// Rounds to the nearest value with 10 bits of fraction; the tensor cores alone would truncate.
INLINE uint tf32_from_float(uint bits, uint unused) {
#if INLINE_PTX
    __asm__("cvt.rna.tf32.f32 %0, %0;" : "+r"(bits));
    return bits;
#else
    return isnan(as_float(bits)) ? bits : (bits + 0x1000) & ~0x1FFFu;
#endif
}

// A work-item's copies in flight. Only the twin has to remember them.
#define MAX_COPIES 32
typedef struct {
    uint committed;
#if INLINE_PTX
#else
    uint started, landed, group[MAX_COPIES], offset[MAX_COPIES];
    uint4 bits[MAX_COPIES];
#endif
} copies_t;

// A kernel may define another cache operator.
#ifndef COPY_ASYNC
#define COPY_ASYNC "cp.async.cg.shared.global"
#endif

// Starts to fill 16 aligned bytes with `size` bytes from an aligned address, then zeros; with no bytes, any address will do.
// Until AWAIT_COPIES, the twin leaves NaN there.
INLINE void copy_async(copies_t *copies, local uchar *scratch, uint offset, global const void *from, uint size) {
#if INLINE_PTX
    __asm__ volatile(COPY_ASYNC " [%0], [%1], 16, %2;"
                     :: "r"(shared_address(scratch) + offset), "l"((ulong)from), "r"(size) : "memory");
#else
    uchar bytes[16];
    for (uint i = 0; i < 16; i++) bytes[i] = i < size ? ((global const uchar *)from)[i] : 0;
    const uint slot = copies->started++ % MAX_COPIES;
    copies->group[slot] = copies->committed;
    copies->offset[slot] = offset;
    copies->bits[slot] = as_uint4(vload16(0, bytes));
    *(local uint4 *)(scratch + offset) = ~0u;
#endif
}

// The same for all 16 bytes or none, in fewer instructions.
INLINE void copy_async_if(copies_t *copies, local uchar *scratch, uint offset, global const void *from, bool is_wanted) {
#if INLINE_PTX
    __asm__ volatile("{ .reg .pred ignored; setp.eq.u32 ignored, %2, 0; " COPY_ASYNC " [%0], [%1], 16, ignored; }"
                     :: "r"(shared_address(scratch) + offset), "l"((ulong)from), "r"((uint)is_wanted) : "memory");
#else
    copy_async(copies, scratch, offset, from, is_wanted ? 16 : 0);
#endif
}

INLINE void commit_copies(copies_t *copies) {
#if INLINE_PTX
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
#endif
    copies->committed++;
}

// Waits for all but the latest `pending` committed groups, a literal.
#if INLINE_PTX
#define AWAIT_COPIES(copies, scratch, pending) __asm__ volatile("cp.async.wait_group " #pending ";" ::: "memory")
#else
INLINE void land_copies(copies_t *copies, local uchar *scratch, uint pending) {
    for (; copies->landed < copies->started; copies->landed++) {
        const uint slot = copies->landed % MAX_COPIES;
        if (copies->group[slot] + pending >= copies->committed) break;
        *(local uint4 *)(scratch + copies->offset[slot]) = copies->bits[slot];
    }
}
#define AWAIT_COPIES land_copies
#endif
