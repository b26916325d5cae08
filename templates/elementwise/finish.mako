## dst = chain(src) at each of `points`. `held` has, for the inputs that are in registers already, their bits at each.
## All loads come before the first store, which might alias them.
<%! from ocl_dnn.codegen.conversions import widened %>
<%def name="finish(points, held)">\
<%
    tensors = kernel.space.tensors

    def src(line):
        first = epilogue.value_dtype
        if "src" not in tensors:
            return f"({epilogue.value_type})({kernel.number('src', first)})"
        if "src" in held:
            return widened(kernel, held["src"][line], tensors["src"].dtype, first, row.width)
        return row.load("src", points[line], first)
%>\
% for line, point in enumerate(points):
  % if epilogue:
    const ${epilogue.value_type} x${line} = ${src(line)};
    ${epilogue.apply(point, f"x{line}", f"y{line}", [bits[line] for name, bits in held.items() if name != "src"])};
  % else:
    const ${c.c_type(tensors["src"].dtype, row.width)} y${line} = ${held["src"][line] if held else row.load_bits("src", point)};
  % endif
% endfor
% for line, point in enumerate(points):
    ${epilogue.store(point, f"y{line}") if epilogue else row.store_bits("dst", point, f"y{line}")};
% endfor
</%def>
