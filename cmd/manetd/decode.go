package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/config"
	"manetd/internal/decode"
	"manetd/internal/pcap"
	"manetd/internal/proto"
	"manetd/internal/testbed/lab"
)

// capturedPacket is a line of 'decode --json'.
type capturedPacket struct {
	UnixNS    int64  `json:"unix_ns"`
	Source    string `json:"source"`
	Multicast bool   `json:"multicast"`
	Size      int    `json:"size"`
	decode.Packet
}

// decoding is one run of 'decode'.
type decoding struct {
	cmd          *cobra.Command
	keyFile      string
	port         uint16
	kinds, nodes []string
	bodies       bool

	began                   time.Time
	packets, opened, others int
	lastError               string
}

func decodeCommand() *cobra.Command {
	d := &decoding{}
	d.cmd = &cobra.Command{
		Use:   "decode FILE",
		Short: "Print the packets of a capture, given the key",
		Long: `Prints a line for each message in a pcap or pcapng file, or with - in standard input.
Segments, floods, routed messages, calls and broadcasts are unwrapped to name the
message inside. With --json it prints an object for each packet.`,
		Example: `  manetd lab run --nodes 5 --duration 5s --pcap run.pcap
  manetd decode run.pcap --kind lock
  tcpdump -i wlan0 -U -w - udp | manetd decode - --key-file mesh.key`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return d.run(args[0]) },
	}
	flags := d.cmd.Flags()
	flags.StringVar(&d.keyFile, "key-file", "", "`file` of mesh keys (default FILE"+lab.KeySuffix+", which the lab writes)")
	flags.Uint16Var(&d.port, "port", config.DefaultPort, "the mesh's UDP `port`")
	flags.StringSliceVar(&d.kinds, "kind", nil, "print only these `kinds` or services, such as lock,wave.pulse")
	flags.StringSliceVar(&d.nodes, "node", nil, "print only what is from or for these `nodes`")
	flags.BoolVar(&d.bodies, "body", false, "print each message's bytes too")
	return d.cmd
}

func (d *decoding) run(path string) error {
	for _, kind := range d.kinds {
		if err := checkKind(kind); err != nil {
			return exitWith(exitUsage, err)
		}
	}
	in := d.cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	frames, err := pcap.NewReader(in)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if _, err := os.Stat(path + lab.KeySuffix); d.keyFile == "" && err != nil {
		return errors.New("packets are sealed: give the mesh's key with --key-file")
	}
	keys, err := config.ReadKeys(cmp.Or(d.keyFile, path+lab.KeySuffix))
	if err != nil {
		return err
	}
	switch err := d.each(frames, decode.New(keys)); {
	case errors.Is(err, pcap.ErrCutShort):
		d.cmd.PrintErrf("note: %s: %v\n", safe(path), err)
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("%s, after %d frames: %w", path, d.packets+d.others, err)
	}
	switch {
	case d.packets == 0:
		return fmt.Errorf("none of the %d frames is UDP to port %d: give the mesh's --port, or capture on its interface", d.others, d.port)
	case d.opened == 0:
		return fmt.Errorf("none of the %d packets could be opened (%s): check --key-file", d.packets, d.lastError)
	}
	d.cmd.PrintErrf("%d packets, of which %d could not be opened, and %d frames of other traffic\n", d.packets, d.packets-d.opened, d.others)
	return nil
}

func checkKind(wanted string) error {
	var services []string
	for number := range 256 {
		kind := proto.Kind(number)
		if wanted == kind.String() || wanted == kind.Service() {
			return nil
		}
		services = append(services, kind.Service())
	}
	slices.Sort(services)
	return fmt.Errorf("--kind: there is no %q: use a kind as decode prints it, or one of %s", wanted, strings.Join(slices.Compact(services), ", "))
}

// each returns what ended the capture.
func (d *decoding) each(frames *pcap.Reader, decoder *decode.Decoder) error {
	for {
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		udp, err := frame.UDP()
		if err != nil {
			return err
		}
		if d.began.IsZero() {
			d.began = frame.At
		}
		if udp == nil || udp.To.Port() != d.port {
			d.others++
			continue
		}
		p := capturedPacket{frame.At.UnixNano(), udp.From.String(), udp.To.Addr().IsMulticast(), udp.Size, decoder.Packet(udp.Payload)}
		if len(udp.Payload) < udp.Size {
			p.Error = "cut short by the capture, which needs 'tcpdump -s 0'"
		}
		if d.packets++; p.Error == "" || len(p.Messages) > 0 {
			d.opened++
		}
		d.lastError = p.Error
		if err := d.print(p, frame.At.Sub(d.began)); err != nil {
			return err
		}
	}
}

func (d *decoding) print(p capturedPacket, at time.Duration) error {
	p.Messages = slices.DeleteFunc(p.Messages, func(m decode.Message) bool {
		return len(d.kinds) > 0 && !slices.ContainsFunc(d.kinds, m.Is) ||
			len(d.nodes) > 0 && !slices.Contains(d.nodes, p.From) && !slices.ContainsFunc(d.nodes, m.Names)
	})
	if len(p.Messages) == 0 && len(d.kinds)+len(d.nodes) > 0 {
		return nil
	}
	if wantsJSON(d.cmd) {
		return printJSON(d.cmd, p)
	}
	var text strings.Builder
	line := func(to, what string) {
		fmt.Fprintf(&text, "%10.6f %8s > %-8s #%-5d %s\n", at.Seconds(), cmp.Or(p.From, p.Source), to, p.Counter, what)
	}
	for _, m := range p.Messages {
		what := fmt.Sprintf("%v, %d bytes", m, len(m.Body))
		if p.Retry {
			what += ", retry"
		}
		if d.bodies {
			what += fmt.Sprintf(": %+q", m.Body)
		}
		line(cmp.Or(m.To, "*"), what)
	}
	if p.Error != "" {
		line("?", p.Error)
	}
	_, err := io.WriteString(d.cmd.OutOrStdout(), text.String())
	return err
}
