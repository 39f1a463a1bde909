package main

type insightCommands struct{}
