package config

// Saving says when and where Redis's own file formats are read and written.
type Saving struct {
	DBFilename string
}

func (s *Saving) settings() []Setting {
	return []Setting{
		{Name: "dbfilename", Default: "dump.rdb", Fixed: true, Value: text(&s.DBFilename),
			Doc: "Name of the RDB file in dir."},
	}
}
