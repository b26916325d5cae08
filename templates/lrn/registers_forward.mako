<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace file="stencil.mako" import="*"/>\
INLINE void visit(const args_t *a, point_t at) {
${loaded("x", "src", stencil.window)}\
${computed("square", "x{} * x{}", stencil.window)}\
${summed("squares", "square", stencil.window, stencil.tile)}\
${computed("omega", "lrn_omega(squares{})", stencil.tile)}\
${computed("y", "x{} * lrn_scale(omega{})", stencil.tile)}\
${finished("y")}\
% if "workspace" in kernel.space.tensors:
${stored("omega", "workspace")}\
% endif
}

${body_visiting(walk)}
