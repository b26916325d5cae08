## One conversion of cl_kernels/conversions.cl, at one width.
<%def name="instance(name, macro, width)">
<%
    source, target = {"FLOAT_FROM_F16": ("ushort", "float"), "F16_FROM_FLOAT": ("float", "ushort")}.get(macro, ("", ""))
    head = f"INLINE {target}{c.suffix(width)} {name}({source}{c.suffix(width)} x)"
%>
% if source and kernel.device.is_cpu and width < 4:
// PoCL has instructions for this only from four lanes on.
DEFINE_${macro}(${name}_of_four, 4)
${head} { return ${c.lanes_of(f"{name}_of_four(({source}4)({', '.join(['x'] * (4 // width))}))", 4, 0, width)}; }
% elif source and kernel.device.masks_lanes and width == 16:
#if HAS_LANE_MASKS
  % if target == "float":
// Without exceptions (8), or LLVM would move comparisons to before the widening, and take them apart there.
${head} { return __builtin_ia32_vcvtph2ps512_mask(as_short16(x), (float16)0, 0xFFFF, 8); }
  % else:
${head} { return as_ushort16(__builtin_ia32_vcvtps2ph512_mask(x, 0, (short16)0, 0xFFFF)); }
  % endif
#else
DEFINE_${macro}(${name}, 16)
#endif
% else:
DEFINE_${macro}(${name}, ${c.suffix(width)})
% endif
</%def>
