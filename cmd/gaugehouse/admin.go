package main

// adminCommands call a running server. Each has a Run method.
type adminCommands struct{}
