// Package scenario reads the one file that describes a run in the simulator or
// the lab, and builds its world: nodes, movement, radio and faults.
//
// A run has three parts: settle (nodes boot and stand still), duration
// (movement, faults and load) and grace (no new requests). Times in a Scenario
// count from the end of settle, and times in a World from the start of the run.
//
// To add a section, write its struct in a file of its own and add one field to
// Scenario. Fields need a toml tag and may have min, max and oneof tags; numbers
// are not negative unless min says so. A pointer stays nil unless the file has
// that key. A struct may have the methods defaults(), called before it is read,
// and check(*World) error, called by Build. A field of type Names is checked
// against the nodes.
package scenario

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"time"

	"manetd/internal/testbed/radio"
)

// Scenario is a scenario file. docs/scenarios.md describes each key.
type Scenario struct {
	Name     string        `toml:"name"`
	Seed     uint64        `toml:"seed"`
	Settle   time.Duration `toml:"settle"`
	Duration time.Duration `toml:"duration"` // 0 means a trace's length, or else a minute; Build fills it in
	Grace    time.Duration `toml:"grace"`

	Nodes    Nodes          `toml:"nodes"`
	Node     []NodeSettings `toml:"node"`
	Clocks   Clocks         `toml:"clocks"`
	Battery  *Battery       `toml:"battery"`
	Position Position       `toml:"position"`
	Movement Movement       `toml:"movement"`
	Radio    radio.Config   `toml:"radio"`
	Link     []Link         `toml:"link"`
	Wired    []Wired        `toml:"wired"`
	Fault    []Fault        `toml:"fault"`
	Faults   RandomFaults   `toml:"faults"`

	// Workloads. Each runs if its section is present.
	Lock      *Lock      `toml:"lock"`
	Broadcast *Broadcast `toml:"broadcast"`
	Area      *Area      `toml:"area"`
	Order     *Order     `toml:"order"`
	Time      *Time      `toml:"time"`
	Query     *Query     `toml:"query"`

	origin origin
}

// Names lists nodes by name. Where it selects nodes, none means all.
type Names []string

// New returns 30 still nodes with no workload and no faults.
func New() *Scenario {
	s := &Scenario{Seed: 1, Settle: 10 * time.Second, Grace: 10 * time.Second, Radio: radio.DefaultConfig()}
	s.Movement, s.Faults = *Section[Movement](), *Section[RandomFaults]()
	s.Position = *Section[Position]()
	return s
}

// Default is New with the default workload: a lock and broadcasts.
func Default() *Scenario {
	s := New()
	s.Name, s.Lock, s.Broadcast = "default", Section[Lock](), Section[Broadcast]()
	return s
}

// FromTrace is Default on a movement or topology file, which Build reads.
func FromTrace(path string) *Scenario {
	s := Default()
	s.Name = filepath.Base(path)
	s.UseTrace(path)
	return s
}

// UseTrace takes the nodes and their movement from a file, in place of the scenario's own.
func (s *Scenario) UseTrace(path string) {
	s.Movement.Model, s.Movement.Graph, s.Movement.Trace = "", "", path
	s.Nodes.Count, s.Nodes.Names = 0, nil
}

// Section returns a section with its defaults, as in Section[Lock]().
func Section[T any]() *T {
	section := new(T)
	setDefaults(reflect.ValueOf(section))
	return section
}

// FromGraph is New on a fixed graph such as "a-b b-c c>d".
func FromGraph(edges string) *Scenario {
	s := New()
	s.Movement.Graph = edges
	return s
}

// Stream returns a generator that depends on the seed and the purpose alone, so
// that drawing more for one purpose changes no other. Build uses "movement",
// "faults", "clocks", "battery" and "radio"; a workload uses its section's name.
func (s *Scenario) Stream(purpose string) *rand.Rand {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", s.Seed, purpose))
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])))
}
