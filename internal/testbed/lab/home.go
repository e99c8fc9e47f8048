package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// Inside a lab every user is root, so these say which lab it is.
const (
	nameEnv  = "MANETD_LAB"
	homesEnv = "MANETD_LAB_HOMES"
)

// ErrNotUp is wrapped by the error of a request to a lab that is not running.
var ErrNotUp = errors.New("is not up")

// Home is where a lab that stays up keeps its sockets, and how clients find it.
type Home struct {
	Name, Dir string
}

// FindHome returns the home of one of this user's labs, whether or not it is up.
// An empty name means $MANETD_LAB, or else "default".
func FindHome(name string) (Home, error) {
	name = cmp.Or(name, os.Getenv(nameEnv), "default")
	if err := proto.CheckName("lab", name); err != nil {
		return Home{}, err
	}
	homes := cmp.Or(os.Getenv(homesEnv), filepath.Join(os.TempDir(), fmt.Sprintf("manetd-lab-%d", os.Geteuid())))
	if err := os.MkdirAll(homes, 0o700); err != nil {
		return Home{}, fmt.Errorf("%w: set TMPDIR to a directory that you may write in", err)
	}
	var stat unix.Stat_t
	if err := unix.Lstat(homes, &stat); err != nil || int(stat.Uid) != os.Geteuid() || stat.Mode&(unix.S_IFMT|0o077) != unix.S_IFDIR {
		return Home{}, fmt.Errorf("%s is not a directory of yours alone: remove it, or set TMPDIR", homes)
	}
	return Home{name, filepath.Join(homes, name+".lab")}, nil
}

// Export makes the programs that this one starts find the same home.
func (h Home) Export() error {
	return errors.Join(os.Setenv(nameEnv, h.Name), os.Setenv(homesEnv, filepath.Dir(h.Dir)))
}

// ErrUp returns the error for starting a lab twice.
func (h Home) ErrUp() error {
	return fmt.Errorf("the lab %q is up already: end it with 'manetd lab down', or give another --name", h.Name)
}

func (h Home) control() string { return filepath.Join(h.Dir, "control") }

// send also returns the id of the lab's process, as this one knows it.
func (h Home) send(r Request) (*net.UnixConn, int, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: h.control()})
	if err != nil {
		return nil, 0, fmt.Errorf("the lab %q %w: start it with 'manetd lab up'", h.Name, ErrNotUp)
	}
	var peer *unix.Ucred
	raw, err := conn.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }) // conn is open
	}
	if err == nil {
		err = json.NewEncoder(conn).Encode(r)
	}
	if err != nil {
		conn.Close()
		return nil, 0, err
	}
	return conn, int(peer.Pid), nil
}

// Ask has the lab do something other than Stop.
func (h Home) Ask(r Request) (Status, error) {
	status, _, err := h.ask(r)
	return status, err
}

func (h Home) ask(r Request) (status Status, pid int, err error) {
	conn, pid, err := h.send(r)
	if err != nil {
		return Status{}, 0, err
	}
	defer conn.Close()
	var answer response
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return Status{}, 0, fmt.Errorf("the lab %q did not answer: %w", h.Name, err)
	}
	if answer.Error != "" {
		return Status{}, 0, errors.New(answer.Error)
	}
	return answer.Status, pid, nil
}

// Node returns one node of the status.
func (s Status) Node(name string) (NodeStatus, error) {
	names := make([]string, len(s.Nodes))
	for i, n := range s.Nodes {
		names[i] = n.Name
	}
	i, err := indexOf(names, name)
	if err != nil {
		return NodeStatus{}, err
	}
	return s.Nodes[i], nil
}

func (n NodeStatus) netns(labPID int) string { return fmt.Sprintf("/proc/%d/fd/%d", labPID, n.NetnsFD) }

// Exec replaces this process with a command in a node's network. The command
// keeps the terminal, the files and the process id, so signals reach it.
func (h Home) Exec(node string, command []string) error {
	status, pid, err := h.ask(Request{Action: Peek})
	if err != nil {
		return err
	}
	n, err := status.Node(node)
	if err != nil {
		return err
	}
	// A Go process has threads, and the kernel lets none such into a user namespace.
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return errors.New("nsenter is missing: install util-linux")
	}
	args := []string{"nsenter", "--net=" + n.netns(pid)}
	if os.Geteuid() != 0 {
		args = append(args, fmt.Sprintf("--user=/proc/%d/ns/user", pid), "--preserve-credentials")
	}
	for _, variable := range environment(h.Dir, node) {
		key, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(key, value))
	}
	if err := errors.Join(err, h.Export()); err != nil {
		return err
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return err
	}
	return syscall.Exec(nsenter, slices.Concat(args, []string{"--"}, command), os.Environ())
}

// Down ends the lab and every program in its nodes, and waits until it is gone.
func (h Home) Down() error {
	status, pid, err := h.ask(Request{Action: Peek})
	if errors.Is(err, ErrNotUp) {
		// A lab that was killed leaves its files. One that is starting keeps its claim.
		if claim, claimErr := h.claim(); claimErr == nil {
			_ = os.Remove(h.Dir)
			claim.Close()
		}
	}
	if err != nil {
		return err
	}
	// What Exec started is outside the sandbox's PID namespace, so it is ours to end.
	var inodes []uint64
	for _, n := range status.Nodes {
		var stat unix.Stat_t
		if fd, err := unix.Open(n.netns(pid), unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(fd)
			if unix.Fstat(fd, &stat) == nil {
				inodes = append(inodes, stat.Ino)
			}
		}
	}
	conn, _, err := h.send(Request{Action: Stop})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(io.Discard, conn)
	killResidents(inodes)
	return err
}
