package stream

// Settings is what XCFGSET sets. Zero turns a limit off.
type Settings struct {
	IDMPSeconds   int64
	IDMPMaxSize   int64
	RetainUnacked bool
	MaxAgeMs      int64
	MaxBytes      int64
	MaxBacklog    int64
	Capture       string
}

// The greatest IDMP settings. The least are 1.
const (
	MaxIDMPSeconds = 86400
	MaxIDMPSize    = 10000
)

// Policy is what XGROUP CONFIG sets. Zero turns a setting off.
type Policy struct {
	RedeliverMs   int64
	BackoffMs     int64
	MaxDeliveries int64
	DeadLetter    string
	ConsumerTTLMs int64
}

// MaxMs bounds the times in settings and policies, so that sums of them cannot overflow.
const MaxMs = 1 << 53

// MaxPolicyDeliveries bounds Policy.MaxDeliveries.
const MaxPolicyDeliveries = 1<<31 - 1
