// Bench measures manetd beside babeld, etcd, Serf and chrony on the lab's radio,
// and writes docs/performance.md. Run it from the top of the tree:
//
//	go run -C bench .
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"manetd/bench/page"
	"manetd/bench/result"
)

func main() {
	log.SetOutput(io.Discard) // Serf's client logs each connection that closes
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// output is where results and the page go: a directory, or "" for the tree.
type output string

func (o output) store() result.Store { return result.Store(filepath.Join(string(o), "results")) }

func (o output) writePage() error {
	results, err := o.store().All()
	if err != nil {
		return err
	}
	dir := string(o)
	if dir == "" {
		dir = filepath.Join("..", "docs")
	}
	return page.Write(dir, results)
}

func rootCommand() *cobra.Command {
	var out output
	root := compareCommand(&out)
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	root.PersistentFlags().StringVar((*string)(&out), "out", "", "put results and the page in this `directory`, and leave the tree alone")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if _, err := os.Stat(filepath.Join("..", "bench", "go.mod")); err != nil {
			return fmt.Errorf("this is not the directory bench: use 'go run -C bench .' at the top of the tree (%w)", err)
		}
		return nil
	}
	root.AddCommand(widthCommand(&out), &cobra.Command{
		Use: "page", Short: "Write the page from the results that are kept, and measure nothing", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return out.writePage() },
	})
	return root
}
