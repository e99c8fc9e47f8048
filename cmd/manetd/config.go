package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"manetd/internal/config"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new mesh key",
		Long:    "Print a new mesh key. Whoever holds it takes part in the mesh, so keep it secret.",
		Example: "  (umask 077; manetd keygen > mesh.key)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key := config.NewKey()
			return show(cmd, map[string]string{"key": key}, func(t *table) { t.row(key) })
		},
	}
}

func configCommand() *cobra.Command {
	check := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a configuration file without starting anything",
		Long: "Validate a configuration file without starting anything. With --json it prints the settings that result.\n" +
			"The key file is read too with --keys; without it a file can be checked away from its device.",
		Args: cobra.ExactArgs(1),
	}
	withKeys := check.Flags().Bool("keys", false, "also read the key file")
	check.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(args[0], nil)
		if err != nil {
			return err
		}
		if *withKeys {
			if _, err := cfg.Keys(); err != nil {
				return err
			}
		}
		return show(cmd, cfg.Settings(), func(t *table) {
			t.row(fmt.Sprintf("%s is valid", args[0]))
			if len(cfg.Interfaces)+len(cfg.Wired) == 0 {
				t.row("It names no interface, so the daemon will need --interface.")
			}
		})
	}
	cmd := &cobra.Command{Use: "config", Short: "Work with configuration files", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(check)
	return cmd
}

// showHelp is the RunE of a command that only groups others. With cobra.NoArgs
// it makes a misspelt subcommand an error.
func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
