package peers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"manetd/bench/await"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

const (
	leaseSeconds = 10
	dialPatience = 3 * time.Second
)

// etcdClient is a node's one session, which it keeps between requests.
type etcdClient struct {
	etcd    *etcd.Client
	turn    sync.Mutex // a session has one key for a lock, so a request awaits the last one's release
	session *concurrency.Session
}

func (h *host) clientURL() string { return fmt.Sprintf("http://%s:2379", h.RadioIP()) }
func (h *host) peerURL() string   { return fmt.Sprintf("http://%s:2380", h.RadioIP()) }

// startEtcd runs a server on each voter. Clients go straight to the leader, which saves a detour.
func (s *Stack) startEtcd() error {
	var servers []*host
	var cluster []string
	for _, i := range s.lab.World().Select(s.lab.World().Voters) {
		h := s.hosts[i]
		servers, cluster = append(servers, h), append(cluster, h.Name+"="+h.peerURL())
	}
	err := await.Each(servers, func(h *host) error {
		if err := h.growDisk(); err != nil {
			return err
		}
		return h.daemon("bin/etcd", "--name", h.Name, "--data-dir", h.path("etcd"),
			"--listen-peer-urls", h.peerURL(), "--initial-advertise-peer-urls", h.peerURL(),
			"--listen-client-urls", h.clientURL(), "--advertise-client-urls", h.clientURL(),
			"--initial-cluster", strings.Join(cluster, ","), "--pre-vote",
			"--heartbeat-interval", "500", "--election-timeout", "5000")
	})
	if err != nil {
		return err
	}
	leader, err := servers[0].findLeader(servers)
	if err != nil {
		return err
	}
	return await.Each(s.hosts, func(h *host) (err error) {
		if h.etcd, err = h.connectEtcd(leader); err != nil {
			return err
		}
		return await.Ready(h.ctx, h.keepSession)
	})
}

// growDisk makes room for etcd, which sets aside 128 MB for its log.
func (h *host) growDisk() error { return unix.Mount("", h.StateDir, "", unix.MS_REMOUNT, "size=512m") }

func (h *host) connectEtcd(server *host) (*etcd.Client, error) {
	client, err := etcd.New(etcd.Config{
		Context: h.ctx, Endpoints: []string{server.clientURL()}, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return h.Dial(ctx, "tcp", address) }),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 250 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
				MinConnectTimeout: dialPatience,
			}),
		},
	})
	if err == nil {
		context.AfterFunc(h.ctx, func() { client.Close() })
	}
	return client, err
}

func (h *host) findLeader(servers []*host) (leader *host, err error) {
	client, err := h.connectEtcd(h)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	err = await.Ready(h.ctx, func(ctx context.Context) error {
		for _, leader = range servers {
			if status, err := client.Status(ctx, leader.clientURL()); err == nil && status.Leader == status.Header.MemberId {
				return nil
			}
		}
		return errors.New("etcd has no leader")
	})
	return leader, err
}

// keepSession replaces the session if it has expired.
func (h *host) keepSession(ctx context.Context) error {
	if h.session != nil && h.session.Ctx().Err() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	lease, err := h.etcd.Grant(ctx, leaseSeconds)
	if err == nil {
		h.session, err = concurrency.NewSession(h.etcd, concurrency.WithLease(lease.ID))
	}
	return err
}

// Acquire implements workload.LockDriver for a lock of one slot.
func (d driver) Acquire(node int, lock history.Lock, on func(workload.LockEvent)) func() {
	h := d.stack.hosts[node]
	open, hangUp := context.WithCancel(context.Background())
	tell := func(e workload.LockEvent) {
		d.Post(func() {
			if e.Lost {
				d.stack.lost[e.Fence] = d.Now()
			}
			if open.Err() == nil {
				on(e)
			}
		})
	}
	go func() {
		h.turn.Lock()
		defer h.turn.Unlock()
		var mutex *concurrency.Mutex
		err := await.Success(h.ctx, func() (err error) {
			mutex, err = h.lock(lock.Name)
			return err
		})
		if err != nil {
			tell(workload.LockEvent{Err: err})
			return
		}
		live, fence := h.session.Ctx(), uint64(mutex.Header().Revision)
		tell(workload.LockEvent{Fence: fence, Expires: history.Never})
		select {
		case <-open.Done():
			_ = await.Success(live, func() error { return mutex.Unlock(live) }) // or else the key goes with the lease
		case <-live.Done():
			tell(workload.LockEvent{Fence: fence, Lost: true})
		}
	}()
	return hangUp
}

// lock waits for the mutex for as long as the session lives.
func (h *host) lock(name string) (*concurrency.Mutex, error) {
	if err := h.keepSession(h.ctx); err != nil {
		return nil, err
	}
	live, mutex := h.session.Ctx(), concurrency.NewMutex(h.session, "/"+name)
	// A Lock that fails tidies up with no deadline, which must not hold up the next session.
	locked := make(chan error, 1)
	go func() { locked <- mutex.Lock(live) }()
	select {
	case err := <-locked:
		return mutex, err
	case <-live.Done():
		return nil, live.Err()
	}
}
