/*
 * Renewal by the wave (internal/wave and internal/lease/rider.go), which
 * leases.pml takes as one request and its answer.
 *
 * Checked: a lease that a node takes from a pulse ends no later than the leader
 * has recorded.
 *
 * Any pulse or echo that was ever sent may arrive at any time, again and again,
 * or never. The node may follow another root in between, which makes the wave
 * forget the pulse that it was at. Drift and promises are left to leases.pml.
 *
 * Each WITHOUT_ switch removes one rule.
 */

#define PULSES 4
#define LENGTH 2

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))

bool renews[PULSES + 1]; /* the pulse has the node as present in the one before */
bool echoSent[PULSES + 1];

/* The leader. Times are ages, or time left. */
byte seq, lastEcho, until;
bool present;

/* The node. round is 0 under another root. */
byte round, echoAge, mark, lease;
bool echoed, fresh;

#ifdef WITHOUT_IGNORING_REPEATED_PULSES
#define firstTime(w) true
#else
#define firstTime(w) (fresh && w > mark)
#endif

#ifdef WITHOUT_BEING_ON_THE_ROLL
#define onRoll(w) true
#else
#define onRoll(w) renews[w]
#endif

#ifdef WITHOUT_COUNTING_FROM_THE_ECHO
#define left LENGTH
#else
#define left (LENGTH - echoAge)
#endif

/* receivePulse, rider.Pulse and pulseMarks.note */
#define receive(w) d_step { \
	w <= seq && w > round -> \
	lease = (echoed && w == round + 1 && onRoll(w) && firstTime(w) -> max(lease, left) : lease); \
	assert(lease <= until); \
	fresh = w > mark; mark = max(mark, w); round = w; echoed = false; echoAge = 0 }

active proctype World() {
end:	do
	:: d_step {
		until = max(until - 1, 0); lease = max(lease - 1, 0);
		lastEcho = min(lastEcho + 1, LENGTH); echoAge = min(echoAge + 1, LENGTH)
	}
	:: d_step { /* sendPulse and renewRoll */
		seq < PULSES ->
		seq++; renews[seq] = present;
		until = (present -> max(until, LENGTH - lastEcho) : until);
		present = false
	}
	:: receive(1)
	:: receive(2)
	:: receive(3)
	:: receive(4)
	:: d_step { round > 0 && !echoed -> echoed = true; echoAge = 0; echoSent[round] = true } /* addSelf */
	:: d_step { echoSent[seq] -> present = true; lastEcho = 0 }                              /* merge */
	:: d_step { round = 0; echoed = false }                                                  /* follow */
	od
}
