package config

import "math"

// Access says who may connect and what they may do.
type Access struct {
	ProtectedMode   bool
	Password        string
	ACLFile         string
	ACLLogEntries   int
	DefaultChannels string

	// Users holds the words of each "user" directive: a name, then rules.
	Users [][]string
	// Renames holds each "rename-command" directive. An empty new name
	// removes the command.
	Renames []Rename
}

// Rename gives a command another name.
type Rename struct{ From, To string }

func (a *Access) settings() []Setting {
	return []Setting{
		{Name: "protected-mode", Default: "yes", Value: yesNo(&a.ProtectedMode),
			Doc: "Serve only loopback and Unix sockets while the default user has no password."},
		{Name: "requirepass", Secret: true, Value: text(&a.Password),
			Doc: "Password of the default user."},
		{Name: "aclfile", Fixed: true, Value: text(&a.ACLFile),
			Doc: "File of users, read at start and by ACL LOAD, and written by ACL SAVE."},
		{Name: "acllog-max-len", Default: "128", Value: integer(&a.ACLLogEntries, 0, math.MaxInt),
			Doc: "How many refusals ACL LOG keeps."},
		{Name: "acl-pubsub-default", Default: "resetchannels", Value: oneOf(&a.DefaultChannels, "allchannels", "resetchannels"),
			Doc: "Channels that a new user may use: allchannels or resetchannels (none)."},
	}
}
