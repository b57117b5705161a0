package node

// webConsole is the node's HTTP port, if it has one.
type webConsole struct{ url string }

// ConsoleURL returns where the console is served, or "" if it is off.
func (n *Node) ConsoleURL() string { return n.console.url }
