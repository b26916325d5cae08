// Indices, lanes and bytes. In this folder a blank line ends a paragraph, and a source takes only those that it uses.

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// EACH_<width>(f, x, y) lists f of each lane of x and y. The width of a scalar is written as nothing.
#define EACH_(f, x, y) f(x, y)
#define EACH_2(f, x, y) f((x).lo, (y).lo), f((x).hi, (y).hi)
#define EACH_4(f, x, y) EACH_2(f, (x).lo, (y).lo), EACH_2(f, (x).hi, (y).hi)
#define EACH_8(f, x, y) EACH_4(f, (x).lo, (y).lo), EACH_4(f, (x).hi, (y).hi)
#define EACH_16(f, x, y) EACH_8(f, (x).lo, (y).lo), EACH_8(f, (x).hi, (y).hi)
#define EACH(width, f, x, y) PASTE(EACH_, width)(f, x, y)

// The index itself. NVIDIA's compiler cannot see through it, and so cannot merge sums that were kept apart on purpose.
INLINE uindex_t settled(uindex_t index) {
#if INLINE_PTX
    uint word = index;
    __asm__("" : "+r"(word));
    if (sizeof(index) == sizeof(word)) return word;
#endif
    return index;
}

// On vectors, PoCL's pow, fmod, sin, cos and tan let one lane spoil another. These take a lane at a time.
#define DEFINE_BY_LANES(name, of_a_and_b) \
    INLINE real name##_lane(real a, real b) { return of_a_and_b; } \
    INLINE reals name(reals a, reals b) { return (reals)(EACH(LANES, name##_lane, a, b)); }

DEFINE_BY_LANES(pow_by_lanes, pow(a, b))

DEFINE_BY_LANES(fmod_by_lanes, fmod(a, b))

DEFINE_BY_LANES(sin_by_lanes, sin(a))

DEFINE_BY_LANES(cos_by_lanes, cos(a))

DEFINE_BY_LANES(tan_by_lanes, tan(a))

// The quotient of an index below half its type's range, by Granlund and Montgomery's method.
INLINE uindex_t divide_by_magic(uindex_t dividend, uindex_t magic, int shift) {
    return (mul_hi(dividend, magic) + dividend) >> shift;
}

// PoCL puts mul_hi together from four products of halves.
INLINE uint divide_by_magic_in_64_bits(uint dividend, uint magic, int shift) {
    return ((uint)((ulong)dividend * magic >> 32) + dividend) >> shift;
}

// bytes_from_<n>: the n bytes that start at byte `skew` of two values side by side, for skew below n.
INLINE uint bytes_from_4(uint low, uint high, uint skew) {
    return (uint)(upsample(high, low) >> 8 * (skew & 3));
}

INLINE uint2 bytes_from_8(uint2 low, uint2 high, uint skew) {
    const uint first = skew & 4 ? low.y : low.x, second = skew & 4 ? high.x : low.y, third = skew & 4 ? high.y : high.x;
    return (uint2)(bytes_from_4(first, second, skew), bytes_from_4(second, third, skew));
}

INLINE uint4 bytes_from_16(uint4 low, uint4 high, uint skew) {
    const uint2 first = skew & 8 ? low.hi : low.lo, second = skew & 8 ? high.lo : low.hi;
    const uint2 third = skew & 8 ? high.hi : high.lo;
    return (uint4)(bytes_from_8(first, second, skew), bytes_from_8(second, third, skew));
}

#ifdef POCL_DEVICE_ADDRESS_BITS
#define ON_POCL 1
#else
#define ON_POCL 0
#endif

// PoCL's prefetch does nothing, and another compiler may lack clang's builtin.
#if ON_POCL
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address) prefetch((global const uchar *)(address), 1)
#endif

// AVX-512 loads and stores any of a vector's lanes with one instruction.
#if ON_POCL && defined(__AVX512BW__) && defined(__AVX512VL__)
#define HAS_LANE_MASKS 1
#define FIRST_LANES(count) ((1u << (count)) - 1)
#else
#define HAS_LANE_MASKS 0
#endif

// AVX2 does so for words, eight at a time, and can permute them.
#if ON_POCL && defined(__AVX2__)
#define HAS_WORD_MASKS 1
#else
#define HAS_WORD_MASKS 0
#endif
