## The loaders of matrix.mako, or for a convolution's image those of patches.mako.
<%namespace name="matrix" file="matrix.mako"/>
<%namespace name="patches" file="patches.mako"/>

<%def name="values(side, along, width)">${patches.values(side, width) if side.patches else matrix.values(side, along, width)}</%def>
<%def name="chunks(side)">${(patches if side.patches else matrix).chunks(side)}</%def>
