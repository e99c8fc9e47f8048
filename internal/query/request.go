package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"manetd/internal/proto"
)

// The limits and defaults of a request.
const (
	MaxKeys          = 16  // asked for and named in the filter together
	MaxHops          = 250 // of a scope
	MaxTimeout       = 10 * time.Minute
	DefaultTimeout   = 5 * time.Second
	DefaultQualified = 0.5

	maxSpec = 900 // bytes: a request must fit in a frame beside a list of nodes
)

// Request is a question to the mesh. It needs a key or a filter.
type Request struct {
	Keys      []string // none means those that the filter names
	Where     string
	Aggregate Aggregate
	Hops      int           // 0 for the whole mesh
	Timeout   time.Duration // 0 for DefaultTimeout
	Threshold Threshold
	Qualified float64 // the fraction above which a result is qualified; 0 for DefaultQualified
	Steady    bool    // leave out the nodes that changed or joined, to reach a subset level
	Require   Level   // ask again until the result has this level, or time is up
}

// Threshold is how far a number may move without counting as changed. The
// larger of the two applies.
type Threshold struct {
	Absolute float64
	Percent  float64 // of the value that is reported
}

// spec is the part of a request that travels.
type spec struct {
	keys      []string // those asked for, then the filter's
	asked     int
	where     string
	aggregate Aggregate
	hops      int
	threshold Threshold
	steady    bool
	life      time.Duration
	members   uint32 // a digest of the issuer's list: nodes with the same list need not give their names
}

// Check says what is wrong with a request.
func (r Request) Check() error {
	_, err := r.spec()
	return err
}

func (r Request) spec() (spec, error) {
	if err := r.checkNumbers(); err != nil {
		return spec{}, err
	}
	q := spec{where: r.Where, aggregate: r.Aggregate, hops: r.Hops, threshold: r.Threshold}
	q.steady = r.Steady || r.Require == AtomicSubset || r.Require == QualifiedSubset
	if len(r.Keys) > MaxKeys {
		return q, tooManyKeys(len(r.Keys))
	}
	q.addKeys(r.Keys)
	q.asked = len(q.keys)
	if r.Where != "" {
		f, err := compileFilter(r.Where)
		if err != nil {
			return q, err
		}
		if f.usesValue && q.asked == 0 {
			return q, errors.New("the filter uses value, which stands for the first key, but no key is given: give one")
		}
		q.addKeys(f.keys)
	}
	q.asked = cmp.Or(q.asked, len(q.keys))
	if q.asked == 0 {
		return q, errors.New("the query names no key: give one, such as uptime")
	}
	if len(q.keys) > MaxKeys {
		return q, tooManyKeys(len(q.keys))
	}
	for _, key := range q.keys {
		if err := proto.CheckName("key", key); err != nil {
			return q, err
		}
	}
	if size := len(q.encode()); size > maxSpec {
		return q, fmt.Errorf("the keys and the filter take %d bytes, over the limit of %d: split the query", size, maxSpec)
	}
	return q, nil
}

func (q *spec) addKeys(keys []string) {
	for _, key := range keys {
		if !slices.Contains(q.keys, key) {
			q.keys = append(q.keys, key)
		}
	}
}

func tooManyKeys(n int) error {
	return fmt.Errorf("the query names %d keys, over the limit of %d: split it", n, MaxKeys)
}

func (r Request) checkNumbers() error {
	within := func(v, limit float64) bool { return v >= 0 && v <= limit }
	switch {
	case r.Hops < 0 || r.Hops > MaxHops:
		return fmt.Errorf("hops is %d: use 1 to %d, or leave it out for the whole mesh", r.Hops, MaxHops)
	case r.Timeout < 0 || r.Timeout > MaxTimeout:
		return fmt.Errorf("the timeout is out of range: use one above zero and at most %v", MaxTimeout)
	case !within(r.Qualified, 1):
		return fmt.Errorf("the fraction that qualifies a result is %v: use one from 0 to 1", r.Qualified)
	case !within(r.Threshold.Absolute, math.MaxFloat64) || !within(r.Threshold.Percent, math.MaxFloat64):
		return errors.New("the threshold is negative or not a number: use zero or more")
	}
	return nil
}
