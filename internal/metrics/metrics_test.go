package metrics

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func registryOf(source func(*Page)) *Registry {
	r := &Registry{prometheus.NewRegistry()}
	r.Add(source)
	return r
}

func TestLabelsAreBoundedAndStayText(t *testing.T) {
	text, err := registryOf(func(p *Page) {
		p.Gauge("odd", "Help.", 1, "name", "a\"}\n\xff")
		for i := range 1000 {
			p.Gauge("many", "Help.", 1, "name", fmt.Sprint(i/2))
		}
	}).Text()
	if err != nil || bytes.Count(text, []byte("manetd_many{")) != maxSeries || !strings.Contains(string(text), `{name="a\"}\n`+"\ufffd\"} 1\n") {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func TestARemotePageArrivesAsItLeft(t *testing.T) {
	r := registryOf(func(p *Page) {
		p.Counter("things_total", "Things.", 3, "kind", "x")
	})
	r.LockTimes().wait.WithLabelValues("leased").Observe(1.5)
	want, _ := r.Text()
	if got, err := r.Unpack(r.pack()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestRemotePagesAreCappedAtBothEnds(t *testing.T) {
	huge := registryOf(func(p *Page) {
		for i := range 1000 {
			p.Gauge(fmt.Sprintf("x%x", sha256.Sum256(fmt.Append(nil, i))), "Help.", 1)
		}
	})
	swollen := bytes.NewBuffer([]byte{formatDeflate})
	w, _ := flate.NewWriter(swollen, flate.BestCompression)
	_, _ = w.Write(make([]byte, maxUnpacked+1))
	_ = w.Close()
	for want, reply := range map[string][]byte{
		"16384 bytes compressed": huge.pack(),
		"limit of 524288 bytes":  swollen.Bytes(),
		"damaged":                swollen.Bytes()[:20],
		"cannot read":            {9},
	} {
		if _, err := huge.Unpack(reply); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
