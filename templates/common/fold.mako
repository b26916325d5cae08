## The functions of codegen/fold.py.

<%def name="pair(name, fold, is_float)">
INLINE ${fold.type} ${name}(${fold.type} x, ${fold.type} y) {
% if fold.operation == "peak":
    return ${"x > y ? x : y" if kernel.device.is_cpu else "fmax(x, y)"};
% elif fold.operation in ("min", "max") and is_float and kernel.device.is_cpu:
    // One instruction, which keeps only y's NaN.
    const ${fold.type} extreme = x ${"<" if fold.operation == "min" else ">"} y ? x : y;
    return x == x ? extreme : (${fold.type})NAN;
% elif fold.operation in ("min", "max") and kernel.real == (fold.dtype, fold.width):
    return ${fold.operation}_real(x, y);
% elif fold.operation in ("min", "max"):
    return x ${"<" if fold.operation == "min" else ">"} y${" || x != x" if is_float else ""} ? x : y;
% elif is_float:
    return x ${"+" if fold.operation == "add" else "*"} y;
% else:
    ## Only unsigned integers are sure to wrap.
    return as_${fold.type}(as_u${fold.type}(x) ${"+" if fold.operation == "add" else "*"} as_u${fold.type}(y));
% endif
}
</%def>

<%def name="lanes(name, fold)">
INLINE ${fold.type} ${name}(${fold.type} x) {
% for bit in reversed(range(fold.width.bit_length() - 1)):
    x = ${fold.of(kernel, "x", "x.s" + "".join(f"{lane ^ 1 << bit:x}" for lane in range(fold.width)))};
% endfor
    return (${fold.type})(x.s0);
}
</%def>
