package expand

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

const templateName = "text"

// metered rewrites a template so that every value, piece of text and pass of a
// loop goes through the budget: text/template itself cannot be stopped.
func metered(text string) (string, error) {
	root, trees := parse.New(templateName), map[string]*parse.Tree{}
	root.Mode = parse.SkipFuncCheck
	if _, err := root.Parse(text, "", "", trees); err != nil {
		return "", err
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		body := trees[name].Root
		if meter(body); name == templateName {
			out.WriteString(body.String())
		} else {
			fmt.Fprintf(&out, "{{define %q}}%s{{end}}", name, body)
		}
	}
	return out.String(), nil
}

func meter(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node == nil {
			return
		}
		// Even an empty body costs a step.
		node.Nodes = slices.Insert(node.Nodes, 0, parse.Node(&parse.TextNode{}))
		for _, child := range node.Nodes {
			meter(child)
		}
	case *parse.TextNode:
		node.Text = fmt.Appendf(nil, "{{%s %q}}", spendName, node.Text)
	case *parse.PipeNode:
		if node == nil {
			return
		}
		var commands []*parse.CommandNode
		for _, command := range node.Cmds {
			for _, argument := range command.Args {
				meter(argument)
			}
			commands = append(commands, command, &parse.CommandNode{Args: []parse.Node{parse.NewIdentifier(spendName)}})
		}
		node.Cmds = commands
	case *parse.ActionNode:
		meter(node.Pipe)
	case *parse.TemplateNode:
		meter(node.Pipe)
	case *parse.ChainNode:
		meter(node.Node)
	case *parse.IfNode:
		meter(&node.BranchNode)
	case *parse.RangeNode:
		meter(&node.BranchNode)
	case *parse.WithNode:
		meter(&node.BranchNode)
	case *parse.BranchNode:
		meter(node.Pipe)
		meter(node.List)
		meter(node.ElseList)
	}
}
