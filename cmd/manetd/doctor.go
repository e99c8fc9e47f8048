package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"manetd/client"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say why this node or its mesh is unwell, and what to change",
		Long:  "Say why this node or its mesh is unwell, and what to change. It exits with 1 if anything is wrong.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := diagnose(cmd)
			if err != nil {
				return err
			}
			err = show(cmd, found, func(t *table) {
				if len(found.Problems) == 0 {
					t.row("No problem found on " + found.Name + ".")
				}
				for i, p := range found.Problems {
					if i > 0 {
						t.row()
					}
					t.row("Problem", p.Code)
					t.row("Cause", p.Cause)
					t.row("Remedy", p.Remedy)
				}
			})
			if err == nil && len(found.Problems) > 0 {
				return exitWith(exitFailure, nil)
			}
			return err
		},
	}
}

// diagnose counts a daemon that does not answer as one more problem.
func diagnose(cmd *cobra.Command) (client.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
	defer cancel()
	found, err := connect(cmd).Doctor(ctx)
	if errors.Is(err, client.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) {
		return client.Diagnosis{Problems: []client.Problem{{
			Code:   "no_daemon",
			Cause:  err.Error(),
			Remedy: "if it runs as a service, 'systemctl status manetd' says why it is not answering",
		}}}, nil
	}
	return found, err
}
