package yamlfile

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Fits reports whether documents are within a size once their aliases are written out.
func Fits(roots []*yaml.Node, bytes int) bool { return spend(bytes, 0, roots...) >= 0 }

// spend returns what is left of a budget of bytes, and stops once it is negative.
func spend(budget, depth int, nodes ...*yaml.Node) int {
	const endless = 1000 // An alias may be inside its own anchor.
	for _, node := range nodes {
		if budget < 0 || depth > endless {
			return -1
		}
		node = resolve(node)
		budget = spend(budget-1-len(node.Value), depth+1, node.Content...)
	}
	return budget
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// Pairs are keys and values, none of which is an alias.
type Pairs = iter.Seq2[*yaml.Node, *yaml.Node]

// PairsOf returns those of a map in order, with any key that is there twice,
// and then those that "<<" merges in. An empty node is an empty map. The node
// must have passed Fits.
func PairsOf(node *yaml.Node) (_ Pairs, isMap bool) {
	flat, isMap := flatten(resolve(node))
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(flat, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}, isMap
}

func flatten(node *yaml.Node) (flat []*yaml.Node, isMap bool) {
	if node.Kind != yaml.MappingNode {
		return nil, node.ShortTag() == "!!null"
	}
	var merged []*yaml.Node
	taken := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := resolve(pair[0]), resolve(pair[1]); {
		case key.ShortTag() != "!!merge":
			flat, taken[key.Value] = append(flat, key, value), true
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		more, isMap := flatten(resolve(source))
		if !isMap {
			return flat, false
		}
		for pair := range slices.Chunk(more, 2) {
			if !taken[pair[0].Value] {
				flat, taken[pair[0].Value] = append(flat, pair...), true
			}
		}
	}
	return flat, true
}
