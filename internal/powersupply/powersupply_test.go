package powersupply

import (
	"strings"
	"testing"
	"testing/fstest"

	"manetd/internal/device"
)

func TestRead(t *testing.T) {
	const battery = "BAT0/type=Battery BAT0/capacity=40 "
	for files, want := range map[string]*device.Battery{
		"":                                    nil,
		"AC/type=Mains AC/online=0":           nil,
		"AC/type=Mains AC/online=1":           {Percent: 100, Mains: true},
		battery + "AC/type=Mains AC/online=0": {Percent: 40},
		battery + "AC/type=Mains AC/online=1": {Percent: 40, Mains: true},
		battery + "BAT0/status=Charging":      {Percent: 40, Mains: true},
		battery + "BAT0/status=Discharging usb/type=USB usb/online=1":        {Percent: 40},
		battery + "mouse/type=Battery mouse/scope=Device mouse/capacity=5":   {Percent: 40},
		battery + "BAT1/type=Battery BAT1/present=0 BAT1/capacity=0":         {Percent: 40},
		battery + "BAT1/type=Battery BAT1/charge_now=30 BAT1/charge_full=50": {Percent: 50},
		"BAT0/type=Battery BAT0/capacity=104":                                {Percent: 100},
		"BAT0/type=Battery BAT0/capacity=-1":                                 nil,
		"BAT0/type=Battery BAT0/energy_now=1 BAT0/energy_full=0":             nil,
	} {
		class := fstest.MapFS{}
		for file := range strings.FieldsSeq(files) {
			name, content, _ := strings.Cut(file, "=")
			class[name] = &fstest.MapFile{Data: []byte(content + "\n")}
		}
		if got, ok := Read(class); ok != (want != nil) || ok && got != *want {
			t.Errorf("%s: got %v, %v, not %v", files, got, ok, want)
		}
	}
}
