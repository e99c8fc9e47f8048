openapi: 3.0.3
info:
  title: manetd
  version: "1"
  description: |
    The API of a manetd daemon, served on its Unix socket, `/run/manetd/manetd.sock` by default. Whoever can open the
    socket may do everything. A later release may add fields and events, so skip those that you do not know.

    An `application/x-ndjson` answer is a stream, and its schema is that of each line. Some integers need all 64 bits.
servers:
  - url: http://manetd
    description: Any host name will do, since the connection is to the socket.
tags: [{name: mesh}, {name: locks}, {name: voters}, {name: topics}, {name: queries}, {name: device}, {name: metrics}]

paths:
  /v1/status:
    get:
      operationId: status
      tags: [mesh]
      summary: What this node sees
      responses:
        "200": {description: A summary, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/doctor:
    get:
      operationId: doctor
      tags: [mesh]
      summary: What is wrong with this node or its mesh
      responses:
        "200": {description: The problems, content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/neighbors:
    get:
      operationId: neighbors
      tags: [mesh]
      summary: The nodes in range, with one-way links too
      responses:
        "200": {description: By name, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Neighbor"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/members:
    get:
      operationId: members
      tags: [mesh]
      summary: The nodes in reach, and those that have gone
      responses:
        "200": {description: The nodes, content: {application/json: {schema: {$ref: "#/components/schemas/Members"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/members/{node}:
    parameters: [{$ref: "#/components/parameters/node"}]
    delete:
      operationId: forget
      tags: [mesh]
      summary: Take a node off this node's list of those that have gone
      responses:
        "200": {description: Forgotten, content: {application/json: {schema: {$ref: "#/components/schemas/GoneMember"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/members/{node}/ping:
    parameters: [{$ref: "#/components/parameters/node"}]
    post:
      operationId: ping
      tags: [mesh]
      summary: Measure the way to a node
      parameters:
        - {name: timeout, in: query, description: 2s by default and at most 1m, schema: {$ref: "#/components/schemas/Duration"}}
      responses:
        "200": {description: It answered, content: {application/json: {schema: {$ref: "#/components/schemas/Pong"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "504": {$ref: "#/components/responses/NoAnswer"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/backbone:
    get:
      operationId: backbone
      tags: [mesh]
      summary: This node's place among those that relay
      responses:
        "200": {description: Its place, content: {application/json: {schema: {$ref: "#/components/schemas/Backbone"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/topology:
    get:
      operationId: topology
      tags: [mesh]
      summary: The nodes and links of the whole mesh
      description: It costs the air one query.
      responses:
        "200": {description: The graph, content: {application/json: {schema: {$ref: "#/components/schemas/Topology"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/time:
    get:
      operationId: time
      tags: [mesh]
      summary: Mesh time and its error bound
      responses:
        "200": {description: One instant, content: {application/json: {schema: {$ref: "#/components/schemas/Time"}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/locks:
    get:
      operationId: listLocks
      tags: [locks]
      summary: The holders and waiters of every lock
      responses:
        "200": {$ref: "#/components/responses/LockListing"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}:
    parameters: [{$ref: "#/components/parameters/lock"}]
    post:
      operationId: lock
      tags: [locks]
      summary: Wait for a slot, and hold it
      description: |
        A leased slot is held until the connection is closed. Stop work before `expires_boottime_ns`, whether or not
        `lost` has come: a frozen daemon sends nothing. A sticky or roaming slot is held until it is released.
      parameters:
        - {name: slots, in: query, description: "Fail unless the lock has so many. A new lock gets these, or 1", schema: {type: integer, minimum: 1, maximum: 64}}
        - {name: mode, in: query, description: Fail unless the lock has this mode, schema: {$ref: "#/components/schemas/Mode"}}
        - {name: timeout, in: query, description: Give up after this long, schema: {$ref: "#/components/schemas/Duration"}}
        - {name: try, in: query, description: Give up rather than wait for a holder, schema: {type: boolean}}
        - {name: priority, in: query, description: Higher goes sooner, schema: {type: integer, minimum: 0, maximum: 9, default: 0}}
        - {name: slot, in: query, description: This slot and no other, schema: {$ref: "#/components/schemas/Slot"}}
        - {name: note, in: query, description: Up to 200 bytes to show beside the holder, schema: {type: string}}
        - {name: expect, in: query, description: How long the slot will be held. It limits nothing, schema: {$ref: "#/components/schemas/Duration"}}
      responses:
        "200":
          description: Any number of `waiting`. Then `refused`, or else `granted`, any number of `renewed` and perhaps `lost`.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/LockEvent"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "423": {description: "`try` found no free slot, or `timeout` passed", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: getLock
      tags: [locks]
      summary: The holders and waiters of one lock
      responses:
        "200": {$ref: "#/components/responses/LockListing"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: defineLock
      tags: [locks]
      summary: Make a lock that persists, or define it anew while nobody holds it
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LockDefinition"}}}}
      responses:
        "204": {description: Defined}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}/holders:
    parameters: [{$ref: "#/components/parameters/lock"}]
    get:
      operationId: watchLock
      tags: [locks]
      summary: Follow a lock's holders
      responses:
        "200": {description: A line at first and at each change, content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/LockHolders"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}/slots:
    parameters: [{$ref: "#/components/parameters/lock"}]
    delete:
      operationId: releaseAll
      tags: [locks]
      summary: Free all of this node's sticky or roaming slots of a lock
      parameters: [{$ref: "#/components/parameters/holder"}]
      responses:
        "204": {description: Released}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}/slots/{slot}:
    parameters: [{$ref: "#/components/parameters/lock"}, {$ref: "#/components/parameters/slot"}]
    delete:
      operationId: release
      tags: [locks]
      summary: Free one of this node's sticky or roaming slots
      parameters: [{$ref: "#/components/parameters/holder"}]
      responses:
        "204": {description: Released}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}/slots/{slot}/recover:
    parameters: [{$ref: "#/components/parameters/lock"}, {$ref: "#/components/parameters/slot"}]
    post:
      operationId: recoverSlot
      tags: [locks]
      summary: Free a sticky slot, or replace a roaming token, without its owner's word
      description: If the owner is still at work, the slot then has two holders, and only their fences differ.
      parameters: [{$ref: "#/components/parameters/confirm"}]
      responses:
        "204": {description: Recovered}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/locks/{lock}/slots/{slot}/service:
    parameters: [{$ref: "#/components/parameters/lock"}, {$ref: "#/components/parameters/slot"}]
    put:
      operationId: setSlotService
      tags: [locks]
      summary: Take a slot out of service, or put it back
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SlotService"}}}}
      responses:
        "204": {description: Done. A holder keeps the slot until it lets go}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/voters:
    get:
      operationId: voters
      tags: [voters]
      summary: The voters
      responses:
        "200": {description: As this node sees them, content: {application/json: {schema: {$ref: "#/components/schemas/Voters"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/voters/{node}:
    parameters: [{$ref: "#/components/parameters/node"}]
    put:
      operationId: addVoter
      tags: [voters]
      summary: Make a member a voter, in place of any dead voter of that name
      responses:
        "204": {description: Added}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: removeVoter
      tags: [voters]
      summary: Make a voter an ordinary node
      responses:
        "204": {description: Removed}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/voters/recover:
    post:
      operationId: recoverVoters
      tags: [voters]
      summary: Make this node the only voter of a new cluster
      description: If a majority of the old voters still runs, both clusters grant the same slots. It is refused while a leader is heard.
      parameters: [{$ref: "#/components/parameters/confirm"}]
      responses:
        "204": {description: Recovered}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/leave:
    post:
      operationId: leave
      tags: [voters]
      summary: Stop this node's leased holders, and hand over its tokens and roles before a power-off
      responses:
        "204": {description: Handed over}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: cancelLeave
      tags: [voters]
      summary: Take locks again after leaving, and wait up to 2 s for a new lease
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/topics/{topic}:
    parameters:
      - {name: topic, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    post:
      operationId: publish
      tags: [topics]
      summary: Publish the raw body
      description: It goes to every node unless one of `to`, `ordered`, `via` and `within` says otherwise. Those exclude each other.
      parameters:
        - {name: to, in: query, description: "This node alone, whose receipt is awaited", schema: {$ref: "#/components/schemas/Name"}}
        - {name: ordered, in: query, description: Take a place in the topic's total order, schema: {type: boolean}}
        - {name: timeout, in: query, description: "For `to` (5s by default) or `ordered` (10s). At most 10m", schema: {$ref: "#/components/schemas/Duration"}}
        - {name: via, in: query, description: Broadcast by location instead of the backbone, schema: {type: string, enum: [dfs, sf]}}
        - {name: within, in: query, description: "Only the nodes in a circle, as LAT,LON,METRES", schema: {type: string}, example: "48.8584,2.2945,300"}
        - {name: for, in: query, description: How long a message to a circle also reaches newcomers. At most 24h, schema: {$ref: "#/components/schemas/Duration"}}
      requestBody:
        description: Up to 64 KiB.
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "200": {description: "On the air, or with `to` arrived. Empty unless ordered", content: {application/json: {schema: {$ref: "#/components/schemas/Place"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "504": {$ref: "#/components/responses/NoAnswer"}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: subscribe
      tags: [topics]
      summary: Follow a topic
      parameters:
        - {name: ordered, in: query, description: Leave out the messages that are not ordered, schema: {type: boolean}}
      responses:
        "200":
          description: The headers are sent once the subscription is live. This node's own messages are included.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Message"}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/values:
    get:
      operationId: values
      tags: [queries]
      summary: This node's values, with the built-in ones
      responses:
        "200": {description: The values, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Value"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/values/{key}:
    parameters:
      - {name: key, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    put:
      operationId: set
      tags: [queries]
      summary: Offer a value to queries
      parameters:
        - {name: ttl, in: query, description: Withdraw it after this long. By default it stays, schema: {$ref: "#/components/schemas/Duration"}}
      requestBody:
        description: Up to 4,096 bytes without white space, nested at most 32 deep.
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/JSON"}}}
      responses:
        "200": {description: Set, content: {application/json: {schema: {$ref: "#/components/schemas/Value"}}}}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: unset
      tags: [queries]
      summary: Withdraw a value, if it is set
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/queries:
    post:
      operationId: query
      tags: [queries]
      summary: Ask the mesh
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        "200":
          description: Also if nodes did not answer, or the required level was not met.
          content: {application/json: {schema: {$ref: "#/components/schemas/QueryResult"}}}
        "422": {description: "The aggregate cannot be made, or the result is over 8 MiB", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/position:
    put:
      operationId: setPosition
      tags: [device]
      summary: Tell the node where it is, in place of gpsd and its configuration
      parameters:
        - {name: ttl, in: query, description: 30s by default and at most 24h, schema: {$ref: "#/components/schemas/Duration"}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Position"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: clearPosition
      tags: [device]
      summary: Withdraw that position
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/battery:
    put:
      operationId: setBattery
      tags: [device]
      summary: Tell the node its charge, in place of the kernel
      parameters:
        - {name: ttl, in: query, description: 5m by default and at most 24h, schema: {$ref: "#/components/schemas/Duration"}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Battery"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: clearBattery
      tags: [device]
      summary: Withdraw that charge
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Refusal"}

  /metrics:
    get:
      operationId: metrics
      tags: [metrics]
      summary: Metrics in Prometheus's text format
      parameters:
        - {name: node, in: query, description: "Another node's, fetched over the mesh", schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "200": {description: The page, content: {text/plain: {schema: {type: string}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "502": {description: That node could not serve them, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "504": {$ref: "#/components/responses/NoAnswer"}
        default: {$ref: "#/components/responses/Refusal"}
  /metrics/targets:
    get:
      operationId: metricsTargets
      tags: [metrics]
      summary: Every node, for Prometheus's HTTP service discovery
      responses:
        "200": {description: The targets, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Target"}}}}}
        default: {$ref: "#/components/responses/Refusal"}

components:
  parameters:
    node: {name: node, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    lock: {name: lock, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    slot: {name: slot, in: path, required: true, schema: {$ref: "#/components/schemas/Slot"}}
    holder: {name: holder, in: query, description: "The holder itself asks, and is not told `lost`", schema: {type: boolean}}
    confirm: {name: confirm, in: query, required: true, description: Accepts the risk, schema: {type: boolean, enum: [true]}}

  responses:
    Done: {description: Done, content: {application/json: {schema: {type: object}}}}
    LockListing: {description: What the nodes in reach say, content: {application/json: {schema: {$ref: "#/components/schemas/LockListing"}}}}
    Refusal:
      description: |
        400 for a bad name, parameter or body; 413 for a body that is too long; 429 past a limit on requests, locks or
        queued messages; 503 if the daemon is stopping, or the voters, the disk or a token are out of reach.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound: {description: "No such lock, nothing to release, or no such node in reach", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Conflict: {description: The present state forbids it, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    NoAnswer: {description: No answer in time. A message may still have arrived, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}

  schemas:
    Name: {type: string, maxLength: 64, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.:-]*$"}
    Names: {type: array, items: {$ref: "#/components/schemas/Name"}}
    Duration: {type: string, description: "Above zero, with a unit, such as 500ms or 1m30s", example: 2s}
    Share: {type: number, minimum: 0, maximum: 1}
    Slot: {type: integer, minimum: 0, maximum: 63}
    Fence: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: Rises from each grant of a slot to the next}
    Mode: {type: string, enum: [leased, sticky, roaming]}
    Consistency: {type: string, description: Strongest first, enum: [immediate, atomic, qualified_subset, atomic_subset, weak_qualified, weak]}
    Source: {type: string, enum: [config, sysfs, gpsd, api]}
    JSON: {description: Any JSON value, nullable: true}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause, and what to do"}

    Status:
      type: object
      required: [name, version, uptime_ms, interfaces, neighbors, members, root, backbone, locks_ready, problems]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        version: {type: string}
        uptime_ms: {type: integer, format: int64}
        interfaces: {type: array, items: {$ref: "#/components/schemas/Interface"}}
        neighbors: {type: array, description: Those whose link works both ways, items: {$ref: "#/components/schemas/Neighbor"}}
        members: {type: array, description: "In reach now, this node included", items: {$ref: "#/components/schemas/Member"}}
        root: {type: string}
        backbone: {type: boolean, description: This node relays}
        locks_ready: {type: boolean}
        tokens: {type: array, description: A lock's name for each of its tokens that is here, items: {type: string}}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
        stations: {type: array, description: "Those alive on this node's wired network, if it is a station", items: {type: string}}
        position: {$ref: "#/components/schemas/PositionReading"}
        battery: {$ref: "#/components/schemas/BatteryReading"}
    Interface:
      type: object
      required: [name, wired]
      properties:
        name: {type: string}
        wired: {type: boolean}
        address: {type: string}
        fault: {type: string, description: Why it is not in use}
    Neighbor:
      type: object
      required: [name, two_way, quality, backbone, interface, address, heard_ms]
      properties:
        name: {type: string}
        two_way: {type: boolean, description: "If not, it is heard but does not hear"}
        quality: {type: number, minimum: 0, maximum: 1, description: The share of its latest hellos that arrived}
        backbone: {type: boolean}
        interface: {type: string}
        address: {type: string}
        round_trip_ms: {type: number}
        heard_ms: {type: integer, format: int64, description: How long ago}
    Members:
      type: object
      required: [members, gone]
      properties:
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
        gone: {type: array, items: {$ref: "#/components/schemas/GoneMember"}}
    Member:
      type: object
      required: [name, id]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        id: {type: string, description: New at each start}
        hops: {type: integer, description: If a route is known}
        via: {type: string, description: That route's first hop}
        self: {type: boolean}
    GoneMember:
      type: object
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        seen_ms: {type: integer, format: int64, description: "How long ago, if since this daemon started"}
    Backbone:
      type: object
      required: [algorithm, role, relays, root, layer, neighbors]
      properties:
        algorithm: {type: string}
        role: {type: string, enum: [inactive, dominatee, dominator, connector]}
        relays: {type: boolean}
        root: {type: string}
        layer: {type: integer}
        parent: {type: string}
        neighbors: {type: array, description: Those that relay, items: {type: string}}
    Pong:
      type: object
      required: [node, hops, round_trip_ms]
      properties:
        node: {$ref: "#/components/schemas/Name"}
        hops: {type: integer}
        round_trip_ms: {type: number}
    Diagnosis:
      type: object
      required: [name, problems]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    Problem:
      type: object
      required: [code, cause, remedy]
      properties:
        code: {type: string, description: Stable across releases}
        cause: {type: string}
        remedy: {type: string}
    Topology:
      type: object
      required: [self, nodes, links]
      properties:
        self: {$ref: "#/components/schemas/Name"}
        nodes: {type: array, items: {$ref: "#/components/schemas/TopologyNode"}}
        links: {type: array, description: Those that work both ways, items: {$ref: "#/components/schemas/TopologyLink"}}
        gone: {type: array, description: "Nodes that are known, and out of reach", items: {type: string}}
    TopologyNode:
      type: object
      required: [name, answered, voter, backbone]
      properties:
        name: {type: string}
        answered: {type: boolean, description: "If not, its links are those that its neighbours told of"}
        voter: {type: boolean}
        backbone: {type: boolean}
        version: {type: string}
        uptime_s: {type: integer, format: int64}
        position: {$ref: "#/components/schemas/Position"}
        battery: {$ref: "#/components/schemas/Battery"}
        time_bound_us: {type: integer, format: int64, description: If it is synchronized}
    TopologyLink:
      type: object
      description: "`forward` is the share of hellos that arrive from source to target, and `reverse` the other way."
      required: [source, target, forward, reverse]
      properties:
        source: {type: string}
        target: {type: string}
        forward: {$ref: "#/components/schemas/Share"}
        reverse: {$ref: "#/components/schemas/Share"}
    Time:
      type: object
      description: The host's three clocks are read at the same instant as mesh time, so that a program can convert its own timestamps.
      required: [synchronized, utc, root, epoch, mesh_unix_ns, error_bound_ns, likely_error_ns, host_unix_ns, monotonic_ns, boottime_ns, rate_ppb, bound_growth_ppb]
      properties:
        synchronized: {type: boolean}
        utc: {type: boolean, description: The root has a trusted source}
        root: {type: string, description: Empty until the node first has mesh time}
        epoch: {type: integer, format: int64, description: "While it stays the same, mesh time has not stepped"}
        mesh_unix_ns: {type: integer, format: int64}
        error_bound_ns: {type: integer, format: int64, description: "The most that the root's clock differs by, or 2^53 - 1 without a root"}
        likely_error_ns: {type: integer, format: int64, description: An estimate of the standard deviation}
        host_unix_ns: {type: integer, format: int64}
        monotonic_ns: {type: integer, format: int64}
        boottime_ns: {type: integer, format: int64}
        rate_ppb: {type: number, description: How much faster mesh time runs than those three}
        bound_growth_ppb: {type: number, description: "How fast the bound grows on a time worked out from this one, for up to 10 s"}

    LockEvent:
      type: object
      required: [event]
      properties:
        event: {type: string, description: "`waiting`, `granted`, `renewed`, `lost` or `refused`"}
        reason: {type: string, description: "Why it waits, or was lost"}
        slot: {$ref: "#/components/schemas/Slot"}
        fence: {$ref: "#/components/schemas/Fence"}
        mode: {$ref: "#/components/schemas/Mode"}
        expires_boottime_ns: {type: integer, format: int64, description: "On this host's CLOCK_BOOTTIME, for a leased slot"}
        error: {type: string, description: Why it was refused}
        status: {type: integer, description: The HTTP status of that refusal}
    LockDefinition:
      type: object
      description: By default a lock has one slot, the algorithm krlf, and the mode that it has or else leased.
      properties:
        slots: {type: integer, minimum: 1, maximum: 64}
        algorithm: {type: string, example: krlf}
        mode: {$ref: "#/components/schemas/Mode"}
        home: {type: string, description: The node that idle roaming tokens return to}
    LockListing:
      type: object
      required: [locks, missing]
      properties:
        locks: {type: array, items: {$ref: "#/components/schemas/LockInfo"}}
        missing: {type: array, description: Members that did not answer, items: {type: string}}
    LockInfo:
      type: object
      required: [name, defined, holders, waiters, idle, out_of_service, unseen]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        slots: {type: integer}
        algorithm: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        home: {type: string}
        defined: {type: boolean, description: It persists}
        holders: {type: array, items: {$ref: "#/components/schemas/LockHolder"}}
        waiters: {type: array, description: Longest wait first, items: {$ref: "#/components/schemas/LockWaiter"}}
        idle: {type: array, description: Where each free slot's token lies, items: {$ref: "#/components/schemas/LockToken"}}
        out_of_service: {type: array, items: {$ref: "#/components/schemas/Slot"}}
        unseen: {type: array, description: "Slots whose token is in flight, out of reach or lost", items: {$ref: "#/components/schemas/Slot"}}
    LockHolder:
      type: object
      required: [slot, node, fence]
      properties:
        slot: {$ref: "#/components/schemas/Slot"}
        node: {type: string}
        fence: {$ref: "#/components/schemas/Fence"}
        note: {type: string}
        held_ms: {type: integer, format: int64}
        expect_ms: {type: integer, format: int64}
        away: {type: boolean, description: "Its node did not answer, so this is the last that was known"}
    LockWaiter:
      type: object
      required: [node, priority, waited_ms, reason]
      properties:
        node: {type: string}
        slot: {$ref: "#/components/schemas/Slot"}
        priority: {type: integer}
        note: {type: string}
        waited_ms: {type: integer, format: int64}
        reason: {type: string}
    LockToken:
      type: object
      required: [slot, node]
      properties:
        slot: {$ref: "#/components/schemas/Slot"}
        node: {type: string}
    LockHolders:
      type: object
      required: [event]
      properties:
        event: {type: string, description: "`holders`, or `gap` if this reader was slow. The holders follow a gap"}
        holders: {type: array, items: {$ref: "#/components/schemas/LockHolder"}}
    SlotService:
      type: object
      required: [in_service]
      properties:
        in_service: {type: boolean}
    Voters:
      type: object
      required: [view, voters]
      properties:
        cluster: {type: string, description: "Its id, once founded"}
        view: {type: integer, format: int64}
        voters: {type: array, items: {$ref: "#/components/schemas/Voter"}}
        not_ready: {type: string, description: Why this node cannot take leased locks now}
    Voter:
      type: object
      required: [name, leader, reachable]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        leader: {type: boolean}
        reachable: {type: boolean}

    Message:
      type: object
      description: A message, or else an event with no data.
      properties:
        from: {type: string}
        data: {type: string, format: byte}
        direct: {type: boolean, description: It was sent to this node alone}
        event: {type: string, description: "`gap` for messages that will never come, or `epoch` before the ordered messages of a new one"}
        reason: {type: string, description: "Of a gap: `lost` or `slow_reader`"}
        epoch: {type: integer, format: int64}
        number: {type: integer, format: int64, description: Of an ordered message}
        within: {$ref: "#/components/schemas/Area"}
        age_ms: {type: integer, format: int64, description: Of a message to an area}
        remaining_ms: {type: integer, format: int64, description: Of the time for which it reaches newcomers}
        position_unknown: {type: boolean, description: This node may be outside the area}
    Area:
      type: object
      required: [lat, lon, metres]
      properties:
        lat: {type: number}
        lon: {type: number}
        metres: {type: number, description: Its radius}
    Place:
      type: object
      properties:
        epoch: {type: integer, format: int64}
        number: {type: integer, format: int64, description: From 1 in each epoch of a topic}

    Value:
      type: object
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Name"}
        value: {$ref: "#/components/schemas/JSON"}
        version: {type: integer, format: int64, description: Rises with each change while the daemon runs}
        expires_in_ms: {type: integer, format: int64}
        built_in: {type: boolean}
    Query:
      type: object
      description: It needs a key or a filter, and may name up to 16 keys in all.
      properties:
        key: {$ref: "#/components/schemas/Name"}
        keys: {$ref: "#/components/schemas/Names"}
        where: {type: string, maxLength: 512, example: battery < 20}
        aggregate: {type: string, enum: [count, min, max, sum, mean]}
        hops: {type: integer, minimum: 0, maximum: 250, description: 0 for the whole mesh}
        timeout_ms: {type: integer, format: int64, minimum: 0, maximum: 600000, default: 5000}
        threshold: {type: number, minimum: 0, description: A number may move this far without counting as changed}
        threshold_percent: {type: number, minimum: 0}
        qualified: {type: number, minimum: 0, maximum: 1, default: 0.5, description: The fraction above which a result is qualified}
        steady: {type: boolean, description: Leave out the nodes that changed or joined}
        require: {$ref: "#/components/schemas/Consistency"}
    QueryResult:
      type: object
      description: |
        Each node in scope is in one of `results`, `unmatched`, `lacking`, `errors`, `omitted` and `missing`.
        `left`, `joined` and `changed` say what happened between the query's two phases.
      required: [consistency, fraction, satisfied, keys, results, unmatched, lacking, errors, omitted, missing, left, joined, changed, out_of_reach, unknown_keys, attempts, took_ms]
      properties:
        consistency: {$ref: "#/components/schemas/Consistency"}
        fraction: {type: number, minimum: 0, maximum: 1, description: "Of the nodes in scope, those that answered"}
        satisfied: {type: boolean, description: "The required level, if any, was met"}
        keys: {$ref: "#/components/schemas/Names"}
        results: {type: array, items: {$ref: "#/components/schemas/NodeValues"}}
        aggregates: {type: array, items: {$ref: "#/components/schemas/Aggregate"}}
        unmatched: {$ref: "#/components/schemas/Names"}
        lacking: {$ref: "#/components/schemas/Names"}
        errors: {type: array, items: {$ref: "#/components/schemas/NodeError"}}
        omitted: {$ref: "#/components/schemas/Names"}
        missing: {$ref: "#/components/schemas/Names"}
        left: {$ref: "#/components/schemas/Names"}
        joined: {$ref: "#/components/schemas/Names"}
        changed: {$ref: "#/components/schemas/Names"}
        out_of_reach: {type: array, description: Known but not asked, items: {$ref: "#/components/schemas/OutOfReach"}}
        unknown_keys: {type: array, description: That no node which answered has, items: {type: string}}
        attempts: {type: integer}
        took_ms: {type: number}
    NodeValues:
      type: object
      required: [node]
      properties:
        node: {type: string}
        value: {$ref: "#/components/schemas/JSON"}
        version: {type: integer, format: int64}
        values: {type: object, description: "By key, if several were asked for", additionalProperties: {$ref: "#/components/schemas/JSON"}}
    Aggregate:
      type: object
      required: [key, function, value, nodes]
      properties:
        key: {type: string}
        function: {type: string}
        value: {type: number, nullable: true, description: "Null for the min, max or mean of no values"}
        nodes: {type: integer}
    NodeError:
      type: object
      required: [node, error]
      properties:
        node: {type: string}
        error: {type: string, description: Why it could not apply the filter}
    OutOfReach:
      type: object
      required: [node]
      properties:
        node: {type: string}
        seen_ms: {type: integer, format: int64}

    Position:
      type: object
      required: [lat, lon]
      properties:
        lat: {type: number, minimum: -90, maximum: 90}
        lon: {type: number, minimum: -180, maximum: 180}
    Battery:
      type: object
      required: [percent]
      properties:
        percent: {type: number, minimum: 0, maximum: 100}
        mains: {type: boolean, description: It is on outside power}
    PositionReading:
      type: object
      required: [lat, lon, source, age_ms]
      properties:
        lat: {type: number}
        lon: {type: number}
        source: {$ref: "#/components/schemas/Source"}
        age_ms: {type: integer, format: int64}
    BatteryReading:
      type: object
      required: [percent, mains, source, age_ms]
      properties:
        percent: {type: number}
        mains: {type: boolean}
        source: {$ref: "#/components/schemas/Source"}
        age_ms: {type: integer, format: int64}
    Target:
      type: object
      required: [targets, labels]
      properties:
        targets: {type: array, items: {type: string}}
        labels: {type: object, additionalProperties: {type: string}}
