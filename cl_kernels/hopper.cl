// Hopper's barriers, tensor maps and warpgroup instructions. They have no twins. Local memory is named by its address.

// The driver's OpenCL front end targets sm_90 and refuses what needs sm_90a. Such lines are PTX comments, until the
// runtime retargets the PTX.
#define SM90A(text) "//SM90A " text "\n"

// OpenCL's local memory ends at 48 KiB, and PTX's does not. `name` becomes the address of so many bytes, a literal.
#define DECLARE_LARGE_LOCAL(name, bytes) \
    uint name; \
    __asm__ volatile(SM90A(".shared .align 1024 .b8 " #name "[" #bytes "]; mov.u32 %0, " #name ";") : "=r"(name))

// ptxas serializes wgmma unless it can tell that whole warps branch alike.
INLINE uint warp_number(void) {
    uint warp = get_local_id(0) / 32;
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));
    return warp;
}

// Readies so many mbarriers side by side. One warp would take them one after the other, so all warps share them.
INLINE void mbarriers_init(uint first, uint count, uint arrivals, uint warp) {
#pragma unroll 1
    for (uint i = warp; i < count; i += GROUP_SIZE / 32)
        if (get_local_id(0) % 32 == 0) __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(first + 8 * i), "r"(arrivals) : "memory");
}

// Frees its memory for other uses.
INLINE void mbarrier_invalidate(uint mbarrier) { __asm__ volatile("mbarrier.inval.shared::cta.b64 [%0];" :: "r"(mbarrier) : "memory"); }

INLINE void mbarrier_arrive(uint mbarrier) {
    __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(mbarrier) : "memory");
}

// Arrives once this work-item's earlier calls of copy_async have landed.
INLINE void mbarrier_arrive_after_copies(uint mbarrier) {
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" :: "r"(mbarrier) : "memory");
}

// Lets wgmma and the copy engine see what work-items have written to local memory.
INLINE void fence_for_engines(void) { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Arrives, and holds the phase open until copies have brought this many bytes.
INLINE void mbarrier_expect(uint mbarrier, uint bytes) {
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(mbarrier), "r"(bytes) : "memory");
}

// Waits for the end of a phase, counted from 0. Phase -1 has ended from the start.
INLINE void mbarrier_wait(uint mbarrier, uint phase) {
    __asm__ volatile("{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra again; }"
                     :: "r"(mbarrier), "r"(phase & 1) : "memory");
}

// Barrier 0 is the work-group's. `items` counts those that wait and those that only signal.
INLINE void named_barrier_wait(uint number, uint items) {
    __asm__ volatile("bar.sync %0, %1;" :: "r"(number), "r"(items) : "memory");
}

INLINE void named_barrier_signal(uint number, uint items) {
    __asm__ volatile("bar.arrive %0, %1;" :: "r"(number), "r"(items) : "memory");
}

// The fields of a tensor map that is being drafted in local memory. Dims and modes are literals.
#define TENSOR_MAP_BYTES 128
#define REPLACE_IN_MAP(field, type, operands) SM90A("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " operands ";")
#define MAP_MODE(draft, field, mode) __asm__ volatile(REPLACE_IN_MAP(#field, "b32", #mode) :: "r"(draft) : "memory")
#define MAP_ADDRESS(draft, pointer) \
    __asm__ volatile(REPLACE_IN_MAP("global_address", "b64", "%1") :: "r"(draft), "l"((ulong)(pointer)) : "memory")
#define MAP_DIM(draft, dim, extent, box) \
    __asm__ volatile(REPLACE_IN_MAP("global_dim", "b32", #dim ", %1") REPLACE_IN_MAP("box_dim", "b32", #dim ", %2") \
                     REPLACE_IN_MAP("element_stride", "b32", #dim ", 1") :: "r"(draft), "r"((uint)(extent)), "r"((uint)(box)) : "memory")
#define MAP_STRIDE(draft, dim_below, bytes) \
    __asm__ volatile(REPLACE_IN_MAP("global_stride", "b64", #dim_below ", %1") :: "r"(draft), "l"((ulong)(bytes)) : "memory")

// A whole warp moves its draft to global memory, where the copy engine reads it.
INLINE void publish_tensor_map(global uchar *map, uint draft) {
    __asm__ volatile(
        SM90A("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;")
        SM90A("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;")
        :: "l"((ulong)map), "r"(draft) : "memory");
}

#define SET_REGISTERS(direction, count) __asm__ volatile(SM90A("setmaxnreg." #direction ".sync.aligned.u32 " #count ";"))

#define WGMMA_BEGIN() __asm__ volatile(SM90A("wgmma.fence.sync.aligned;") ::: "memory")
#define WGMMA_COMMIT() __asm__ volatile(SM90A("wgmma.commit_group.sync.aligned;") ::: "memory")
#define WGMMA_WAIT(pending) __asm__ volatile(SM90A("wgmma.wait_group.sync.aligned " #pending ";") ::: "memory")
