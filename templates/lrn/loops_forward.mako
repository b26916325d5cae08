<%namespace file="/common/walk.mako" import="body_visiting"/>\
<%namespace name="window" file="window.mako"/>\
INLINE void visit(const args_t *a, point_t at) {
    reals squares = 0;
<%window:each_neighbour before="(LOCAL_SIZE - 1) / 2" after="LOCAL_SIZE / 2">
        const reals x = ${access.load("src", "near", real)};
        squares += x * x;
</%window:each_neighbour>\
    const reals omega = lrn_omega(squares);
    const reals y = ${"omega" if only_omega else f"{access.load('src', 'at', real)} * lrn_scale(omega)"};
    ${epilogue.apply("at", "y", "result")};
    ${epilogue.store("at", "result")};
% if "workspace" in kernel.space.tensors:
    ${access.store("workspace", "at", "omega", real)};
% endif
}

${body_visiting(walk)}
