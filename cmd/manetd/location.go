package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
	"manetd/internal/area"
	"manetd/internal/geo"
)

// locationFlags gives publish its ways to send by place.
func locationFlags(cmd *cobra.Command, o *client.PublishOptions) {
	cmd.Flags().Func("within", "send to the nodes in this circle, given as `LAT,LON,METRES`, and to those without a position", func(text string) error {
		c, err := area.ParseCircle(text)
		o.Within = &client.Area{Position: client.Position(c.Centre), Metres: c.Radius}
		return err
	})
	cmd.Flags().DurationVar(&o.For, "for", 0, "with --within, also reach nodes that enter and programs that subscribe during this time")
	cmd.Flags().Func("via", "spread by location, not by the backbone: `dfs|sf`", func(text string) error {
		_, err := geo.ParseApproach(text)
		o.Via = text
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("ordered", "to", "via", "within")
}

// describeArea is empty unless a message was sent to an area.
func describeArea(a client.AreaDelivery) string {
	if a.Within == nil {
		return ""
	}
	notes := []string{"within " + a.Within.String()}
	if a.RemainingMS > 0 {
		notes = append(notes, fmt.Sprint((time.Duration(a.RemainingMS)*time.Millisecond).Round(time.Second), " left"))
	}
	if a.PositionUnknown {
		notes = append(notes, "position_unknown")
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

func deviceRows(t *table, s client.Status) {
	if p := s.Position; p != nil {
		t.row("Position", fmt.Sprintf("%.6f,%.6f (%s)", p.Lat, p.Lon, p.Source))
	} else {
		t.row("Position", "unknown")
	}
	switch b := s.Battery; {
	case b == nil:
		t.row("Battery", "unknown")
	case b.Mains:
		t.row("Battery", fmt.Sprintf("%.0f %%, on mains (%s)", b.Percent, b.Source))
	default:
		t.row("Battery", fmt.Sprintf("%.0f %% (%s)", b.Percent, b.Source))
	}
}
