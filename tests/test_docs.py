"""The manual's examples: Python runs over the real picamera2, TOML loads, and commands parse or run."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

import pytest
from msgspec.structs import replace

import awb.cli
import training.cli
from awb.config import read_config
from tests.libcamera_stand_in import fixtures
from tests.photographs import view
from tests.raw_reference import write_dng

pi = fixtures.pi

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = {"awb": awb.cli, "awb-train": training.cli}
RUN_IN_FULL = (
    "README.md",
    "control.md",
    "files.md",
    "tracking.md",
)  # the others' commands serve for ever, or train


def blocks(page, language):
    return list(
        map(dedent, re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE))
    )


def examples(language):
    return [
        pytest.param(text, id=f"{page.relative_to(ROOT)}-{n}")
        for page in PAGES
        for n, text in enumerate(blocks(page, language))
    ]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    words = [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]
    return [line for line in words if line and line[0] in PROGRAMS]


@pytest.mark.parametrize("code", examples("python"))
def test_python_example(pi, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    if balance := names.get("balance"):
        assert balance.status.estimate.confidence > 0
        balance.close()


@pytest.mark.parametrize("text", examples("toml"))
def test_configuration_example(text, tmp_path):
    (tmp_path / "awb.toml").write_text(text)
    assert replace(read_config(tmp_path / "awb.toml"), path=None) != awb.config.Config()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_commands(pi, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shots").mkdir()
    for name in ("photo", "shots/1", "shots/2"):
        write_dng(tmp_path / f"{name}.dng", view("tungsten").image, make="Raspberry Pi", model="imx708")
    for program, *arguments in commands(page):
        if page.name not in RUN_IN_FULL:
            monkeypatch.setattr(
                PROGRAMS[program], "run_command", lambda parser, argv: not parser.parse_args(argv)
            )
        assert PROGRAMS[program].main(arguments) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
