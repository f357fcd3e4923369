from pathlib import Path

from calibration.model import curves


def test_every_number_in_the_table_has_a_source_and_is_used():
    code = Path(curves.__file__).read_text(encoding="utf-8")
    for section in curves.TABLE.values():
        for name, entry in section.items():
            assert entry["source"]
            assert f'"{name}"' in code
