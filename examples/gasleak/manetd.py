"""The little of manetd's API that this example needs."""

import http.client
import json
import os
import socket


class Error(Exception):
    """The daemon refused a request, or could not be reached."""


class Connection(http.client.HTTPConnection):
    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(os.environ.get("MANETD_SOCKET", "/run/manetd/manetd.sock"))


def call(method, path, body=None):
    """Makes one request with a JSON body, and returns the JSON answer, if any."""
    connection = Connection("manetd")
    try:
        connection.request(method, path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        answer = json.loads(response.read() or "null")
    except (OSError, http.client.HTTPException) as error:
        raise Error(f"no answer from the daemon ({error}): start it, or set MANETD_SOCKET") from error
    finally:
        connection.close()
    if response.status >= 300:
        raise Error(answer["error"])
    return answer


def now():
    """Returns a stamp in mesh time, or None while this node is not synchronized."""
    time = call("GET", "/v1/time")
    if not time["synchronized"]:
        return None
    return {"epoch": time["epoch"], "ns": time["mesh_unix_ns"], "bound_ns": time["error_bound_ns"]}


def surely_before(a, b):
    """Says whether stamp a is earlier than stamp b, whatever the two clocks' errors were."""
    return bool(a and b) and a["epoch"] == b["epoch"] and a["ns"] + a["bound_ns"] < b["ns"] - b["bound_ns"]
