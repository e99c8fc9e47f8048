package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"manetd/internal/build"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Name this build",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := map[string]string{"version": build.Version(), "go": runtime.Version(), "arch": runtime.GOARCH}
			return show(cmd, v, func(t *table) {
				t.row(fmt.Sprintf("manetd %s (%s, %s)", v["version"], v["go"], v["arch"]))
			})
		},
	}
}
