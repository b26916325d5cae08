## Moving `count` lanes that lie side by side. Unless `ragged`, count is 0 or the whole width.

<%def name="load(name, dtype, width, aligned, ragged)">
<%
    scalar, vector = c.c_type(dtype), c.c_type(dtype, width)
    whole = f"*(global const {vector} *)from" if aligned or width == 1 else f"vload{width}(0, from)"
%>
INLINE ${vector} ${name}(global const ${scalar} *from, int count) {
% if ragged:
    if (count == ${width}) return ${whole};
    ${scalar} lanes[${width}] = {0};
    ${each_lane(width)} lanes[lane] = from[lane];
    return vload${width}(0, lanes);
% else:
    return count ? ${whole} : (${vector})0;
% endif
}
</%def>

<%def name="store(name, dtype, width, aligned, ragged)">
<%
    scalar, vector = c.c_type(dtype), c.c_type(dtype, width)
    whole = f"*(global {vector} *)to = bits" if aligned or width == 1 else f"vstore{width}(bits, 0, to)"
%>
INLINE void ${name}(global ${scalar} *to, ${vector} bits, int count) {
    if (count == ${width}) {
        ${whole};
% if ragged:
    } else {
        ${store_tail(scalar, width)}
% endif
    }
}
</%def>

<%def name="store_tail(scalar, width)">\
${scalar} lanes[${width}];
        vstore${width}(bits, 0, lanes);
        ${each_lane(width)} to[lane] = lanes[lane];\
</%def>

## A GPU keeps the lanes in registers only if the loop is unrolled.
<%def name="each_lane(width)">\
% if kernel.device.is_cpu:
for (int lane = 0; lane < count; lane++)\
% else:
_Pragma("unroll") for (int lane = 0; lane < ${width - 1}; lane++) if (lane < count)\
% endif
</%def>

## NVIDIA's wide accesses must be aligned. So load the aligned words that hold the lanes, and shift them into place.
## There is no branch, which lets the loads of a whole tile overlap. Lanes past `count` hold junk.
<%def name="load_by_words(name, dtype, width, aligned, ragged)">
<% size = width * dtype.itemsize; words = f"uint{c.suffix(size // 4)}" %>
INLINE ${c.c_type(dtype, width)} ${name}(global const ${c.c_type(dtype)} *from, int count) {
% if aligned:
    return as_${c.c_type(dtype, width)}(count ? *(global const ${words} *)from : 0);
% else:
    const uint skew = (uint)(size_t)from & ${size - dtype.itemsize};
    global const ${words} *word = (global const ${words} *)((global const uchar *)from - skew);
    const ${words} low = count ? word[0] : 0, high = count && skew + count * ${dtype.itemsize} > ${size} ? word[1] : 0;
    return as_${c.c_type(dtype, width)}(bytes_from_${size}(low, high, skew));
% endif
}
</%def>

## Where the lane before this one in the warp stores the bytes just before ours, the two fill an aligned word together.
## What is left over at the ends of such a stretch goes out in aligned pieces.
<%def name="store_by_words(name, dtype, width, aligned, ragged)">
<%
    size = width * dtype.itemsize
    words = f"uint{c.suffix(size // 4)}"
    pieces = [piece for piece in (8, 4, 2, 1) if dtype.itemsize <= piece < size]
%>
INLINE void ${name}(global ${c.c_type(dtype)} *to, ${c.c_type(dtype, width)} bits, int count) {
    if (count < ${width}) {
% if ragged:
        ${store_tail(c.c_type(dtype), width)}
% endif
        return;
    }
    const uint skew = (uint)(size_t)to & ${size - dtype.itemsize};
    global uchar *word = (global uchar *)to - skew;
    if (!skew) {
        *(global ${words} *)word = as_${words}(bits);
        return;
    }
    const ${words} turned = bytes_from_${size}(as_${words}(bits), as_${words}(bits), ${size} - skew);
    const neighbours_t near = neighbours(to, ${size});
    const ${words} before = ${c.joined(words, [f"from_lane_before(near, {c.lanes_of('turned', size // 4, word, 1)})" for word in range(size // 4)])};
    if (near.joins_before) {
        *(global ${words} *)word = ${c.joined(words, [f"first_bytes_from({c.lanes_of('before', size // 4, word, 1)}, {c.lanes_of('turned', size // 4, word, 1)}, (int)skew - {4 * word})" for word in range(size // 4)])};
    }
    const uint head = near.joins_before ? 0 : ${size} - skew, tail = near.joins_after ? 0 : skew;
    const uint4 source = ${c.joined("uint4", ["turned"] * (16 // size))};
% for piece in pieces:
    if (head & ${piece}) store_piece(word, source, ${size} - (head & -${piece}), ${piece});
    if (tail & ${piece}) store_piece(word + ${size}, source, tail & -${2 * piece}, ${piece});
% endfor
}
</%def>
