## Runs the caller's statement with `near` at each place of the window around `at` that lies inside the tensor.
<%def name="each_neighbour(before, after)">\
    point_t near = at;
% for dim in dims:
    for (near.i${dim} = max(at.i${dim} - ${before}, (index_t)0); near.i${dim} < min(at.i${dim} + ${after} + 1, ${kernel.extent(dim)}); near.i${dim}++)
% endfor
    {${caller.body()}    }
</%def>
