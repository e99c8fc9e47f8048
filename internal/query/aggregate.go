package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Aggregate is how the values of all nodes are combined into one.
type Aggregate uint8

// The aggregates.
const (
	NoAggregate Aggregate = iota
	Count
	Min
	Max
	Sum
	Mean
)

var aggregateNames = []string{"", "count", "min", "max", "sum", "mean"}

func (a Aggregate) String() string { return aggregateNames[a] }

// ParseAggregate reads an aggregate's name. The empty name is NoAggregate.
func ParseAggregate(name string) (Aggregate, error) {
	i := slices.Index(aggregateNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("%q is not an aggregate: use one of %s", name, strings.Join(aggregateNames[1:], ", "))
	}
	return Aggregate(i), nil
}

// Total is one key's values combined. While it travels, a mean is still a sum.
type Total struct {
	Count int // of the nodes that went into it
	Value float64
}

// merge adds the totals of other nodes, key by key.
func (a Aggregate) merge(into, other []Total) []Total {
	for i, t := range other {
		switch {
		case i == len(into):
			into = append(into, t)
			continue
		case t.Count == 0:
		case into[i].Count == 0:
			into[i].Value = t.Value
		case a == Min:
			into[i].Value = min(into[i].Value, t.Value)
		case a == Max:
			into[i].Value = max(into[i].Value, t.Value)
		default:
			into[i].Value += t.Value
		}
		into[i].Count += t.Count
	}
	return into
}

// totalOf is one value's share.
func (a Aggregate) totalOf(key string, value []byte) (Total, error) {
	if value == nil {
		return Total{}, nil
	}
	if a == Count {
		return Total{1, 1}, nil
	}
	n, ok := number(value)
	if !ok {
		return Total{}, fmt.Errorf("cannot take the %s of %s, which is %s: set it to a number there", a, key, describe(value))
	}
	return Total{1, n}, nil
}

// number reads a JSON value that is a number.
func number(value []byte) (float64, bool) {
	n, err := strconv.ParseFloat(string(value), 64)
	return n, err == nil
}

func describe(value []byte) string {
	switch value[0] {
	case '"':
		return "text"
	case '{':
		return "an object"
	case '[':
		return "a list"
	}
	return string(value[:min(len(value), 24)])
}
