// Swapping values within an NVIDIA warp. The twin uses barriers, so the whole work-group must call it.

// name(value, distance, exchange) gives the value of the work-item whose number differs by the bit `distance`.
// The type has 32 bits a lane. The twin needs room for one value per work-item.
#if INLINE_PTX
INLINE uint ptx_swapped(uint word, uint distance) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
    return word;
}
#define DEFINE_SWAPPED(name, type, N) \
    INLINE type##N name(type##N value, uint distance, local type##N *exchange) { \
        return as_##type##N((uint##N)(EACH(N, ptx_swapped, as_uint##N(value), (uint##N)distance))); \
    }
#else
#define DEFINE_SWAPPED(name, type, N) \
    INLINE type##N name(type##N value, uint distance, local type##N *exchange) { \
        exchange[get_local_id(0)] = value; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        value = exchange[get_local_id(0) ^ distance]; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        return value; \
    }
#endif
