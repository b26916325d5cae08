"""The tag grammar, and where a tag puts each element."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import packed, random

import ocl_dnn as dnn

ALIASES = """
    x=a nc=ab cn=ba ncw=abc nwc=acb nchw=abcd nhwc=acdb chwn=bcda ncdhw=abcde ndhwc=acdeb nCw8c=aBc8b nChw4c=aBcd4b
    nChw16c=aBcd16b nCdhw16c=aBcde16b NChw16n16c=ABcd16a16b oi=ab io=ba oihw=abcd hwio=cdba ohwi=acdb Oihw16o=Abcd16a
    Ohwi8o=Acdb8a OIhw8i8o=ABcd8b8a OIhw4i16o4i=ABcd4b16a4b OIhw8o16i2o=ABcd8a16b2a IOhw16o16i=BAcd16a16b goihw=abcde
    hwigo=decab goidhw=abcdef gOIhw2i8o4i=aBCde2c8b4c gOIhw4o4i=aBCde4b4c Goihw16g=Abcde16a tnc=abc ntc=bac ldnc=abcd
    ldigo=abcde ldgoi=abdec ldgo=abcd ldio=abcd ldoi=abdc
"""


@st.composite
def tagged_shapes(draw):
    """A tag, the order and the blocks that it spells, and a shape."""
    rank = draw(st.integers(1, 6))
    order = tuple(draw(st.permutations(range(rank))))
    blocks = tuple(draw(st.lists(st.tuples(st.sampled_from([1, 2, 3, 4, 16]), st.integers(0, rank - 1)), max_size=3)))
    blocked = {dim for _, dim in blocks}
    tag = "".join(("ABCDEF" if dim in blocked else "abcdef")[dim] for dim in order)
    tag += "".join(f"{size}{'abcdef'[dim]}" for size, dim in blocks)
    return tag, order, blocks, tuple(draw(st.lists(st.integers(1, 5), min_size=rank, max_size=rank)))


@pytest.mark.parametrize("pair", ALIASES.split())
def test_an_alias_names_the_same_layout(pair):
    alias, tag = pair.split("=")
    layout = dnn.Layout(alias)
    assert str(layout) == tag
    assert layout == alias and layout == tag and not layout != alias  # noqa: SIM202


def test_a_layout_differs_from_other_tags_and_from_what_is_no_tag():
    assert all(dnn.Layout("nhwc") != other for other in ("nchw", dnn.Layout("abcd"), "no tag", None, 4))


def test_a_layout_survives_copying_and_pickling():
    layout = dnn.Layout("OIhw4i16o4i")
    for twin in copy.deepcopy(layout), pickle.loads(pickle.dumps(layout)):
        assert (twin, twin.order, twin.blocks) == (layout, (0, 1, 2, 3), ((4, 1), (16, 0), (4, 1)))


@given(tagged_shapes())
def test_a_tag_gives_its_order_blocks_and_size(case):
    tag, order, blocks, shape = case
    tensor = dnn.empty(shape, np.int32, layout=tag)
    assert (str(tensor.layout), tensor.layout.order, tensor.layout.blocks) == (tag, order, blocks)
    assert tensor.nbytes == packed(np.zeros(shape, np.int32), tensor.layout).size


@settings(max_examples=8)
@given(tagged_shapes())
def test_elements_lie_where_the_tag_says(case):
    tag, _, _, shape = case
    values = random(shape)
    tensor = dnn.asarray(values, layout=tag)
    np.testing.assert_array_equal(tensor.raw(), packed(values, tensor.layout))
    np.testing.assert_array_equal(tensor.numpy(), values)


def test_a_double_block_by_its_formula():
    o, i, h, w = np.indices((17, 18, 2, 3))
    offsets = (((o // 16 * 2 + i // 16) * 2 + h) * 3 + w) * 256 + i // 4 % 4 * 64 + o % 16 * 4 + i % 4
    values, expected = random(o.shape), np.zeros(32 * 32 * 6, np.float32)
    expected[offsets] = values
    np.testing.assert_array_equal(dnn.asarray(values, layout="OIhw4i16o4i").raw().view(np.float32), expected)


@given(st.text("abcdABCnchwNC0148 é", max_size=10))
def test_any_text_is_a_tag_or_is_refused(text):
    try:
        layout = dnn.Layout(text)
    except dnn.InvalidArgument as error:
        assert repr(text) in str(error)
    else:
        assert sorted(layout.order) == list(range(len(layout.order)))
        assert dnn.Layout(str(layout)) == layout == text


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("nchw16c", "capital letters"),
        ("nChw", "capital letters"),
        ("nChw16n", "capital letters"),
        ("nChw0c", "a letter per dim"),
        ("nChw16", "a letter per dim"),
        ("nChw16C", "a letter per dim"),
        ("nChw9999999c", "under a million"),
        ("nchh", "each once"),
        ("abcdefg", "up to 6 dims"),
        ("nihw", "come from one of"),
        ("abce", "first of abcdef"),
        ("ncw", "has 3 dims, but the tensor has 4"),
        (b"nchw", "must be a tag"),
        (["nchw"], "must be a tag"),
    ],
)
def test_a_bad_tag_is_refused_with_its_cause(tag, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        dnn.empty((1, 2, 3, 4), layout=tag)
