<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace file="stencil.mako" import="*"/>\
INLINE void visit(const args_t *a, point_t at) {
${loaded("dy", "diff_dst", stencil.mirrored)}\
% if reads_omega:
${loaded("x", "src", stencil.mirrored)}\
${loaded("omega", "workspace", stencil.mirrored)}\
% else:
${loaded("x", "src", stencil.mirrored_windows)}\
${computed("square", "x{} * x{}", stencil.mirrored_windows)}\
${summed("squares", "square", stencil.mirrored_windows, stencil.mirrored)}\
${computed("omega", "lrn_omega(squares{})", stencil.mirrored)}\
% endif
${computed("scale", "lrn_scale(omega{})", stencil.mirrored)}\
${computed("share", "lrn_share(dy{}, x{}, omega{}, scale{})", stencil.mirrored)}\
${summed("shares", "share", stencil.mirrored, stencil.tile, mirrored=True)}\
${computed("dx", "lrn_gradient(dy{}, x{}, scale{}, shares{})", stencil.tile)}\
${finished("dx")}\
}

${body_visiting(walk)}
