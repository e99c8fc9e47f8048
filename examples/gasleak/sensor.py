#!/usr/bin/env python3
"""Offers the readings on standard input, in ppm and one a line, as this node's value "voc"."""

import sys
import time

import manetd

DANGER_PPM = 50
SENSITIVITY = 0.05  # every new value weakens the queries under way, so noise is not reported
REFRESH_S = 3
TTL = "10s"  # a probe that has died must not go on reading as clean air


def main():
    offered, offered_at, rose_at = None, 0, None
    for line in sys.stdin:
        ppm = float(line)
        danger = ppm >= DANGER_PPM
        same = offered and offered["danger"] == danger and abs(ppm - offered["ppm"]) <= SENSITIVITY * offered["ppm"]
        if same and time.monotonic() - offered_at < REFRESH_S:
            continue
        try:
            at = manetd.now()
            if not (offered and offered["danger"] and danger):
                rose_at = at if danger else None
            reading = {"ppm": ppm, "at": at, "danger": danger, "rose_at": rose_at}
            manetd.call("PUT", f"/v1/values/voc?ttl={TTL}", reading)
        except manetd.Error as error:
            print(error, file=sys.stderr)
            continue
        if at and not (offered and offered["at"]):
            print(f"reporting in mesh time, to within {at['bound_ns'] / 1e6:.1f} ms", flush=True)
        offered, offered_at = reading, time.monotonic()


if __name__ == "__main__":
    main()
