package rdb

// Redis and Valkey share the format up to version 11. After it they give
// different meanings to the same type bytes, so Valkey counts on from 80.
const (
	versionChecksum    = 5
	versionShared      = 11 // Redis 7.2, and every Valkey
	versionFieldExpiry = 12 // Redis 7.4
	versionIDMP        = 13 // Redis 8.6
	versionReleased    = 14 // Redis 8.8
	versionValkey      = 80 // Valkey 9.0

	magicRedis  = "REDIS"
	magicValkey = "VALKEY"
	headerBytes = 9 // the magic, then the version in decimal
)

func knownVersion(v int) bool { return v >= 1 && v <= versionReleased || v == versionValkey }

// The byte that starts a value.
const (
	encString          = 0
	encList            = 1
	encSet             = 2
	encZSetText        = 3
	encHash            = 4
	encZSet            = 5
	encModuleOld       = 6
	encModule          = 7
	encListZiplist     = 10
	encSetIntset       = 11
	encZSetZiplist     = 12
	encHashZiplist     = 13
	encListZiplists    = 14
	encStream          = 15
	encHashListpack    = 16
	encZSetListpack    = 17
	encListListpacks   = 18
	encStreamCounted   = 19 // adds the counters behind a group's lag
	encSetListpack     = 20
	encStreamActive    = 21 // adds each consumer's active time
	encHashValkey      = 22
	encHashExpiring    = 24
	encHashListpackTTL = 25
	encStreamIDMP      = 26
	encStreamReleased  = 27
	encArray           = 28
)

// The byte that starts any other record.
const (
	opKeyMeta       = 243 // in Valkey, a slot being imported
	opSlotInfo      = 244
	opFunction      = 245
	opModuleAux     = 247
	opIdle          = 248
	opFreq          = 249
	opAux           = 250
	opResize        = 251
	opExpireMs      = 252
	opExpireSeconds = 253
	opSelect        = 254
	opEOF           = 255
)

// The first byte of a length, or of a string that is not stored as it is.
const (
	len14    = 0x40
	len32    = 0x80
	len64    = 0x81
	strInt8  = 0xc0
	strInt16 = 0xc1
	strInt32 = 0xc2
	strLZF   = 0xc3
)

// The flags of an entry in a stream node.
const (
	entryDeleted    = 1
	entrySameFields = 2
)

const (
	idBytes     = 16
	bufferBytes = 256 << 10
)

// Features is a set of things that not every server's format can hold.
type Features uint8

// The features, in the order in which Redis gained them.
const (
	HasFieldExpiry Features = 1 << iota // a hash field has a deadline
	HasIDMP                             // [Stream.IDMP] is set
	HasReleased                         // a group has [Group.Released] entries
	HasEdgeItem                         // see [EntryFeatures]
)

// Dialect chooses between the two formats where they differ.
type Dialect uint8

const (
	// Redis holds every feature. Valkey reads it only if it uses none.
	Redis Dialect = iota
	// Valkey holds field expiry, drops IDMP state and hands released entries
	// to a consumer.
	Valkey
)

func (d Dialect) version(f Features) int {
	switch {
	case d == Valkey && f&(HasFieldExpiry|HasEdgeItem) != 0:
		return versionValkey
	case d == Valkey || f == 0:
		return versionShared
	case f&(HasReleased|HasEdgeItem) != 0:
		return versionReleased
	case f&HasIDMP != 0:
		return versionIDMP
	}
	return versionFieldExpiry
}

// Servers names the servers that load a file with these features.
func (d Dialect) Servers(f Features) string {
	if d == Valkey && f&HasEdgeItem != 0 { // 9.0 has the same version, and misreads it
		return "Valkey 9.1 or later"
	}
	return map[int]string{
		versionShared:      "Redis 7.2 or later, and Valkey",
		versionFieldExpiry: "Redis 7.4 or later",
		versionIDMP:        "Redis 8.6 or later",
		versionReleased:    "Redis 8.8 or later",
		versionValkey:      "Valkey 9.0 or later",
	}[d.version(f)]
}

// encoding picks the plainest encoding of a value. Servers pack small values
// again as they load them.
func (d Dialect) encoding(t Type, f Features) byte {
	switch d.version(f) {
	case versionValkey:
		return encHashValkey
	case versionFieldExpiry:
		return encHashExpiring
	case versionIDMP:
		return encStreamIDMP
	case versionReleased:
		return encStreamReleased
	}
	return [...]byte{
		TypeString: encString, TypeList: encList, TypeSet: encSet,
		TypeSortedSet: encZSet, TypeHash: encHash, TypeStream: encStreamActive,
	}[t]
}
