package main

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// maxValueInput is far above the daemon's limit, which then gives the error.
const maxValueInput = 128 << 10

func setCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Offer a value to the mesh's queries",
		Long: `Offer a value to the mesh's queries, until it is unset or the daemon stops.

VALUE is JSON, or - for JSON on standard input. Anything else is taken as text,
unless it starts with {, [ or ", and so looks like JSON with a mistake.`,
		Example: `  manetd set battery 87 --ttl 30s
  manetd set state flying
  manetd set cargo '{"kg": 2.5}'
  manetd set -- temperature -4`,
		Args: cobra.ExactArgs(2),
	}
	lifetime := cmd.Flags().Duration("ttl", 0, "withdraw the value unless it is set again within this `time`")
	asText := cmd.Flags().Bool("text", false, "take VALUE as text, whatever it looks like")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return errors.Join(err, errors.New("for a value that starts with -, put -- before the key"))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		value, text := []byte(args[1]), *asText || isPlainText(args[1])
		if args[1] == "-" {
			if value, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxValueInput)); err != nil {
				return err
			}
			text = *asText
		}
		if text && utf8.Valid(value) { // the daemon refuses the rest, which Marshal would mangle
			if value, err = json.Marshal(string(value)); err != nil {
				return err
			}
		}
		stored, err := connect(cmd).Set(cmd.Context(), args[0], value, *lifetime)
		if err != nil || !wantsJSON(cmd) {
			return err
		}
		return printJSON(cmd, stored)
	}
	return cmd
}

func isPlainText(arg string) bool {
	return !json.Valid([]byte(arg)) && strings.IndexAny(strings.TrimLeft(arg, "\uFEFF \t\r\n"), `{["`) != 0
}

func unsetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unset KEY",
		Short: "Withdraw a value",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := connect(cmd).Unset(cmd.Context(), args[0]); err != nil || !wantsJSON(cmd) {
				return err
			}
			return printJSON(cmd, struct{}{})
		},
	}
}

func valuesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "values",
		Short: "List this node's values",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			values, err := connect(cmd).Values(cmd.Context())
			if err != nil {
				return err
			}
			return show(cmd, values, func(t *table) {
				t.row("KEY", "VERSION", "EXPIRES IN", "VALUE")
				for _, v := range values {
					version, expires := strconv.FormatUint(v.Version, 10), ""
					if v.BuiltIn {
						version = "built in"
					}
					if v.ExpiresInMS > 0 {
						expires = (time.Duration(v.ExpiresInMS) * time.Millisecond).Round(100 * time.Millisecond).String()
					}
					t.row(v.Key, version, expires, string(v.Value))
				}
			})
		},
	}
}
