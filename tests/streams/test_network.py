import os
import subprocess
import sys

from bci_online.streams.network import LOCAL_CONFIG

SHOW = (
    "import os; from bci_online.streams import network; network.{}(); "
    "print(os.environ.get('LSLAPICFG'))"
)


def chosen(folder, function="lsl", **variables):
    """The settings file that liblsl would read. Nothing is sent, as no stream is looked for."""
    environment = {k: v for k, v in os.environ.items() if k != "LSLAPICFG"} | variables
    command = [sys.executable, "-c", SHOW.format(function)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_lsl_stays_on_this_machine_unless_asked(tmp_path):
    assert chosen(tmp_path, HOME=str(tmp_path)).endswith("this_machine.cfg")
    assert chosen(tmp_path, "use_lab_network", HOME=str(tmp_path)).endswith("lab_network.cfg")


def test_the_users_own_settings_hold(tmp_path):
    (tmp_path / "lsl_api.cfg").write_bytes(LOCAL_CONFIG.read_bytes())
    assert chosen(tmp_path) == "None"


def test_a_mistyped_settings_path_is_refused_because_liblsl_would_multicast(tmp_path):
    assert "which is not a file" in chosen(tmp_path, LSLAPICFG="lsl_apl.cfg")


def test_a_liblsl_that_cannot_load_is_named_with_its_remedy(tmp_path):
    (library := tmp_path / "lsl.dll").write_text("not a library")
    last = chosen(tmp_path, PYLSL_LIB=str(library)).splitlines()[-1]
    assert "UserError: LSL's library, liblsl, did not load" in last
    assert "Unset it" in last
