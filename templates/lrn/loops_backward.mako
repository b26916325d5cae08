<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace name="window" file="window.mako"/>\
<%def name="operands(at)">\
const reals dy = ${access.load("diff_dst", at, real)}, x = ${access.load("src", at, real)}, omega = ${access.load("workspace", at, real)};\
</%def>\
INLINE void visit(const args_t *a, point_t at) {
    reals shares = 0;
<%window:each_neighbour before="LOCAL_SIZE / 2" after="(LOCAL_SIZE - 1) / 2">
        ${operands("near")}
        shares += lrn_share(dy, x, omega, lrn_scale(omega));
</%window:each_neighbour>\
    ${operands("at")}
    const reals dx = lrn_gradient(dy, x, lrn_scale(omega), shares);
    ${epilogue.apply("at", "dx", "result")};
    ${epilogue.store("at", "result")};
}

${body_visiting(walk)}
