package campaign

import (
	"fmt"
	"slices"
	"strings"

	"manetd/internal/lease"
	"manetd/internal/lease/slot"
	"manetd/internal/node"
)

// Plants returns the names of the safety rules that a campaign can remove, to
// show that it would notice their absence.
func Plants() []string {
	var names []string
	for _, f := range []lease.Fault{
		lease.EarlyExpiry, lease.NoTakeoverWait, lease.NoMajority, lease.LeaseFromArrival,
		lease.RenewExpiring, lease.SendBeforeSync, lease.NoRecoveryWait,
	} {
		names = append(names, "lease."+string(f))
	}
	for _, f := range slot.Faults() {
		names = append(names, "slot."+string(f))
	}
	return names
}

func (o Options) checkPlant() error {
	if o.Plant != "" && !slices.Contains(Plants(), o.Plant) {
		return fmt.Errorf("fault %q cannot be planted: use one of %s", o.Plant, strings.Join(Plants(), ", "))
	}
	return nil
}

func (o Options) plant(_ string, cfg *node.Config) {
	switch layer, fault, _ := strings.Cut(o.Plant, "."); layer {
	case "lease":
		cfg.LeaseFault = lease.Fault(fault)
	case "slot":
		cfg.LockFault = slot.Fault(fault)
	}
}
