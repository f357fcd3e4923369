"""A session with the amplifier on another host, whose link drops for five seconds.

Both hosts are network namespaces made here and joined only to each other, and the amplifier's
clock is 1,000 s ahead. It needs Linux, root and iproute2.
"""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bci_online.session.events import Block, Note, Trial
from bci_online.session.log.folder import Session, load_session
from bci_online.session.replay import recompute
from benchmarks.lab import live_run, logged, running, virtual_screen, wait_for, write_study


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


@contextlib.contextmanager
def two_hosts() -> Iterator[tuple[str, str]]:
    """The names of two namespaces, each with a link called lab."""
    hosts = f"bci-desk-{os.getpid()}", f"bci-amplifier-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        for host in hosts:
            ip(f"netns add {host}")
            stack.callback(ip, f"netns delete {host}")
        ip(f"link add lab netns {hosts[0]} type veth peer name lab netns {hosts[1]}")
        for number, host in enumerate(hosts, 1):
            ip(f"-n {host} address add 10.77.0.{number}/24 broadcast + dev lab")
            ip(f"-n {host} link set lo up")
            ip(f"-n {host} link set lab up")
            ip(f"-n {host} route add default dev lab")
        yield hosts


def session_across_hosts(folder: Path) -> Session:
    """Run it. Only processes inside the namespaces are freed from this machine's LSL settings."""
    study = write_study(folder, amplifier={"network": "lab"}, search={"blocks": 4})
    session = folder / "sessions/P1"
    with two_hosts() as (desk, far):
        at_desk, afar = (["ip", "netns", "exec", h, "env", "-u", "LSLAPICFG"] for h in (desk, far))
        afar += ["unshare", "--time", "--monotonic", "1000"]
        with (
            running("simulate", "--lab-network", prefix=afar),
            running(*live_run(study, "--no-console"), prefix=at_desk) as run,
        ):
            wait_for(lambda: logged(session, '"event":"block"') or run.poll() is not None)
            time.sleep(2)
            ip(f"-n {far} link set lab down")
            time.sleep(5)
            ip(f"-n {far} link set lab up")
            ip(f"-n {far} route add default dev lab")
            errors = run.communicate(timeout=200)[1]
            if run.returncode:
                raise RuntimeError(errors)
    return load_session(session)


if __name__ == "__main__":
    with virtual_screen(), tempfile.TemporaryDirectory() as scratch:
        done = session_across_hosts(Path(scratch))
        print(f"Finished: {done.finished}")
        print("Notes:", [(note.kind, round(note.time_s, 1)) for note in done.all(Note)])
        print("Flagged trials:", [(t.flags, t.shown.cut) for t in done.all(Trial) if t.flags])
        print("Accuracy per block:", [block.accuracy for block in done.all(Block)])
        print("Mismatches on replay:", len(recompute(done).differences))
