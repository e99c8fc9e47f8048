package peers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"manetd/bench/await"
	"manetd/internal/testbed/history"
)

// chronyClient is a chronyc that stays running, since one for each reading would load the machine.
type chronyClient struct {
	asking   sync.Mutex
	commands io.Writer
	replies  *bufio.Reader
}

// startChrony makes the first node everybody's server.
func (h *host) startChrony() error {
	root := h.stack.hosts[0]
	text := fmt.Sprintf("server %s minpoll 0 maxpoll 0 iburst xleave maxdelayquant 0.2\nport 0\n", root.RadioIP())
	if h == root {
		text = "local stratum 1\nallow\n"
	}
	config := h.path("chrony.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, "%spidfile %s\nbindcmdaddress /\n", text, h.path("chronyd.pid")), 0o600); err != nil {
		return err
	}
	// -x leaves this machine's clock alone.
	if err := h.daemon("sbin/chronyd", "-x", "-d", "-u", "root", "-f", config); err != nil {
		return err
	}
	console := h.stack.Tree.command("bin/chronyc", "-c", "-n", "-h", "127.0.0.1")
	in, inErr := console.StdinPipe()
	out, outErr := console.StdoutPipe()
	if err := errors.Join(inErr, outErr, h.run(console)); err != nil {
		return err
	}
	h.commands, h.replies = in, bufio.NewReader(out)
	return await.Ready(h.ctx, func(context.Context) error {
		_, err := h.tracking()
		return err
	})
}

func (h *host) tracking() (history.TimeReading, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	if _, err := io.WriteString(h.commands, "tracking\n"); err != nil {
		return history.TimeReading{}, err
	}
	line, err := h.replies.ReadString('\n')
	if err != nil {
		return history.TimeReading{}, err
	}
	return parseTracking(line, h.stack.lab.Now())
}

// parseTracking reads the CSV of "chronyc tracking". All nodes share one clock,
// so the correction that a node would apply is its error.
func parseTracking(line string, now time.Duration) (history.TimeReading, error) {
	const correction, rootDelay, rootDispersion, leapStatus = 4, 10, 11, 13
	columns := strings.Split(strings.TrimSpace(line), ",")
	if len(columns) <= leapStatus {
		return history.TimeReading{}, fmt.Errorf("chronyc said %q", line)
	}
	var err error
	seconds := func(column int) time.Duration {
		d, bad := time.ParseDuration(columns[column] + "s")
		err = errors.Join(err, bad)
		return d
	}
	reading := history.TimeReading{
		At: now, Mesh: int64(now + seconds(correction)), Epoch: 1,
		Bound: seconds(rootDelay)/2 + seconds(rootDispersion), Synchronized: columns[leapStatus] == "Normal",
	}
	return reading, err
}

// ReadTime implements workload.TimeDriver.
func (d driver) ReadTime(node int, done func(history.TimeReading, string, error)) {
	go func() {
		reading, err := d.stack.hosts[node].tracking()
		d.Post(func() { done(reading, d.stack.hosts[0].Name, err) })
	}()
}
