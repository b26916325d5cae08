## A vector is scanned in its registers, and folded onto the carries from those before it.
<%!
    from ocl_dnn.codegen.chain import Epilogue
    from ocl_dnn.codegen.conversions import widened
%>\
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%
    width, epilogue, lane = access.width, Epilogue(access, problem.chain), c.signed_type(fold.dtype.itemsize)

    def delayed(by):
        """x, with each lane that much later in the scan."""
        pair = ("x", "empty", by) if problem.reverse else ("empty", "x", width - by)
        return c.window(c.c_type(fold.dtype), width, *pair)
%>\
INLINE void visit(const args_t *a, point_t at) {
    const index_t vectors = (${length} + ${width - 1}) / ${width};
    const ${fold.type} empty = ${fold.empty};
    // Two carries keep the chains of roundings short.
    ${fold.type} near = empty, far = empty;
    for (index_t done = 0; done < vectors; done++) {
        at.i${dim} = ${"(vectors - 1 - done)" if problem.reverse else "done"} * ${width};
        const ${lane} count = min(${length} - at.i${dim}, (index_t)${width});
        ${fold.type} x = ${c.lane_numbers(fold.dtype.itemsize, width)} < count ? ${source.load("src", "at", fold.dtype)} : empty;
% for bit in range(width.bit_length() - 1):
        x = ${fold.of(kernel, delayed(1 << bit), "x")};
% endfor
        const ${fold.type} total = ${fold.of(kernel, "far", fold.of(kernel, "near", delayed(1) if problem.exclusive else "x"))};
        ${epilogue.apply("at", widened(kernel, "total", fold.dtype, epilogue.value_dtype, width), "result")};
        ${epilogue.store("at", "result")};
        near = ${fold.of(kernel, "near", f"({fold.type})({c.lanes_of('x', width, 0 if problem.reverse else width - 1, 1)})")};
        if (done % 32 == 31) far = ${fold.of(kernel, "far", "near")}, near = empty;
    }
}

${body_visiting(walk)}
