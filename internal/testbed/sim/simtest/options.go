package simtest

import (
	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// Option changes a mesh before it starts.
type Option func(*config) error

type config struct {
	sim.Options
	scenario *scenario.Scenario
	voters   *[]string
}

func option(change func(*config)) Option {
	return func(c *config) error {
		change(c)
		return nil
	}
}

// Seed fixes the seed, whatever SIM_SEED says.
func Seed(seed uint64) Option { return option(func(c *config) { c.scenario.Seed = seed }) }

// Loss makes every link lose a share of frames.
func Loss(share float64) Option { return option(func(c *config) { c.scenario.Radio.Loss = share }) }

// Set changes keys of the scenario, as in "radio.collisions=true".
func Set(settings ...string) Option {
	return func(c *config) error { return c.scenario.Set(settings...) }
}

// Voters names the voters in place of the scenario's. With no names there are none.
func Voters(names ...string) Option { return option(func(c *config) { c.voters = &names }) }

// Wire joins nodes by a wired network, on a second interface.
func Wire(names ...string) Option {
	return option(func(c *config) { c.scenario.Wired = append(c.scenario.Wired, scenario.Wired{Nodes: names}) })
}

// Configure changes a node's configuration each time it starts.
func Configure(change func(name string, cfg *node.Config)) Option {
	return option(func(c *config) { c.Configure = then(c.Configure, change) })
}

// Clocks changes a node's clock and timestamps each time it starts.
func Clocks(change func(name string, o *sim.Oscillator)) Option {
	return option(func(c *config) { c.Oscillator = then(c.Oscillator, change) })
}

// OnStart runs on a node's loop each time it starts, to attach handlers.
func OnStart(attach func(name string, n *node.Node)) Option {
	return option(func(c *config) { c.Started = then(c.Started, attach) })
}

// then lets an option be given more than once.
func then[T any](first, second func(string, T)) func(string, T) {
	if first == nil {
		return second
	}
	return func(name string, v T) {
		first(name, v)
		second(name, v)
	}
}
