package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/vishvananda/netlink"
)

// runInit is process 1 of the sandbox. When it returns, the kernel kills the rest.
func runInit() int {
	const complaintsFD = 3
	syscall.CloseOnExec(complaintsFD)
	complaints := os.NewFile(complaintsFD, "complaints")
	program, err := furnishAndStart()
	if err != nil {
		fmt.Fprint(complaints, err)
		return 1
	}
	complaints.Close()
	defer forwardSignals(program)()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == program.Pid {
			return ExitCode(status)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 1
		}
	}
}

func furnishAndStart() (*os.Process, error) {
	if os.Getpid() != 1 {
		return nil, fmt.Errorf("%s is set outside a sandbox", stageEnv)
	}
	if err := errors.Join(mountAll(), tryNetwork()); err != nil {
		return nil, err
	}
	cmd, err := again("inside")
	if err != nil {
		return nil, err
	}
	err = cmd.Start()
	return cmd.Process, err
}

func mountAll() error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := syscall.Mount("tmpfs", os.Getenv(scratchEnv), "tmpfs", 0, "mode=0700"); err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	return nil
}

// tryNetwork finds out now, while the caller can still do without, whether the
// kernel makes veth pairs. The pair stays down and goes with the sandbox.
func tryNetwork() error {
	if err := netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "probe0"}, PeerName: "probe1"}); err != nil {
		return fmt.Errorf("make a veth pair: %w", err)
	}
	return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}})
}
