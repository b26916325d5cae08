## Making a summary: of a step's vectors, of a vector's lanes, and of a team.
<%!
    from ocl_dnn.codegen.access import offset_macro
    from ocl_dnn.codegen.walk import WARP, locator
    from ocl_dnn.primitives.reduction.task import PLACE

    MAX_READS = 8  # of local memory between two barriers
%>

<%def name="summary_type()">\
typedef struct {
% for field, fold in folds.items():
    ${fold.type} ${field};
% endfor
} summary_t;
</%def>

## An expression for the point of a row's vector, of those that `axes` visit.
<%def name="point_in_row(axes, vector, suffix)">\
${kernel.function("moved", "reduction/summary.mako", "moved")}(row, ${locator(kernel, axes, suffix)}(a, ${vector}))\
</%def>

<%def name="moved(name)">
INLINE point_t ${name}(point_t at, point_t by) {
    return ${kernel.point(**{f"i{dim}": f"by.i{dim}" for dim in range(kernel.space.rank)})};
}
</%def>

## Declares at<n>, is_real<n> and x<n> for a member's vectors in one step, from the row's vector `first` on.
## Past the row's end the last vector is read again, so that no branch keeps the loads from overlapping.
<%def name="load_step(first)">\
<% axis = teams.row_axes[0] %>\
% for n in range(teams.depth):
<% vector = c.plus(first, n * teams.size) %>\
  % if n >= sure_depth:
<% last = kernel.size("last_vector", teams.vectors - 1) %>\
    const bool is_real${n} = ${vector} <= ${last};
    const point_t at${n} = ${point_in_row(teams.row_axes, f"min({vector}, {last})", "_in_row")};
  % elif n and len(teams.row_axes) == 1:
    const point_t at${n} = ${kernel.point("at0", **{f"i{axis.dim}": n * teams.size * axis.step})};
  % else:
    const point_t at${n} = ${point_in_row(teams.row_axes, vector, "_in_row")};
  % endif
% endfor
% for n in range(teams.depth):
  % if task.reads == "part":
    const summary_t x${n} = ${load_summary("part", f"at{n}")};
  % else:
    const ${c.c_type(task.dtype, teams.width)} x${n} = ${access.load("src", f"at{n}", task.dtype)};
  % endif
% endfor
</%def>

<%def name="load_summary(kind, at)">\
{${", ".join(access.load(name, at, folds[field].dtype) for field, name in task.summary_names(kind).items())}}\
</%def>

## Declares the summary `s` of the step's vectors if `of_step`, and of the summary `earlier` if there is one.
<%def name="summarise(of_step, earlier=None, across_lanes=False, across_team=False)">\
    summary_t s;
% for field, fold in folds.items():
  % if field == "count" and of_step and across_team:
    s.count = ${row_length(fold.dtype)};
<% continue %>\
  % endif
<%
    terms = [f"{field}{n}" for n in range(teams.depth * of_step)]
    part = [f"{field}_of_part(s, {earlier})"] if earlier else []
    total = fold.of(kernel, *terms or part)
    total = fold.of_lanes(kernel, total) if across_lanes else total
    total = fold.of(kernel, total, *part) if terms else total
    if across_team and teams.size > 1:
        shape = {"size": teams.size, "abreast": teams.abreast, "lanes_agree": teams.lanes_in_row, "same_bits": field == "centre"}
        function = kernel.function(f"{fold.operation}_team", "reduction/summary.mako", "team", fold=fold, **shape)
        total = f"{function}({total}, scratch)"
%>\
  % for n, term in enumerate(terms):
    const ${fold.type} ${term} = ${masked(fold, n, capture(term_of, field, n))};
  % endfor
  ## All terms must see one rounded centre. A compiler would fuse a quicker quotient's product into some of them.
    s.${field} = ${f"{'quotient' if kernel.device.is_cpu else 'div_real'}({total}, max_real(s.count, 1))" if field == "centre" else total};
% endfor
</%def>

<%def name="term_of(field, n)">\
% if task.reads == "part":
${field}_of_part(s, x${n})\
% else:
${field}_of_element(s, x${n}, ${places(f"at{n}") if field == "place" else 0})\
% endif
</%def>

<%def name="places(at)">\
<%
    fold, digits = folds["place"], kernel.space.placements[PLACE][teams.along]
    first = f"({fold.type})(({c.c_type(fold.dtype)}){offset_macro(kernel, PLACE)}(a, {at}))"
%>\
% if digits and teams.width > 1:
${first} + ${c.lane_numbers(fold.dtype.itemsize, teams.width)} * ${kernel.size("lane_places", digits[0].stride, fold.dtype)}\
% else:
${first}\
% endif
</%def>

<%def name="masked(fold, n, term)">\
${kernel.function("in_row", "reduction/summary.mako", "in_row", access=access, fold=fold)}(a, at${n}, ${f"is_real{n}" if n >= sure_depth else "true"}, ${term})\
</%def>

## A term, with the lanes that lie outside the row made neutral.
<%def name="in_row(name, access, fold)">
<% count, ragged = access.count(PLACE) %>
INLINE ${fold.type} ${name}(const args_t *a, point_t at, bool is_real, ${fold.type} term) {
    const int count = is_real ? ${count} : 0;
% if ragged:
    return ${c.lane_numbers(fold.dtype.itemsize, fold.width)} < (${c.signed_type(fold.dtype.itemsize)})count ? term : ${fold.empty};
% else:
    return count ? term : ${fold.empty};
% endif
}
</%def>

<%def name="row_length(dtype)">\
(${c.c_type(dtype, teams.width)})((${c.c_type(dtype)})${kernel.size("length", task.length)})\
</%def>

## Gives each member the fold of its team's values. The whole work-group must call it.
<%def name="team(name, fold, size, abreast, lanes_agree, same_bits)">
<%
    shared = fold._replace(width=1) if lanes_agree else fold
    reach, end = abreast, abreast * size  # the bits of a work-item's number between these tell its team's members apart
    shuffled = min(end, WARP) if kernel.device.nvidia_sm and fold.dtype.itemsize == 4 else 0
%>
INLINE ${fold.type} ${name}(${fold.type} own, local scratch_t *scratch) {
    local ${shared.type} *exchange = (local ${shared.type} *)scratch;
    const uint id = get_local_id(0);
    ${shared.type} x = ${c.lanes_of("own", fold.width, 0, shared.width)};
% if reach < shuffled:
<%
    words = [f"as_float({c.lanes_of('x', shared.width, lane, 1)})" for lane in range(shared.width)]

    def swapped(distance):
        shuffles = [f"as_{c.c_type(fold.dtype)}(from_lane_xor({word}, {distance}, (local uint *)scratch))" for word in words]
        return c.joined(shared.type, shuffles)
%>
  % if same_bits:
    // A member's own product would be fused into its first sum, and so be rounded otherwise than its partner sees it.
    x = ${swapped(reach)};
  % endif
    UNROLL_FOR_PTX for (uint distance = ${reach}; distance < ${shuffled}; distance *= 2)
        x = ${shared.of(kernel, "x", swapped("distance"))};
<% reach = shuffled %>
% endif
% while reach < end:
<% reads = min(end // reach, MAX_READS) %>
    exchange[id] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = ${shared.of(kernel, *(f"exchange[{c.plus(f'(id & ~{(reads - 1) * reach})', read * reach)}]" for read in range(reads)))};
    barrier(CLK_LOCAL_MEM_FENCE);
<% reach *= reads %>
% endwhile
    return (${fold.type})(x);
}
</%def>
