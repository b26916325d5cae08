## Each part that reaches into a vector of dst fills it from its own start on. Its padding is loaded too.
<%namespace file="sampler.mako" import="body_sampling"/>\
<%
    (dim,), width = sampler.extents, access.width
    vector, lane = c.c_type(dtype, width), c.signed_type(dtype.itemsize)
    assert dim == access.along or width == 1
%>\
INLINE ${vector} sample(const args_t *a, point_t at) {
    const index_t place = at.i${dim};
    ${vector} bits = 0;
% for name, (first, end) in spans.items():
<% start, stop, early = kernel.size(f"{name}_first", first), kernel.size(f"{name}_stop", end), -first % width %>\
    if (place + ${width} > ${start} && place < ${stop}) {
        at.i${dim} = ${c.plus(f"place - {start}", -early)};
        const ${vector} low = at.i${dim} >= 0 ? ${source.load_bits(name, "at")} : (${vector})0;
  % if early:
        at.i${dim} += ${width};
        const ${vector} high = at.i${dim} < ${stop} - ${start} ? ${source.load_bits(name, "at")} : (${vector})0;
        const ${lane} taken = max(${start} - place, (index_t)0);
        bits = ${c.lane_numbers(dtype.itemsize, width)} < taken ? bits : ${c.window(c.c_type(dtype), width, "low", "high", early)};
  % else:
        bits = low;
  % endif
    }
% endfor
    return bits;
}

${body_sampling()}
