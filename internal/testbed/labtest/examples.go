package labtest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/scenario"
)

// MainWithMesh is Main for a package with Example functions, which have no
// testing.T to start a mesh with. $MANETD_SOCKET is that of the graph's first node.
func MainWithMesh(m *testing.M, graph string) {
	os.Exit(run(func() int {
		if errNoSandbox != nil && os.Getenv("CI") != "true" {
			fmt.Println("skipping the examples:", errNoSandbox)
			_ = flag.Set("test.skip", "^Example") // the flag exists
			return m.Run()
		}
		l, err := startReady(graph)
		if err != nil {
			fmt.Fprintln(os.Stderr, "start a mesh for the examples:", err)
			return 1
		}
		defer l.Close()
		return m.Run()
	}))
}

func startReady(graph string) (*lab.Lab, error) {
	s := scenario.FromGraph(graph)
	s.Radio.Loss = 0
	w, err := s.Build()
	if err != nil {
		return nil, err
	}
	l, err := lab.Start(lab.Config{World: w, Binary: Binary()})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for err := l.Unready(ctx); err != nil; err = l.Unready(ctx) {
		select {
		case <-ctx.Done():
			l.Close()
			return nil, err
		case <-time.After(50 * time.Millisecond):
		}
	}
	return l, os.Setenv("MANETD_SOCKET", l.Nodes[0].Socket)
}
