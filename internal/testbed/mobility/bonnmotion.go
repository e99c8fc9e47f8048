package mobility

import (
	"fmt"
	"strings"
)

// parseBonnMotion reads BonnMotion's own format: for each node a line of
// "time x y" waypoints, or of "time x y z" after a first line of "#3D".
func parseBonnMotion(text string) (*Plan, error) {
	plan, width, layout := &Plan{Format: "BonnMotion"}, 3, "time x y"
	err := eachLine(text, func(line string) error {
		if strings.EqualFold(strings.TrimSpace(line), "#3D") {
			width, layout = 4, "time x y z"
			plan.Notes = []string{heightsIgnored}
		}
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			return nil
		}
		var n numbers
		if n.time(words[0]); n.err != nil {
			return fmt.Errorf("%w, or start the line with # if it is a comment", n.err)
		}
		if len(words)%width != 0 {
			return fmt.Errorf("the line has %d numbers, which is not a whole number of %q waypoints: complete the last one", len(words), layout)
		}
		points := make([]Waypoint, 0, len(words)/width)
		for ; len(words) > 0; words = words[width:] {
			w := Waypoint{seconds(n.time(words[0])), Point{n.coordinate(words[1]), n.coordinate(words[2])}}
			if n.err != nil {
				return n.err
			}
			if len(points) > 0 && w.At < points[len(points)-1].At {
				return fmt.Errorf("time goes back to %.40s: give each waypoint as %q, in order of time", words[0], layout)
			}
			points = append(points, w)
		}
		plan.addTrack(len(plan.Names), points)
		return plan.checkSize()
	})
	return plan, err
}

const heightsIgnored = "heights are ignored: the field is flat"

// addTrack adds the node that a movement file gives this number.
func (p *Plan) addTrack(number int, points []Waypoint) {
	p.Names = append(p.Names, fmt.Sprintf("n%d", number))
	p.Tracks = append(p.Tracks, Through(points...))
	p.Length = max(p.Length, points[len(points)-1].At)
}
