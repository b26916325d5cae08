## src holds the updates, and dst the values that they apply to.
<%!
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<% dtype, update = problem.chain.first.dtype, source.load("src", "from", problem.chain.first.dtype) %>\
INLINE void visit(const args_t *a, point_t at) {
    const long extent = ${kernel.extent(dim)};
    for (point_t from = at; from.i${dim} < ${length}; from.i${dim}++) {
        const long given = ${kernel.buffer("indices", problem.indices)}[from.i${dim} * ${kernel.size("index_stride", problem.indices.strides[0])}];
        if (given < -extent || given >= extent) {
            *${kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True)} = 1;
            continue;
        }
        at.i${dim} = given < 0 ? given + extent : given;
        const ${c.c_type(dtype, access.width)} value = ${fold.of(kernel, access.load("dst", "at", dtype), update) if fold else update};
        ${access.store("dst", "at", "value", dtype)};
    }
}

${body_visiting(walk)}
