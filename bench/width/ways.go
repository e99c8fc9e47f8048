package width

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
)

func (m *mesh) fill(text string) []string {
	return strings.Fields(strings.NewReplacer("FAR", m.far.Name, "SPARE", m.spare.Name).Replace(text))
}

func (m *mesh) byCLI(ctx context.Context, f feature) error {
	args := append([]string{"--socket", m.near.Socket}, m.fill(f.cli)...)
	if f.until == "" {
		return m.command(ctx, f.body, args...)
	}
	cmd := exec.CommandContext(ctx, m.Binary, args...)
	out, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Wait() }) // killed by then, if it has not ended
	return readUntil(out, f.until)
}

func (m *mesh) byHTTP(ctx context.Context, f feature) error {
	words := m.fill(f.http)
	request, err := http.NewRequestWithContext(ctx, words[0], "http://manetd"+words[1], bytes.NewReader(f.body))
	if err != nil {
		return err
	}
	once := http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", m.near.Socket)
	}}
	response, err := once.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	succeeded := response.StatusCode/100 == 2
	if succeeded && f.until != "" {
		return readUntil(response.Body, f.until)
	}
	text, err := io.ReadAll(response.Body)
	if !succeeded {
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(text))
	}
	return err
}

func readUntil(r io.Reader, word string) error {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if strings.Contains(lines.Text(), word) {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("the output ended with no %q", word), lines.Err())
}
