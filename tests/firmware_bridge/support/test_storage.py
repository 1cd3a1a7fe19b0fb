import os
import stat

from firmware_bridge.support.storage import write_atomically


def test_a_link_is_followed_and_a_file_keeps_its_permissions(tmp_path):
    private, link = tmp_path / "private.jpg", tmp_path / "latest.jpg"
    link.symlink_to(private.name)
    write_atomically(link, b"first")
    private.chmod(0o600)
    write_atomically(link, b"second")
    assert (link.is_symlink(), private.read_bytes()) == (True, b"second")
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert sorted(tmp_path.iterdir()) == [link, private]


def test_a_file_of_our_own_never_goes_where_a_link_points(tmp_path):
    (victim := tmp_path / "victim").write_bytes(b"mine")
    (tmp_path / "state.json").symlink_to(victim)
    write_atomically(tmp_path / "state.json", b"{}", mode=0o600)
    assert (victim.read_bytes(), (tmp_path / "state.json").read_bytes()) == (b"mine", b"{}")


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "out.jpg")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"picture")
        assert (reader.read(), pipe.is_fifo()) == (b"picture", True)
