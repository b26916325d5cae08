// Conversions between stored dtypes and float. Each DEFINE_ macro makes one for a width N, which is nothing for a scalar.

#if INLINE_PTX
INLINE float ptx_float_from_f16(ushort bits, ushort unused) {
    float value;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
#define DEFINE_FLOAT_FROM_F16(name, N) \
    INLINE float##N name(ushort##N bits) { return (float##N)(EACH(N, ptx_float_from_f16, bits, bits)); }
#else
// LLVM moves a comparison of eight lanes to before their widening, and there takes it apart, unless a product is between.
#define DEFINE_FLOAT_FROM_F16(name, N) \
    INLINE float##N name(ushort##N bits) { \
        const float##N x = vload_half##N(0, (const half *)&bits); \
        return ON_POCL && N + 0 == 8 ? x * 2.0f * 0.5f : x; \
    }
#endif

// PACK_<N>(f, x) gives the 16-bit lanes that f, which converts two floats into one word, makes of x.
#define PACK_(f, x) (ushort)f(x, 0.0f)
#define PACK_2(f, x) as_ushort2(f(x.even, x.odd))
#define PACK_4(f, x) as_ushort4((uint2)(EACH(2, f, x.even, x.odd)))
#define PACK_8(f, x) as_ushort8((uint4)(EACH(4, f, x.even, x.odd)))
#define PACK_16(f, x) as_ushort16((uint8)(EACH(8, f, x.even, x.odd)))
#define PACK(N, f, x) PASTE(PACK_, N)(f, x)

#if INLINE_PTX
INLINE uint ptx_f16_pair(float low, float high) {
    uint pair;
    __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}
#define DEFINE_F16_FROM_FLOAT(name, N) INLINE ushort##N name(float##N x) { return PACK(N, ptx_f16_pair, x); }
#else
#define DEFINE_F16_FROM_FLOAT(name, N) \
    INLINE ushort##N name(float##N x) { ushort##N bits; vstore_half##N##_rte(x, 0, (half *)&bits); return bits; }
#endif

#define DEFINE_FLOAT_FROM_BF16(name, N) \
    INLINE float##N name(ushort##N bits) { return as_float##N(convert_uint##N(bits) << 16); }

#if INLINE_PTX
INLINE uint ptx_bf16_pair(float low, float high) {
    uint pair;
    __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}
#define DEFINE_BF16_FROM_FLOAT(name, N) INLINE ushort##N name(float##N x) { return PACK(N, ptx_bf16_pair, x); }
#else
#define DEFINE_BF16_FROM_FLOAT(name, N) \
    INLINE ushort##N name(float##N x) { \
        const uint##N bits = as_uint##N(x); \
        return convert_ushort##N((x == x ? bits + 0x7FFF + (bits >> 16 & 1) : bits | 0x400000) >> 16); \
    }
#endif

// An inexact result gets an odd last bit, so that rounding it again to 16 bits is the same as rounding once.
#define DEFINE_FLOAT_ROUNDED_TO_ODD(name, N) \
    INLINE float##N name(double##N x) { \
        const float##N nearest = convert_float##N(x); \
        const double##N back = convert_double##N(nearest); \
        const int##N overshot = convert_int##N(fabs(back) > fabs(x)) & 1; \
        const int##N inexact = convert_int##N(back < x || back > x) & 1; \
        return as_float##N((as_int##N(nearest) - overshot) | inexact); \
    }

// WORDS(N, f, x) lists f of each four bytes of x.
#define WORDS_4(f, x) f(as_uint(x))
#define WORDS_8(f, x) WORDS_4(f, (x).lo), WORDS_4(f, (x).hi)
#define WORDS_16(f, x) WORDS_8(f, (x).lo), WORDS_8(f, (x).hi)
#define WORDS(N, f, x) PASTE(WORDS_, N)(f, x)

// NVIDIA's conversion unit is slow. A byte put below the bits of 2^23 gives a float that needs only a subtraction.
// The twin is convert_floatN, which also serves below four lanes.
#if INLINE_PTX
INLINE float ptx_float_from_byte(uint word, uint place) {
    uint bits;
    __asm__("prmt.b32 %0, %1, 0x4B000000, %2;" : "=r"(bits) : "r"(word), "r"(0x7440 + place));
    return as_float(bits);
}
INLINE float4 ptx_floats_from_bytes(uint word, uint sign_bits, float bias) {
    return (float4)(EACH(4, ptx_float_from_byte, (uint4)(word ^ sign_bits), (uint4)(0, 1, 2, 3))) - (8388608.0f + bias);
}
#define PTX_FROM_CHARS(word) ptx_floats_from_bytes(word, 0x80808080, 128.0f)
#define PTX_FROM_UCHARS(word) ptx_floats_from_bytes(word, 0, 0.0f)
#define DEFINE_FLOAT_FROM_CHAR(name, N) INLINE float##N name(char##N x) { return (float##N)(WORDS(N, PTX_FROM_CHARS, x)); }
#define DEFINE_FLOAT_FROM_UCHAR(name, N) INLINE float##N name(uchar##N x) { return (float##N)(WORDS(N, PTX_FROM_UCHARS, x)); }
#endif

#if INLINE_PTX
// ptxas merges a relu into the conversion to unsigned bytes, and the GPU faults on what it makes. Adding 0 parts them.
#define DEFINE_PTX_BYTES(name, type, low) \
    INLINE uint name(float4 x) { \
        uint word; \
        if (low == 0) x += 0.0f; \
        __asm__("{ .reg .s32 a, b, c, d; cvt.rni.s32.f32 a, %1; cvt.rni.s32.f32 b, %2;\n" \
                "  cvt.rni.s32.f32 c, %3; cvt.rni.s32.f32 d, %4;\n" \
                "  cvt.pack.sat." type ".s32.b32 c, d, c, 0; cvt.pack.sat." type ".s32.b32 %0, b, a, c; }" \
                : "=r"(word) : "f"(x.s0), "f"(x.s1), "f"(x.s2), "f"(x.s3)); \
        return word; \
    }
#define BYTES_(f, x) as_uchar4(f((float4)x)).s0
#define BYTES_2(f, x) as_uchar4(f((float4)(x, x))).lo
#define BYTES_4(f, x) f(x)
#define BYTES_8(f, x) (uint2)(f(x.lo), f(x.hi))
#define BYTES_16(f, x) (uint4)(f(x.s0123), f(x.s4567), f(x.s89ab), f(x.scdef))
#define DEFINE_BYTE_FROM_FLOAT(name, N, byte, type, low, high) \
    DEFINE_PTX_BYTES(name##_word, type, low) \
    INLINE byte##N name(float##N x) { return as_##byte##N(PASTE(BYTES_, N)(name##_word, x)); }
#else
// Adding 1.5 * 2^23 rounds to nearest even and leaves the integer in the low bits.
#define DEFINE_BYTE_FROM_FLOAT(name, N, byte, type, low, high) \
    INLINE byte##N name(float##N x) { \
        x = x == x ? x : 0.0f; \
        x = x > low ? x : low; \
        x = x < high ? x : high; \
        return as_##byte##N(convert_uchar##N(as_uint##N(x + 12582912.0f))); \
    }
#endif

#define DEFINE_CHAR_FROM_FLOAT(name, N) DEFINE_BYTE_FROM_FLOAT(name, N, char, "s8", -128.0f, 127.0f)

#define DEFINE_UCHAR_FROM_FLOAT(name, N) DEFINE_BYTE_FROM_FLOAT(name, N, uchar, "u8", 0.0f, 255.0f)
