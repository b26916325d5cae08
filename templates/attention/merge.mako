## Joins the summaries that the splits left of a row.
<%!
    from ocl_dnn.codegen.access import Access
    from ocl_dnn.primitives.attention.grid import COLUMN, SPLIT
%>
<%namespace name="skeleton" file="skeleton.mako"/>
<%namespace file="/common/walk.mako" import="body_visiting"/>
<% access, real = Access(kernel, COLUMN, lanes), problem.chain.real %>\
${skeleton.head(lanes)}
${skeleton.emit(lanes, lanes, False)}
INLINE void visit(const args_t *a, point_t at) {
    reals peak = NO_PEAK, total = 0, sums = 0;
#pragma unroll 8
    for (point_t part = at; part.SPLIT < ${kernel.extent(SPLIT)}; part.SPLIT++) {
        const reals own_peak = ${access.load("peaks", "part", real)}, raised = fmax(peak, own_peak);
        const reals kept = weight(peak, raised), share = weight(own_peak, raised);
        total = total * kept + share * ${access.load("totals", "part", real)};
        sums = sums * kept + share * ${access.load("partials", "part", real)};
        peak = raised;
    }
    emit(a, at, peak.s0, total.s0, sums);
}

${body_visiting(walk)}
