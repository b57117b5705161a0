//go:build !linux

package server

import (
	"net"

	"github.com/millrace-mq/millrace/internal/engine"
)

// loops is empty: only Linux has the event loop.
type loops struct{}

func (*Server) startLoops() {}
func (*Server) stopLoops()  {}

func (s *Server) transportFor(socket net.Conn, _ *engine.Peer) transport { return &netConn{socket, s} }
