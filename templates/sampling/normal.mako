## SplitMix64 gives each element 64 bits, and the Box-Muller transform turns 48 of them into a normal value.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.core.dtypes import S64
%>\
<%namespace file="sampler.mako" import="body_sampling"/>\
INLINE ulong mixed(ulong bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    return bits ^ bits >> 31;
}

<% real = c.c_type(dtype) %>\
INLINE ${real} sample(const args_t *a, point_t at) {
    const ulong draws = ${offset_macro(kernel, "counter")}(a, at) + 1;
    const ulong bits = mixed(mixed(${source.load("src", "at", S64)}) + draws * 0x9E3779B97F4A7C15UL);
    const ${real} radius = sqrt(-2 * log((${real})((uint)(bits >> 40) + 1) * 0x1p-24f));
    return radius * cospi((${real})(uint)(bits & 0xFFFFFF) * 0x1p-23f);
}

${body_sampling()}
