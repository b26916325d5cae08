## A work-item takes one vector of dst, or several that lie a work-group apart.
<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace file="finish.mako" import="finish"/>\
<% points = [f"at{turn or ''}" for turn in range(walk.repeats)] %>\
INLINE void visit(const args_t *a, ${", ".join(f"{row.position} {point}" for point in points)}) {
${finish(points, {})}\
}

${body_visiting(walk, flat=row.position != "point_t")}
