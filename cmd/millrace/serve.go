package main

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"syscall"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/version"
)

func serve(args []string) error {
	cfg, err := config.Load(args)
	if err != nil {
		return err
	}
	if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return err
	}
	if cfg.Daemonize && os.Getenv(notifyVariable) == "" {
		return daemonize(args)
	}
	signal.Ignore(syscall.SIGPIPE) // a log that nobody reads must not end the server
	bar := startProgress()
	var out io.Writer = bar
	if cfg.LogFile != "" {
		if out, err = os.OpenFile(cfg.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return fmt.Errorf("logfile: %w", err)
		}
	}
	var level slog.LevelVar
	setLevel := func(cfg *config.Config) { level.Set(logLevel(cfg.LogLevel)) }
	setLevel(cfg)
	logger := slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: &level}))

	if cfg.CPUProfile != "" {
		profile, err := os.Create(cfg.CPUProfile)
		if err == nil {
			err = pprof.StartCPUProfile(profile)
		}
		if err != nil {
			return fmt.Errorf("cpu-profile: %w", err)
		}
		defer pprof.StopCPUProfile()
	}
	tuneRuntime(cfg)
	n, err := node.Start(node.Options{Config: cfg, FS: bar.loading(), Logger: logger, Configured: setLevel})
	bar.stop()
	if err != nil {
		return suggestCheck(err, cfg.Dir)
	}
	// Until here a signal simply ends the process, which is safe at any moment.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if cfg.PidFile != "" {
		if err := os.WriteFile(cfg.PidFile, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
			logger.Warn("could not write the pidfile", "error", err)
		} else {
			defer os.Remove(cfg.PidFile) //nolint:errcheck // A stale one does no harm.
		}
	}
	announce(logger, cfg, n)

	go returnMemory(n)
	go stopOn(signals, n, logger)
	if err := n.Err(); err != nil {
		return suggestCheck(err, cfg.Dir)
	}
	logger.Info("stopped cleanly")
	return nil
}

func stopOn(signals chan os.Signal, n *node.Node, logger *slog.Logger) {
	for received := range signals {
		signal.Stop(signals) // a second one ends the process at once
		logger.Info("stopping")
		options := n.Config().OnSIGTERM
		if received == syscall.SIGINT {
			options = n.Config().OnSIGINT
		}
		if n.Shutdown(options) != nil {
			logger.Error("not stopping, since the data could not be saved; SHUTDOWN NOSAVE stops all the same")
			signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
		}
	}
}

func logLevel(name string) slog.Level {
	return map[string]slog.Level{
		"debug": slog.LevelDebug, "verbose": slog.LevelDebug, "notice": slog.LevelInfo,
		"warning": slog.LevelWarn, "nothing": slog.LevelError + 1,
	}[name]
}

func announce(logger *slog.Logger, cfg *config.Config, n *node.Node) {
	logger.Info("millrace is ready to accept connections", "version", version.Own(), "listening", n.Addrs(), "data", cfg.Dir)
	try := "XADD jobs '*' task hello"
	switch risk := n.Risk(); {
	case risk != "":
		logger.Warn(risk)
	case cfg.Clustered():
		logger.Info("every write is synced to disk on a majority of the cluster before it is acknowledged",
			"id", cfg.RaftID, "sentinel_master_name", cfg.MasterName)
		try = "RAFT STATUS" // which any node answers, leader or not
	default:
		logger.Info("every write is synced to disk before it is acknowledged")
	}
	if url := n.ConsoleURL(); url != "" {
		logger.Info("the console is at " + url)
	}
	logger.Info("try: millrace cli " + clientFlags(cfg, n.Addr()) + " " + try)

	if socket := os.Getenv(notifyVariable); socket != "" {
		if err := notifyReady(socket); err != nil {
			logger.Warn("could not report that the server is ready", "error", err)
		}
	}
}

// clientFlags returns the flags by which the client reaches addr.
func clientFlags(cfg *config.Config, addr net.Addr) string {
	flags := "-s " + addr.String()
	if tcp, ok := addr.(*net.TCPAddr); ok {
		if flags = fmt.Sprint("-p ", tcp.Port); !tcp.IP.Equal(net.IPv4(127, 0, 0, 1)) && !tcp.IP.IsUnspecified() {
			flags += " -h " + tcp.IP.String()
		}
		if tcp.Port == cfg.TLSPort {
			flags += " --tls"
		}
	}
	if cfg.Password != "" {
		flags += " --askpass"
	}
	return flags
}
