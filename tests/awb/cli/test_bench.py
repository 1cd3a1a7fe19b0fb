import json

import pytest

from awb.cli import bench, main


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(bench, "_SECONDS_EACH", 0.02)


def test_every_usual_format_is_timed(capsys):
    assert main(["bench", "--size", "640x480", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["size"] == [640, 480]
    assert {"SRGGB10_CSI2P", "RGGB_PISP_COMP1"} <= report["formats"].keys()
    for costs in report["formats"].values():
        assert costs.keys() == {"callback_s", "estimate_s", "steady_s", "copy_s"}
        assert min(costs.values()) > 0


def test_the_table_has_a_row_for_the_format(capsys):
    assert main(["bench", "--size", "640x480", "--format", "SBGGR8", "--sensor", "ov5647_noir"]) == 0
    title, _, row, _ = capsys.readouterr().out.splitlines()
    assert title.startswith("ov5647_noir at 640×480")
    assert row.startswith("SBGGR8")
    assert row.endswith("%")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--format", "YUV420", "unknown raw format"),
        ("--size", "9000x9000", "megapixels"),
        ("--size", "7x7", "even"),
    ],
)
def test_bad_options_get_one_line(capsys, option, value, cause):
    assert main(["bench", option, value]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
