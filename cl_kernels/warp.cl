// Cooperation within an NVIDIA warp, each piece with a portable twin.

typedef struct {
    uint lanes;  // the lanes of the warp that take part
    bool joins_before, joins_after;
} neighbours_t;

// Whether the `size` bytes of the lanes before and after this one adjoin its own. Lanes that are elsewhere in the
// program never do, so this is safe under any branch. The twin is a warp of one lane.
INLINE neighbours_t neighbours(global const void *address, uint size) {
    neighbours_t near = {0, false, false};
#if INLINE_PTX
    uint lane, joining;
    __asm__ volatile(
        "{ .reg .b32 low, high, before; .reg .b64 end; .reg .pred joins, present;\n"
        "  activemask.b32 %0; mov.u32 %1, %%laneid;\n"
        "  add.u64 end, %3, %4; mov.b64 {low, high}, end;\n"
        "  shfl.sync.up.b32 low, low, 1, 0, %0; shfl.sync.up.b32 high, high, 1, 0, %0; mov.b64 end, {low, high};\n"
        "  shl.b32 before, %0, 1; shr.u32 before, before, %1; and.b32 before, before, 1; setp.ne.u32 present, before, 0;\n"
        "  setp.eq.and.u64 joins, end, %3, present; vote.sync.ballot.b32 %2, joins, %0; }"
        : "=r"(near.lanes), "=r"(lane), "=r"(joining)
        : "l"((ulong)address), "l"((ulong)size));
    near.joins_before = joining >> lane & 1;
    near.joins_after = joining >> lane >> 1 & 1;
#endif
    return near;
}

// Every lane in `near` must call this. The result counts only where the lane before joins.
INLINE uint from_lane_before(neighbours_t near, uint value) {
#if INLINE_PTX
    __asm__ volatile("shfl.sync.up.b32 %0, %0, 1, 0, %1;" : "+r"(value) : "r"(near.lanes));
#endif
    return value;
}
