package gpsd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"manetd/internal/device"
)

func fixesIn(t *testing.T, text string) (fixes []device.Point) {
	t.Helper()
	if err := Read(strings.NewReader(text), func(p device.Point) { fixes = append(fixes, p) }); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return fixes
}

func TestOnlyFixesCount(t *testing.T) {
	text, err := os.ReadFile("testdata/fix-lost.log")
	if err != nil {
		t.Fatal(err)
	}
	if got := fixesIn(t, string(text)); !slices.Equal(got, []device.Point{{Lat: -33.85, Lon: 151.2}, {Lon: -180}}) {
		t.Errorf("got %v", got)
	}
}

// A receiver that starts cold may claim a fix before it has a date, lose it, and report 1999.
func TestColdBootGivesItsFixesWhateverTheDate(t *testing.T) {
	const reports = `{"class":"TPV","mode":3,"lat":1,"lon":2}
{"class":"TPV","mode":1,"time":"2019-04-07T00:00:10.000Z"}
{"class":"TPV","mode":1,"time":"1999-08-22T00:00:11.000Z"}
{"class":"TPV","mode":3,"time":"1999-08-22T00:00:12.000Z","lat":3,"lon":4}
`
	if got := fixesIn(t, reports); !slices.Equal(got, []device.Point{{Lat: 1, Lon: 2}, {Lat: 3, Lon: 4}}) {
		t.Errorf("got %v", got)
	}
}

const good = `{"class":"TPV","mode":3,"lat":1,"lon":2}`

func TestJunkYieldsNoPositionAndSpoilsNoLaterOne(t *testing.T) {
	for _, junk := range []string{
		"", "\x00\xff\xfe", "null", "[]", good[:30], good + good, strings.Repeat("[", 15000), strings.Repeat(" ", maxLine) + good,
		`{"class":"TPV","mode":3}`, `{"class":"TPV","mode":3,"lat":1}`, `{"class":"TPV","mode":3,"lat":null,"lon":null}`,
		`{"class":"TPV","mode":3,"lat":"1","lon":"2"}`, `{"class":"TPV","mode":3,"lat":nan,"lon":nan}`,
		`{"class":"TPV","mode":3,"lat":91,"lon":2}`, `{"class":"TPV","mode":3,"lat":1,"lon":1e999}`, `{"class":"TPV","mode":3,"lat":0,"lon":0}`,
		`{"class":"TPV","mode":9,"lat":1,"lon":2}`, `{"class":"TPV","lat":1,"lon":2}`, `{"class":"GST","mode":3,"lat":1,"lon":2}`,
	} {
		if got := fixesIn(t, junk+"\n"+good+"\n"+good); !slices.Equal(got, []device.Point{{Lat: 1, Lon: 2}}) {
			t.Errorf("after %.60q: %v", junk, got)
		}
	}
}

func TestFollowConnectsAgain(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			if line, _ := bufio.NewReader(conn).ReadString('\n'); line == watch {
				fmt.Fprintln(conn, good)
			}
			conn.Close()
		}
	}()
	ctx, stop := context.WithTimeout(t.Context(), 20*redialTime)
	defer stop()
	fixes, failures := 0, 0
	Follow(ctx, server.Addr().String(), func(device.Point) {
		if fixes++; fixes == 2 {
			stop()
		}
	}, func(error) { failures++ })
	if fixes != 2 || failures != 1 {
		t.Errorf("%d fixes and %d failures", fixes, failures)
	}
}
