// Command pads lets drones share landing pads. A sticky lock says whose each pad
// is, even while its drone is switched off, and the pads refuse an order that
// comes with an old fence.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"manetd/client"
)

const (
	lockName     = "pad"
	ordersTopic  = "pad.orders"
	answersTopic = "pad.answers"
)

// The actions of an order.
const (
	land    = "land"
	takeOff = "take-off"
)

// order goes from a drone to the pads.
type order struct {
	Action string `json:"action"`
	Pad    int    `json:"pad"`
	Fence  uint64 `json:"fence"`
}

// answer comes back.
type answer struct {
	Order   order  `json:"order"`
	Refusal string `json:"refusal,omitempty"`
}

func main() {
	base := flag.String("base", "base", "the `node` that runs the pads")
	count := flag.Int("pads", 2, "serve: how many pads there are")
	state := flag.String("state", "fences.json", "serve: the `file` that keeps the fences")
	stall := flag.Bool("stall", false, "land: wait for Enter just before the order, as if the process had been paused")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pads [flags] serve|land|take-off")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, mesh := context.Background(), client.New("")
	var err error
	switch action := flag.Arg(0); {
	case flag.NArg() == 1 && action == "serve":
		err = serve(ctx, mesh, *count, *state)
	case flag.NArg() == 1 && (action == land || action == takeOff):
		err = drone{mesh, *base, *stall}.fly(ctx, action)
	default:
		flag.Usage()
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
