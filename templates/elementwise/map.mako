## dst = chain(src) for one vector, or for a tile of them when some inputs are loaded as columns and turned.
<%! from ocl_dnn.codegen.conversions import widened %>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%
    tensors = kernel.space.tensors
    points = [kernel.point(**{f"i{column.along}": line}) for line in range(column.width)] if column else ["at"]
    lines = {}

    def src_bits(line):
        return lines["src"][line] if "src" in lines else row.load_bits("src", points[line])

    def src(line):
        if "src" not in tensors:
            return f"({epilogue.value_type})({kernel.number('src', first)})"
        if "src" in lines:
            return widened(kernel, src_bits(line), tensors["src"].dtype, first, row.width)
        return row.load("src", points[line], first)
%>\
INLINE void visit(const args_t *a, ${row.position} at) {
% for name in turned:
<%
    scalar, columns = c.c_type(tensors[name].dtype), [f"{name}_column{lane}" for lane in range(row.width)]
    rounds, lines[name] = c.transposed(scalar, columns, column.width, f"{name}_turn")
%>\
  % for lane, variable in enumerate(columns):
    const ${scalar}${column.width} ${variable} = ${column.load_bits(name, kernel.point(**{f"i{row.along}": lane}))};
  % endfor
  % for statement in rounds:
    ${statement}
  % endfor
% endfor
% if epilogue:
  % for line, point in enumerate(points):
    const ${epilogue.value_type} x${line} = ${src(line)};
    ${epilogue.apply(point, f"x{line}", f"y{line}", [lines[name][line] for name in turned if name != "src"])};
  % endfor
  % for line, point in enumerate(points):
    ${epilogue.store(point, f"y{line}")};
  % endfor
% else:
  % for line, point in enumerate(points):
    ${row.store_bits("dst", point, src_bits(line))};
  % endfor
% endif
}

${body_visiting(walk, flat)}
