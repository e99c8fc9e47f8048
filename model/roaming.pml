/*
 * Hand-offs of one roaming token between two nodes that may lose power at any
 * step, or have their disks emptied (internal/lease/slot).
 *
 * Checked: the slot never has two occupants, and its fences never fall. An occupant
 * outlasts its node's reboots. The token may be lost with a disk.
 *
 * A hand-off stays deliverable for ever. Acknowledgements only stop the repeats,
 * so they are left out. Each WITHOUT_ switch removes one rule.
 */

#define LAST_FENCE 6

/* keeper: the random id of the state directory. to: the keeper of a hand-off under way. */
typedef Record { byte keeper; bool here; bool taken; byte fence; byte to }
Record memory[2], disk[2];
#define me memory[_pid]
#define stored disk[_pid]
#define synced (me.here == stored.here && me.taken == stored.taken && me.fence == stored.fence)

byte handOff[LAST_FENCE + 1]; /* by fence: the keeper that it is addressed to */
bool occupies[2], emptied;
byte lastFence;

inline copy(a, b) { a.keeper = b.keeper; a.here = b.here; a.taken = b.taken; a.fence = b.fence; a.to = b.to }

#ifdef WITHOUT_SYNC_BEFORE_GRANTING
#define mayTell true
#else
#define mayTell synced
#endif

#ifdef WITHOUT_SYNC_BEFORE_SENDING
#define maySend true
#else
#define maySend synced
#endif

#ifdef WITHOUT_SEQUENCE
#define unseen(f) (!me.here)
#else
#define unseen(f) (f > me.fence)
#endif

#ifdef WITHOUT_NEW_KEEPER_FOR_AN_EMPTY_DISK
#define NEXT_KEEPER 0
#else
#define NEXT_KEEPER 2
#endif

/* onHandOff */
#define accept(f) d_step { handOff[f] == me.keeper && unseen(f) -> me.here = true; me.fence = f; me.to = 0 }

active [2] proctype Keeper() {
	d_step { me.keeper = _pid + 1; me.here = (_pid == 0); copy(stored, me) };
end:	do
	:: d_step { me.here && !me.taken && me.fence < LAST_FENCE -> me.taken = true; me.fence++ } /* Take */
	:: d_step { /* Confirm; an owner that asks again is given its fence again */
		me.taken && mayTell && !occupies[_pid] ->
		assert(!occupies[1 - _pid] && me.fence >= lastFence);
		occupies[_pid] = true;
		lastFence = me.fence
	}
	:: d_step { me.taken -> me.taken = false; occupies[_pid] = false } /* Drop */
	:: d_step { /* Give */
		me.here && !me.taken && me.fence < LAST_FENCE && disk[1 - _pid].keeper != 0 ->
		me.here = false; me.fence++; me.to = disk[1 - _pid].keeper
	}
	:: d_step { me.to != 0 && maySend -> handOff[me.fence] = me.to }
	:: accept(1)
	:: accept(2)
	:: accept(3)
	:: accept(4)
	:: accept(5)
	:: accept(6)
	:: d_step { copy(stored, me) } /* a sync */
	:: d_step { copy(me, stored) } /* a reboot */
	:: d_step { /* a reboot with an empty disk */
		!emptied ->
		emptied = true;
		stored.keeper = stored.keeper + NEXT_KEEPER; stored.here = false; stored.taken = false; stored.fence = 0; stored.to = 0;
		copy(me, stored)
	}
	od
}
