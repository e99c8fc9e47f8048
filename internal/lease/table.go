package lease

import (
	"cmp"
	"errors"
	"slices"

	"manetd/internal/proto"
)

const (
	tableVersion = 1
	maxRetired   = 128 // more forced recoveries than the epochs have room for
)

// table is the replicated state, apart from the Machine's.
type table struct {
	cluster     ClusterID
	index, term uint64 // of the last entry applied
	view, epoch uint64
	level       int
	lastSession SessionID
	recovering  bool // the sessions are those of a retired cluster, and are being waited out
	voters      []seat
	founders    []string
	retired     []ClusterID // the clusters that this one was recovered from
	sessions    []record    // by ID
}

// seat is a voter. Seats are kept in order of name.
type seat struct {
	id   uint64
	name string
}

type record struct {
	Session
	applied uint64     // how many of its commands have been applied
	seen    proto.Time // when this replica learned of it; not replicated
}

func (t *table) find(id SessionID) *record {
	i, ok := slices.BinarySearchFunc(t.sessions, id, func(r record, id SessionID) int { return cmp.Compare(r.ID, id) })
	if !ok {
		return nil
	}
	return &t.sessions[i]
}

func (t *table) seatOf(id uint64) (seat, bool) {
	if i := slices.IndexFunc(t.voters, func(v seat) bool { return v.id == id }); i >= 0 {
		return t.voters[i], true
	}
	return seat{}, false
}

func (t *table) seatNamed(name string) (seat, bool) {
	if i := slices.IndexFunc(t.voters, func(v seat) bool { return v.name == name }); i >= 0 {
		return t.voters[i], true
	}
	return seat{}, false
}

func (t *table) voterNames() []string {
	names := make([]string, len(t.voters))
	for i, v := range t.voters {
		names[i] = v.name
	}
	return names
}

func majority(voters int) int { return voters/2 + 1 }

func writeNames(w *proto.Writer, names []string) {
	w.Count(len(names))
	for _, name := range names {
		w.Text(name)
	}
}

func readNames(r *proto.Reader) []string {
	names := make([]string, r.Count(MaxVoters))
	for i := range names {
		names[i] = r.Name()
	}
	return names
}

// encode returns a snapshot of the table and the machine's state.
func (t *table) encode(machine []byte) []byte {
	w := proto.Writer{tableVersion}
	w.Uint32(uint32(t.cluster))
	for _, v := range []uint64{t.index, t.term, t.view, t.epoch, uint64(t.level), uint64(t.lastSession)} {
		w.Uint(v)
	}
	w.Bool(t.recovering)
	w.Count(len(t.voters))
	for _, v := range t.voters {
		w.Uint64(v.id)
		w.Text(v.name)
	}
	writeNames(&w, t.founders)
	w.Count(len(t.retired))
	for _, c := range t.retired {
		w.Uint32(uint32(c))
	}
	w.Count(len(t.sessions))
	var previous SessionID
	for _, r := range t.sessions {
		w.Uint(uint64(r.ID - previous))
		previous = r.ID
		writeIdentity(&w, r.Session)
		w.Uint(r.applied)
	}
	w.Bytes(machine)
	return w
}

func writeIdentity(w *proto.Writer, s Session) {
	w.Uint64(uint64(s.Boot))
	w.Uint64(uint64(s.State))
	w.Text(s.Name)
}

func readIdentity(r *proto.Reader) Session {
	return Session{Boot: proto.BootID(r.Uint64()), State: StateID(r.Uint64()), Name: r.Name()}
}

var errNewerTable = errors.New("the voters' snapshot is in the format of a newer release")

// decodeTable is the inverse of encode.
func decodeTable(snapshot []byte, now proto.Time) (t *table, machine []byte, err error) {
	r := proto.NewReader(snapshot)
	if r.Byte() > tableVersion {
		return nil, nil, errNewerTable
	}
	t = &table{
		cluster: ClusterID(r.Uint32()), index: r.Uint(), term: r.Uint(), view: r.Uint(), epoch: r.Uint(),
		level: r.Count(maxLevel), lastSession: SessionID(r.Uint()), recovering: r.Bool(),
	}
	for range r.Count(MaxVoters) {
		t.voters = append(t.voters, seat{id: r.Uint64(), name: r.Name()})
	}
	t.founders = readNames(r)
	for range r.Count(maxRetired) {
		t.retired = append(t.retired, ClusterID(r.Uint32()))
	}
	t.sessions = make([]record, r.Count(min(MaxSessions, len(snapshot))))
	var id SessionID
	for i := range t.sessions {
		gap := SessionID(r.Uint())
		if gap == 0 || gap > t.lastSession-id {
			r.Fail() // find needs them in order, those to come included
		}
		id += gap
		t.sessions[i] = record{Session: readIdentity(r), applied: r.Uint(), seen: now}
		t.sessions[i].ID = id
	}
	machine = r.Bytes()
	if t.cluster == 0 || len(t.voters) == 0 || t.lastSession > 1<<62 {
		r.Fail()
	}
	return t, machine, r.Err()
}
