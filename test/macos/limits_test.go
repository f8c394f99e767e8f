package macos

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// absent lists programs that macOS lacks, and builtins that came with bash 4. Code may use one that it has looked for.
var absent = strings.Fields("coproc flock getent mapfile md5sum nproc readarray realpath setsid sha256sum shuf stdbuf tac timeout")

// options holds, for each program whose options differ, the letters that mean the same in macOS.
var options = map[string]string{
	"awk": "Ffv", "cat": "nsuv", "chmod": "R", "cp": "Rafp", "cut": "bcdfs", "date": "u", "env": "Siu", "grep": "EFacehilnoqsvx", "head": "cn",
	"id": "Ggnu", "ln": "fns", "mkdir": "mp", "mktemp": "du", "mv": "fn", "od": "ANtv", "ps": "Aopw", "readlink": "n", "rm": "Rfr", "sed": "Een",
	"sort": "knrtu", "stat": "L", "tail": "cfn", "touch": "cr", "tr": "cds", "uname": "mnrs", "wc": "clw", "xargs": "0In",
	"read": "adenprstu", "wait": "", "complete": "Fo",
}

// takesValue holds the options after which the rest of a word is a value.
var takesValue = map[string]string{"awk": "Ffv", "cut": "bcdf", "head": "cn", "od": "ANt", "tail": "cn"}

// checker finds what the bash 3.2 and the tools of macOS would not run as meant. Its rules for bash are from that program's CHANGES.
type checker struct {
	code  string
	found []string
}

// faults returns those of some code, and of the code that it hands to a shell.
func faults(code string) ([]string, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(code), "")
	if err != nil {
		return nil, err
	}
	c := &checker{code: code}
	syntax.Walk(file, c.visit)
	return c.found, nil
}

func (c *checker) text(node syntax.Node) string {
	return c.code[node.Pos().Offset():node.End().Offset()]
}

func (c *checker) refuseIf(wrong bool, node syntax.Node, what string) {
	if wrong {
		c.found = append(c.found, fmt.Sprintf("%s: %.60q", what, c.text(node)))
	}
}

var (
	newerDeclaration = regexp.MustCompile(`^\w+( -\w+)* -\w*[Aglnu]`)
	newerBraces      = regexp.MustCompile(`\{(0\d+\.\.\d+|\w+\.\.\w+\.\.\d+)}`)
	newerEscape      = regexp.MustCompile(`\\[uU]`)
	newerOption      = regexp.MustCompile(`^shopt -s (globstar|lastpipe|inherit_errexit)`)
	newerPrintf      = regexp.MustCompile(`^printf (-v \S*\[|.*%\(.*\)T)`)
)

func (c *checker) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.CmdSubst:
		c.substitution(node.Stmts)
	case *syntax.ProcSubst:
		c.substitution(node.Stmts)
	case *syntax.CallExpr:
		c.call(node)
	case *syntax.ParamExp:
		c.parameter(node)
	case *syntax.CaseItem:
		c.refuseIf(node.Op != syntax.Break, node, "a case that falls through")
	case *syntax.BinaryCmd:
		c.refuseIf(node.Op == syntax.PipeAll, node, "|&")
	case *syntax.Redirect:
		c.refuseIf(node.Op == syntax.AppAll, node, "&>>")
		c.refuseIf(node.N != nil && node.N.Value[0] == '{', node, "a descriptor in a variable")
	case *syntax.CoprocClause:
		c.refuseIf(true, node, "coproc")
	case *syntax.DeclClause:
		c.refuseIf(node.Variant.Value != "export" && newerDeclaration.MatchString(c.text(node)), node, "an attribute of bash 4")
	case *syntax.UnaryTest:
		c.refuseIf(node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar, node, "a test of bash 4")
	case *syntax.Lit:
		c.refuseIf(newerBraces.MatchString(node.Value), node, "a padded or stepped range")
	case *syntax.SglQuoted:
		c.refuseIf(node.Dollar && newerEscape.MatchString(node.Value), node, "a Unicode escape")
	}
	return true
}

// substitution knows that bash 3.2 finds the end of $( ) by counting quotes and brackets, without parsing what is between them.
func (c *checker) substitution(statements []*syntax.Stmt) {
	for _, statement := range statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CaseItem:
				before := strings.TrimRight(c.code[:node.Pos().Offset()], " ")
				c.refuseIf(!strings.HasSuffix(before, "("), node, "a case pattern without ( inside $( )")
			case *syntax.Comment:
				c.refuseIf(strings.ContainsAny(node.Text, "'\"`()"), node, "a quote or bracket in a comment inside $( )")
			case *syntax.Redirect:
				c.refuseIf(node.Hdoc != nil, node, "a here-document inside $( )")
			}
			return true
		})
	}
}

func (c *checker) parameter(p *syntax.ParamExp) {
	newerOperators := []syntax.ParExpOperator{syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll, syntax.OtherParamOps}
	negative := func(number syntax.ArithmExpr) bool { return number != nil && c.text(number)[0] == '-' }
	c.refuseIf(p.Exp != nil && slices.Contains(newerOperators, p.Exp.Op), p, "an expansion of bash 4")
	c.refuseIf(negative(p.Index) || p.Slice != nil && negative(p.Slice.Length), p, "a negative index or length")
	c.refuseIf(slices.Contains([]string{"BASHPID", "EPOCHREALTIME", "EPOCHSECONDS", "SRANDOM"}, p.Param.Value), p, "a variable of a newer bash")
	c.refuseIf(c.text(p) == "${@}" || c.text(p) == "${*}", p, "an error under set -u when there are no arguments")
}

// literals returns a command's words, with a placeholder for each variable and command in them.
func literals(call *syntax.CallExpr) (words []string) {
	config := &expand.Config{Env: expand.FuncEnviron(func(string) string { return "VALUE" })}
	for _, word := range call.Args {
		text, err := expand.Literal(config, word)
		if err != nil {
			text = "VALUE"
		}
		words = append(words, text)
	}
	for len(words) > 1 && (words[0] == "exec" || words[0] == "command" && words[1] != "-v") {
		words = words[1:]
	}
	return words
}

func (c *checker) call(call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		return
	}
	if slices.ContainsFunc(call.Args, isProcess) {
		c.refuseIf(call.Args[0].Lit() == "source" || call.Args[0].Lit() == ".", call, "source <(...) reads nothing")
		return
	}
	words := literals(call)
	program := path.Base(words[0])
	c.refuseIf(slices.Contains(absent, program) && !strings.Contains(c.code, "command -v "+program), call, "macOS has no "+program)
	c.refuseIf(newerOption.MatchString(c.text(call)) && !strings.Contains(c.code, c.text(call)+" 2>/dev/null ||"), call, "an option of bash 4")
	c.refuseIf(newerPrintf.MatchString(c.text(call)), call, "a printf of bash 4")
	c.refuseIf(program == "echo" && len(words) > 1 && (words[1] == "-n" || words[1] == "-e"), call, "the echo of sh takes no options")
	if known, differs := options[program]; differs {
		c.refuseIf(!hasOnlyOptions(words[1:], known, takesValue[program]), call, "an option that macOS lacks")
	}
	switch at := slices.IndexFunc(words, isCommandFlag); {
	case program == "eval":
		c.nested(strings.Join(words[1:], " "))
	case (program == "sh" || program == "bash") && at > 0 && at+1 < len(words):
		c.nested(words[at+1])
		for _, script := range words[at+1:] { // a task's launcher passes its first argument on to -c
			c.refuseIf(skipsTraps(script), call, "a last command of -c that replaces the shell, with its traps")
		}
	}
}

func isProcess(word *syntax.Word) bool {
	_, is := word.Parts[0].(*syntax.ProcSubst)
	return is
}

var isCommandFlag = regexp.MustCompile(`^-[a-z]*c$`).MatchString

func hasOnlyOptions(arguments []string, known, withValue string) bool {
	for _, argument := range arguments {
		letters, isOption := strings.CutPrefix(argument, "-")
		if !isOption || argument == "--" {
			break
		}
		if at := strings.IndexAny(letters, withValue); at >= 0 {
			letters = letters[:at+1]
		}
		if strings.Trim(letters, known) != "" {
			return false
		}
	}
	return true
}

func (c *checker) nested(code string) {
	found, _ := faults(code) // with placeholders it need not parse
	c.found = append(c.found, found...)
}

// skipsTraps knows that bash 3.2 forks for no simple command that ends the text of -c, whatever traps are set.
func skipsTraps(code string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil || !strings.Contains(code, "trap ") || len(file.Stmts) < 2 {
		return false
	}
	last := file.Stmts[len(file.Stmts)-1]
	_, isSimple := last.Cmd.(*syntax.CallExpr)
	startsItsLine := file.Stmts[len(file.Stmts)-2].End().Line() < last.Pos().Line()
	return isSimple && startsItsLine && len(last.Redirs) == 0 && strings.Count(strings.TrimSuffix(code[last.End().Offset():], "\n"), "\n") == 0
}
