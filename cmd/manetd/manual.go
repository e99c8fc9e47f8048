package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"manetd/internal/build"
)

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual",
		Short:   "Print the man page",
		Example: "  manetd manual | man -l -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), manPage(cmd.Root()))
			return err
		},
	}
}

const manPageEnd = `.SH ENVIRONMENT
.TP
.B MANETD_SOCKET
Where client commands find the daemon, unless \-\-socket is given.
.SH FILES
.TP
.IR /etc/manetd/manetd.toml ", " /etc/manetd/mesh.key
The settings and keys of manetd.service.
.TP
.I /var/lib/manetd
The state. Never copy it to another node, or restore it from a backup.
.SH EXIT STATUS
0 on success, 1 on failure and 2 for a mistake in the command line.
.B lock
exits with its command's status, with 75 if the lock was not granted, and with 76 if it was lost.
.B run
exits with 78 if its settings or keys are wrong.
.SH SEE ALSO
.I /usr/share/doc/manetd/docs
`

// manPage writes the help of every command as one page of roff.
func manPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH MANETD 1 \"\" \"manetd %s\"\n.nh\n.ad l\n.SH NAME\nmanetd \\- %s\n", build.Version(), roff(root.Short))
	page.WriteString(".SH SYNOPSIS\n.B manetd\n.I command\n.RI [ flags ]\n.SH OPTIONS\n")
	describeFlags(&page, root.PersistentFlags())
	for _, group := range commands() {
		fmt.Fprintf(&page, ".SH %s\n", strings.ToUpper(group.title))
		for _, cmd := range group.commands {
			describeCommand(&page, cmd)
		}
	}
	return page.String() + manPageEnd
}

func describeCommand(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, ".SS manetd %s\n", roff(cmd.UseLine()))
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		fmt.Fprintf(page, ".PP\n%s\n", roff(paragraph))
	}
	if cmd.Example != "" {
		fmt.Fprintf(page, ".PP\n.EX\n%s\n.EE\n", roff(cmd.Example))
	}
	describeFlags(page, cmd.LocalFlags())
	for _, sub := range cmd.Commands() {
		describeCommand(page, sub)
	}
}

func describeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(flag)
		switch flag.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(name), roff(value), roff(usage))
	})
}

// roff keeps text from being read as requests, and examples fit to be pasted.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "\n.", "\n\\&.").Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}
