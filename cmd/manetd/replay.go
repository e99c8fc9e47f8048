package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/replay"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// reportFlag is --report. Its methods do nothing unless it was given.
type reportFlag struct {
	path     string
	recorder *replay.Recorder
}

func (f *reportFlag) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "report", "", "write the run to an HTML `file` that plays it back")
}

// check finds out before the run that its page could not be written, and leaves no trace.
func (f *reportFlag) check() error {
	if f.path == "" {
		return nil
	}
	// A forgotten file name would otherwise overwrite the scenario that follows the flag.
	if ext := strings.ToLower(filepath.Ext(f.path)); ext != ".html" && ext != ".htm" {
		return exitWith(exitUsage, fmt.Errorf("--report is %q: name a file that ends in .html", f.path))
	}
	_, missing := os.Lstat(f.path)
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("--report: %w: name a file that you can write", err)
	}
	if missing != nil {
		err = os.Remove(f.path)
	}
	return errors.Join(err, file.Close())
}

func (f *reportFlag) record(run *workload.Run, w *scenario.World, least time.Duration) {
	if f.path != "" {
		f.recorder = replay.Record(run.Driver(), w, run.History, run.Every, least)
	}
}

func (f *reportFlag) write(r *report.Report) error {
	if f.recorder == nil {
		return nil
	}
	var page bytes.Buffer
	if err := f.recorder.Write(&page, r); err != nil {
		return err
	}
	return os.WriteFile(f.path, page.Bytes(), 0o666)
}
