// The eltwise functions and their slopes, for vectors of either float type. Alpha and beta are constants.
// Infinities give the limit. The chain restores a NaN that a slope loses.

INLINE reals pass_nan(reals x, reals result) { return x == x ? result : x; }

// A constant factor of zero beats an infinite x.
INLINE reals scaled(real factor, reals x) { return factor != 0 ? factor * x : pass_nan(x, 0); }

// A gate that has closed beats an infinite x.
INLINE reals gated(reals gate, reals x) { return gate == 0 ? gate : gate * x; }

INLINE reals prelu_real(reals x, reals slope) { return x > 0 ? x : (slope == 0 ? pass_nan(x, 0) : slope * x); }

INLINE reals relu_forward(reals x, real alpha) { return alpha == 0 ? max_real(x, 0) : (x > 0 ? x : alpha * x); }

INLINE reals relu_slope(reals x, real alpha) { return x > 0 ? (reals)1 : (reals)alpha; }

INLINE reals relu_slope_from_dst(reals y, real alpha) { return relu_slope(y, alpha); }

INLINE reals elu_forward(reals x, real alpha) { return x > 0 ? x : alpha * expm1_of_negative(x); }

INLINE reals elu_slope(reals x, real alpha) { return x > 0 ? (reals)1 : alpha * exp_real(x); }

INLINE reals elu_slope_from_dst(reals y, real alpha) { return y > 0 ? (reals)1 : y + alpha; }

INLINE reals logistic_forward(reals x) { return reciprocal(1 + exp_real(-x)); }

INLINE reals logistic_slope(reals x) {
    const reals small = exp_real(-fabs(x)), large = reciprocal(1 + small);
    return small * large * large;
}

INLINE reals logistic_slope_from_dst(reals y) { return y * (1 - y); }

INLINE reals tanh_forward(reals x) { return tanh_real(x); }

INLINE reals tanh_slope(reals x) { return 4 * logistic_slope(2 * x); }

INLINE reals tanh_slope_from_dst(reals y) { return fma(-y, y, (reals)1); }

INLINE reals square_forward(reals x) { return x * x; }

INLINE reals square_slope(reals x) { return 2 * x; }

INLINE reals abs_forward(reals x) { return fabs(x); }

INLINE reals abs_slope(reals x) { return x > 0 ? (reals)1 : (x < 0 ? (reals)-1 : (reals)0); }

INLINE reals sqrt_forward(reals x) { return sqrt(x); }

INLINE reals sqrt_slope_from_dst(reals y) { return quotient(REAL(0.5), y); }

INLINE reals sqrt_slope(reals x) { return sqrt_slope_from_dst(sqrt(x)); }

INLINE reals linear_forward(reals x, real alpha, real beta) {
    return alpha != 0 ? fma((reals)alpha, x, (reals)beta) : pass_nan(x, beta);
}

INLINE reals linear_slope(reals x, real alpha, real beta) { return alpha; }

INLINE reals exp_forward(reals x) { return exp_real(x); }

INLINE reals exp_slope(reals x) { return exp_real(x); }

INLINE reals exp_slope_from_dst(reals y) { return y; }

INLINE reals log_forward(reals x) { return log_real(x); }

INLINE reals log_slope(reals x) { return quotient(1, x); }

// Alpha comes in between two half powers, since the whole one may overflow where the result does not.
INLINE reals pow_forward(reals x, real alpha, real beta) {
    if (beta == 0) return pass_nan(x, alpha);
    if (beta == 1) return scaled(alpha, x);
    if (alpha != 0 && beta == 2) return alpha * x * x;
    if (alpha != 0 && beta == 3) return alpha * x * x * x;
    if (alpha != 0 && beta == -1) return div_real(alpha, x);
    const reals root = pow_real(fabs(x), alpha == 1 ? beta : beta / 2);
    const reals result = alpha == 1 ? root : alpha == 0 ? pass_nan(x, 0) : alpha * root * root;
    if (beta != trunc(beta)) return x < 0 && x > -INFINITY ? (reals)NAN : result;
    return beta / 2 == trunc(beta / 2) ? result : result * copysign((reals)1, x);
}

// Where beta - 1 rounds, the error would grow with log x, so then the slope comes from x^beta / x.
INLINE reals pow_slope(reals x, real alpha, real beta) {
    const real lower = beta - 1;
    if (lower + 1 == beta) return pow_forward(x, alpha * beta, lower);
    const reals limit = x == 0 ? (reals)(lower < 0 ? INFINITY : 0) : (reals)(lower < 0 ? 0 : INFINITY);
    return x == 0 || fabs(x) == INFINITY ? scaled(alpha * beta, limit) : div_real(pow_forward(x, alpha * beta, beta), x);
}

INLINE reals soft_relu_forward(reals x, real alpha) {
    const reals line = alpha > 0 ? max_real(x, 0) : min_real(x, 0);
    return fma(log1p_of_fraction(exp_real(-fabs(alpha * x))), (reals)(1 / alpha), line);
}

INLINE reals soft_relu_slope(reals x, real alpha) { return logistic_forward(alpha * x); }

// With n = e^x (e^x + 2), tanh(log(1 + e^x)) is n / (n + 2). From x = 20 on it is 1 even in float64.
INLINE reals mish_forward(reals x) {
    const reals e = exp_real(min_real(x, 20)), n = e * (e + 2);
    return x > 2 ? fma(-2 * reciprocal(n + 2), min_real(x, 20), x) : gated(n * reciprocal(n + 2), x);
}

INLINE reals mish_slope(reals x) {
    x = min_real(x, 20);
    const reals e = exp_real(x), r = reciprocal(e * (e + 2) + 2);
    return (x > 0 ? 1 - 2 * r : e * (e + 2) * r) + gated(4 * e * r * (e + 1) * r, x);
}

// The slope of x * logistic(u), given x * du/dx.
INLINE reals gate_slope(reals u, reals x_slope) {
    const reals small = exp_real(-fabs(u)), large = reciprocal(1 + small);
    return (u > 0 ? large : small * large) + gated(small * large * large, x_slope);
}

INLINE reals swish_forward(reals x, real alpha) { return gated(logistic_forward(scaled(alpha, x)), x); }

INLINE reals swish_slope(reals x, real alpha) { return gate_slope(scaled(alpha, x), scaled(alpha, x)); }

INLINE reals gelu_erf_forward(reals x) { return gated(normal_cdf(x), x); }

INLINE reals gelu_erf_slope(reals x) {
    return normal_cdf(x) + gated(REAL(0.3989422804014327) * exp_real(REAL(-0.5) * x * x), x);
}

// (1 + tanh u) / 2 is logistic(2u). This is 2u, and with weight 3, x times its slope.
INLINE reals gelu_tanh_argument(reals x, real weight) {
    return x * fma(x * x, (reals)(weight * REAL(0.07135481627260025)), (reals)REAL(1.5957691216057308));
}

INLINE reals gelu_tanh_forward(reals x) { return gated(logistic_forward(gelu_tanh_argument(x, 1)), x); }

INLINE reals gelu_tanh_slope(reals x) { return gate_slope(gelu_tanh_argument(x, 1), gelu_tanh_argument(x, 3)); }

INLINE reals clip_forward(reals x, real alpha, real beta) { return min_real(max_real(x, alpha), beta); }

INLINE reals clip_slope(reals x, real alpha, real beta) { return x > alpha && x <= beta ? (reals)1 : (reals)0; }

INLINE reals clip_v2_slope(reals x, real alpha, real beta) { return x > alpha && x < beta ? (reals)1 : (reals)0; }

INLINE reals clip_v2_slope_from_dst(reals y, real alpha, real beta) { return clip_v2_slope(y, alpha, beta); }

INLINE reals hardsigmoid_forward(reals x, real alpha, real beta) {
    return clip_forward(linear_forward(x, alpha, beta), 0, 1);
}

// The kinks lie where the product, rounded, reaches them, so that alpha = 1/6 puts them at exactly -3 and 3.
INLINE reals hardsigmoid_slope(reals x, real alpha, real beta) {
    return alpha * clip_v2_slope(scaled(alpha, x), -beta, 1 - beta);
}

INLINE reals hardswish_forward(reals x, real alpha, real beta) { return gated(hardsigmoid_forward(x, alpha, beta), x); }

INLINE reals hardswish_slope(reals x, real alpha, real beta) {
    const reals product = scaled(alpha, x);
    return product <= -beta ? (reals)0 : (product >= 1 - beta ? (reals)1 : 2 * product + beta);
}

INLINE reals round_forward(reals x) { return round_real(x); }

INLINE reals round_slope(reals x) { return 0; }

INLINE reals erf_forward(reals x) { return erf_real(x); }

INLINE reals sign_forward(reals x) { return pass_nan(x, abs_slope(x)); }

INLINE reals div_trunc_real(reals a, reals b) { return trunc(div_real(a, b)); }

INLINE reals mod_real(reals a, reals b) {
    const reals rest = fmod_by_lanes(a, b);
    return rest == 0 ? copysign(rest, b) : ((rest < 0) != (b < 0) ? rest + b : rest);
}
