package hostclock

import (
	"testing"
	"time"

	"manetd/internal/proto"
)

// fakeHost keeps its clocks as the kernel does. Each reading takes 50 ns.
type fakeHost struct {
	raw, monotonic, asleep, epoch int64
	slew                          float64
	preempt                       time.Duration // delays the next raw reading
}

func (h *fakeHost) pass(d time.Duration) {
	h.raw += int64(d)
	h.monotonic += int64(float64(d) * (1 + h.slew))
}

func (h *fakeHost) wall() int64 { return h.monotonic + h.asleep + h.epoch }

func start(t *testing.T, skew Skew) (*fakeHost, *Clock) {
	h := &fakeHost{raw: 100e9, monotonic: 101e9, epoch: 1.8e18}
	c, err := newClock(host{
		monotonic: func() int64 { h.pass(50); return h.monotonic },
		boottime:  func() int64 { h.pass(50); return h.monotonic + h.asleep },
		wall:      func() int64 { h.pass(50); return h.wall() },
		raw:       func() int64 { h.pass(50 + h.preempt); h.preempt = 0; return h.raw },
	}, skew)
	if err != nil {
		t.Fatal(err)
	}
	return h, c
}

func near(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > time.Microsecond {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestCountsSuspendButNeitherStepNorSlew(t *testing.T) {
	h, c := start(t, Skew{})
	began := c.Now()
	h.epoch, h.slew = h.epoch-int64(time.Hour), 0.08
	h.pass(time.Second)
	near(t, "a slewed second with a step", c.Now().Sub(began), time.Second)
	began = c.Now()
	h.asleep += int64(time.Minute)
	near(t, "a minute of suspend", c.Now().Sub(began), time.Minute)
}

func TestStampsSurviveSlewSkewAndPreemption(t *testing.T) {
	h, c := start(t, Skew{Offset: -2 * time.Second, PPM: 400})
	h.slew = -0.08
	for range 3 {
		h.pass(time.Second)
		c.Read()
	}
	truth, stamp := c.Now(), h.wall()
	h.pass(20 * time.Millisecond)
	h.preempt = 3 * time.Millisecond
	at, steady, _ := c.FromWall(stamp)
	near(t, "the stamp's error", at.Sub(truth), 0)
	if steady > at {
		t.Error("a slew was taken for a step")
	}
}

func TestStampsFromBeforeAStepAreDisowned(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour, 50 * time.Microsecond, -50 * time.Microsecond} {
		h, c := start(t, Skew{})
		h.pass(time.Second)
		stamp := h.wall()
		h.pass(time.Millisecond)
		h.epoch += int64(step)
		if at, steady, now := c.FromWall(stamp); steady <= at && at <= now {
			t.Errorf("after a step of %v an older stamp passes as good", step)
		}
		truth, stamp := c.Now(), h.wall()
		at, _, _ := c.FromWall(stamp)
		near(t, "the next stamp's error", at.Sub(truth), 0)
	}
}

func TestSkewIsAppliedAndRemoved(t *testing.T) {
	skew, err := ParseSkew("offset=1.5s,ppm=40")
	if err != nil {
		t.Fatal(err)
	}
	h, c := start(t, skew)
	near(t, "the skew", time.Duration(int64(c.Now())-h.raw), 1500*time.Millisecond+4*time.Millisecond)
	near(t, "the wall clock's skew", time.Duration(c.WallOffset()+int64(c.Now())-h.wall()), 1504*time.Millisecond)
	near(t, "1000.04 local seconds", time.Duration(c.Boottime(c.Now().Add(1000040*time.Millisecond))-h.monotonic), 1000*time.Second)
	for _, bad := range []string{"offset=1.5", "ppm=NaN", "ppm=1e9", "drift=4", "offset"} {
		if _, err := ParseSkew(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestReadsTheKernelsClocks(t *testing.T) {
	c, err := New(Skew{})
	if err != nil {
		t.Fatal(err)
	}
	const slack = 10_000 // for the calibration
	h := kernel()
	boot, wall := h.boottime(), h.wall()
	r := c.Read()
	if r.Boottime < boot-slack || r.Boottime > h.boottime()+slack || r.Unix < wall-slack || r.Unix > h.wall()+slack {
		t.Errorf("%+v is not between two readings of the kernel's, from %d and %d", r, boot, wall)
	}
}

func TestAlarmRingsForItsLatestSetting(t *testing.T) {
	c, err := New(Skew{Offset: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	alarm, err := c.NewAlarm()
	if err != nil {
		t.Fatal(err)
	}
	defer alarm.Close()
	rang := make(chan proto.Time, 1)
	go alarm.Run(func() { rang <- c.Now() })
	alarm.Set(c.Now().Add(time.Hour))
	due := c.Now().Add(5 * time.Millisecond)
	alarm.Set(due)
	select {
	case at := <-rang:
		if early := due.Sub(at); early > time.Millisecond {
			t.Errorf("rang %v early", early)
		}
	case <-time.After(30 * time.Second):
		t.Error("never rang")
	}
}

func TestADeadlineComesInTimeHoweverTheHostIsSlewed(t *testing.T) {
	const lease = 5 * time.Second
	for _, slew := range []float64{0, -0.083334, -0.101, 0.101} { // none, chrony's default, the kernel's limits
		h, c := start(t, Skew{Offset: time.Hour, PPM: -40})
		end := c.Now().Add(lease)
		deadline := c.Deadline(end)
		h.slew = slew
		h.pass(lease * 3 / 4)
		if h.monotonic >= deadline || c.Deadline(end) <= deadline {
			t.Errorf("slew %v: the deadline is needlessly early, or a second one is no later", slew)
		}
		if h.pass(end.Sub(c.Now())); h.monotonic < deadline {
			t.Errorf("slew %v: the lease is over, and the deadline is %v away", slew, time.Duration(deadline-h.monotonic))
		}
	}
}
