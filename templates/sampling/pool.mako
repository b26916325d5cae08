## window<n> folds the taps along the n innermost mapped dims, so that a work-item's rows can share the folds.
<%!
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.codegen.syntax import literal
    from ocl_dnn.core import dtypes
%>\
<%namespace file="sampler.mako" import="body_sampling, clamped, define_load_run, lanes_inside, src_extent"/>\
<%
    along, width, stored = access.along, access.width, problem.src.dtype
    unroll = '_Pragma("unroll") ' if unrolled else ""
    in_lanes = {along} if sampler.lanes_are_mapped else set()
    empty = fold.empty
    if problem.alg == "max" and not dtypes.is_float(stored):
        empty = f"({fold.type})({literal(dtypes.integer_range(stored)[0], dtype)})"

    def can_leave(dim):
        return slides[dim].leaves(sampler.extents[dim], kernel.space.extents[dim])

    def place(dim):
        slide = slides[dim]
        return f"{c.plus(c.times(f'at.i{dim}', slide.stride), -slide.before)} + {c.times('tap', slide.dilation)}"
%>\
## Whether a tap's place lies in src, widened by so much: one truth, or one per lane.
<%def name="holds(dim, in_lanes, before=0, after=0)">\
% if dim in in_lanes:
${lanes_inside(slides[dim].stride, before, after)}\
% else:
(uindex_t)(${c.plus("place", before)}) < (uindex_t)(${c.plus(capture(src_extent, dim), before + after)})\
% endif
</%def>\
% if in_lanes:
${define_load_run(slides[along].stride)}
% endif
INLINE ${fold.type} window0(const args_t *a, point_t at) {
    return ${widened(kernel, "load_run(a, at)", stored, dtype, width) if in_lanes else source.load("src", "at", dtype)};
}

% for level, dim in enumerate(reversed(slides)):
## A maximum does not mind the nearest place inside, which without dilation is in the window too.
<% masks = can_leave(dim) and (problem.alg != "max" or slides[dim].dilation > 1 or dim in in_lanes) %>\
INLINE ${fold.type} window${level + 1}(const args_t *a, point_t at) {
    ${fold.type} total;
    point_t from = at;
    ${unroll}for (index_t tap = 0; tap < ${slides[dim].size}; tap++) {
        const index_t place = ${place(dim)};
        from.i${dim} = ${"place" if dim in in_lanes else clamped("place", dim)};
        ${fold.type} x = window${level}(a, from);
  % if masks:
        x = ${holds(dim, in_lanes)} ? x : ${empty};
  % endif
        total = tap ? ${fold.of(kernel, "total", "x")} : x;
    }
    return total;
}

% endfor
INLINE ${fold.type} sample(const args_t *a, point_t at) {
% if problem.alg == "max":
    return window${len(slides)}(a, at);
% else:
<% counter = fold.type if in_lanes else c.c_type(dtype) %>\
    ${counter} taps = 1;
  % for dim, slide in slides.items():
    % if can_leave(dim):
    ${counter} taps${dim} = 0;
    ${unroll}for (index_t tap = 0; tap < ${slide.size}; tap++) {
        const index_t place = ${place(dim)};
        taps${dim} += ${holds(dim, in_lanes, *(slide.before, slide.after) * problem.count_include_pad)} ? (${counter})1 : (${counter})0;
    }
    % endif
    taps *= ${f"taps{dim}" if can_leave(dim) else slide.size};
  % endfor
    return window${len(slides)}(a, at) * (1 / taps);
% endif
}

${body_sampling()}
