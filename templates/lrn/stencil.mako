## Unrolled vectors over a region of a stencil. Each is named by its offset: x_m2 lies two steps before the tile.
<%!
    from dataclasses import replace

    def named(name, offset):
        return "_".join([name, *(str(step).replace("-", "m") for step in offset)])

    def point_at(kernel, stencil, offset):
        return kernel.point(**{f"i{side.dim}": side.step * step for side, step in zip(stencil.sides, offset)})
%>

<%def name="loaded(name, tensor, region)">\
% for offset in stencil.offsets(region):
<%
    unsure = access.unsure | {side.dim for side, step in zip(stencil.sides, offset) if not 0 <= step < side.tile}
    load = replace(access, unsure=unsure, zero_outside=bool(stencil.sides)).load(tensor, point_at(kernel, stencil, offset), real)
%>\
    const reals ${named(name, offset)} = ${load};
% endfor
</%def>

## `formula` has {} wherever a vector's name takes the offset.
<%def name="computed(name, formula, region)">\
% for offset in stencil.offsets(region):
    const reals ${named(name, offset)} = ${formula.replace("{}", named("", offset))};
% endfor
</%def>

## The window's sum of `terms`, known over `known`, for each vector of `region`: innermost side first.
<%def name="summed(name, terms, known, region, mirrored=False)">\
% if not stencil.sides:
    const reals ${name} = ${terms};
% endif
% for place, side in reversed(list(enumerate(stencil.sides))):
<%
    before, after = (side.after, side.before) if mirrored else (side.before, side.after)
    source, target = terms if place == len(stencil.sides) - 1 else f"{name}{place + 1}", f"{name}{place or ''}"

    def vector(offset, step):
        # A vector that is not known only reaches lanes that no result uses.
        return named(source, (*offset[:place], step, *offset[place + 1:])) if step in known[place] else "((reals)0)"

    def term(offset, distance):
        steps, shift = divmod(distance, side.step)
        low = offset[place] + steps
        return c.window(c.c_type(real), side.step, vector(offset, low), vector(offset, low + 1), shift)
%>\
  % for offset in stencil.offsets(known[:place] + region[place:]):
    const reals ${named(target, offset)} = ${" + ".join(term(offset, distance) for distance in range(-before, after + 1))};
  % endfor
% endfor
</%def>

<%def name="finished(name)">\
% for offset in stencil.offsets(stencil.tile):
    ${epilogue.apply(point_at(kernel, stencil, offset), named(name, offset), named("result", offset))};
% endfor
% for offset in stencil.offsets(stencil.tile):
    ${epilogue.store(point_at(kernel, stencil, offset), named("result", offset))};
% endfor
</%def>

<%def name="stored(name, tensor)">\
% for offset in stencil.offsets(stencil.tile):
    ${access.store(tensor, point_at(kernel, stencil, offset), named(name, offset), real)};
% endfor
</%def>
