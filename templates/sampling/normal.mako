## SplitMix64 gives each element 64 bits, and the Box-Muller transform turns 48 of them into a normal value.
<%!
    import math

    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.core.dtypes import S64
%>\
<%namespace file="sampler.mako" import="body_sampling"/>\
<% real, width, words = c.c_type(dtype, access.width), access.width, f"ulong{c.suffix(access.width)}" %>\
INLINE ${words} mixed(${words} bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    return bits ^ bits >> 31;
}

INLINE ${real} sample(const args_t *a, point_t at) {
<% place, beside = offset_macro(kernel, "counter"), kernel.point(**{f"i{access.along}": 1}) %>\
    const ${words} draws = ${place}(a, at) + 1${f" + as_{words}({c.lane_numbers(8, width)}) * ({place}(a, {beside}) - {place}(a, at))" if width > 1 else ""};
    const ${words} bits = mixed(mixed(${source.narrower(1).load("src", "at", S64)}) + draws * 0x9E3779B97F4A7C15UL);
<% kernel.real = dtype, width %>\
    const reals radius = sqrt(-2 * log_real(convert_${real}(convert_int${c.suffix(width)}(bits >> 40) + 1) * (real)0x1p-24f));
    // cos(pi t) is sin(pi u), for which Taylor's series is faster than the builtin.
    const reals u = fabs(convert_${real}(convert_int${c.suffix(width)}(bits & 0xFFFFFF)) * (real)0x1p-23f - 1) - (real)0.5f;
    reals series = 0;
  % for power in reversed(range(1, 2 * dtype.itemsize + 6, 2)):
    series = series * (u * u) + ${c.literal((-1) ** (power // 2) * math.pi**power / math.factorial(power), dtype)};
  % endfor
    return radius * series * u;
}

${body_sampling()}
