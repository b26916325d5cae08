## Moving `count` lanes that lie side by side. Unless `ragged`, count is 0 or the whole width.
## A GPU's loads have no branch, which lets all those of a tile overlap. A CPU's tails go in pieces, each half as wide as the last.
<%!
    from ocl_dnn.codegen.syntax import c_type, lane_numbers

    def in_place(kernel, qualifier, dtype, width, aligned, address="tensor + offset"):
        """The vector at an address as a variable, or None where it takes vload and vstore."""
        vector = c_type(dtype, width)
        if aligned:
            return f"*(global {qualifier}{vector} *)({address})"
        if kernel.device.is_cpu:
            unaligned = kernel.function(f"unaligned_{vector}", "common/runs.mako", "unaligned", vector=vector)
            return f"((global {qualifier}{unaligned} *)({address}))->lanes"

    def masked(kernel, verb, dtype, width):
        """AVX-512's builtin that moves only some lanes, or None."""
        size = width * dtype.itemsize
        if kernel.device.masks_lanes and size in (16, 32, 64):
            return f"__builtin_ia32_{verb}dqu{' qh s   d'[dtype.itemsize]}i{8 * size}_mask"

    def pieces(width):
        return [width >> halvings for halvings in range(1, width.bit_length())]

    def piece(kernel, qualifier, dtype, size, width):
        """Of a CPU's tail, the piece of that size, which it has if `count & size`."""
        return in_place(kernel, qualifier, dtype, size, size == 1, f"tensor + offset + (count & {width - 2 * size})")

    def masked_words(kernel, dtype, width):
        """For each register of a vector: AVX2's builtin that loads only some words, with its address and mask."""
        words = width * dtype.itemsize // 4
        if not kernel.device.masks_words or dtype.itemsize < 4 or words < 4:
            return []
        held = min(words, 8)
        builtin, address = f"__builtin_ia32_maskloadd{'256' * (held == 8)}", "(size_t)(tensor + offset)"
        return [
            (builtin, f"(void *)({address} + {4 * first}), {lane_numbers(4, held)} < count * {dtype.itemsize // 4} - {first}")
            for first in range(0, words, held)
        ]
%>

## PoCL takes vload and vstore of narrow types apart lane by lane, and this not.
<%def name="unaligned(name, vector)">
typedef struct __attribute__((packed)) { ${vector} lanes; } ${name};
</%def>

<%def name="load(name, dtype, width, aligned, ragged)">
<%
    scalar, vector = c.c_type(dtype), c.c_type(dtype, width)
    whole = in_place(kernel, "const ", dtype, width, aligned) or f"vload{width}(0, tensor + offset)"
    lanes = ", ".join(f"count > {lane} ? tensor[offset + {lane}] : ({scalar})0" for lane in range(width))
%>
INLINE ${vector} ${name}(global const ${scalar} *tensor, index_t offset, int count) {
% if builtin := ragged and masked(kernel, "load", dtype, width):
#if HAS_LANE_MASKS
    if (count == ${width}) return ${whole};
    if (count <= 0) return 0;
    PREFETCH(tensor + offset);  // the processor's own prefetcher ignores masked accesses
    return as_${vector}(${builtin}((const void *)(size_t)(tensor + offset), (${c.signed_type(dtype.itemsize, width)})0, FIRST_LANES(count)));
#endif
% elif calls := ragged and masked_words(kernel, dtype, width):
#if HAS_WORD_MASKS
    if (count == ${width}) return ${whole};
    if (count <= 0) return 0;
    return (${vector})(${", ".join(f"as_{c.c_type(dtype, width // len(calls))}({builtin}({place}))" for builtin, place in calls)});
#endif
% endif
% if not ragged:
    return count ? ${whole} : (${vector})0;
% elif kernel.device.is_cpu:
    if (count == ${width}) return ${whole};
    if (count <= 0) return 0;
    const ${scalar} last1 = 0;
  % for size in reversed(pieces(width)):
<% double = c.c_type(dtype, 2 * size) %>\
    const ${double} last${2 * size} = count & ${size} ? (${double})(${piece(kernel, "const ", dtype, size, width)}, last${size}) : (${double})(last${size}, (${c.c_type(dtype, size)})0);
  % endfor
    return last${width};
% elif aligned or not kernel.device.nvidia_sm:
    return count == ${width} ? ${whole} : (${vector})(${lanes});
% else:
    return (${vector})(${lanes});
% endif
}
</%def>

<%def name="store(name, dtype, width, aligned, ragged)">
<%
    scalar, vector = c.c_type(dtype), c.c_type(dtype, width)
    target = in_place(kernel, "", dtype, width, aligned)
    whole = f"{target} = bits" if target else f"vstore{width}(bits, 0, tensor + offset)"
%>
% if ragged and not kernel.device.is_cpu:
INLINE void ${name}_tail(global ${scalar} *to, ${vector} bits, int count) {
    ${scalar} lanes[${width}];
    vstore${width}(bits, 0, lanes);
    _Pragma("unroll") for (int lane = 0; lane < ${width - 1}; lane++) if (lane < count) to[lane] = lanes[lane];
}
% endif
INLINE void ${name}(global ${scalar} *tensor, index_t offset, ${vector} bits, int count) {
% if builtin := ragged and masked(kernel, "store", dtype, width):
#if HAS_LANE_MASKS
    if (count == ${width}) ${whole};
    else if (count > 0) PREFETCH(tensor + offset), ${builtin}((void *)(size_t)(tensor + offset), as_${c.signed_type(dtype.itemsize, width)}(bits), FIRST_LANES(count));
    return;
#endif
% endif
    if (count == ${width}) ${whole};
% if ragged and kernel.device.is_cpu:
    else if (count > 0) {
        const ${vector} rest${width} = bits;
  % for size in pieces(width):
        if (count & ${size}) ${piece(kernel, "", dtype, size, width)} = rest${2 * size}.lo;
    % if size > 1:
        const ${c.c_type(dtype, size)} rest${size} = count & ${size} ? rest${2 * size}.hi : rest${2 * size}.lo;
    % endif
  % endfor
    }
% elif ragged:
    else ${name}_tail(tensor + offset, bits, count);
% endif
}
</%def>

## Loads the aligned words that hold the lanes, and shifts them into place. Lanes past `count` hold junk.
<%def name="load_by_words(name, dtype, width, aligned, ragged)">
<% size = width * dtype.itemsize; words = f"uint{c.suffix(size // 4)}" %>
INLINE ${c.c_type(dtype, width)} ${name}(global const ${c.c_type(dtype)} *tensor, index_t offset, int count) {
% if aligned:
    return as_${c.c_type(dtype, width)}(count ? *(global const ${words} *)(tensor + offset) : 0);
% else:
    global const uchar *from = (global const uchar *)(tensor + (count ? offset : 0));
    const uint skew = (uint)(size_t)from & ${size - dtype.itemsize};
    global const ${words} *word = (global const ${words} *)(from - skew);
    return as_${c.c_type(dtype, width)}(bytes_from_${size}(word[0], word[skew + count * ${dtype.itemsize} > ${size}], skew));
% endif
}
</%def>

## A float, and with it the rest of its line into NVIDIA's L2 cache, which otherwise fetches 64 bytes at a time.
<%def name="load_with_line(name, dtype, width, aligned, ragged)">
INLINE float ${name}(global const float *tensor, index_t offset, int count) {
    float value = 0;
    __asm__("{ .reg .pred inside; setp.ne.s32 inside, %2, 0; @inside ld.global.L2::128B.f32 %0, [%1]; }"
            : "+f"(value) : "l"((ulong)(tensor + offset)), "r"(count));
    return value;
}
</%def>
