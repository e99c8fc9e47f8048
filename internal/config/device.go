package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"manetd/internal/device"
	"manetd/internal/geo"
	"manetd/internal/powersupply"
)

// Device holds the settings of the battery, the position, and broadcast by location.
type Device struct {
	PowerSupply string
	GPSD        string
	Position    string
	RadioRange  float64
	GeoSlot     time.Duration
}

func (c *Device) declare(o *options) {
	o.StringVar(&c.PowerSupply, "power-supply", powersupply.Dir, "`directory` that tells of the battery; empty for none")

	o.StringVar(&c.GPSD, "gpsd", "", "TCP `address` of a gpsd that gives the position, such as 127.0.0.1:2947")
	o.check("gpsd", c.checkGPSD)

	o.StringVar(&c.Position, "position", "", "`LAT,LON` of a node that never moves, in degrees")
	o.check("position", c.checkPosition)

	o.Float64Var(&c.RadioRange, "radio-range", geo.DefaultRange, "`metres` that the radio surely reaches, for --via and --within")
	o.check("radio-range", c.checkRange)

	o.DurationVar(&c.GeoSlot, "geo-slot", geo.DefaultSlot, "shortest `time` slot of --via")
	o.check("geo-slot", c.checkSlot)
}

func (c *Device) checkGPSD() error {
	if c.GPSD == "" {
		return nil
	}
	_, port, err := net.SplitHostPort(c.GPSD)
	if number, _ := strconv.Atoi(port); err != nil || number < 1 || number > 65535 {
		return fmt.Errorf("%q is not an address with a port: write it like 127.0.0.1:2947", c.GPSD)
	}
	return nil
}

func (c *Device) checkPosition() error {
	if c.Position == "" {
		return nil
	}
	if c.GPSD != "" {
		return errors.New("gpsd is set too, and a node that has lost its fix must not claim to be here: keep one of the two")
	}
	_, err := device.ParsePoint(c.Position)
	return err
}

func (c *Device) checkRange() error {
	if !(c.RadioRange > 0 && c.RadioRange <= 1e7) {
		return fmt.Errorf("%v is out of range: use metres above 0 and at most 10000000", c.RadioRange)
	}
	return nil
}

func (c *Device) checkSlot() error {
	if c.GeoSlot < 50*time.Microsecond || c.GeoSlot > geo.MaxSlot {
		return fmt.Errorf("%v is out of range: use from 50us to %v", c.GeoSlot, geo.MaxSlot)
	}
	return nil
}
