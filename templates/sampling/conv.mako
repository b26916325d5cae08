## A convolution as loops over its taps, for groups too narrow to be matrices. A work-item's rows share their loads.
<%!
    from ocl_dnn.codegen.conversions import widened
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import NumberDesc
%>\
<%namespace file="sampler.mako" import="body_sampling, define_load_run, is_inside, lanes_inside"/>\
<%
    along, width, stored = access.along, access.width, kernel.space.tensors["src"].dtype
    vector, bits = c.c_type(dtype, width), c.c_type(stored, width)
    sums = vector if dtypes.is_float(dtype) else f"u{vector}"
    in_lanes = along if sampler.lanes_are_mapped else None
    loops = [dim for dim in slides if dim != shared]

    # Along `shared`, by each place's distance from the first row's first: the rows and taps that read it.
    readers = {}
    for row in range(len(points)):
        for tap in range(slides[shared].size if shared in slides else 1):
            distance = row * slides[shared].stride + tap * slides[shared].dilation if shared in slides else row
            readers.setdefault(distance, []).append((row, tap))

    def leaves(dim):
        """Rows past dst's end are worked out too."""
        results = kernel.space.extents[dim] + (-kernel.space.extents[dim] % len(points) if dim == shared else 0)
        return slides[dim].leaves(sampler.extents[dim], results)

    def first_place(dim):
        return c.plus(c.times(f"at.i{dim}", slides[dim].stride), -slides[dim].before)

    def less_zero(name, values):
        if name not in operands:
            return f"as_{sums}({values})"
        if isinstance(operands[name], NumberDesc):
            zero = f"({vector})({kernel.number(name, dtype if dtypes.is_float(dtype) else dtypes.S64)})"
        else:
            zero = access.load(name, "at", dtype)
        return f"as_{sums}({values}) - as_{sums}({zero})"

    def weights(at):
        if along in slides:
            return f"({vector})({source.narrower(1).load('weights', at, dtype)})"
        return source.load("weights", at, dtype)
%>\
% if in_lanes is not None:
${define_load_run(slides[along].stride)}
% endif
INLINE void sample(const args_t *a, point_t at, ${vector} *rows) {
    ${sums} sums[${len(points)}] = {0};
    point_t from = at, tap = at;
% for dim in loops:
  % if dim in unrolled:
#pragma unroll
    for (tap.i${dim} = 0; tap.i${dim} < ${slides[dim].size}; tap.i${dim}++)
  % else:
    for (tap.i${dim} = 0; tap.i${dim} < ${kernel.size(f"taps{dim}", slides[dim].size)}; tap.i${dim}++)
  % endif
% endfor
    {
        bool inside = true;
% for dim in loops:
        from.i${dim} = ${f"tap.i{dim}" if dim == channel else f"{first_place(dim)} + {c.times(f'tap.i{dim}', slides[dim].dilation)}"};
  % if dim not in (channel, in_lanes) and leaves(dim):
        inside &= ${is_inside(f"from.i{dim}", dim)};
  % endif
% endfor
% for distance in readers:
  % if shared in slides:
        from.i${shared} = ${c.plus(first_place(shared), distance)};
  % endif
        const bool inside${distance} = inside${f" & ({capture(is_inside, f'from.i{shared}', shared)})" if shared in slides and leaves(shared) else ""};
        const ${bits} bits${distance} = inside${distance} ? ${"load_run(a, from)" if in_lanes is not None else source.load_bits("src", "from")} : (${bits})0;
% endfor
% for place in range(slides[shared].size if shared in slides else 1):
  % if shared in slides:
        tap.i${shared} = ${place};
  % endif
        const ${sums} weights${place} = ${less_zero("weights_zero_point", weights("tap"))};
% endfor
% if in_lanes is not None:
        const index_t place = from.i${along};
% endif
% for distance, pairs in readers.items():
        ${sums} x${distance} = ${less_zero("src_zero_point", widened(kernel, f"bits{distance}", stored, dtype, width))};
  % if "src_zero_point" in operands:
        x${distance} = inside${distance} ? x${distance} : (${sums})0;
  % endif
  % if in_lanes is not None and leaves(along):
        x${distance} = ${lanes_inside(slides[along].stride)} ? x${distance} : (${sums})0;
  % endif
  % for row, place in pairs:
        sums[${row}] += x${distance} * weights${place};
  % endfor
% endfor
    }
% for row in range(len(points)):
    rows[${row}] = as_${vector}(sums[${row}]);
% endfor
}

${body_sampling(together=True)}
