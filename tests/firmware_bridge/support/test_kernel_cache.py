import errno
import importlib.util
import sys
import tempfile
from pathlib import Path

import numba
import pytest
from numba.core.codegen import JITCPUCodegen

from firmware_bridge.support import compiled


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a module anew, as another process would, and says whether its kernel had to be compiled."""
    source = tmp_path / "install" / "doubling.py"
    source.parent.mkdir()
    source.write_text(
        "from firmware_bridge.support.compiled import kernel\n@kernel\ndef double(x): return 2 * x\n"
    )
    monkeypatch.setattr(numba.core.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)

    def start():
        monkeypatch.setattr(compiled, "KERNELS", [])
        spec = importlib.util.spec_from_file_location("doubling", source)
        monkeypatch.setitem(sys.modules, "doubling", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return "compiled" if compiled.compilations() else "loaded"

    return start


@pytest.fixture
def make_read_only(monkeypatch):
    """Numba tries a folder with a temporary file. Permissions would not stop root."""
    real = tempfile.TemporaryFile

    def make_read_only(folder):
        def trial(dir):
            if Path(dir).is_relative_to(folder):
                raise OSError(errno.EROFS, "Read-only file system")
            return real(dir=dir)

        monkeypatch.setattr(tempfile, "TemporaryFile", trial)

    return make_read_only


def test_an_install_serves_a_user_who_can_write_nowhere(start, make_read_only, tmp_path):
    assert start() == "compiled"
    make_read_only(tmp_path)
    assert start() == "loaded"


def test_kernels_work_with_no_cache_at_all(start, make_read_only, tmp_path):
    make_read_only(tmp_path)
    assert [start(), start()] == ["compiled", "compiled"]


def test_on_another_processor_a_user_compiles_only_once(start, make_read_only, tmp_path, monkeypatch):
    start()
    make_read_only(tmp_path / "install")
    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda _: ("aarch64", "cortex-a53", ""))
    assert [start(), start()] == ["compiled", "loaded"]
    assert list((tmp_path / "home").rglob("*.nbc"))


@pytest.mark.parametrize(("suffix", "kept"), [(".nbi", 0), (".nbi", 40), (".nbc", 0), (".nbc", 400)])
def test_a_cache_cut_short_is_mended(start, tmp_path, suffix, kept):
    start()
    (file,) = tmp_path.rglob(f"*{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [start(), start()] == ["compiled", "loaded"]
