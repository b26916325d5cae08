## A whole product in one work-group; see SoloTeam.
<%namespace file="team_product.mako" import="load_weights"/>

<%def name="head()">\
#define OWN_ROW(id, place) (id / COLUMNS)
#define OWN_COLUMN(id) (id % COLUMNS)
</%def>

<%def name="send(product)">\
INLINE void send_${product.name}(const args_t *a, point_t at, int gate, float value) {
% if network.is_quantized:
    value -= ${kernel.number("h_zero_point", network.accumulator)};
% endif
    FETCHED->scratch[${team.stowage(product)} + gate * UNITS + at.${product.factor.along.name}] = as_uint(value);
}
</%def>

<%def name="hold(product)">\
float4 ${product.name}_weights[${team.vectors(product) * product.sums.gates}];
    hold_${product.name}_weights(a, direction, ${product.name}_weights, scratch);\
</%def>

<%def name="multiply(product, patience)">\
multiply_${product.name}(${product.name}_weights, scratch);\
</%def>

<%def name="finish(product, place)">\
finish_${product.name}(&fetched0.arguments, at0, scratch)\
</%def>

<%def name="functions(product)">\
<% name, gates, vectors, factor = product.name, product.sums.gates, team.vectors(product), team.stowage(product) %>\
${load_weights(product)}
// It also zeroes the factor past its depth.
INLINE void hold_${name}_weights(const args_t *a, index_t direction, float4 *weights, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    UNROLL_FOR_PTX for (int i = 0; i < ${vectors * gates}; i++) {
        const uint vector = id / COLUMNS * ${vectors} + i / ${gates};
        weights[i] = as_float4(load_${name}_chunk(a, direction, i % ${gates}, id % COLUMNS, vector / 4, vector % 4));
    }
    if (${kernel.extent(product.depth)} + id < ${4 * vectors * team.shares}) scratch[${factor} + ${kernel.extent(product.depth)} + id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Leaves each share's sums in local memory.
INLINE void multiply_${name}(const float4 *weights, local scratch_t *scratch) {
    const uint id = get_local_id(0);
    local const float4 *factors = (local const float4 *)(scratch + ${factor}) + id / COLUMNS * ${vectors};
    float2 sums[${gates}] = {0};
    UNROLL_FOR_PTX for (int i = 0; i < ${vectors * gates}; i++) {
        const float4 factor = factors[i / ${gates}];
        sums[i % ${gates}] = fma(weights[i].hi, factor.hi, fma(weights[i].lo, factor.lo, sums[i % ${gates}]));
    }
    UNROLL_FOR_PTX for (int gate = 0; gate < ${gates}; gate++) scratch[gate * GROUP_SIZE + id] = as_uint(sums[gate].x + sums[gate].y);
}

INLINE void finish_${name}(const args_t *a, point_t at, local scratch_t *scratch) {
    local const float *parts = (local const float *)scratch + get_local_id(0);
    const sum_t sums[${gates}] = {
% for gate in range(gates):
        ${" + ".join(f"parts[{gate * team.items + share * team.columns}]" for share in range(team.shares))},
% endfor
    };
    if (at.${product.sums.along.name} < ${kernel.extent(product.sums.along)}) after_${name}(a, at, sums);
}
</%def>
