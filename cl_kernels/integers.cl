// Division of integers, for scalars and vectors alike. A divisor of 0 gives 0.

// A CPU traps on a division by 0, and on that of the lowest integer by -1.
#define HARMLESS_DIVISOR(b) ((b) == 0 || (b) == -1 ? (b) - (b) + 1 : (b))

#define DIV_TRUNC_INTEGER(a, b) ((b) == 0 ? (b) : ((b) == -1 ? sub_sat((b) + 1, a) : (a) / HARMLESS_DIVISOR(b)))

#define FMOD_INTEGER(a, b) ((a) % HARMLESS_DIVISOR(b))

#define MOD_INTEGER(a, b) \
    (FMOD_INTEGER(a, b) != 0 && ((a) ^ (b)) < 0 ? FMOD_INTEGER(a, b) + (b) : FMOD_INTEGER(a, b))
