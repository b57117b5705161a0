package node_test

import (
	"testing"

	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/servertest"
)

func TestTheClientsTableIsTheServers(t *testing.T) {
	if got, want := len(node.Table().All()), len(servertest.Start(t, servertest.Options{}).Commands().All()); got != want {
		t.Errorf("it has %d commands, want %d", got, want)
	}
}
