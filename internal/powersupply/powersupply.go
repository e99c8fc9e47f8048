// Package powersupply reads the kernel's power_supply class.
package powersupply

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"manetd/internal/device"
)

// Dir is where the class is.
const Dir = "/sys/class/power_supply"

// Read returns the mean charge of the system's batteries, and whether outside
// power is on. It returns false if the kernel tells of neither.
func Read(class fs.FS) (device.Battery, bool) {
	supplies, _ := fs.ReadDir(class, ".") // a machine may have no such class
	var sum, batteries float64
	mains, draining := false, false
	for _, entry := range supplies {
		s := supply{class, entry.Name()}
		switch kind := s.text("type"); {
		case s.text("scope") == "Device" || s.text("present") == "0": // a mouse's, or an empty bay
		case kind == "Battery" || kind == "UPS":
			status := s.text("status")
			mains, draining = mains || status == "Charging" || status == "Full", draining || status == "Discharging"
			if percent, ok := s.percent(); ok {
				sum, batteries = sum+percent, batteries+1
			}
		default:
			online, _ := s.number("online")
			mains = mains || online > 0
		}
	}
	// A charger that is too weak is online while the battery runs down.
	mains = mains && !draining
	if batteries == 0 {
		return device.Battery{Percent: 100, Mains: true}, mains
	}
	return device.Battery{Percent: sum / batteries, Mains: mains}, true
}

type supply struct {
	class fs.FS
	name  string
}

// text is empty for an attribute that the driver lacks or cannot read.
func (s supply) text(attribute string) string {
	content, _ := fs.ReadFile(s.class, path.Join(s.name, attribute))
	return strings.TrimSpace(string(content))
}

func (s supply) number(attribute string) (float64, bool) {
	n, err := strconv.ParseInt(s.text(attribute), 10, 64)
	return float64(n), err == nil && n >= 0
}

// percent is capped, since worn batteries report more than their last full charge.
func (s supply) percent() (float64, bool) {
	if capacity, ok := s.number("capacity"); ok {
		return min(capacity, 100), true
	}
	for _, unit := range []string{"energy", "charge"} {
		now, ok := s.number(unit + "_now")
		if full, _ := s.number(unit + "_full"); ok && full > 0 {
			return min(100*now/full, 100), true
		}
	}
	return 0, false
}
