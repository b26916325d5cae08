// Values that work-groups hand to one another while they run. A mailbox starts with all bits set, which means "not yet",
// and each place is written once. So a value is its own flag, and needs no fence.

// Sixteen bytes as they are now, past any cache that other work-groups do not update.
INLINE uint4 peek(global const uint4 *mail) {
#if INLINE_PTX
    uint words[4];
    __asm__ volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "l"((ulong)mail) : "memory");
    return (uint4)(words[0], words[1], words[2], words[3]);
#else
    return *(global const volatile uint4 *)mail;
#endif
}

// Not zero if a value has yet to come. `ones` has the lowest bit of each value in a word.
INLINE uint lacks_mail(uint4 words, uint ones) {
    if (ones == 1) return any(words == ~0u);
    const uint4 borrows = (~words - ones) & words;
    return (borrows.x | borrows.y | borrows.z | borrows.w) & rotate(ones, 31u);
}

// The one pattern that cannot be sent is a NaN, and so is the one below it.
INLINE void send_uint(global uint *mail, uint bits) {
    bits = min(bits, 0xFFFFFFFEu);
#if INLINE_PTX
    __asm__ volatile("st.relaxed.gpu.global.b32 [%0], %1;" :: "l"((ulong)mail), "r"(bits) : "memory");
#else
    *(global volatile uint *)mail = bits;
#endif
}

INLINE void send_ushort(global ushort *mail, ushort bits) {
    bits = min(bits, (ushort)0xFFFE);
#if INLINE_PTX
    __asm__ volatile("st.relaxed.gpu.global.b16 [%0], %1;" :: "l"((ulong)mail), "h"(bits) : "memory");
#else
    *(global volatile ushort *)mail = bits;
#endif
}

// Four bytes that came as 16 bits each.
INLINE uint low_bytes(uint2 words) {
#if INLINE_PTX
    uint bytes;
    __asm__("prmt.b32 %0, %1, %2, 0x6420;" : "=r"(bytes) : "r"(words.x), "r"(words.y));
    return bytes;
#else
    return as_uint(convert_uchar4(as_ushort4(words)));
#endif
}

// For a place that several may fill. A latecomer may have read data that has been overwritten since, so the first wins.
INLINE void send_first(global uint4 *mail, uint4 words) {
    const uint values[4] = {words.x, words.y, words.z, words.w};
    for (int i = 0; i < 4; i++) atomic_cmpxchg((global uint *)mail + i, ~0u, min(values[i], 0xFFFFFFFEu));
}

// Whether this holds for any work-item. The whole work-group must call it.
INLINE bool any_in_group(bool holds, local uint *exchange) {
    uint any = holds;
#if INLINE_PTX
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; bar.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }" : "+r"(any) :: "memory");
#else
    exchange[get_local_id(0)] = any;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int id = 0; id < GROUP_SIZE; id++) any |= exchange[id];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return any;
}

// Orders ordinary loads and stores for the whole device. NVIDIA's mem_fence reaches only the work-group.
INLINE void device_fence(void) {
#if INLINE_PTX
    __asm__ volatile("fence.acq_rel.gpu;" ::: "memory");
#else
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}

// Into NVIDIA's L2 cache.
INLINE void prefetch_line(global const void *address) {
#if INLINE_PTX
    __asm__ volatile("prefetch.global.L2 [%0];" :: "l"((ulong)address));
#endif
}
