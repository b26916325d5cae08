// LRN's formulas at one place. They use the defines LRN_ALPHA, LRN_BETA, LRN_K and SUMMANDS.

INLINE reals lrn_omega(reals squares) { return fma((reals)(LRN_ALPHA / SUMMANDS), squares, (reals)LRN_K); }

INLINE reals lrn_scale(reals omega) { return pow_of_positive(omega, -LRN_BETA); }

// What a result hands back to each input in its window. Omega can be zero beyond the border.
INLINE reals lrn_share(reals dy, reals x, reals omega, reals scale) {
    return omega == 0 ? omega : dy * x * scale * reciprocal(omega);
}

INLINE reals lrn_gradient(reals dy, reals x, reals scale, reals shares) {
    return fma(-2 * LRN_ALPHA * LRN_BETA / SUMMANDS * x, shares, dy * scale);
}
