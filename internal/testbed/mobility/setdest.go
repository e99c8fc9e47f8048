package mobility

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// order is one command of an ns-2 script to a node.
type order struct {
	at    time.Duration
	axis  byte // 'x' or 'y' to jump along it to the goal, or 0 to travel there
	goal  Point
	speed float64
}

type scriptedNode struct {
	start      Point
	hasX, hasY bool
	orders     []order
}

type script struct {
	nodes   map[int]*scriptedNode
	heights bool
}

// parseSetdest reads an ns-2 movement script, whose lines may come in any
// order. Lines that command no node, such as those for ns-2's "god", are skipped.
func parseSetdest(text string) (*Plan, error) {
	s := script{nodes: map[int]*scriptedNode{}}
	if err := eachLine(text, s.readLine); err != nil {
		return nil, err
	}
	plan := &Plan{Format: "ns-2"}
	if s.heights {
		plan.Notes = []string{heightsIgnored}
	}
	var lastOrder time.Duration
	for _, number := range slices.Sorted(maps.Keys(s.nodes)) {
		node := s.nodes[number]
		if !node.hasX || !node.hasY {
			return nil, fmt.Errorf(`node %d has no start position: add the lines "$node_(%[1]d) set X_ 0" and "$node_(%[1]d) set Y_ 0"`, number)
		}
		plan.addTrack(number, node.waypoints())
		for _, o := range node.orders {
			lastOrder = max(lastOrder, o.at)
		}
	}
	// Generators stop at a set time, and leave slow nodes far from their last goals.
	plan.Length = min(plan.Length, lastOrder+time.Minute)
	return plan, nil
}

func (s *script) readLine(line string) error {
	line, _, _ = strings.Cut(strings.ToLower(line), "#")
	if !strings.Contains(line, "node_") && !strings.Contains(line, "setdest") {
		return nil
	}
	for command := range strings.SplitSeq(line, ";") {
		words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '{' || r == '}' })
		if len(words) > 0 {
			if err := s.readCommand(words); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *script) readCommand(words []string) error {
	var n numbers
	var o order
	timed := len(words) > 3 && words[1] == "at"
	if timed {
		o.at, words = seconds(n.time(words[2])), words[3:]
	}
	node, err := s.node(words[0])
	if err != nil {
		return err
	}
	switch {
	case len(words) == 5 && words[1] == "setdest":
		o.goal, o.speed = Point{n.coordinate(words[2]), n.coordinate(words[3])}, n.read("speed", words[4], 0, MaxCoordinate)
		node.orders = append(node.orders, o)
	case len(words) == 4 && words[1] == "set" && words[2] == "z_":
		s.heights = n.coordinate(words[3]) != 0 || s.heights
	case len(words) == 4 && words[1] == "set" && (words[2] == "x_" || words[2] == "y_"):
		v := n.coordinate(words[3])
		o.axis, o.goal = words[2][0], Point{v, v}
		if o.at > 0 {
			node.orders = append(node.orders, o)
		} else {
			node.start = o.jump(node.start)
			node.hasX, node.hasY = node.hasX || o.axis == 'x', node.hasY || o.axis == 'y'
		}
	default:
		return errNotMovement
	}
	return n.err
}

var errNotMovement = errors.New(`this is not a movement: write $node_(1) set X_ 10.0 or $ns_ at 2.0 "$node_(1) setdest X Y SPEED", or start the line with #`)

// node returns the node that a word such as $node_(7) names.
func (s *script) node(word string) (*scriptedNode, error) {
	digits, opened := strings.CutPrefix(strings.TrimPrefix(word, `\`), "$node_(")
	digits, closed := strings.CutSuffix(digits, ")")
	number, err := strconv.Atoi(digits)
	if !opened || !closed || err != nil || number < 0 {
		return nil, errNotMovement
	}
	if s.nodes[number] == nil {
		if len(s.nodes) == MaxNodes {
			return nil, errTooManyNodes
		}
		s.nodes[number] = &scriptedNode{}
	}
	return s.nodes[number], nil
}

func (o order) jump(from Point) Point {
	if o.axis == 'x' {
		return Point{o.goal.X, from.Y}
	}
	return Point{from.X, o.goal.Y}
}

// waypoints plays the orders. Each takes over from wherever the last has got
// to, and a speed of zero stops the node there.
func (n *scriptedNode) waypoints() []Waypoint {
	slices.SortStableFunc(n.orders, func(a, b order) int { return cmp.Compare(a.at, b.at) })
	points := append(make([]Waypoint, 0, len(n.orders)+2), Waypoint{Point: n.start})
	for _, o := range n.orders {
		last := points[len(points)-1]
		here := last.Point
		if last.At > o.at {
			points = points[:len(points)-1]
			from := points[len(points)-1]
			here = from.toward(last.Point, float64(o.at-from.At)/float64(last.At-from.At))
		}
		if last.At != o.at {
			points = append(points, Waypoint{o.at, here})
		}
		if o.axis != 0 {
			points = append(points, Waypoint{o.at, o.jump(here)})
		} else if o.speed > 0 {
			points = append(points, Waypoint{o.at + seconds(here.Distance(o.goal)/o.speed), o.goal})
		}
	}
	return points
}
