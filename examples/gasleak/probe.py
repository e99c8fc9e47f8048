#!/usr/bin/env python3
"""Stands in for a gas probe: prints ten readings a second. The leak starts when a file appears."""

import argparse
import itertools
import os
import time

CLEAN_PPM, SOURCE_PPM, SPREAD_M_PER_S, HALVING_M = 2, 400, 20, 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("leak", help="the file")
parser.add_argument("metres", type=float, help="from the leak")
args = parser.parse_args()

for gust in itertools.cycle([1, 1.2, 0.9, 1.1]):
    ppm = CLEAN_PPM
    if os.path.exists(args.leak) and time.time() - os.path.getmtime(args.leak) >= args.metres / SPREAD_M_PER_S:
        ppm += gust * SOURCE_PPM / 2 ** (args.metres / HALVING_M)
    print(round(ppm, 1), flush=True)
    time.sleep(0.1)
