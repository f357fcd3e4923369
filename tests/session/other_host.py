"""A program that reads every stream of the host it is pointed at, until its input ends.

It prints how many samples came from each, and whether a local stream's port let it in.
"""

import contextlib
import json
import socket
import sys
import threading

from bci_online.streams.discovery import visible_streams
from bci_online.streams.inlet import Inlet, StreamLostError


def main(address):
    ending, inlets, read = threading.Thread(target=sys.stdin.read), {}, {}
    ending.start()
    while ending.is_alive():
        for stream in visible_streams():
            if stream.name not in inlets:
                with contextlib.suppress(StreamLostError):
                    (inlet := Inlet(stream)).subscribe()
                    inlets[stream.name], read[stream.name] = inlet, 0
            if stream.source_id.isdecimal():
                with socket.socket() as direct:
                    read[f"port of {stream.name}"] = not direct.connect_ex(
                        (address, int(stream.source_id))
                    )
        for name, inlet in inlets.items():
            with contextlib.suppress(StreamLostError):
                if inlet.stream.is_markers:
                    read[name] += len(inlet.pull_markers())
                elif chunk := inlet.pull():
                    read[name] += len(chunk.times_s)
    print(json.dumps(read))


if __name__ == "__main__":
    main(sys.argv[1])
