package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"manetd/bench/result"
	"manetd/bench/width"
)

func widthCommand(out *output) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "width",
		Short:   "Time every feature through the CLI, HTTP and the Go client, small and large",
		Example: `  go run -C bench . width --nodes 2,8 --traces 10 --only publish`,
		Args:    cobra.NoArgs,
	}
	meshes := cmd.Flags().IntSlice("nodes", []int{2, 100}, "the `sizes` of the meshes")
	traces := cmd.Flags().IntSlice("traces", []int{10, 100, 1000}, "the `sizes` of the traces")
	only := cmd.Flags().String("only", "", "time only the features that match this regular `expression`, and keep no result")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chosen, err := regexp.Compile(*only)
		if err != nil {
			return fmt.Errorf("--only: %w", err)
		}
		if slices.Min(slices.Concat(*meshes, *traces)) < 2 {
			return errors.New("--nodes and --traces must be 2 or more")
		}
		s, err := enterSite(cmd.Context(), false)
		if err != nil {
			return err
		}
		var errs []error
		for _, part := range []struct {
			row     string
			sizes   []int
			measure func(*width.Timer, int) error
		}{{width.MeshRow, *meshes, (*width.Timer).Mesh}, {width.TraceRow, *traces, (*width.Timer).Trace}} {
			for _, nodes := range part.sizes {
				timer := &width.Timer{Context: cmd.Context(), Binary: s.binary, Only: chosen, Log: cmd.ErrOrStderr(), Figures: result.Figures{}}
				if err := errors.Join(part.measure(timer, nodes), cmd.Context().Err()); err != nil {
					return err
				}
				if errs = append(errs, timer.Failures...); *only == "" {
					key := result.Key{Row: part.row, System: result.Manetd, Seed: 1, Shape: result.Shape{Nodes: nodes}}
					errs = append(errs, out.store().Put(s.label(key, result.Result{Figures: timer.Figures})), out.writePage())
				}
			}
		}
		return errors.Join(errs...)
	}
	return cmd
}
