<%!
    from ocl_dnn.core import dtypes
    from ocl_dnn.core.desc import dense_desc
    from ocl_dnn.core.plan import BAD_INDEX
%>\
<%namespace file="sampler.mako" import="body_sampling, src_extent"/>\
<% (dim,) = sampler.extents %>\
INLINE ${c.c_type(dtype, source.width)} sample(const args_t *a, point_t at, bool *is_bad) {
    const long given = ${source.narrower(1).load("indices", "at", dtypes.S64)};
    const ulong index = given < 0 ? given + ${src_extent(dim)} : given;
    const bool is_inside = index < (ulong)${src_extent(dim)};
    *is_bad |= !is_inside;
    at.i${dim} = is_inside ? (index_t)index : 0;
    return ${source.load_bits("src", "at")};
}

${body_sampling(kernel.buffer(BAD_INDEX, dense_desc((), dtypes.S32), written=True))}
