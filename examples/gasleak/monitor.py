#!/usr/bin/env python3
"""Checks a site for gas once. Exits with 0 if all is clear, 3 after an alarm, and 4 if it cannot tell."""

import argparse
import sys

import manetd

CLEAR, ALARM, UNSURE = 0, 3, 4
COMPLETE = {"immediate", "atomic"}  # all in scope answered, with values held at one instant
WEAK = {"weak", "weak_qualified"}  # the values may never have held together


def ask(**scope):
    """Returns the consistency of a query, and the readings by node."""
    result = manetd.call("POST", "/v1/queries", {"key": "voc", "timeout_ms": 2000, **scope})
    readings = {row["node"]: row["value"] for row in result["results"]}
    where = f"within {scope['hops']} hops" if "hops" in scope else "the whole site"
    found = ", ".join(f"{node} {reading['ppm']:.0f}" for node, reading in readings.items())
    print(f"asked {where}: {result['consistency']}, ppm: {found}")
    return result["consistency"], readings


def ask_closer(nodes, margin):
    """Asks no further than the nodes and a margin of hops. In a smaller scope less can change."""
    hops = {member["name"]: member.get("hops") for member in manetd.call("GET", "/v1/members")["members"]}
    furthest = max((hops[node] for node in nodes if hops.get(node)), default=None)
    scope = {"hops": furthest + margin} if furthest else {}
    return ask(require="atomic", **scope)


def in_danger(readings):
    return {node: reading for node, reading in readings.items() if reading["danger"]}


def locate(danger):
    """Names the sensor nearest to the leak. Only readings held at one instant can be compared."""
    nearest = max(danger, key=lambda node: danger[node]["ppm"])
    print(f"contain the leak at {nearest}")
    for node, reading in danger.items():
        first, later = danger[nearest]["rose_at"], reading["rose_at"]
        if manetd.surely_before(first, later):
            gap, bound = later["ns"] - first["ns"], later["bound_ns"] + first["bound_ns"]
            print(f"the gas reached {node} {gap / 1e6:.0f} ms later, give or take {bound / 1e6:.1f}")


def check(sensors, risky):
    level, readings = ask()
    # A level speaks of the nodes in reach, so it says nothing of a sensor that is long gone.
    silent = set(sensors) - set(readings)
    if not in_danger(readings) and level in WEAK:
        print("too weak for an all-clear: looking closer at the risky places")
        level, readings = ask_closer(risky, margin=0)

    if danger := in_danger(readings):
        # One dangerous reading is enough to evacuate, at any level.
        manetd.call("POST", "/v1/topics/evacuate", sorted(danger))
        print("EVACUATE")
        if level not in COMPLETE:
            print("too weak to place the leak: asking again around it")
            level, readings = ask_closer(danger, margin=1)
        if level in COMPLETE and in_danger(readings):
            locate(in_danger(readings))
        else:
            print("cannot place the leak")
        return ALARM

    silent = sorted(silent - set(readings))
    if silent or level in WEAK:
        print("no gas found, but no all-clear:", f"no reading from {', '.join(silent)}" if silent else "readings keep changing")
        return UNSURE
    print("all clear")
    return CLEAR


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensors", nargs="+", metavar="SENSOR", help="every node that should have a reading")
    parser.add_argument("--risky", action="append", metavar="SENSOR", help="one where a leak is likely; repeatable (default all)")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    try:
        return check(args.sensors, args.risky or args.sensors)
    except manetd.Error as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
