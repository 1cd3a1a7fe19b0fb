import numpy as np
import pytest
import tifffile

from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions
from firmware_bridge.sensor import Sensor
from tests.labelled_shots import shots, write_folder
from tests.mutations import mutations, outcomes
from tests.raw_reference import write_dng
from training.datasets import load
from training.labels import read_labels

CLEAN = "image,r,g,b\nshot0.tif,0.5,0.25,0.25\nshot1.tif,0.2,0.5,0.3\n"


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path, 4)
    return tmp_path


def read(folder, text, **options):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load([folder], ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("0.2", "0,2").replace("0.5", "0,5").replace("0.3", "0,3"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.upper(),
        CLEAN.replace("\n", ",,\n\n,,,,,\n"),
        "My shots, in May; by the window\n\n" + CLEAN,
        "sep=,\n" + CLEAN.replace(".tif", ""),
        CLEAN.replace("shot", "C:\\Photos\\shot"),
        'id,Blue,Note,File name,Mean R,G\n7,"0,25","a, b",shot0,"0,5",0.25\n8,30,,shot1,20,50',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, text):
    (part,) = read(folder, text)
    assert part.names.tolist() == ["shot0.tif", "shot1.tif"]
    np.testing.assert_allclose(part.illuminants, [[0.5, 0.25, 0.25], [0.2, 0.5, 0.3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nshoot2,1,1,1", "line 5: the image 'shoot2' is missing.*did you mean shot2.tif"),
        (CLEAN + "SHOT0,1,1,1", "line 4: shot0.tif is a duplicate of line 2"),
        (CLEAN + "shot2,1,0,1", "line 4: g is 0, but a label must be positive"),
        (CLEAN + "shot2,1,nan,1", "line 4: g is 'nan'"),
        (CLEAN + "shot2,1,1", "line 4: b is empty"),
        ("image,r,g,b\nshot2", "no row of .* has a label"),
        (CLEAN + "shot2,0,5,0,3,0,2", "line 4: 7 cells under 4 titles"),
        (CLEAN + 'shot2,900,"1,200",800', "line 4: g is '1,200', which is ambiguous"),
        ("image;r;g;b\nshot2;900;1.200;800", "line 2: no light has the colour"),
        ("image;r;g;b;lux\nshot2;0,5;1;1;12.000", "line 2: lux is '12.000', which is ambiguous"),
        (CLEAN + ",1,1,1", "line 4: no image is named"),
        ("image,r,g,b,red\nshot2,1,1,1,1", "two columns for r"),
        ("image,kelvin\nshot2,5000", "line 2: a label in kelvin needs a calibrated camera"),
        ("image,x,y,w,h\nshot2,10,10,5,5", "line 2: the region .* as fractions"),
        ("image,r,g,b,fold\nshot1,1,1,1,a\nshot2,1,1,1,", "line 3: fold is empty"),
        ("image,r,g,b\n", "no rows"),
        ("shot0,1,1,1\n", "no header"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(folder, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, text)


def test_a_name_never_leads_out_of_the_folder(tmp_path):
    write_folder(tmp_path, 3)
    write_folder(tmp_path / "inner", 1)
    with pytest.raises(InputError, match="is missing"):
        read(tmp_path / "inner", "image,r,g,b\n../shot2.tif,1,1,1")
    with pytest.raises(InputError, match="could be"):
        read(tmp_path, "image,r,g,b\nshot0,1,1,1")
    assert read(tmp_path, "image,r,g,b\ninner/shot0,1,1,1")[0].names.tolist() == ["inner/shot0.tif"]


def test_a_broken_or_black_image_is_named_with_its_line(folder):
    tifffile.imwrite(folder / "shot1.tif", np.zeros((8, 8, 3), np.float32), photometric="rgb")
    with pytest.raises(InputError, match=r"line 3: shot1\.tif is too dark"):
        read(folder, CLEAN)
    (folder / "shot1.tif").write_bytes(b"II*\0")
    with pytest.raises(InputError, match=r"line 3: .*shot1\.tif can't be decoded"):
        read(folder, CLEAN)


def test_kelvin_labels_have_tint_only_when_it_is_given(folder):
    bare, tinted = read(folder, "photo,CCT,Duv\nshot0,3200,\nshot1,5000,0.004", sensor="imx708")
    sensor = Sensor.named("imx708")
    assert (bare.lacks_tint, tinted.lacks_tint) == (True, False)
    np.testing.assert_allclose(bare.illuminants, [sensor.illuminant_at(3200)])
    np.testing.assert_allclose(tinted.illuminants, [sensor.illuminant_at(5000, 0.004)])


def test_a_grey_card_gives_the_label_and_is_then_masked(tmp_path):
    image = np.full((192, 256, 3), [0.1, 0.2, 0.05])
    image[45:83, 150:210] = light = [0.3, 0.5, 0.4]  # a little larger than the patch that is named
    write_dng(tmp_path / "a.dng", image)
    (part,) = read(tmp_path, "file,left,top,width,height\na,0.6,0.25,0.2,0.16")
    (thumbnail,) = part.thumbnails
    assert angle_deg(part.illuminants[0], light) < 0.05
    assert thumbnail[..., 2].max() < 0.06
    assert thumbnail.any(axis=2).mean() > 0.85


def test_folds_come_from_the_table_or_its_groups_or_keep_near_duplicates_together(folder):
    rows = "".join(f"\nshot{index},1,1,1,{name}" for index, name in enumerate(["b", "A", "B", "c"]))
    assert read(folder, "image,r,g,b,fold" + rows)[0].folds.tolist() == [1, 0, 1, 2]
    (part,) = read(folder, "image,r,g,b,place" + rows)
    assert (part.folds.tolist(), part.groups.tolist()) == ([0, 1, 0, 2], ["b", "a", "b", "c"])
    tifffile.imwrite(folder / "shot2.tif", shots().thumbnails[0] * 0.9, photometric="rgb")
    folds = read(folder, "image,r,g,b,note" + rows)[0].folds
    assert folds[0] == folds[2]
    assert set(folds) == {0, 1, 2}


def test_a_folder_needs_one_table(folder):
    (folder / "notes.csv").write_text("to do")
    assert len(load([folder])[0]) == 4
    (folder / "labels.csv").rename(folder / "mine.csv")
    with pytest.raises(InputError, match="several tables"):
        load([folder])
    assert len(load([folder / "mine.csv"])[0]) == 4


def test_the_public_folders(data):
    assert len(load([data / "folders/imx135"])[0]) == 8
    with pytest.raises(InputError, match="--black-level"):
        load([data / "folders/simplecube"])
    (cube,) = load([data / "folders/simplecube"], ReadOptions(black_level=2048))
    assert (
        angle_deg([thumbnail.mean(axis=(0, 1)) for thumbnail in cube.thumbnails], cube.illuminants).mean() < 5
    )


@pytest.mark.parametrize("none", ["", "NaN", "NA"])
def test_rows_without_a_label_are_skipped_and_counted(folder, capsys, none):
    """As in Cube++, whose shots under two lights have no mean, and need not have been downloaded."""
    rows = f"shot0,.3,.5,.2,.4,1\nshot1,{none},{none},{none},.4,\nabsent,,,,.4,\nshot2,.2,.5,.3,.4,2"
    (part,) = read(folder, f"image,mean_r,mean_g,mean_b,left_r,fold\n{rows}")
    assert part.names.tolist() == ["shot0.tif", "shot2.tif"]
    assert "skipped 2 of 4 rows" in capsys.readouterr().err


def test_a_damaged_table_gives_lights_or_is_refused(folder):
    pieces = [*(bytes([letter]) for letter in b'019-.e,;\t\n\r" \0'), b"nan", b"e999"]
    tables = outcomes(folder / "labels.csv", mutations(CLEAN.encode(), 600, pieces=pieces), read_labels)
    assert tables
    assert all(0 < min(label.light) < 1 for labels in tables for label in labels)


@pytest.mark.parametrize(("columns", "rows"), [(0, 50_001), (1000, 40_000)])
def test_an_oversized_table_is_refused_before_it_fills_the_memory(folder, columns, rows):
    with pytest.raises(InputError, match="over the limit"):
        read(folder, "image,r,g,b" + ",note" * columns + "\nshot0" * rows)
