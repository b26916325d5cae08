## What the templates of primitives/sampling/sampler.py share.
<%!
    from dataclasses import replace

    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>
<%namespace file="/common/walk.mako" import="body_visiting"/>

<%def name="src_extent(dim)">\
${kernel.size(f"src_extent{dim}", sampler.extents[dim])}\
</%def>

<%def name="clamped(place, dim)">\
min(max(${place}, (index_t)0), ${src_extent(dim)} - 1)\
</%def>

<%def name="is_inside(place, dim)">\
(uindex_t)(${place}) < (uindex_t)${src_extent(dim)}\
</%def>

## Whether the lanes at `place`, which are `step` apart, lie in src once it is widened by so much.
<%def name="lanes_inside(step, before=0, after=0)">\
<%
    lane, places = c.signed_type(dtype.itemsize), f"{c.lane_numbers(dtype.itemsize, access.width)} * {step}"
    start, stop = f"{-before} - place", f"{capture(src_extent, access.along)} + {after} - place"
%>\
${places} >= (${lane})max(${start}, (index_t)0) && ${places} < (${lane})min(${stop}, (index_t)${access.width * step})\
</%def>

## Defines `load_run`: src at places `step` apart along the lanes. A lane outside its row holds junk.
## Such a lane may come from the next row, so only the ends of the whole tensor take the slow way.
<%def name="define_load_run(step)">\
<%
    src, width, along = kernel.space.tensors["src"], access.width, access.along
    scalar, vector, run = c.c_type(src.dtype), c.c_type(src.dtype, width), replace(source, on_grid=False)
%>\
static __attribute__((noinline, cold)) ${vector} run_at_an_end(global const ${scalar} *src, index_t offset, index_t start, index_t end) {
    ${scalar} lanes[${width}];
    _Pragma("unroll 1") for (int lane = 0; lane < ${width}; lane++) lanes[lane] = src[min(max(offset + lane * ${step}, start), end - 1)];
    return vload${width}(0, lanes);
}

INLINE ${vector} load_run(const args_t *a, point_t at) {
    const index_t offset = ${offset_macro(kernel, "src")}(a, at);
    if (offset >= ${kernel.size("src_start", src.span[0])} && offset + ${step * width} <= ${kernel.size("src_end", src.span[1])}) {
% for n in range(step):
        const ${vector} run${n} = ${run.load_bits("src", kernel.point(**{f"i{along}": n * width}))};
% endfor
        return (${vector})(${", ".join(f"run{lane * step // width}.s{lane * step % width:x}" for lane in range(width))});
    }
    return run_at_an_end(${kernel.buffer("src")}, offset, a->src_start, a->src_end);
}
</%def>

## Defines `load_places`: src at a place for each lane, as `dtype`. The places must span less than `runs` vectors.
<%def name="define_load_places(runs, lowest='places.s0')">\
<%
    stored, width, along = kernel.space.tensors["src"].dtype, access.width, access.along
    vector, indices = c.c_type(dtype, width), c.c_type(kernel.index_dtype, width)
%>\
${define_load_run(1)}
INLINE ${vector} picked(${vector} run, ${indices} places) {
% if not kernel.device.portable:
## LLVM 15 aborts on this permutation of narrower lanes.
<% wide = c.c_type(dtype if dtype.itemsize >= 4 else dtypes.S32, width) %>\
    const ${wide} lanes = convert_${wide}(run);
  % if (kernel.device.masks_lanes or kernel.device.masks_words) and dtype.itemsize <= 4 and width >= 8:
#if ${"HAS_LANE_MASKS" if kernel.device.masks_lanes else "HAS_WORD_MASKS"}
    return convert_${vector}(as_${wide}(__builtin_ia32_permvarsi${32 * width}(as_int${width}(lanes), convert_int${width}(places))));
#endif
  % endif
#ifdef __clang__  // which may make one instruction of this, where PoCL's shuffle goes through memory
    places &= ${width - 1};
    return convert_${vector}((${wide})(${", ".join(f"lanes[places.s{lane:x}]" for lane in range(width))}));
#endif
% endif
    return shuffle(run, convert_u${c.signed_type(dtype.itemsize, width)}(places));
}

INLINE ${vector} load_places(const args_t *a, point_t at, ${indices} places) {
    at.i${along} = ${lowest};
    places -= at.i${along};
    ${vector} lanes = 0;
    _Pragma("unroll") for (int run = 0; run < ${runs}; run++, at.i${along} += ${width}, places -= ${width}) {
        const ${vector} own = picked(${widened(kernel, "load_run(a, at)", stored, dtype, width)}, places);
        lanes = run ? (convert_${c.signed_type(dtype.itemsize, width)}(places >= 0) ? own : lanes) : own;
    }
    return lanes;
}
</%def>

## A function of each lane's coordinate along the lanes.
<%def name="of_each_lane(function, dtype)">\
(${c.c_type(dtype, access.width)})(${", ".join(f"{function}(a, {c.plus(f'at.i{access.along}', lane)})" for lane in range(access.width))})\
</%def>

## The vector at a point, from a function that gives one lane.
<%def name="by_lanes(function, at, more='')">\
(${c.c_type(dtype, access.width)})(${", ".join(f"{function}(a, {kernel.point(at, **{f'i{access.along}': lane})}{more})" for lane in range(access.width))})\
</%def>

## dst = chain(sample) at a work-item's points. All loads come before the first store, which might alias them.
## With a `flag`, `sample` also takes a bool to set, and the flag is written after the stores.
## With `together`, one call of `sample` fills an array with all rows.
<%def name="body_sampling(flag=None, together=False)">\
<% more = ", &is_flagged" if flag else "" %>\
INLINE void visit(const args_t *a, point_t at) {
% if flag:
    bool is_flagged = false;
% endif
% if together:
    ${c.c_type(dtype, access.width)} rows[${len(points)}];
    sample(a, at, rows);
% endif
% for row, point in enumerate(points):
    const point_t at${row} = ${point};
    const ${c.c_type(dtype, access.width)} x${row} = ${f"rows[{row}]" if together else by_lanes("sample", f"at{row}", more) if source.width < access.width else f"sample(a, at{row}{more})"};
  % if epilogue:
    ${epilogue.apply(f"at{row}", widened(kernel, f"x{row}", dtype, epilogue.value_dtype, access.width), f"y{row}")};
  % endif
% endfor
% for row in range(len(points)):
    ${epilogue.store(f"at{row}", f"y{row}") if epilogue else access.store_bits("dst", f"at{row}", f"x{row}")};
% endfor
% if flag:
    if (is_flagged) *${flag} = 1;
% endif
}

${body_visiting(walk)}
</%def>

## Declares `index`, which counts from the start, and `is_inside`. It belongs in the `sample` of `body_checking_indices`.
<%def name="checked_index(name, extent)">\
    const long given = ${source.narrower(1).load(name, "at", dtypes.S64)};
    const ulong index = given < 0 ? given + ${extent} : given;
    const bool is_inside = index < (ulong)${extent};
    *is_bad |= !is_inside;
</%def>

<%def name="body_checking_indices()">\
${body_sampling(kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True))}\
</%def>
