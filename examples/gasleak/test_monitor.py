"""Leads the monitor down each of its paths, with answers that a mesh gives only by chance."""

import contextlib
import io
import unittest
from unittest import mock

import manetd
import monitor


def answer(level, **ppm):
    rows = [{"node": node, "value": {"ppm": n, "danger": n >= 50, "rose_at": None}} for node, n in ppm.items()]
    return {"consistency": level, "results": rows}


class Decisions(unittest.TestCase):
    def decide(self, *answers):
        """Returns the verdict, the hops of each query, whether the alarm went out, and the last line."""
        answers, scopes, alarms = list(answers), [], []

        def call(_, path, body=None):
            if path == "/v1/members":
                return {"members": [{"name": "near", "hops": 1}, {"name": "far", "hops": 4}]}
            if path == "/v1/topics/evacuate":
                return alarms.append(body)
            scopes.append(body.get("hops"))
            return answers.pop(0)

        with mock.patch("manetd.call", call), contextlib.redirect_stdout(io.StringIO()) as out:
            verdict = monitor.check(["near", "far"], ["near"])
        return verdict, scopes, bool(alarms), out.getvalue().splitlines()[-1]

    def test_a_strong_clean_answer_is_all_clear(self):
        self.assertEqual(self.decide(answer("qualified_subset", near=1, far=2)), (monitor.CLEAR, [None], False, "all clear"))

    def test_a_silent_sensor_is_never_all_clear(self):
        self.assertEqual(self.decide(answer("atomic", near=1))[:3], (monitor.UNSURE, [None], False))

    def test_weak_answers_are_never_all_clear(self):
        weak = answer("weak_qualified", near=1, far=1)
        self.assertEqual(self.decide(weak, weak)[:3], (monitor.UNSURE, [None, 1], False))

    def test_a_closer_look_finds_what_a_weak_answer_missed(self):
        got = self.decide(answer("weak", far=1), answer("atomic", near=90))
        self.assertEqual(got, (monitor.ALARM, [None, 1], True, "contain the leak at near"))

    def test_an_atomic_alarm_places_the_leak_at_once(self):
        got = self.decide(answer("atomic", near=60, far=90))
        self.assertEqual(got, (monitor.ALARM, [None], True, "contain the leak at far"))

    def test_a_weak_alarm_evacuates_but_does_not_guess(self):
        got = self.decide(answer("weak", near=60), answer("atomic_subset", near=60))
        self.assertEqual(got, (monitor.ALARM, [None, 2], True, "cannot place the leak"))

    def test_stamps_are_ordered_only_beyond_their_bounds(self):
        first = {"epoch": 1, "ns": 0, "bound_ns": 10}
        self.assertTrue(manetd.surely_before(first, {**first, "ns": 21}))
        self.assertFalse(manetd.surely_before(first, {**first, "ns": 20}))
        self.assertFalse(manetd.surely_before(first, {**first, "ns": 21, "epoch": 2}))
