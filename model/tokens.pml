/*
 * Views, the census and hand-offs of one leased slot (internal/lease/slot).
 *
 * Checked: at most one node with a live session has the token, and the fences
 * of its grants rise.
 *
 * Taken from beneath: raft gives one log, which each node applies at its own
 * pace; and a session's end is committed only after its lease has run out
 * (leases.pml). A node whose session has ended does not know it yet, and goes on
 * sending. A deposed leader goes on with its census.
 *
 * A message stays deliverable for ever, so it may be lost, late, repeated or
 * reordered. Only a node's latest report and acknowledgement are kept, and an
 * acknowledgement names the epoch where the code names the report's number.
 *
 * Each WITHOUT_ switch removes one rule.
 */

#ifndef NODES
#define NODES 2
#endif
#ifndef ENTRIES
#define ENTRIES 3
#endif
#ifndef MOVES
#define MOVES 2
#endif
#define LEADERS 2
#define NOBODY NODES
#define EVERYBODY ((1 << NODES) - 1)
#define has(set, n) ((set) & (1 << (n)))

#define COUNT 8
#define epochOf(fence) ((fence) / COUNT)

/* The replicated table after each entry. Entry 0 minted epoch 1 to node 0. */
typedef Table { byte view = 1; byte live = EVERYBODY; byte epoch = 1; byte mintedTo = NOBODY }
Table table[ENTRIES + 1];
byte top;
#define committed table[top]

typedef Node { byte applied; bool here; byte fence; byte cleared; byte sworn }
Node node[NODES];
#define me node[_pid]
#define replica table[me.applied]

typedef HandOff { byte to = NOBODY; byte fence; byte view }
HandOff handOff[MOVES];
byte moves;

typedef Report { byte view; bool sworn; byte epoch } /* epoch 0: no token here */
Report report[NODES], counted[NODES];

/* at: the leader's place in the log. since: 0 unless its token is in doubt. */
typedef Census { byte at; byte since; Report oath[NODES] }
Census census[LEADERS];
byte leader;
byte replace; /* the epoch whose replacement is proposed */

byte lastFence = COUNT;

#ifdef WITHOUT_LEASE_ON_GRANTS
#define mayGrant(n) (node[n].here)
#else
#define mayGrant(n) (node[n].here && has(committed.live, n))
#endif

#ifdef WITHOUT_PINNING
#define movable (me.here)
#else
#define movable (me.here && me.cleared == replica.view)
#endif

#ifdef WITHOUT_SEQUENCE
#define unseen(m) (!me.here)
#else
#define unseen(m) (m.fence > me.fence)
#endif

#ifdef WITHOUT_REFUSING_OLD_VIEWS
#define timely(m) true
#else
#define timely(m) (m.view >= me.sworn)
#endif

#ifdef WITHOUT_ADDRESSEE
#define mine(m) (m.to != NOBODY)
#else
#define mine(m) (m.to == _pid)
#endif

#ifdef WITHOUT_OATHS
#define binding(r) true
#else
#define binding(r) (r.sworn)
#endif

#ifdef WITHOUT_FRESH_OATHS
#define recent(c, n) (c.oath[n].view > 0)
#else
#define recent(c, n) (c.oath[n].view >= c.since)
#endif

#define denies(c, n) (!has(table[c.at].live, n) || recent(c, n) && c.oath[n].epoch != table[c.at].epoch)
#ifdef WITHOUT_EVERY_REPORT
#define missing(c) (denies(c, 0) || denies(c, 1))
#else
#define missing(c) (denies(c, 0) && denies(c, 1) && denies(c, NODES - 1))
#endif

/* A node grants the slot as soon as the token comes, and holds it until it goes. */
inline grant() {
	if
	:: mayGrant(_pid) ->
		assert(mayGrant(0) + mayGrant(1) + (NODES > 2 && mayGrant(NODES - 1)) == 1);
		assert(me.fence > lastFence);
		lastFence = me.fence
	:: else
	fi
}

/* onHandOff */
#define accept(m) d_step { \
	mine(m) && epochOf(m.fence) == replica.epoch && unseen(m) && timely(m) -> \
	me.here = true; me.fence = m.fence; me.cleared = m.view; grant() }

/* Give */
#define give(n) d_step { \
	movable && n != _pid && has(replica.live, n) && moves < MOVES -> \
	me.here = false; me.cleared = 0; me.fence++; \
	handOff[moves].to = n; handOff[moves].fence = me.fence; handOff[moves].view = replica.view; moves++ }

/* sendReport */
inline sendReport() {
	report[_pid].view = replica.view;
	report[_pid].sworn = (me.sworn == replica.view);
	report[_pid].epoch = (me.here -> epochOf(me.fence) : 0)
}

#define settle(c) c.since = 0; c.oath[0].view = 0; c.oath[1].view = 0; c.oath[NODES - 1].view = 0; \
	c.oath[0].epoch = 0; c.oath[1].epoch = 0; c.oath[NODES - 1].epoch = 0

/* onReport */
#define hear(c) d_step { \
	report[_pid].view > 0 && report[_pid].view <= table[c.at].view && has(table[c.at].live, _pid) && c.at > 0 -> \
	if \
	:: report[_pid].epoch != 0 && report[_pid].view == table[c.at].view -> \
		if :: report[_pid].epoch == table[c.at].epoch -> settle(c) :: else fi; \
		counted[_pid].view = table[c.at].view; counted[_pid].epoch = report[_pid].epoch \
	:: else \
	fi; \
	if \
	:: c.since != 0 && binding(report[_pid]) && report[_pid].view > c.oath[_pid].view -> \
		c.oath[_pid].view = report[_pid].view; c.oath[_pid].epoch = report[_pid].epoch \
	:: else \
	fi }

active [NODES] proctype Member() {
	d_step { me.here = (_pid == 0); me.fence = me.here * COUNT; me.cleared = me.here };
end:	do
	:: give(0)
	:: give(1)
	:: give(NODES - 1)
	:: accept(handOff[0])
	:: accept(handOff[1])
	:: accept(handOff[MOVES - 1])
	:: d_step { /* followPlace; a node stops before the entry that ends its session */
		me.applied < top && has(table[me.applied + 1].live, _pid) ->
		me.applied++;
		me.here = me.here && epochOf(me.fence) == replica.epoch;
		if
		:: replica.mintedTo == _pid -> me.here = true; me.fence = replica.epoch * COUNT; me.cleared = replica.view; grant()
		:: else
		fi
	}
	:: d_step { me.here && me.cleared < replica.view -> sendReport() }
	:: d_step { replica.view > 1 -> me.sworn = replica.view; sendReport() } /* onRollCall */
#ifdef WITHOUT_OATHS
	:: d_step { replica.view > 1 -> sendReport() }
#endif
	:: hear(census[0])
	:: hear(census[1])
	:: d_step { /* onCounted */
		me.here && counted[_pid].epoch == epochOf(me.fence) && counted[_pid].view > me.cleared ->
		me.cleared = counted[_pid].view
	}
	od
}

inline append() {
	top++;
	committed.view = table[top - 1].view;
	committed.live = table[top - 1].live;
	committed.epoch = table[top - 1].epoch;
	census[leader].at = top
}

/* OnView, then beginCensus */
inline beginView() {
	append();
	committed.view++;
	census[leader].since = (census[leader].since != 0 -> census[leader].since : committed.view)
}

#define expire(n) d_step { top < ENTRIES && has(committed.live, n) -> beginView(); committed.live = committed.live - (1 << n) }

#ifdef WITHOUT_NEW_EPOCH
#define NEXT_EPOCH 0
#else
#define NEXT_EPOCH 1
#endif

#ifdef WITHOUT_REPLACING_ONCE
#define replaceable (replace != 0)
#else
#define replaceable (replace == committed.epoch)
#endif

/* opReplace, which may commit long after it was proposed, and more than once */
#define mint(n) d_step { \
	top < ENTRIES && replaceable && has(committed.live, n) -> \
	append(); committed.epoch = committed.epoch + NEXT_EPOCH; committed.mintedTo = n; \
	replace = replace * NEXT_EPOCH; settle(census[leader]) }

/* judge */
#define judge(c) d_step { c.since != 0 && missing(c) -> replace = table[c.at].epoch }

active proctype Voters() {
end:	do
	:: d_step { top < ENTRIES -> beginView() } /* the session of a node outside the model ends */
	:: d_step { top < ENTRIES && leader + 1 < LEADERS -> leader++; beginView() }
	:: expire(0)
	:: expire(1)
	:: expire(NODES - 1)
	:: judge(census[0])
	:: judge(census[1])
	:: mint(0)
	:: mint(1)
	:: mint(NODES - 1)
	od
}
