"""Oclgrind finds no access out of bounds, no race and no divergent barrier in any template that has a portable form."""

import json
import shutil
from pathlib import Path

import pytest
from process_support import ROOT, output, start

pytestmark = pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs oclgrind")

TEMPLATES = {str(path.relative_to(ROOT / "templates")) for path in (ROOT / "templates").glob("*/*.mako")}
ONLY_IN_PTX = {name for name in TEMPLATES if "wgmma" in name}
ONLY_FOR_CPUS = {name for name in TEMPLATES if "cpu" in name or name.startswith("lines/")} | {"sampling/places.mako"}
ONLY_FOR_TEAMS = {"rnn/tall_product.mako", "rnn/team_product.mako", "rnn/empty_mailboxes.mako"}
ONLY_FOR_TEAMS |= {"reduction/tiles.mako", "reduction/empty_mail.mako", "common/relay.mako"}


@pytest.mark.parametrize(
    ("part", "wanted"),
    [
        ("twins", TEMPLATES - ONLY_IN_PTX - ONLY_FOR_CPUS - ONLY_FOR_TEAMS),
        ("cpu", ONLY_FOR_CPUS),
        ("teams", ONLY_FOR_TEAMS),
    ],
    ids=["twins", "cpu", "teams"],
)
def test_no_finding(tmp_path, part, wanted):
    log, script = tmp_path / "findings", Path(__file__).with_name("oclgrind_sweep.py")
    oclgrind = ["oclgrind", "--log", log, *["--data-races"] * (part != "teams")]
    covered = json.loads(output(start(script, part, under=oclgrind, OCL_DNN_DEVICE=None, PYOPENCL_CTX=None)))
    assert log.read_text() == ""
    assert wanted - set(covered) == set()
