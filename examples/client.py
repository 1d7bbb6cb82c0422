"""Drive a crew on a Musterpoint server, as a simulator would.

    musterpoint serve &
    python client.py [URL [DEBRIEF.html]]

It needs only the `websockets` package. Set MUSTERPOINT_TOKEN if the server has a token.
"""

import json
import os
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect


class Refused(Exception):
    """The server refused a message, and changed nothing."""


class Client:
    """Numbers each message, so that it is safe to send it again after a reconnect."""

    def __init__(self, url="http://127.0.0.1:8000", token=None):
        self.url, self.drill = url.rstrip("/"), ""
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.id, self.seq = uuid.uuid4().hex, 0
        self.socket, self.opened = None, ExitStack()

    def send(self, kind, **fields):
        self.seq += 1
        envelope = {"type": kind, "drill": self.drill, "client": self.id, "seq": self.seq}
        reply = json.loads(self._exchange(json.dumps(envelope | fields)))
        if reply["type"] == "error":
            raise Refused(f"{reply['error']['code']}: {reply['error']['message']}")
        self.drill = reply["drill"]
        return reply

    def fetch(self, document):
        """The drill's "debrief" or "log"."""
        request = Request(f"{self.url}/drills/{self.drill}/{document}", headers=self.headers)
        with urlopen(request) as response:
            return response.read()

    def close(self):
        """Hang up. The drill stays open, and the next message connects again."""
        self.opened.close()
        self.socket = None

    def _exchange(self, text, tries=5):
        for tried in range(1, tries + 1):
            try:
                if self.socket is None:
                    address = f"ws{self.url.removeprefix('http')}/socket"
                    socket = connect(address, additional_headers=self.headers, max_size=None)
                    self.socket = self.opened.enter_context(socket)
                self.socket.send(text)
                return self.socket.recv(timeout=130)
            except (ConnectionClosed, OSError):
                self.close()
                if tried == tries:
                    raise
                time.sleep(0.1 * tried)
        return None


# What the simulator would see happen, by second. The trainee's conduct is invented.
STIMULI = {
    0: [{"kind": "alarm", "name": "GPA"}],
    15: [{"kind": "announcement", "name": "PA_GPA"}],
    45: [{"kind": "threat", "name": "SMK_STAI", "to": ["Ben", "Kim"]}],
    75: [{"kind": "alarm", "name": "PAPA"}],
    90: [{"kind": "announcement", "name": "PA_PAPA"}],
}
KIM = {
    0: ("enter", "CABIN_01"),
    2: ("pause", ""),
    5: ("resume", ""),
    17: ("pause", ""),
    24: ("resume", ""),
    30: ("enter", "C_CORRIDOR_1"),
    36: ("enter", "MAIN_STAIRS_C"),
    45: ("enter", "MAIN_STAIRS_A"),
    51: ("enter", "A_LOBBY"),
    57: ("enter", "A_CORRIDOR"),
    63: ("enter", "MESSHALL"),
    65: ("muster", "MESSHALL"),
}


def main(url="http://127.0.0.1:8000", debrief=None):
    client = Client(url, os.environ.get("MUSTERPOINT_TOKEN"))
    records = ["enter", "pause", "threat", "muster"]
    client.send("create", scenario="galley-fire", seed=7, title="Example drill", records=records)
    crew = {"Ada": "expert", "Ben": "trained", "Cho": "novice"}
    agents = [{"name": name, "profile": profile} for name, profile in crew.items()]
    client.send("add", agents=agents, trainees=["Kim"])
    for second in range(150):
        events = []
        if second in KIM:
            event, subject = KIM[second]
            events.append({"participant": "Kim", "event": event, "subject": subject})
        reply = client.send("step", time=second, stimuli=STIMULI.get(second, []), events=events)
        for agent in reply["agents"]:
            print(f"{second:3} s  {agent['name']} -> {agent['station']}: {agent['reason']}")
    for person in client.send("assessment")["people"]:
        for phase in person["phases"]:
            print(f"{person['name']} {phase['wording']}: estimate {phase['understood']:.2f}")
    print("Closed; the log is at", client.send("close")["log"])
    if debrief:
        Path(debrief).write_bytes(client.fetch("debrief"))
    client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
