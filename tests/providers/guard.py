"""Refuses every look-up and connection that is not for the suite's own server."""

import asyncio
import sys
from pathlib import Path

HOST = "127.0.0.1"
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
SENDINGS = ("socket.connect", "socket.sendto")


class Guard:
    """An audit hook runs before the operation, so raising in it keeps that from happening."""

    def __init__(self, port, log):
        self.port = port
        self.log = Path(log)
        self.is_on = True
        sys.addaudithook(self._check)

    def take_refusals(self):
        refused = self.log.read_text().splitlines()
        self.log.write_text("")
        return refused

    def _check(self, event, arguments):
        if not self.is_on:
            return
        if event in LOOK_UPS and arguments[0] not in (HOST, HOST.encode()):
            self._refuse(arguments[0])
        if event in SENDINGS and arguments[1] != (HOST, self.port):
            self._refuse(arguments[1])

    def _refuse(self, target):
        with self.log.open("a") as log:  # litellm swallows some errors
            print(target, file=log)
        raise OSError(f"the tests may not contact {target}")


def guard_child(port, log):
    import uvloop

    uvloop.run = asyncio.run  # uvloop looks hosts up in C, where no audit hook sees it
    Guard(port, log)
