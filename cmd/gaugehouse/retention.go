package main

type retentionCommands struct{}
