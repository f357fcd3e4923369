import pytest
from pydantic import BaseModel, ConfigDict

from bci_online.errors import UserError
from bci_online.tomlfile import load_toml


class Screen(BaseModel):
    model_config = ConfigDict(extra="forbid")
    width_cm: float = 50


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")
    blocks: int
    screen: Screen = Screen()


def test_a_file_from_notepad(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbfblocks = 3\r\n[screen]\r\nwidth_cm = 40\r\n")
    assert load_toml(tmp_path / "a.toml", Settings) == Settings(blocks=3, screen={"width_cm": 40})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "blocks is missing"),
        (b"blcks = 3", "Did you mean blocks"),
        (b"blocks = 3\nwidth_cm = 4", r"belongs under \[screen\]"),
        (b"[screen]\nblocks = 3", "belongs at the top"),
        (b'blocks = "many"', 'blocks = "many": It must be a whole number'),
        (b"blocks = 3,5", "not valid TOML.*line 1"),
        ("blocks = 3".encode("utf-16"), "not UTF-8"),
        pytest.param(b"#" * 1_000_001, "over 1 MB", id="large"),
    ],
)
def test_mistakes_are_named(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_toml(tmp_path / "a.toml", Settings)
