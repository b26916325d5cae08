<%namespace file="sampler.mako" import="body_sampling"/>\
<%
    def parameter(name):
        return source.load(name, "at", dtype) if name in kernel.space.tensors else kernel.number(name, dtype)
%>\
INLINE ${c.c_type(dtype, source.width)} sample(const args_t *a, point_t at) {
    const ${c.c_type(dtype, source.width)} factor = rsqrt(${parameter("var")} + ${c.literal(problem.eps, dtype)})${f" * {parameter('scale')}" if problem.scale else ""};
    return (${parameter("src")} - ${parameter("mean")}) * factor;
}

${body_sampling()}
