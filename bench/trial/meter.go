package trial

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"manetd/bench/result"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/radio"
)

const mebibyte = 1 << 20

// meter watches the air and the machine from outside, over exactly the time of
// the load, which is the same for every system.
type meter struct {
	lab     *lab.Lab
	system  system
	figures result.Figures

	bytes      int64
	busy, idle float64
	over       bool
	err        error
}

func (m *meter) begin() { m.bytes, m.busy, m.idle = m.read() }

func (m *meter) end() {
	bytes, busy, idle := m.read()
	w := m.lab.World()
	m.figures["load.bytes"] = float64(bytes - m.bytes)
	m.figures.Ratio("load.bytes_per_node_and_s", float64(bytes-m.bytes), float64(len(w.Nodes))*w.Duration.Seconds())
	m.figures.Ratio("load.share_cpu_busy", busy-m.busy, busy-m.busy+idle-m.idle)
	m.over = true
	m.weigh()
}

func (m *meter) read() (bytes int64, busy, idle float64) {
	m.lab.Radio(func(medium *radio.Medium, _ time.Duration) { bytes = medium.Counters().Bytes })
	fs, _ := procfs.NewDefaultFS() // the sandbox has mounted it
	stat, err := fs.Stat()
	m.err = errors.Join(m.err, err)
	cpu := stat.CPUTotal
	return bytes, cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ + cpu.Steal, cpu.Idle + cpu.Iowait
}

// weigh adds up the resident memory of each node's daemons.
func (m *meter) weigh() {
	var nodes []float64
	for node := range m.lab.Nodes {
		resident := 0
		for _, pid := range m.system.PIDs(node) {
			resident += residentBytes(pid)
		}
		if resident > 0 {
			nodes = append(nodes, float64(resident)/mebibyte)
		}
	}
	if len(nodes) > 0 {
		m.figures["memory.median_mib"], m.figures["memory.max_mib"] = result.Median(nodes), slices.Max(nodes)
	}
}

// residentBytes is zero for a process that has been killed.
func residentBytes(pid int) int {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return int(status.VmRSS)
}
