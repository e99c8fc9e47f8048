package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"manetd/internal/proto"
)

// The limits of a node's values.
const (
	MaxValue    = 4096 // bytes of JSON, without white space
	MaxValues   = 256
	MaxNesting  = 32
	MaxLifetime = 365 * 24 * time.Hour
)

// Why a value can be refused, besides not being JSON.
var (
	ErrTooLarge = errors.New("over the limit")
	ErrFull     = errors.New("no room for another value")
)

type store struct {
	values   map[string]*stored
	builtins map[string]func() ([]byte, error)
	version  uint64 // the latest given to any value, so that unsetting a key does not reset it
}

type stored struct {
	Value
	expiry *proto.Timer
}

// Offer is one of this node's values.
type Offer struct {
	Key string
	Value
	Expires proto.Time // or proto.Never
	BuiltIn bool
}

// Set offers a JSON value until it is unset or, if above zero, its lifetime
// ends. Setting the same value again renews the lifetime and is not a change.
// It hides a built-in value of the same key.
func (s *Service) Set(key string, value []byte, lifetime time.Duration) (Offer, error) {
	if err := proto.CheckName("key", key); err != nil {
		return Offer{}, err
	}
	value, err := compact(value)
	if err != nil {
		return Offer{}, fmt.Errorf("the value of %s on %s is %w", key, s.env.Name, err)
	}
	v := s.values[key]
	if v == nil {
		if len(s.values) >= MaxValues {
			return Offer{}, fmt.Errorf("%w on %s, which has the limit of %d: unset one", ErrFull, s.env.Name, MaxValues)
		}
		v = &stored{expiry: s.env.NewTimer(func() { s.Unset(key) })}
		s.values[key] = v
	}
	v.expiry.Stop()
	if lifetime > 0 {
		v.expiry.After(min(lifetime, MaxLifetime))
	}
	if !bytes.Equal(v.JSON, value) {
		s.version++
		v.Value = Value{value, s.version}
		s.changed(key)
	}
	return Offer{Key: key, Value: v.Value, Expires: v.expiry.Due()}, nil
}

// Unset withdraws a value, and reports whether it was set.
func (s *Service) Unset(key string) bool {
	v := s.values[key]
	if v != nil {
		v.expiry.Stop()
		delete(s.values, key)
		s.changed(key)
	}
	return v != nil
}

// Offers returns this node's values, in order of key.
func (s *Service) Offers() (offers []Offer) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.values)), maps.Keys(s.builtins))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if v := s.values[key]; v != nil {
			offers = append(offers, Offer{Key: key, Value: v.Value, Expires: v.expiry.Due()})
		} else if value, _ := s.current(key); value.JSON != nil {
			offers = append(offers, Offer{Key: key, Value: value, Expires: proto.Never, BuiltIn: true})
		}
	}
	return offers
}

func (s *Service) current(key string) (Value, error) {
	if v := s.values[key]; v != nil {
		return v.Value, nil
	}
	if read := s.builtins[key]; read != nil {
		value, err := read()
		return Value{JSON: value}, err
	}
	return Value{}, nil
}

// changed shows a key's new value to the queries that watch it.
func (s *Service) changed(key string) {
	for _, q := range s.sessions {
		if i := slices.Index(q.keys, key); i >= 0 && q.watches != nil {
			value, _ := s.current(key)
			q.watches[i].see(value.JSON)
		}
	}
}

// compact checks a value, and strips its white space and byte order mark.
func compact(value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return nil, errors.New("not UTF-8: save it in that encoding")
	}
	var out bytes.Buffer
	if err := json.Compact(&out, bytes.TrimPrefix(value, []byte("\uFEFF"))); err != nil {
		return nil, fmt.Errorf(`not valid JSON (%w): write text in double quotes, as "ready"`, err)
	}
	if out.Len() > MaxValue {
		return nil, fmt.Errorf("%d bytes long, %w of %d: shorten it or split it over several keys", out.Len(), ErrTooLarge, MaxValue)
	}
	tokens := json.NewDecoder(bytes.NewReader(out.Bytes()))
	for depth := 0; tokens.InputOffset() < int64(out.Len()); {
		token, err := tokens.Token()
		if err != nil {
			return nil, errors.New("or holds a number too large for 64-bit floating point: write it as text")
		}
		switch token {
		case json.Delim('['), json.Delim('{'):
			if depth++; depth > MaxNesting {
				return nil, fmt.Errorf("nested more than %d deep: flatten it", MaxNesting)
			}
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
	}
	return bytes.Clone(out.Bytes()), nil
}
