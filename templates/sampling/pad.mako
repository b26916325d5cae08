<%!
    from ocl_dnn.codegen.conversions import narrowed
    from ocl_dnn.codegen.fold import Fold
    from ocl_dnn.core import dtypes
%>\
<%namespace file="sampler.mako" import="body_sampling, by_lanes, clamped, define_load_places, define_load_run, is_inside, src_extent"/>\
<%
    along, width, mode = access.along, access.width, problem.mode
    vector, reads = c.c_type(dtype, width), problem.src.size > 0
    filler = "0"
    if problem.value:
        is_real = dtypes.is_float(dtype) or dtypes.is_float(problem.value.dtype)
        given = dtypes.float_for(dtype) if is_real else dtypes.S64
        filler = narrowed(kernel, kernel.number("value", given), given, dtype, 1)
    piece = source.narrower(1) if sampler.lanes_are_mapped else source
%>\
## Moves `at` from dst's coordinates into src along these dims. For a constant, `inside` is whether it lay there.
<%def name="move(dims)">\
    bool inside = true;
% for dim in dims:
  % if problem.mode in ("constant", "edge"):
    at.i${dim} -= ${kernel.size(f"before{dim}", befores[dim])};
    % if problem.mode == "constant":
    inside &= ${is_inside(f"at.i{dim}", dim)};
    % endif
    at.i${dim} = ${clamped(f"at.i{dim}", dim)};
  % else:
<%
    extent = sampler.extents[dim]
    length = extent if problem.mode == "wrap" else max(1, 2 * extent - 2)
    period = kernel.size(f"period{dim}", length)
%>\
    at.i${dim} += ${kernel.size(f"phase{dim}", -befores[dim] % length)};
    at.i${dim} -= ${kernel.quotient(f"at.i{dim}", f"period{dim}", length)} * ${period};
    % if problem.mode == "reflect":
    at.i${dim} = min(at.i${dim}, ${period} - at.i${dim});
    % endif
  % endif
% endfor
</%def>\
INLINE ${c.c_type(dtype, piece.width)} ${"sample_lane" if sampler.lanes_are_mapped else "sample"}(const args_t *a, point_t at) {
${move(befores)}\
    const ${c.c_type(dtype, piece.width)} filler = ${filler}, bits = ${piece.load_bits("src", "at") if reads else "filler"};
    return inside ? bits : filler;
}

% if sampler.lanes_are_mapped:
<%
    has_runs, index = sampler.has_runs and reads, kernel.index_dtype
    # Then the places of neighbouring lanes differ by one at most, and need no division.
    widest = max(befores[along], kernel.space.extents[along] - sampler.extents[along] - befores[along])
    picks_lanes = has_runs and (mode == "edge" or (mode == "reflect" and widest < sampler.extents[along]))
%>\
${define_load_places(1, Fold("min", index, width).of_lanes(kernel, "places") + ".s0") if picks_lanes else define_load_run(1) if has_runs else ""}
INLINE ${vector} sample(const args_t *a, point_t at) {
  % if has_runs:
    const index_t first = at.i${along} - ${kernel.size(f"before{along}", befores[along])};
    const int start = min(max(-first, (index_t)0), (index_t)${width}), stop = max(min(${src_extent(along)} - first, (index_t)${width}), (index_t)0);
    if (${"true" if mode == "constant" else f"start == 0 && stop == {width}"}) {
${move([dim for dim in befores if dim != along])}\
        at.i${along} = first;
<% lanes, lane = c.lane_numbers(dtype.itemsize, width), c.signed_type(dtype.itemsize) %>\
        const ${vector} filler = ${filler};
        if (!inside) return filler;
        return ${lanes} >= (${lane})start && ${lanes} < (${lane})stop ? load_run(a, at) : filler;
    }
  % endif
  % if picks_lanes:
${move([dim for dim in befores if dim != along])}\
    const ${c.c_type(index, width)} last = ${src_extent(along)} - 1, zero = 0, places = first + ${c.lane_numbers(index.itemsize, width)};
    return load_places(a, at, max(min(${"max(places, -places), 2 * last - places" if mode == "reflect" else "places, last"}), zero));
  % else:
    return ${by_lanes("sample_lane", "at")};
  % endif
}

% endif
${body_sampling()}
