"""What run.py decides before it downloads anything."""

import pytest

import run


@pytest.mark.parametrize(
    ("system", "machine", "release", "reason"),
    [
        ("win32", "win-amd64", "", ""),
        ("win32", "win32", "", "64-bit"),
        ("win32", "win-arm64", "", "x64"),
        ("darwin", "arm64", "14.0", ""),
        ("darwin", "arm64", "13.6.1", "macOS 14"),
        ("darwin", "x86_64", "15.1", "Intel Macs"),
        ("linux", "x86_64", "2.36", ""),
        ("linux", "x86_64", "2.31", "glibc 2.34"),
        ("linux", "x86_64", "", "glibc 2.34"),
        ("linux", "aarch64", "2.39", "Intel or AMD"),
    ],
)
def test_a_computer_without_wheels_is_told_why(system, machine, release, reason):
    found = run.obstacle(system, machine, release)
    assert reason in found
    assert bool(found) == bool(reason)


def test_only_the_extra_asked_for_is_installed_and_nothing_that_needs_a_compiler():
    always = ["numpy>=2", 'pyglet==1.4.11; platform_system == "Windows"']
    declared = [*always, "psychopy-lib>=2026.2", 'pywinhook; platform_system == "Windows"']
    declared += ["pytest; extra == 'test'", 'flake8; extra == "tests"']
    assert run.needed(declared, "") == always
    assert run.needed(declared, "test") == [*always, "pytest"]


def test_the_pins_name_no_host_and_no_marker_that_crashes_pip():
    pins = (run.ROOT / "constraints.txt").read_text(encoding="utf-8")
    assert "://" not in pins
    assert "platform_release" not in pins
