/*
 * The lease of one session, through a change of leader or a forced recovery
 * (internal/lease).
 *
 * Checked: once the session's end is committed, its node has no lease.
 *
 * Taken from raft: a leader of a later term has made a majority see that term,
 * and once it has committed in its term, an earlier leader commits nothing more.
 * Voter 0 leads the first term and voter 1 the second. The first is not told.
 *
 * Time passes in ticks, without end, and any step may be put off for any number
 * of them, which covers delay, loss and frozen processes. Times are kept as ages
 * or as time left. The holder's clock may lose a tick. A renewal by the wave is
 * the same exchange as a direct one: the echo is the request, and a vouching
 * echo is the promise.
 *
 * Each WITHOUT_ switch removes one rule.
 */

#define LENGTH 2
#define OVERHANG 1
#define LONG_AGO 5 /* ages stop here, where no rule tells them apart */
#define NOT_YET 9  /* a time left that is not known */

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))
#define older(age) age = min(age + 1, LONG_AGO)
#define sooner(left) left = (left == NOT_YET -> left : max(left - 1, 0))

#ifdef WITHOUT_ALLOWING_FOR_DRIFT
#define stretch(d) (d)
#else
#define stretch(d) ((d) + 1)
#endif

/* promised: the age of its last promise to the first leader */
typedef Voter { bool second; byte promised = LONG_AGO }
Voter voter[3];

typedef Leader {
	bool serving;
	byte answered = LONG_AGO; /* the age of a promise on its way */
	byte confirmed = LONG_AGO;
	byte quiet;               /* until earlier leaders' leases are over */
	byte until;               /* until its own leases on the session are over */
	bool ending
}
Leader old, new;
bool elected, recovering;

byte offered; /* what is left of a lease on its way to the holder */
byte lease;
bool slipped, ended;

#ifdef WITHOUT_MAJORITY
#define longest(l) LENGTH
#else
#define longest(l) min(LENGTH, LENGTH + OVERHANG - l.confirmed)
#endif

#ifdef WITHOUT_FINAL_EXPIRY
#define renewable(l) (l.serving && !ended)
#else
#define renewable(l) (l.serving && !l.ending)
#endif

#ifdef WITHOUT_WAITING_FOR_THE_LEASE
#define lapsed(l) true
#else
#define lapsed(l) (l.until == 0)
#endif

/* answer. The request took no time: any delay only shortens the holder's lease. */
#define renew(l) d_step { \
	renewable(l) && longest(l) > 0 -> \
	offered = max(offered, longest(l)); l.until = max(l.until, stretch(longest(l))) }

/* expire */
#define expire(l) d_step { l.serving && lapsed(l) && l.quiet == 0 -> l.ending = true }

/* onPromise. With three voters, one promise and the leader's own are a majority. */
#ifdef WITHOUT_DATING_PROMISES_FROM_ASKING
#define confirm(l) d_step { l.answered < LONG_AGO -> l.confirmed = 0; l.answered = LONG_AGO }
#else
#define confirm(l) d_step { l.answered < l.confirmed -> l.confirmed = l.answered; l.answered = LONG_AGO }
#endif

#ifdef WITHOUT_REFUSING_OLD_TERMS
#define follows(v) true
#else
#define follows(v) (!voter[v].second)
#endif

/*
 * onConfirm, from the first leader, whose request took no time: any delay only
 * shortens its leases. Recovery assumes that voters 1 and 2 are gone.
 */
#define promise(v) d_step { \
	follows(v) && !recovering && old.serving -> \
	voter[v].promised = 0; old.answered = 0 }

#ifdef WITHOUT_TAKEOVER_WAIT
#define wait(age) 0
#else
#ifdef WITHOUT_WAITING_FOR_THE_OVERHANG
#define wait(age) max(stretch(LENGTH) - age, 0)
#else
#define wait(age) max(stretch(LENGTH + OVERHANG) - age, 0)
#endif
#endif

/* findQuiet */
#ifdef WITHOUT_ASKING_A_MAJORITY
#define latest(v) voter[1].promised
#else
#define latest(v) min(voter[1].promised, voter[v].promised)
#endif
#define learn(v) d_step { elected && voter[v].second && new.quiet == NOT_YET -> new.quiet = wait(latest(v)) }

/* forgetPromises */
#ifdef WITHOUT_ASSUMING_THE_WORST_AT_BOOT
#define restart(v) d_step { voter[v].promised = LONG_AGO }
#else
#define restart(v) d_step { voter[v].promised = 0 }
#endif

#ifdef WITHOUT_RECOVERY_WAIT
#define RECOVERY_WAIT 0
#else
#define RECOVERY_WAIT stretch(LENGTH + OVERHANG)
#endif

#ifdef WITHOUT_COMMITTING_BEFORE_RENEWING
#define superseded false
#else
#define superseded new.serving
#endif

inline tickVoters() {
	older(old.answered);
	older(old.confirmed);
	sooner(old.until);
	sooner(new.until);
	sooner(new.quiet);
	older(voter[0].promised);
	older(voter[1].promised);
	older(voter[2].promised)
}

inline tickHolder() {
#ifndef WITHOUT_COUNTING_FROM_THE_REQUEST
	sooner(offered);
#endif
	sooner(lease)
}

active proctype World() {
	d_step { old.serving = true; new.quiet = NOT_YET };
end:	do
	:: d_step { tickVoters(); tickHolder() }
	:: d_step { !slipped -> slipped = true; tickVoters() }
	:: d_step { offered > lease -> lease = offered; assert(!ended) } /* extend */

	:: promise(1)
	:: promise(2)
	:: confirm(old)
	:: renew(old)
	:: expire(old)
	:: d_step { old.ending && !superseded -> ended = true; assert(lease == 0) }

	:: d_step { !recovering -> voter[1].second = true }
	:: d_step { voter[1].second -> voter[2].second = true }
	:: d_step { /* leadership.end: a leader has promised itself up to this instant */
		voter[1].second && old.serving ->
		voter[0].second = true;
		old.serving = false; old.answered = LONG_AGO; old.confirmed = LONG_AGO; old.until = 0;
#ifndef WITHOUT_COUNTING_THE_LEADERS_OWN_PROMISE
		voter[0].promised = 0
#endif
	}
	:: restart(1)
	:: restart(2)
	:: d_step { voter[0].second || voter[2].second -> elected = true }
	:: d_step { elected && !ended -> new.serving = true; new.confirmed = 0 } /* no third term refuses it */
	:: learn(0)
	:: learn(2)
	:: renew(new)
	:: expire(new)
	:: d_step { new.ending -> ended = true; assert(lease == 0) }

	:: d_step { /* refound */
		!voter[1].second && !recovering ->
		recovering = true; new.serving = true; new.quiet = RECOVERY_WAIT
	}
	od
}
