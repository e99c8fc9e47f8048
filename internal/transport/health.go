package transport

import (
	"fmt"
	"slices"

	"manetd/internal/proto"
)

// Link is the state of an interface that the configuration names.
type Link struct {
	proto.Interface
	Address string // empty unless it is usable
	Fault   string // why it is not, such as "is down"
}

// Links returns the interfaces that exist and match a name or glob.
func (t *Transport) Links() []Link {
	var links []Link
	for _, l := range t.snapshot() {
		state := Link{Interface: l.Interface, Fault: l.fault.cause}
		if l.ok() {
			state.Address = l.source.String()
		}
		links = append(links, state)
	}
	return links
}

// snapshot needs no copy, since the list is replaced and never changed.
func (t *Transport) snapshot() []link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.links
}

// Problems names each name or glob that gives no usable interface, and radios
// that are set up in a way that harms the mesh.
func (t *Transport) Problems() []proto.Problem {
	var problems []proto.Problem
	links := t.snapshot()
	for _, glob := range slices.Concat(t.cfg.Radios, t.cfg.Wired) {
		problem := proto.Problem{
			Code:   "interface_missing",
			Cause:  fmt.Sprintf("no interface is named %s", glob),
			Remedy: "plug it in or load its driver, or correct the name ('ip link' lists them); the daemon uses it as soon as it appears",
		}
		named := slices.DeleteFunc(slices.Clone(links), func(l link) bool { return !matches([]string{glob}, l.Name) })
		if slices.ContainsFunc(named, func(l link) bool { return l.ok() }) {
			continue
		}
		if len(named) > 0 {
			problem.Cause, problem.Remedy = "interface "+named[0].Name+" "+named[0].fault.cause, named[0].fault.remedy
		}
		problems = append(problems, problem)
	}
	for _, l := range links {
		if l.ok() && !l.Wired {
			problems = append(problems, radioProblems(l, queryWiFi(l.Index))...)
		}
	}
	return problems
}

func radioProblems(l link, radio wifi) []proto.Problem {
	var problems []proto.Problem
	hidden := func(how, remedy string) {
		problems = append(problems, proto.Problem{
			Code:   "layer2_mesh",
			Cause:  fmt.Sprintf("%s %s, so far nodes look like neighbours and every multicast is flooded twice over", l.Name, how),
			Remedy: remedy,
		})
	}
	if l.batman {
		hidden("is a batman-adv mesh", "give manetd the radio beneath it as --interface")
	}
	if radio.forwards {
		hidden("is an 802.11s mesh that forwards", "turn that off on every node: iw dev "+l.Name+" set mesh_param mesh_fwding=0")
	}
	sleeps := func(remedy string) {
		problems = append(problems, proto.Problem{
			Code:   "power_save",
			Cause:  fmt.Sprintf("%s has Wi-Fi power saving on, which holds packets back for 100 ms and more", l.Name),
			Remedy: "turn it off: iw dev " + l.Name + " set " + remedy,
		})
	}
	if radio.savesPower {
		sleeps("power_save off")
	}
	if radio.meshSleeps {
		sleeps("mesh_param mesh_power_mode=active")
	}
	return problems
}
