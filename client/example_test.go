package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"manetd/client"
)

// These examples run on node a of the mesh a-b-c.

func Example() {
	mesh := client.New("") // $MANETD_SOCKET, or the default path
	status, err := mesh.Status(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Name, "reaches", len(status.Members), "nodes through", status.Neighbors[0].Name)
	// Output: a reaches 3 nodes through b
}

func ExampleClient_Lock() {
	grant, err := client.New("").Lock(context.Background(), "charger", client.LockOptions{Slots: 2, Timeout: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	defer grant.Close() // only once the work has stopped

	select {
	case <-time.After(10 * time.Millisecond): // the work, which gives the charger grant.Slot and grant.Fence
		fmt.Println("charged")
	case <-grant.Context().Done(): // a second before the grant expires
		fmt.Println("stopped:", context.Cause(grant.Context()))
	}
	// Output: charged
}

func ExampleClient_Lock_try() {
	ctx, mesh := context.Background(), client.New("")
	first, err := mesh.Lock(ctx, "door", client.LockOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer first.Close()

	_, err = mesh.Lock(ctx, "door", client.LockOptions{Try: true})
	fmt.Println("busy:", errors.Is(err, client.ErrNotGranted))
	// Output: busy: true
}

// A sticky slot outlasts its grant, its process and a reboot.
func ExampleClient_Lock_sticky() {
	ctx, mesh := context.Background(), client.New("")
	if err := mesh.DefineLock(ctx, "pad", client.LockDefinition{Slots: 2, Mode: "sticky"}); err != nil {
		log.Fatal(err)
	}
	landing, err := mesh.Lock(ctx, "pad", client.LockOptions{Mode: "sticky"})
	if err != nil {
		log.Fatal(err)
	}
	landing.Close()

	takeOff, err := mesh.Lock(ctx, "pad", client.LockOptions{Mode: "sticky"})
	if err != nil {
		log.Fatal(err)
	}
	defer takeOff.Close()
	fmt.Println("the same pad and fence:", takeOff.Slot == landing.Slot && takeOff.Fence == landing.Fence)
	if err := mesh.ReleaseOwn(ctx, "pad", takeOff.Slot); err != nil {
		log.Fatal(err)
	}
	// Output: the same pad and fence: true
}

// A lock with one slot is a leader election, and a watch follows it.
func ExampleClient_WatchLock() {
	ctx, mesh := context.Background(), client.New("")
	lead, err := mesh.Lock(ctx, "leader", client.LockOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer lead.Close()

	changes, err := mesh.WatchLock(ctx, "leader")
	if err != nil {
		log.Fatal(err)
	}
	defer changes.Close()
	var now client.LockHolders
	for len(now.Holders) == 0 {
		if now, err = changes.Next(); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(now.Holders[0].Node, "leads")
	// Output: a leads
}

func ExampleClient_Subscribe() {
	ctx, mesh := context.Background(), client.New("")
	alerts, err := mesh.Subscribe(ctx, "alerts")
	if err != nil {
		log.Fatal(err)
	}
	defer alerts.Close()
	if err := mesh.Publish(ctx, "alerts", []byte("low battery"), client.PublishOptions{}); err != nil {
		log.Fatal(err)
	}

	switch m, err := alerts.Next(); {
	case err != nil:
		log.Fatal(err)
	case m.Event == client.EventGap:
		fmt.Println("some messages were missed:", m.Reason)
	case m.Event == "":
		fmt.Printf("%s: %s\n", m.From, m.Data)
	}
	// Output: a: low battery
}

func ExampleClient_PublishOrdered() {
	mesh := client.New("")
	var places [2]client.Place
	for i, order := range []string{"open", "shut"} {
		var err error
		if places[i], err = mesh.PublishOrdered(context.Background(), "gate", []byte(order), 0); err != nil {
			log.Fatal(err)
		}
	}
	// Numbers can be compared only within an epoch.
	fmt.Println("everyone sees it shut last:", places[0].Epoch == places[1].Epoch && places[0].Number < places[1].Number)
	// Output: everyone sees it shut last: true
}

func ExampleClient_Query() {
	ctx, mesh := context.Background(), client.New("")
	if _, err := mesh.Set(ctx, "temperature", json.RawMessage("21.5"), time.Minute); err != nil {
		log.Fatal(err)
	}
	result, err := mesh.Query(ctx, client.Query{Key: "temperature", Require: client.Atomic})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range result.Results {
		fmt.Printf("%s: %s\n", r.Node, r.Value)
	}
	fmt.Println(result.Consistency, "without a value:", result.Lacking, "silent:", result.Missing)
	// Output:
	// a: 21.5
	// atomic without a value: [b c] silent: []
}

func ExampleClient_Clock() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	clock, err := client.New("").Clock(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for !clock.Now().Synchronized { // for some seconds after a start
		time.Sleep(100 * time.Millisecond)
	}
	stamp := clock.Now() // no call to the daemon
	fmt.Println("within a second of the root's clock:", time.Duration(stamp.ErrorBoundNS) < time.Second)
	// Output: within a second of the root's clock: true
}

func ExampleError() {
	_, err := client.New("").Ping(context.Background(), "nobody", 0)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Status, refusal.Message)
	}
	// Output: 404 node nobody is not in reach: 'manetd members' lists those that are
}
