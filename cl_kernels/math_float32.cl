// The elementary functions that the activations build on, for vectors of float. They are branch-free polynomials,
// since builtins are slow on CPUs and differ between vendors. Coefficients are minimax fits on the stated ranges.

#define REAL(literal) literal##f

#define AS_INTS PASTE(as_int, LANES)
#define AS_REALS PASTE(as_float, LANES)
typedef PASTE(int, LANES) ints;

#define DEFINE_PTX_LANEWISE(name, instruction) \
    INLINE float name##_lane(float a, float b) { \
        float result; \
        __asm__(instruction : "=f"(result) : "f"(a), "f"(b)); \
        return result; \
    } \
    INLINE reals name(reals a, reals b) { return (reals)(EACH(LANES, name##_lane, a, b)); }

// NaN on either side gives NaN.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(min_real, "min.NaN.f32 %0, %1, %2;")
#else
INLINE reals min_real(reals a, reals b) { return a < b || a != a ? a : b; }
#endif

#if INLINE_PTX
DEFINE_PTX_LANEWISE(max_real, "max.NaN.f32 %0, %1, %2;")
#else
INLINE reals max_real(reals a, reals b) { return a > b || a != a ? a : b; }
#endif

// Within an ulp; subnormal arguments and results may count as zero.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(ptx_reciprocal, "rcp.approx.ftz.f32 %0, %1;")
INLINE reals reciprocal(reals x) { return ptx_reciprocal(x, 0.0f); }
#else
INLINE reals reciprocal(reals x) { return 1.0f / x; }
#endif

// Within two ulp.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(quotient, "div.full.f32 %0, %1, %2;")
#else
INLINE reals quotient(reals a, reals b) { return a / b; }
#endif

// Exact where the quotient is. OpenCL allows a division 2.5 ulp, so one Newton step follows.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(div_real, "div.rn.f32 %0, %1, %2;")
#else
INLINE reals div_real(reals a, reals b) {
    const reals rough = a / b;
    const reals correction = fma(-rough, b, a) / b;
    return correction != 0.0f && fabs(correction) < INFINITY ? rough + correction : rough;
}
#endif

// Adding this rounds a float below 2^22 to the nearest integer, which is then in the sum's low bits.
#define ROUNDER 12582912.0f

INLINE reals round_real(reals x) {
    const reals size = fabs(x);
    return size < 8388608.0f ? copysign(size + 8388608.0f - 8388608.0f, x) : x;
}

// x * 2^n for |n| < 252, in two steps, so that subnormal results and overflow come out right.
INLINE reals scale_by_power_of_two(reals x, ints n) {
    const ints first = n >> 1;
    return x * AS_REALS((first + 127) << 23) * AS_REALS((n - first + 127) << 23);
}

// A clamp that keeps NaN.
#if INLINE_PTX
INLINE reals within(reals x, float limit) { return min_real(max_real(x, -limit), limit); }
#else
INLINE reals within(reals x, float limit) {
    x = x > limit ? limit : x;
    return x < -limit ? -limit : x;
}
#endif

// 2^x for |x| <= 1/2.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(ptx_exp2, "ex2.approx.ftz.f32 %0, %1;")
INLINE reals exp2_near_zero(reals x) { return ptx_exp2(x, 0.0f); }
#else
INLINE reals exp2_near_zero(reals x) {
    reals p = fma(x, (reals)0.00015353362f, (reals)0.0013398875f);
    p = fma(p, x, (reals)0.00961843692f);
    p = fma(p, x, (reals)0.0555033237f);
    p = fma(p, x, (reals)0.240226477f);
    p = fma(p, x, (reals)0.693147182f);
    return fma(p, x, (reals)1.0f);
}
#endif

// Subnormal results may count as zero.
INLINE reals exp2_real(reals x) {
#if INLINE_PTX
    return ptx_exp2(x, 0.0f);
#else
    x = within(x, 160.0f);
    const reals rounded = x + ROUNDER;
    return scale_by_power_of_two(exp2_near_zero(x - (rounded - ROUNDER)), AS_INTS(rounded) - as_int(ROUNDER));
#endif
}

// The same for x <= 0, in fewer steps.
INLINE reals exp2_of_negative(reals x) {
#if INLINE_PTX
    return ptx_exp2(x, 0.0f);
#else
    x = x < -127.0f ? -127.0f : x;
    const reals biased = x + (ROUNDER + 127.0f);
    return exp2_near_zero(x - (biased - (ROUNDER + 127.0f))) * AS_REALS(AS_INTS(biased) << 23);
#endif
}

INLINE reals exp_real(reals x) {
    const reals log2e = 1.44269502f, log2e_rest = 1.92596303e-8f;
    x = within(x, 110.0f);
#if INLINE_PTX
    const reals power = x * log2e, rest = fma(x, log2e_rest, fma(x, log2e, -power));
    return exp2_real(power) * fma(rest, (reals)M_LN2_F, (reals)1.0f);
#else
    const reals rounded = fma(x, log2e, (reals)ROUNDER);
    const reals fraction = fma(x, log2e_rest, fma(x, log2e, ROUNDER - rounded));
    return scale_by_power_of_two(exp2_near_zero(fraction), AS_INTS(rounded) - as_int(ROUNDER));
#endif
}

// e^x - 1 for x <= 0. The polynomial covers -0.7 to 0.
INLINE reals expm1_of_negative(reals x) {
    reals p = fma(x, (reals)0.00103570998f, (reals)0.00807325356f);
    p = fma(p, x, (reals)0.0415769555f);
    p = fma(p, x, (reals)0.166652933f);
    p = fma(p, x, (reals)0.499999315f);
    return x > -0.7f ? fma(p * x, x, x) : exp2_real(x * M_LOG2E_F) - 1.0f;
}

// Splits a finite x > 0 into 2^exponent times a factor within sqrt(2) of 1, and gives that factor's natural log.
INLINE reals log_of_factor(reals x, reals *exponent) {
    const ints bits = AS_INTS(x < FLT_MIN ? x * 8388608.0f : x), power = (bits - as_int(M_SQRT1_2_F)) >> 23;
    *exponent = AS_REALS(power + as_int(ROUNDER)) - (x < FLT_MIN ? (reals)(ROUNDER + 23.0f) : (reals)ROUNDER);
    const reals f = AS_REALS(bits - (power << 23)) - 1.0f;
    reals p = fma(f, (reals)0.0873258039f, (reals)-0.143069118f);
    p = fma(p, f, (reals)0.149184242f);
    p = fma(p, f, (reals)-0.165706024f);
    p = fma(p, f, (reals)0.199620441f);
    p = fma(p, f, (reals)-0.250017524f);
    p = fma(p, f, (reals)0.333339512f);
    p = fma(p, f, (reals)-0.499999911f);
    return fma(p * f, f, f);
}

INLINE reals log_real(reals x) {
    reals exponent;
    const reals small = log_of_factor(x, &exponent), finite = fma(exponent, (reals)M_LN2_F, small);
    return x > 0.0f ? (x < INFINITY ? finite : x) : (x == 0.0f ? (reals)-INFINITY : (reals)NAN);
}

// log(1 + x) for 0 <= x <= 1, as 2 atanh(x / (2 + x)).
INLINE reals log1p_of_fraction(reals x) {
    const reals s = x * reciprocal(2.0f + x), square = s * s;
    reals p = fma(square, (reals)0.280244588f, (reals)0.279991418f);
    p = fma(p, square, (reals)0.400216996f);
    p = fma(p, square, (reals)0.666664124f);
    return fma(-s, fma(-p, square, x), x);
}

// The polynomial covers |x| < 0.6.
INLINE reals tanh_real(reals x) {
    const reals size = fabs(x), square = x * x;
    reals p = fma(square, (reals)0.0156404804f, (reals)-0.0522311069f);
    p = fma(p, square, (reals)0.133135214f);
    p = fma(p, square, (reals)-0.333326221f);
#if INLINE_PTX
    const reals far = fma(reciprocal(exp2_real(size * (2.0f * M_LOG2E_F)) + 1.0f), (reals)-2.0f, (reals)1.0f);
#else
    const reals fading = exp2_of_negative(size * (-2.0f * M_LOG2E_F)), far = (1.0f - fading) / (1.0f + fading);
#endif
    return size < 0.6f ? fma(p * square, x, x) : copysign(far, x);
}

// The polynomial is the tail's log2 for |x| < 6.5, and keeps falling beyond.
INLINE reals normal_cdf(reals x) {
    const reals size = fabs(x);
    reals p = fma(size, (reals)-3.66808905e-7f, (reals)6.45892851e-6f);
    p = fma(p, size, (reals)-1.24029384e-5f);
    p = fma(p, size, (reals)-0.000598666549f);
    p = fma(p, size, (reals)0.00771588227f);
    p = fma(p, size, (reals)-0.0529727973f);
    p = fma(p, size, (reals)-0.45904842f);
    p = fma(p, size, (reals)-1.15112281f);
    const reals tail = exp2_real(fma(p, size, (reals)-1.0f));
    return x < 0.0f ? tail : 1.0f - tail;
}

// The polynomial covers |x| < 0.8, where the tail's difference from 1 would lose bits.
INLINE reals erf_real(reals x) {
    const reals size = fabs(x), square = x * x;
    reals p = fma(square, (reals)-0.000657801109f, (reals)0.00509226555f);
    p = fma(p, square, (reals)-0.0268250443f);
    p = fma(p, square, (reals)0.112832189f);
    p = fma(p, square, (reals)-0.376126111f);
    p = fma(p, square, (reals)0.128379166f);
    const reals far = fma(normal_cdf(size * -M_SQRT2_F), (reals)-2.0f, (reals)1.0f);
    return size < 0.8f ? fma(p, x, x) : copysign(far, x);
}

// C's pow, for a size of at least +0 and a constant exponent other than 0.
INLINE reals pow_real(reals size, float exponent) {
    if (exponent > 8.0f || exponent < -8.0f) return pow(size, (reals)exponent);
    reals whole;
    const reals small = log_of_factor(size, &whole);
    // The product's rounding error would be magnified, so its integer part is split off first.
    const reals coarse = fma(whole, (reals)exponent, (reals)ROUNDER) - ROUNDER;
    const reals fine = fma(small, (reals)(exponent * M_LOG2E_F), fma(whole, (reals)exponent, -coarse));
    const reals carry = fine + ROUNDER - ROUNDER;
    const ints power = AS_INTS(within(coarse + carry, 200.0f) + ROUNDER) - as_int(ROUNDER);
    reals result = scale_by_power_of_two(exp2_near_zero(fine - carry), power);
    result = size == 0.0f ? (reals)(exponent > 0.0f ? 0.0f : INFINITY) : result;
    return size < INFINITY ? result : (exponent > 0.0f ? size : (size == size ? 0.0f : size));
}

// For x >= 0, to about 1e-6.
#if INLINE_PTX
DEFINE_PTX_LANEWISE(ptx_log2, "lg2.approx.ftz.f32 %0, %1;")
INLINE reals pow_of_positive(reals x, float exponent) {
    return exponent == 0.0f ? (reals)1.0f : exp2_real(exponent * ptx_log2(x, 0.0f));
}
#else
INLINE reals pow_of_positive(reals x, float exponent) {
    if (exponent == 0.0f) return 1.0f;
    if (exponent == -1.0f) return reciprocal(x);
    if (exponent == -0.5f) return rsqrt(x);
    if (exponent != -0.75f) return pow_real(x, exponent);
    const reals root = rsqrt(x);
    return root * sqrt(root);
}
#endif
