// Package client talks to a manetd daemon over its Unix socket, and holds the
// types of its HTTP API. Make one [Client] with [New], and share it.
//
// # What to call
//
//   - To be one of at most k nodes that do something: [Client.Lock]. Work under
//     [Grant.Context], and send [Grant.Fence] with each order to the resource.
//   - To tell other nodes: [Client.Publish], [Client.PublishOrdered] and [Client.Subscribe].
//   - To ask other nodes: [Client.Set] on them, and [Client.Query] here.
//   - To stamp events comparably: [Client.Clock].
//   - To see the mesh: [Client.Status], [Client.Members], [Client.Topology] and [Client.Doctor].
//
// # Every answer says how good it is
//
// A grant has an expiry, a [Time] an error bound, a [QueryResult] a consistency
// level, and a stream of [Message] tells of its gaps. None of these is an error,
// so look at them.
//
// # Errors
//
// The daemon's refusal is an [*Error], whose text names the cause and the remedy.
// [ErrUnreachable] means that there is no daemon, and [ErrNotGranted] that asking
// for the lock again may work. Test for them with [errors.Is] and [errors.As].
//
// Nothing is retried or reopened for you. When the daemon restarts, streams end,
// leased slots are lost and values must be set again.
package client
