import hashlib
import os
import stat

import pytest

from wordvec_tasks.release.downloads import Downloads, forget_downloads


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr("wordvec_tasks.release.downloads.user_cache", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def fetch(downloads, content, allowed=True):
    def download(path):
        assert allowed
        path.write_bytes(content)

    return downloads.file(hashlib.sha256(content).hexdigest(), download)


def opened_earlier(path, days):
    then = (path.parent / "readers").stat().st_mtime - days * 24 * 3600
    os.utime(path.parent / "readers", (then, then))
    return path


def test_two_releases_of_each_mirror_stay_and_those_that_are_open(cache):
    reader = Downloads("a", "0")
    paths = [opened_earlier(fetch(reader, b"0"), 9), opened_earlier(fetch(Downloads("b", "0"), b"b"), 8)]
    paths += [opened_earlier(fetch(Downloads("a", str(n)), b"%d" % n), 5 - n) for n in range(1, 5)]
    assert [path.exists() for path in paths] == [True, True, False, False, True, True]
    assert forget_downloads(["0", "4"]) == ["0"]
    assert [path.exists() for path in paths] == [True, False, False, False, True, False]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_size_and_age_are_bounded(monkeypatch):
    monkeypatch.setattr("wordvec_tasks.release.downloads.MOST_BYTES", 25)
    ages = {"a": 31, "b": 3, "c": 2}
    paths = [opened_earlier(fetch(Downloads(name, "0"), name.encode() * 10), days) for name, days in ages.items()]
    assert [path.exists() for path in paths] == [False, True, True]
    fetch(Downloads("d", "0"), b"d" * 10)
    assert [path.exists() for path in paths] == [False, False, True]


def test_a_file_is_downloaded_once_unless_its_copy_is_damaged():
    fetch(Downloads("a", "0"), b"shared")
    fetch(Downloads("a", "1"), b"shared", allowed=False).write_bytes(b"broken")
    assert fetch(Downloads("a", "1"), b"shared").read_bytes() == b"shared"
