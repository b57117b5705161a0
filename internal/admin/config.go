package admin

import (
	"cmp"
	"errors"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/stats"
)

func (a *admin) configCommands() []command.Spec {
	return []command.Spec{{Name: "config", Arity: -2, Summary: "Read and change settings.", Subcommands: []command.Spec{
		{Name: "get", Arity: -3, Flags: manages &^ command.NoUndo, Handler: a.configGet,
			Syntax: "pattern [pattern ...]", Summary: "Return the settings whose names match."},
		{Name: "set", Arity: -4, Flags: manages, Handler: a.configSet,
			Secret: func(args [][]byte, i int) bool {
				if i < 3 || i%2 == 0 {
					return false
				}
				s, known := a.Config().Lookup(string(args[i-1]))
				return s.Secret || !known
			},
			Syntax: "name value [name value ...]", Summary: "Change all of the settings, or none."},
		{Name: "resetstat", Arity: 2, Flags: manages, Handler: a.configResetStat, Summary: "Zero INFO's counters."},
		{Name: "rewrite", Arity: 2, Flags: manages, Handler: a.configRewrite, Summary: "Write the current settings into the config file."},
	}}}
}

func (a *admin) configGet(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	f := beginFields(w)
	for _, s := range tx.Config.Settings() {
		for _, name := range s.Names() {
			if slices.ContainsFunc(args[2:], func(pattern []byte) bool { return glob.MatchFold(pattern, []byte(name)) }) {
				f.add(name).BulkString(s.Get())
			}
		}
	}
	f.end()
	return nil
}

func (a *admin) configSet(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args)%2 != 0 {
		return command.ErrSyntax
	}
	cfg := tx.Config.Clone()
	var changed []string
	for pair := range slices.Chunk(strs(args[2:]), 2) {
		s, known := cfg.Lookup(pair[0])
		if !known {
			return resp.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", pair[0])
		}
		old := s.Get()
		err := cfg.Set(s.Name, pair[1])
		switch {
		case slices.Contains(changed, s.Name):
			err = errors.New("duplicate parameter")
		case s.Fixed && (err != nil || s.Get() != old):
			err = errors.New("can't set immutable config")
		}
		if err = cmp.Or(err, cfg.Check()); err != nil {
			return resp.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", pair[0], err)
		}
		changed = append(changed, s.Name)
	}
	if slices.Contains(changed, "requirepass") {
		if err := a.ChangeUsers(func() error { return a.Users.RequirePassword(cfg.Password) }); err != nil {
			return err
		}
	}
	a.Users.AllChannels = cfg.DefaultChannels == "allchannels"
	if a.SetConfig(cfg); a.options.Configured != nil {
		a.options.Configured(cfg)
	}
	w.OK()
	return nil
}

func (a *admin) configResetStat(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	a.Counters, a.Denials.Totals = stats.NewCounters(len(a.Table.All())), nil
	tx.Stats = keyspace.Stats{Changes: tx.Stats.Changes}
	*tx.StreamStats() = keyspace.StreamStats{}
	w.OK()
	return nil
}

func (a *admin) configRewrite(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if tx.Config.File == "" {
		return resp.Error("ERR The server is running without a config file")
	}
	var users []string
	if tx.Config.ACLFile == "" {
		users = a.Users.Lines()
	}
	if err := config.Rewrite(tx.Config, users); err != nil {
		return resp.Errorf("ERR Rewriting config file: %v", err)
	}
	w.OK()
	return nil
}
