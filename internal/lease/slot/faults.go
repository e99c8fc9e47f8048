package slot

// Fault names a safety rule that a test removes, to prove that a checker
// notices. The zero Fault removes none, and a daemon has no way to set another.
type Fault string

// The rules that can be removed.
const (
	GrantPastLease   Fault = "grant-past-lease"  // grants outlive the node's lease
	AcceptOldView    Fault = "accept-old-view"   // a hand-off from before a census is accepted after it
	AcceptTwice      Fault = "accept-twice"      // a repeated hand-off is accepted again
	MintUncounted    Fault = "mint-uncounted"    // the leader mints without waiting for every report
	MoveWhilePinned  Fault = "move-while-pinned" // a token moves before its report is acknowledged
	ReuseEpoch       Fault = "reuse-epoch"       // a minted token takes no new epoch
	ForgetOccupation Fault = "forget-occupation" // a roaming slot is granted before that is on disk
	SendBeforeSync   Fault = "send-before-sync"  // a roaming token is sent before that is on disk
	StealSticky      Fault = "steal-sticky"      // a sticky slot is granted although it has an owner
)

// Faults lists every Fault.
func Faults() []Fault {
	return []Fault{GrantPastLease, AcceptOldView, AcceptTwice, MintUncounted, MoveWhilePinned, ReuseEpoch, ForgetOccupation, SendBeforeSync, StealSticky}
}
