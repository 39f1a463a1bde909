// Package formula is arithmetic over the results of queries, such as A/B*100.
package formula

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes bounds a formula's text, and so its nesting.
const MaxBytes = 2 << 10

// Formula is a valid one.
type Formula struct {
	Text string
	// Operands are the names of the queries that it reads, each once.
	Operands []string
	program  []instruction
}

// instruction applies a function to the top of the stack or, if it has none, pushes an operand or a constant.
type instruction struct {
	unary    func(float64) float64
	binary   func(a, b float64) float64
	operand  int
	constant float64
}

const noOperand = -1

var operators = map[token.Token]func(a, b float64) float64{
	token.ADD: func(a, b float64) float64 { return a + b }, token.SUB: func(a, b float64) float64 { return a - b },
	token.MUL: func(a, b float64) float64 { return a * b }, token.QUO: func(a, b float64) float64 { return a / b },
	token.REM: math.Mod,
}

var unaries = map[string]func(float64) float64{
	"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "round": math.Round, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
	"exp": math.Exp, "exp2": math.Exp2, "exp10": func(x float64) float64 { return math.Pow(10, x) },
	"ln": math.Log, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
	"erf": math.Erf, "erfc": math.Erfc, "tgamma": math.Gamma,
	"lgamma": func(x float64) float64 {
		value, _ := math.Lgamma(x)
		return value
	},
	"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
	"degrees": func(x float64) float64 { return x * 180 / math.Pi }, "radians": func(x float64) float64 { return x * math.Pi / 180 },
}

var binaries = map[string]func(a, b float64) float64{"pow": math.Pow, "min": math.Min, "max": math.Max, "atan2": math.Atan2}

// Functions returns the names of all that a formula may call.
func Functions() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(unaries)), maps.Keys(binaries))))
}

// Parse reads one over some queries. Its syntax is a part of Go's.
func Parse(text string, queries []string) (*Formula, error) {
	switch {
	case len(text) > MaxBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes", MaxBytes)
	case strings.Contains(text, "^") || strings.Contains(text, "**"):
		return nil, errors.New("write a power as pow(A, 2)")
	case strings.Contains(text, "//") || strings.Contains(text, "/*"):
		return nil, errors.New("a / needs something to divide by")
	}
	tree, err := parser.ParseExpr(asGo(text))
	if all, is := errors.AsType[scanner.ErrorList](err); is {
		return nil, fmt.Errorf("at byte %d: %s", all[0].Pos.Offset+1, all[0].Msg)
	}
	f := &Formula{Text: text}
	if err = f.compile(tree, queries); err == nil && len(f.Operands) == 0 {
		err = fmt.Errorf("it names none of the queries, which are %.100q", queries)
	}
	return f, err
}

var wordOrLineBreak = regexp.MustCompile(`[\pL\pN_]+|[\r\n]`)

// asGo hides Go's keywords, which may name queries, and line breaks, which would end a statement. Every byte keeps its place.
func asGo(text string) string {
	return wordOrLineBreak.ReplaceAllStringFunc(text, func(found string) string {
		if token.IsKeyword(found) {
			return strings.ToUpper(found)
		} else if found == "\r" || found == "\n" {
			return " "
		}
		return found
	})
}

func (f *Formula) written(node ast.Node) string { return f.Text[node.Pos()-1 : node.End()-1] }

func (f *Formula) compile(tree ast.Expr, queries []string) (err error) {
	step, arguments := instruction{operand: noOperand}, []ast.Expr(nil)
	switch node := tree.(type) {
	case *ast.ParenExpr:
		return f.compile(node.X, queries)
	case *ast.BasicLit:
		if step.constant, err = strconv.ParseFloat(node.Value, 64); err != nil {
			return fmt.Errorf("%.100s is not a number", node.Value)
		}
	case *ast.Ident:
		name := f.written(node)
		if !slices.Contains(queries, name) {
			return fmt.Errorf("%.100q is not the name of a query, which are %.100q", name, queries)
		}
		if step.operand = slices.Index(f.Operands, name); step.operand < 0 {
			step.operand, f.Operands = len(f.Operands), append(f.Operands, name)
		}
	case *ast.UnaryExpr:
		return f.compile(&ast.BinaryExpr{X: &ast.BasicLit{Value: "0"}, Op: node.Op, OpPos: node.OpPos, Y: node.X}, queries)
	case *ast.BinaryExpr:
		if step.binary, arguments = operators[node.Op], []ast.Expr{node.X, node.Y}; step.binary == nil {
			return fmt.Errorf("at byte %d: %s is not one of + - * / %%; having compares values", node.OpPos, node.Op)
		}
	case *ast.CallExpr:
		name := f.written(node.Fun)
		step.unary, step.binary, arguments = unaries[name], binaries[name], node.Args
		switch {
		case step.unary == nil && step.binary == nil:
			return fmt.Errorf("%.100q is not one of the functions %v", name, Functions())
		case step.unary != nil && len(arguments) != 1:
			return fmt.Errorf("%s takes one argument", name)
		case step.binary != nil && len(arguments) != 2:
			return fmt.Errorf("%s takes two arguments", name)
		}
	default:
		return fmt.Errorf("at byte %d: expected a query's name, a number, a function or + - * / %%", tree.Pos())
	}
	for _, argument := range arguments {
		if err := f.compile(argument, queries); err != nil {
			return err
		}
	}
	f.program = append(f.program, step)
	return nil
}

// Value takes one number for each operand.
func (f *Formula) Value(operands []float64) float64 {
	stack := make([]float64, 0, 8)
	for i := range f.program {
		switch step, top := &f.program[i], len(stack)-1; {
		case step.unary != nil:
			stack[top] = step.unary(stack[top])
		case step.binary != nil:
			stack[top-1] = step.binary(stack[top-1], stack[top])
			stack = stack[:top]
		case step.operand != noOperand:
			stack = append(stack, operands[step.operand])
		default:
			stack = append(stack, step.constant)
		}
	}
	return stack[0]
}
