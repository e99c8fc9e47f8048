package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/report"
)

// usageFlag is --usage. Its methods do nothing unless it was given.
type usageFlag struct {
	path   string
	file   *os.File
	finish func() (report.Section, error)
}

func (f *usageFlag) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "usage", "", "sample the daemons' memory, goroutines, open files and disk into a CSV `file`, and report their growth")
}

func (f *usageFlag) open() (err error) {
	if f.path == "" {
		return nil
	}
	// A forgotten file name would otherwise overwrite the scenario that follows the flag.
	if !strings.EqualFold(filepath.Ext(f.path), ".csv") {
		return exitWith(exitUsage, fmt.Errorf("--usage is %q: name a file that ends in .csv", f.path))
	}
	if f.file, err = os.Create(f.path); err != nil {
		return fmt.Errorf("--usage: %w: name a file that you can write", err)
	}
	return nil
}

func (f *usageFlag) watch(ctx context.Context, l *lab.Lab) {
	if f.file != nil {
		f.finish = l.WatchUsage(ctx, f.file)
	}
}

func (f *usageFlag) addTo(r *report.Report) error {
	if f.file == nil {
		return nil
	}
	section, err := f.finish()
	r.Sections = append(r.Sections, section)
	return errors.Join(err, f.file.Close())
}
