## Loaders for an operand whose lines are patches of an image; see primitives/matmul/pixels.py.
## An element is a patch plus a tap. The first follows from the line alone, and the second from the depth.
<%!
    from ocl_dnn.codegen.access import Access, offset_macro
    from ocl_dnn.codegen.conversions import widened
%>
<%namespace name="matrix" file="matrix.mako"/>

<%def name="spots(side)">\
<%
    patches, pointer = side.patches, f"global const {c.c_type(side.dtype)} *"
    sweeps = list(enumerate(patches.sweeps))[::-1]
    checked = [dim for dim, sweep in sweeps if sweep.leaves]
    tapped = [(dim, sweep) for dim, sweep in sweeps if sweep.slide.size > 1]
    inside = [f"patch.place{dim} + tap.place{dim} < {kernel.size(f'image_extent{dim}', patches.sweeps[dim].extent)}" for dim in checked]

    def stride(dim):
        return kernel.size(f"image_stride{dim}", patches.sweeps[dim].stride)
%>\
## Splits the lowest digit off `rest`.
<%def name="digit(name, count)">\
    above = ${kernel.quotient("rest", name, count)};
    digit = rest - above * ${kernel.size(name, count)};
    rest = above;
</%def>\
// Unsigned, so that places in the padding may wrap. A tap's `count` is how many of its channels exist.
typedef struct { uindex_t ${", ".join(["offset", *(f"place{dim}" for dim in checked)])}; int count; } spot_t;

// Lines past the end repeat the last one.
INLINE spot_t patch_at(const args_t *a, point_t corner, index_t line) {
    const point_t at = ${matrix.element(side, "0", "0")};
    spot_t patch = {${offset_macro(kernel, side.name)}(a, at)};
    uindex_t rest = min(line, ${kernel.extent(side.line)} - 1), above, digit, place;
% for dim, sweep in sweeps:
${digit(f"results{dim}", sweep.results)}\
    place = digit * ${kernel.size(f"step{dim}", sweep.slide.stride)} - ${kernel.size(f"before{dim}", sweep.slide.before)};
  % if sweep.drift:
    place += corner.i${kernel.space.dim_of(patches.phase_dims[dim])} * ${kernel.size(f"drift{dim}", sweep.drift)};
  % endif
    patch.offset += place * ${stride(dim)};
  % if dim in checked:
    patch.place${dim} = settled(place);
  % endif
% endfor
    patch.offset = settled(patch.offset + rest * ${kernel.size("image_stride", patches.image_stride)});
    return patch;
}

INLINE spot_t tap_at(const args_t *a, index_t depth, int most) {
    uindex_t rest = depth, above, digit, place;
${digit("pitch", patches.pitch)}\
    spot_t tap = {digit};
    tap.count = depth < ${kernel.extent(gemm.depth)} ? clamp(${kernel.size("channels", patches.channels)} - (index_t)digit, (index_t)0, (index_t)most) : 0;
% for dim, sweep in tapped:
  % if dim == tapped[-1][0]:
    digit = rest;
  % else:
${digit(f"taps{dim}", sweep.slide.size)}\
  % endif
    place = digit * ${kernel.size(f"dilation{dim}", sweep.slide.dilation)};
    tap.offset += place * ${stride(dim)};
  % if dim in checked:
    tap.place${dim} = settled(place);
  % endif
% endfor
    tap.offset = settled(tap.offset);
    return tap;
}

INLINE bool is_in_image(const args_t *a, spot_t patch, spot_t tap) { return ${" & ".join(f"({test})" for test in inside) or "true"}; }

INLINE ${pointer}spot_address(const args_t *a, spot_t patch, spot_t tap) {
    ${pointer}address = ${kernel.buffer(side.name)} + (index_t)(patch.offset + tap.offset);
    return ${f"is_in_image(a, patch, tap) ? address : {kernel.buffer('filler', patches.filler)}" if patches.filler else "address"};
}

INLINE bool is_read(const args_t *a, spot_t patch, spot_t tap) {
    return ${"tap.count > 0" if patches.filler else "(tap.count > 0) & is_in_image(a, patch, tap)"};
}
</%def>

<%def name="values(side, width)">\
<%
    sums, bits, size = gemm.sum_type(width), c.c_type(side.dtype, width), gemm.accumulator.itemsize
    shifted = f"{side.name}_zero_point" in gemm.operands
%>\
${spots(side)}
INLINE ${sums} load_${side.name}(const args_t *a, point_t corner, index_t line, index_t depth) {
    const spot_t patch = patch_at(a, corner, line), tap = tap_at(a, depth, ${width});
    const ${c.signed_type(size)} count = is_read(a, patch, tap) ? tap.count : 0;
    const ${bits} bits = is_read(a, patch, tap) ? *(global const ${bits} *)spot_address(a, patch, tap) : (${bits})0;
    const ${sums} values = as_${sums}(${widened(kernel, "bits", side.dtype, gemm.accumulator, width)});
% if shifted:
    const point_t at = corner;
    return ${c.lane_numbers(size, width)} < count ? values - ${matrix.zero_point(side.name, Access(kernel, gemm.depth, width))} : (${sums})0;
% elif side.patches.channels % width:
    return ${c.lane_numbers(size, width)} < count ? values : (${sums})0;
% else:
    return values;
% endif
}
</%def>

## For a CPU: `spot_address` for up to eight rows from a corner on, in the lanes of vectors.
<%def name="addresses(side, rows)">\
<%
    sweeps, places = side.patches.sweeps, c.c_type(kernel.unsigned_dtype, 8)
    checked = [dim for dim, sweep in enumerate(sweeps) if sweep.leaves]

    def of_rows(field):
        return f"({places})({', '.join(f'patch{min(i, rows - 1)}.{field}' for i in range(8))})"
%>\
${spots(side)}
typedef ulong8 addresses_t;
typedef struct { ${places} ${", ".join(["offset", *(f"place{dim}" for dim in checked)])}; } patches_t;

INLINE patches_t patches_at(const args_t *a, point_t corner) {
% for i in range(rows):
    const spot_t patch${i} = patch_at(a, corner, corner.ROW + ${i});
% endfor
    const patches_t patches = {${", ".join(map(of_rows, ["offset", *(f"place{dim}" for dim in checked)]))}};
    return patches;
}

INLINE addresses_t spot_addresses(const args_t *a, patches_t patches, spot_t tap) {
    const long8 offsets = convert_long8(as_${c.c_type(kernel.index_dtype, 8)}(patches.offset + tap.offset));
    const addresses_t addresses = (ulong)(size_t)${kernel.buffer(side.name)} + as_ulong8(offsets) * ${side.dtype.itemsize};
% if checked:
<% inside = (f"patches.place{dim} + tap.place{dim} < (uindex_t){kernel.size(f'image_extent{dim}', sweeps[dim].extent)}" for dim in checked) %>\
    return convert_long8(${" && ".join(inside)}) ? addresses : (ulong8)((size_t)${kernel.buffer("filler", side.patches.filler)});
% else:
    return addresses;
% endif
}
</%def>

<%def name="chunks(side)">\
<%
    # Taps shorter than a cache line share it with their neighbours, so they gain from the first-level cache.
    if side.patches.pitch * side.dtype.itemsize < 128 and side.patches.products > side.patches.channels:
        kernel.defines["COPY_ASYNC"] = '"cp.async.ca.shared.global"'
%>\
${spots(side)}
INLINE void copy_chunk(const args_t *a, spot_t patch, spot_t tap, copies_t *copies, local uchar *scratch, uint offset) {
% if side.patches.channels == side.patches.pitch:
    copy_async_if(copies, scratch, offset, spot_address(a, patch, tap), is_read(a, patch, tap));
% else:
    copy_async(copies, scratch, offset, spot_address(a, patch, tap), is_read(a, patch, tap) ? tap.count * ${side.dtype.itemsize} : 0);
% endif
}

INLINE void start_${side.name}(const args_t *a, point_t corner, index_t line, index_t depth, bool is_inside,
                      copies_t *copies, local uchar *scratch, uint offset, uint4 *held) {
    copy_chunk(a, patch_at(a, corner, line), tap_at(a, depth, ${16 // side.dtype.itemsize}), copies, scratch, offset);
}

INLINE void settle_${side.name}(local uchar *scratch, uint offset, const uint4 *held) {}
</%def>
