// What the console reads of the API's answers, and its own shared types. Only the type checker sees this file.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | null | undefined>;
type Tone = "good" | "warn" | "bad" | "info" | "plain";
type Right = "read" | "write" | "admin";
type Visit = import("./core/visit.js").Visit;
type Resource = import("./core/api.js").Resource;
type View = { title: string; content: Child };
type Column<T> = { label: Child; cell: (row: T) => Child; sort?: string; kind?: string };

type Listing<T> = { items: T[]; total: number; next_offset: number | null };
type Caller = { user: string | null; role: "operator" | "viewer" | "client" };
type Failure = { code: string; error: string; hint: string | null };
type Counts = Record<"depth" | "bytes" | "in_flight" | "consumers" | "producers" | "enqueued" | "dequeued", number> &
  Record<"dispatched" | "expired" | "rejected" | "dropped", number>;

type Status = {
  name: string;
  id: string;
  version: string;
  now_ms: number;
  started_ms: number;
  data_directory: string;
  listeners: string[];
  memory_used_bytes: number;
  memory_limit_bytes: number;
  disk: { used_bytes: number; free_bytes: number };
  disk_full: boolean;
  totals: Counts &
    Record<"queues" | "topics" | "connections" | "durable_subscriptions", number> &
    Record<"scheduled" | "prepared_branches" | "dead_letters", number>;
};

type Sample = Record<"time_ms" | "enqueued_per_second" | "dequeued_per_second" | "depth" | "in_flight", number> &
  Record<"delivery_p50_ms" | "delivery_p99_ms" | "sync_p50_ms" | "sync_p99_ms", number | null>;

type Destination = Counts &
  Record<"paused" | "full" | "temporary" | "dead_letter_queue", boolean> & {
    name: string;
    subscriptions: number;
    offline_subscriptions: number;
    blocked_producers: number;
  };
type Backlog = { head_received_ms: number | null; consumer_list: Consumer[] };
type DestinationDetail = Destination & Backlog & { subscription_list: Subscription[]; rights: Right[] };

type Subscription = Counts &
  Record<"durable" | "active" | "shared" | "paused", boolean> &
  Record<"name" | "client_id" | "selector", string | null> & { id: number; topic: string };

type Connection = Record<"id" | "connected_ms" | "consumers" | "producers" | "sent" | "delivered", number> &
  Record<"protocol" | "address" | "connection_id", string> &
  Record<"client_id" | "user", string | null>;
type Producer = { id: string; destination: string };

type Consumer = Record<"id" | "prefetch" | "credit" | "delivered" | "unacknowledged" | "priority", number> & {
  label: string;
  connection: Connection | null;
  destination: string;
  selector: string | null;
  browser: boolean;
  exclusive: boolean;
  unacknowledged_since_ms: number | null;
};

type Content = { type: string; size_bytes: number; truncated: boolean; text: string | null; base64: string | null };
type Message = Record<"id" | "cursor" | "destination", string> &
  Record<"priority" | "received_ms" | "deliveries" | "group_sequence" | "size_bytes", number> &
  Record<"timestamp_ms" | "expires_ms" | "due_ms", number | null> &
  Record<"original_destination" | "correlation_id" | "reply_to" | "type", string | null> &
  Record<"user_id" | "group_id" | "unreadable", string | null> & {
    state: "waiting" | "in_flight" | "in_transaction" | "scheduled";
    persistent: boolean;
    properties: Record<string, { type: string; value: unknown }>;
    body: Content;
  };
type MessagePage = { items: Message[]; next_cursor: string | null; scanned: number };

type Finding = Record<"connection" | "since_ms" | "due_ms", number | null> & {
  code: string;
  text: string;
  messages: number;
  transaction: string | null;
};
type Diagnosis = { summary: string; findings: Finding[] };

type JobAction = "purge" | "delete" | "move" | "copy" | "redrive";
type Job = Record<"id" | "started_ms" | "scanned" | "total" | "affected", number> &
  Record<"skipped_in_flight" | "skipped_no_origin", number> & {
    action: JobAction;
    source: string;
    to: string | null;
    user: string;
    state: "running" | "done" | "failed" | "cancelled";
    failure: Failure | null;
  };

type Transaction = {
  id: string;
  prepared: boolean;
  client_id: string;
  user: string | null;
  connection: Connection | null;
  started_ms: number | null;
  sends: number;
  acknowledgements: number;
  destinations: string[];
};

/** A queue or a subscription: what holds messages, and what the caller may do to it. */
type Holder = {
  resource: Resource;
  name: string;
  path: string[];
  rights: Right[];
  isQueue: boolean;
  isDeadLetterQueue?: boolean;
};

type DdsParticipant = Record<"guid" | "vendor", string> & {
  own: boolean;
  name: string | null;
  addresses: string[];
  properties: Record<string, string | undefined>;
};
type DdsEndpoint = Record<"guid" | "participant" | "type" | "reliability" | "durability" | "ownership", string> & {
  deadline_ms: number | null;
  partitions: string[];
  filter: string | null;
};
type DdsMismatch = { writer: string; reader: string; reasons: { code: string; text: string }[] };
type DdsTopic = Record<"name" | "type", string> &
  Record<"writers" | "readers", DdsEndpoint[]> &
  Record<"total_writers" | "total_readers" | "unchecked_pairs", number> & { mismatches: DdsMismatch[] };
type DdsDomain = Record<"domain" | "total_participants" | "total_topics", number> & {
  participants: DdsParticipant[];
  topics: DdsTopic[];
};
type DdsMap = { enabled: boolean; domains: DdsDomain[] };

type ClusterNode = Record<"synced" | "lag" | "last_contact_ms", number | null> &
  Record<"id" | "problem", string | null> & { address: string; role: string; reachable: boolean };
type Cluster = Record<"cluster" | "leader", string | null> &
  Record<"term" | "committed", number> & { node: string; state: string; nodes: ClusterNode[] };

type NetworkBroker = Record<"subscriptions" | "waiting_messages" | "unsettled_messages", number> & {
  id: string;
  name: string;
  urls: string[];
  reachable: boolean;
  hops: number | null;
  links: { to: string; up: boolean; forwards: boolean }[];
};
type NetworkLink = Record<"connector" | "product" | "address", string> &
  Record<"peer" | "error", string | null> &
  Record<"dialled" | "duplex" | "up", boolean> &
  Record<"messages_sent" | "messages_received", number>;
type Topology = { name: string; id: string; brokers: NetworkBroker[]; links: NetworkLink[] };
type BridgeFlow = { up: boolean; error: string | null; messages: number };
type BridgeQueue = Record<"queue" | "uri" | "remote", string> &
  Record<"sending" | "receiving", BridgeFlow | null> & { depth: number };

type Federate = Record<"name" | "federate_type" | "host", string> &
  Record<"local" | "plain" | "regulating" | "constrained", boolean> &
  Record<"lookahead" | "requested" | "galt", number | null> & { handle: number; time: number; holds_back: string[] };
type Federation = Record<"name" | "time_type", string> &
  Record<"nodes" | "objects", number> & {
    activity: string | null;
    sync_points: { label: string; waiting: string[] }[];
    federates: Federate[];
  };

type ChannelProxy = Record<"side" | "style" | "form", string> &
  Record<"connected" | "suspended" | "persistent", boolean> &
  Record<"address" | "failure", string | null> &
  Record<"id" | "subscription", number | null> &
  Record<"key" | "admin" | "filters", number> & { counts: Counts | null };
type Channel = Record<"name" | "topic", string> & { persistent: boolean; proxies: ChannelProxy[] };
