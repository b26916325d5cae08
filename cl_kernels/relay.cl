// How the legs of a relay take turns. Work-groups draw tickets in order, and count those that are done. So each ticket
// that a work-group waits for is held by one that runs, however few run at once.

// A buffer in a leg's record: its place among the relay's, and whether an earlier leg writes it.
typedef struct { uint place, is_fresh; } slot_t;

// What a leg needs to wait for its inputs: they are complete once `due` tickets are done.
typedef struct { global uint *done; uint due; } baton_t;

// One work-item publishes what the work-group wrote before its last barrier.
INLINE void count_as_done(global uint *done) {
#if INLINE_PTX
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" :: "l"((ulong)done) : "memory");
#else
    atomic_inc(done);
#endif
}

// One work-item waits. A barrier then lets the others read.
INLINE void await_baton(baton_t baton) {
    for (uint now = 0; now < baton.due;)
#if INLINE_PTX
        __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(now) : "l"((ulong)baton.done) : "memory");
#else
        now = atomic_or(baton.done, 0);
#endif
}

// The compiler would work out what follows from the id once for all legs, and run out of registers to keep it in.
INLINE uint unforeseen(uint id) {
#if INLINE_PTX
    __asm__ volatile("" : "+r"(id));
#endif
    return id;
}

// A work-group of the relay holds several of a leg's. The twin has no barrier, so legs that need one stay out.
#define LEG_LOCAL_ID(dim) (size_t)((uint)get_local_id(0) % GROUP_SIZE)
#if INLINE_PTX
#define LEG_BARRIER(flags) __asm__ volatile("bar.sync %0, %1;" :: "r"(1 + (uint)get_local_id(0) / GROUP_SIZE), "n"(GROUP_SIZE) : "memory")
#endif
