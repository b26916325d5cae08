## The work-groups of each guest's members follow one another. Members share one call, with arguments chosen by the tile.
<%
    with_offset = {x.name for member in group_counts for x in member.arguments if x.kind == "offset"}
    written = {name for member in group_counts for name in member.writes}

    def passed(argument, name):
        if argument.kind == "buffer":
            desc = operands[argument.name]._replace(offset_alignment=int(argument.name in with_offset))
            return f"(global void *){kernel.buffer(argument.name, desc, written=argument.name in written)}"
        if argument.kind == "number":
            return kernel.number(argument.name, argument.dtype)
        return kernel.size(name, argument.value, argument.dtype)

    def chosen(ends, values):
        return "".join(f"tile < {end} ? {value} : " for end, value in zip(ends[:-1], values)) + values[-1]

    def chosen_argument(guest, ends, place):
        arguments = list(member.arguments[place] for member in guest.members)
        arguments = arguments[:1] if len(set(arguments)) == 1 else arguments
        values = [passed(x, f"{guest.prefix}argument{place}_of{member}") for member, x in enumerate(arguments)]
        return chosen(ends[: len(values)], values)

    total, start, spans = 0, "0", {}
%>\
% for guest in guests:
${guest.source}
% endfor
INLINE void ${"run_tile" if in_turn else "body"}(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint id = get_local_id(0);
% for guest in guests:
<%
    first, ends = guest.members[0], []
    for place, member in enumerate(guest.members):
        total += group_counts[member]
        ends.append(kernel.size(f"{guest.prefix}end{place}", total))
        spans[member] = ends[-2] if place else start, ends[-1]
    values = {place: chosen_argument(guest, ends, place) for place in range(len(first.arguments))}
    sizes = [value for place, value in values.items() if first.arguments[place].is_fixed]
    others = [value for place, value in values.items() if not first.arguments[place].is_fixed]
    own_tile, sharers = f"tile - ({chosen(ends, [start, *ends[:-1]])})", kernel.group_size // first.group_size
    start = ends[-1]
%>\
    ${"" if loop.first else "else "}${"" if loop.last else f"if (tile < {ends[-1]}) "}{
  % if sizes:
        const ${guest.prefix}sizes_t sizes = {
            ${",\n            ".join(sizes)}};
  % endif
  % if sharers > 1:
        const uint own = (${own_tile}) * ${sharers} + id / ${first.group_size};
        if (own < (${chosen(ends, [kernel.size(f"{guest.prefix}groups{place}", member.groups) for place, member in enumerate(guest.members)])}))
  % else:
        const uint own = ${own_tile};
  % endif
        ${guest.prefix}enter(own, scratch,
            ${",\n            ".join(others + ["sizes"] * bool(sizes))});
    }
% endfor
}
% if in_turn:

// A work-group takes the same share of every member, in their order, so that one core meets neighbouring parts.
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const uint spans[][2] = {${", ".join("{%s, %s}" % spans[member] for member in group_counts)}};
    const ulong shares = get_num_groups(0);
    _Pragma("unroll 1") for (int member = 0; member < ${len(spans)}; member++) {
        const ulong first = spans[member][0], count = spans[member][1] - first;
        for (uint own = first + tile * count / shares; own < first + (tile + 1) * count / shares; own++) run_tile(a, own, scratch);
    }
}
% endif
