package main

import (
	"strings"
	"testing"
	"time"
)

func TestInstantInEachForm(t *testing.T) {
	want := time.Date(2030, 1, 2, 15, 4, 5, 500_000_001, time.UTC)
	for _, text := range []string{
		"2030-01-02T15:04:05.500000001Z", "2030-01-02t17:04:05,500000001+02:00", "2030-01-02 15:04:05.500000001+00:00",
		"1893596645.500000001", "@1893596645.500000001\r\n", "1893596645500000001", "+1m30s",
	} {
		if got, err := parseInstant(text, want.Add(-90*time.Second)); err != nil || !got.Equal(want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestBadInstantIsRefusedWithTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"2030-01-02T15:04:05": "no zone", "": "write it like", "noon": "write it like", "10s": "+10s",
		"1893596645500": "Unix seconds", "9999999999999999999": "write it like", "2030-02-30T00:00:00Z": "not a time",
	} {
		if _, err := parseInstant(text, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
