// The elementary functions that the activations build on, for vectors of double: the builtins.

#define REAL(literal) literal

INLINE reals min_real(reals a, reals b) { return a < b || a != a ? a : b; }

INLINE reals max_real(reals a, reals b) { return a > b || a != a ? a : b; }

INLINE reals reciprocal(reals x) { return 1 / x; }

INLINE reals quotient(reals a, reals b) { return a / b; }

INLINE reals div_real(reals a, reals b) { return a / b; }

INLINE reals round_real(reals x) { return rint(x); }

INLINE reals exp2_of_negative(reals x) { return exp2(x); }

INLINE reals exp_real(reals x) { return exp(x); }

INLINE reals expm1_of_negative(reals x) { return expm1(x); }

INLINE reals log_real(reals x) { return log(x); }

INLINE reals log1p_of_fraction(reals x) { return log1p(x); }

INLINE reals tanh_real(reals x) { return tanh(x); }

INLINE reals normal_cdf(reals x) { return erfc(-M_SQRT1_2 * x) / 2; }

INLINE reals erf_real(reals x) { return erf(x); }

INLINE reals pow_real(reals size, real exponent) { return pow_by_lanes(size, exponent); }

// For x >= 0, to about 1e-13.
INLINE reals pow_of_positive(reals x, real exponent) { return exponent == 0 ? (reals)1 : exp(exponent * log(x)); }
