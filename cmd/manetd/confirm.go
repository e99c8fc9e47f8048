package main

import (
	"bufio"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

func isTerminal(f *os.File) bool {
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

// confirmFlag declares --yes, and returns a function that states a risk and
// fails unless the operator accepts it.
func confirmFlag(cmd *cobra.Command) func(risk string) error {
	yes := cmd.Flags().Bool("yes", false, "accept the risk without being asked, for scripts")
	return func(risk string) error {
		cmd.PrintErrln(safeLines(risk))
		if *yes {
			return nil
		}
		if !isTerminal(os.Stdin) {
			return errors.New("nothing was changed: there is no terminal to ask on, so pass --yes to accept this risk")
		}
		cmd.PrintErr("Type yes to go on: ")
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
			return errors.New("nothing was changed")
		}
		return nil
	}
}
