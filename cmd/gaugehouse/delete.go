package main

type deleteCommands struct{}
