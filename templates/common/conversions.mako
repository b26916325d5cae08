## One conversion of cl_kernels/conversions.cl, at one width.
<%def name="instance(name, macro, width)">
DEFINE_${macro}(${name}, ${c.suffix(width)})
</%def>
