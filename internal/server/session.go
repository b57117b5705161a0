package server

import (
	"net"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A session turns one connection's input into its client's requests, whichever
// transport reads it.
type session struct {
	engine *engine.Engine
	client *engine.Client
	// parser is nil between requests, so that idle connections hold no buffer
	// and busy ones share a few that stay in the processor's cache.
	parser  *resp.Parser
	parsers *sync.Pool
}

// space returns room for the next read, to be followed by received.
func (s *session) space() []byte {
	if s.parser == nil {
		s.parser = s.parsers.Get().(*resp.Parser)
	}
	return s.parser.Space()
}

// received runs the requests that n more bytes in space complete, and counts them.
// ended says that no more will come. It reports whether to go on reading. The
// engine closes the connection once the replies have left.
func (s *session) received(n int, ended, othersWait bool) (count int, open bool) {
	s.parser.Filled(n)
	for s.parser.Buffered() > 0 {
		before := s.parser.Buffered()
		requests, err := s.parser.Next(s.engine.Limits(s.client))
		if err != nil || requests.Len() > 0 && !s.engine.Serve(s.client, requests, before-s.parser.Buffered(), othersWait) {
			s.engine.HangUp(s.client, err)
			return count, false
		}
		if count += requests.Len(); requests.Len() == 0 {
			break
		}
	}
	held := s.parser.Size()
	if s.parser.Buffered() == 0 {
		if held <= resp.KeptBytes {
			s.parsers.Put(s.parser)
		}
		s.parser, held = nil, 0
	}
	if s.engine.SetBuffered(s.client, held); ended {
		s.engine.HangUp(s.client, nil)
	}
	return count, !ended
}

func peerOf(socket net.Conn) engine.Peer {
	p := engine.Peer{Addr: socket.RemoteAddr().String(), LocalAddr: socket.LocalAddr().String()}
	switch remote := socket.RemoteAddr().(type) {
	case *net.TCPAddr:
		p.Local = remote.IP.IsLoopback()
	case *net.UnixAddr:
		p.LocalAddr += ":0"
		p.Addr, p.Local, p.Unix = p.LocalAddr, true, true
	}
	return p
}

func keepAlive(socket net.Conn, seconds int) {
	if wrapper, ok := socket.(interface{ NetConn() net.Conn }); ok {
		socket = wrapper.NetConn()
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		idle := time.Duration(seconds) * time.Second
		// This fails only if the peer has gone, which the first read finds too.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: seconds > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
}
