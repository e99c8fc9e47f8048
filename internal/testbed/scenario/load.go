package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"manetd/internal/testbed/mobility"
)

// MaxFileSize is the most bytes in a scenario file.
const MaxFileSize = 1 << 20

// Load reads a scenario file. Build checks that its values make sense.
func Load(path string) (*Scenario, error) {
	data, err := mobility.ReadFile(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	s, err := Parse(path, data)
	if err == nil && len(s.origin.lines) == 0 {
		return nil, fmt.Errorf("%s: it is empty: add a section, such as [lock]", path)
	}
	return s, err
}

// Parse is Load for a file's content. A trace that it names is relative to path.
func Parse(path string, data []byte) (*Scenario, error) {
	data, err := mobility.Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	if hasTooManyKeys(data) {
		return nil, fmt.Errorf("%s: it has over %d different keys, which is the limit: check that it is a scenario", path, maxKeys)
	}
	var table map[string]any
	if err := toml.Unmarshal(data, &table); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			path = fmt.Sprintf("%s:%d", path, line)
			if lines := bytes.Split(data, []byte("\n")); bytes.Contains(lines[min(line, len(lines))-1], []byte("\u00a0")) {
				return nil, fmt.Errorf("%s: the line has a no-break space, as text copied from a page may: type a plain space there", path)
			}
		}
		return nil, fmt.Errorf(`%s: %w: a scenario is TOML, with lines like loss = 0.1 and duration = "30s", and # before a comment`, path, err)
	}
	s := New()
	s.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	s.origin = origin{file: path, lines: keyLines(data)}
	if err := assign(reflect.ValueOf(s).Elem(), table); err != nil {
		return nil, s.origin.locate(err)
	}
	if trace := s.Movement.Trace; trace != "" && !filepath.IsAbs(trace) {
		s.Movement.Trace = filepath.Join(filepath.Dir(path), trace)
	}
	return s, nil
}

// Set applies settings such as "radio.loss=0.1", "fault.2.at=5s" or
// "nodes.voters=a,b,c". Naming a key of an absent section adds the section, and
// "lock=off" removes one. A model, graph or trace replaces the scenario's own.
// Set copies what it changes, so a shallow copy of a Scenario may be Set without
// touching the original.
func (s *Scenario) Set(settings ...string) error {
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return fmt.Errorf("setting %.80q has no value: write it like radio.loss=0.1", setting)
		}
		key = strings.TrimSpace(key)
		var nested any = typed(strings.TrimSpace(value))
		for _, part := range slices.Backward(strings.Split(key, ".")) {
			nested = map[string]any{part: nested}
		}
		changed := *s
		changed.origin.set = append(slices.Clip(s.origin.set), key)
		switch key {
		case "movement.trace", "movement.graph":
			changed.UseTrace("")
		case "movement.model":
			changed.Movement.Graph, changed.Movement.Trace = "", ""
		}
		if err := assign(reflect.ValueOf(&changed).Elem(), nested); err != nil {
			return fmt.Errorf("setting %w", err)
		}
		*s = changed
	}
	return nil
}

// keyError is a fault in the value of a dotted key. Lists count from 1.
type keyError struct {
	key string
	err error
}

func (e *keyError) Error() string {
	quoted := strconv.Quote(e.key)
	return fmt.Sprintf("%.200s: %v", quoted[1:len(quoted)-1], e.err)
}

func (e *keyError) Unwrap() error { return e.err }

// inKey says that err, which may be nil, arose within the key.
func inKey(key string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*keyError](err); ok {
		return &keyError{key + "." + inner.key, inner.err}
	}
	return &keyError{key, err}
}

// keyErrorf reports a fault in a key, with its cause and its fix.
func keyErrorf(key, format string, args ...any) error {
	return &keyError{key, fmt.Errorf(format, args...)}
}

// origin remembers where keys came from, for messages.
type origin struct {
	file  string
	lines map[string]int
	set   []string // keys given to Set
}

// locate adds the file and line of the error's key, or of the nearest section around it.
func (o origin) locate(err error) error {
	if bad, ok := errors.AsType[*keyError](err); ok {
		for key := bad.key; key != ""; key = key[:max(strings.LastIndex(key, "."), 0)] {
			if slices.Contains(o.set, key) {
				return fmt.Errorf("setting %w", err)
			}
			if line, ok := o.lines[key]; ok {
				return fmt.Errorf("%s:%d: %w", o.file, line, err)
			}
		}
	}
	if o.file != "" {
		return fmt.Errorf("%s: %w", o.file, err)
	}
	return err
}

// maxKeys bounds the different names of keys, since decoding takes time by their square.
const maxKeys = 1000

func hasTooManyKeys(data []byte) bool {
	names := map[string]bool{}
	var visit func(*unstable.Node)
	visit = func(n *unstable.Node) {
		if n.Kind == unstable.Key {
			names[string(n.Data)] = true
		}
		for children := n.Children(); children.Next(); {
			visit(children.Node())
		}
	}
	var parser unstable.Parser
	for parser.Reset(data); len(names) <= maxKeys && parser.NextExpression(); {
		visit(parser.Expression())
	}
	return len(names) > maxKeys
}

// keyLines finds the line on which each dotted key of a valid document first appears.
func keyLines(data []byte) map[string]int {
	lines, entries := map[string]int{}, map[string]int{}
	var parser unstable.Parser
	parser.Reset(data)
	section, line, counted := "", 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		key := ""
		if expression.Kind == unstable.KeyValue {
			key = section
		}
		for parts := expression.Key(); parts.Next(); key += "." {
			offset := int(parts.Node().Raw.Offset)
			line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
			if key += string(parts.Node().Data); len(key) > 200 {
				break
			}
			if lines[key] == 0 {
				lines[key] = line
			}
			if expression.Kind == unstable.ArrayTable && parts.IsLast() {
				entries[key]++
				key += "." + strconv.Itoa(entries[key])
				lines[key] = line
			}
		}
		if expression.Kind != unstable.KeyValue {
			section = key
		}
	}
	return lines
}
