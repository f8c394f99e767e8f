package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// typedLine is a command line sorted into its parts, but not yet judged.
type typedLine struct {
	command *kong.Node
	// commandWord is empty when the default command is meant.
	commandWord, flags, positionals []string
	// afterDashes counts the positionals that came after --.
	afterDashes int
	// values holds the last value of each flag that has it in a word of its own.
	values map[string]string
	// awaited is the flag whose value would come next.
	awaited *kong.Flag
	// emptyFlag is a flag with an empty value, as an unset shell variable gives. It would pass for an absent one.
	emptyFlag *kong.Flag
}

func readLine(model *kong.Application, words []string) typedLine {
	line := typedLine{command: model.DefaultCmd, values: map[string]string{}}
	for at, word := range words {
		i := slices.IndexFunc(model.Children, func(node *kong.Node) bool { return node.Name == word || slices.Contains(node.Aliases, word) })
		switch {
		case line.awaited != nil:
			line.values[line.awaited.Name] = word
			if word == "" {
				line.emptyFlag = line.awaited
			}
			line.flags = append(line.flags, word)
			line.awaited = nil
		case word == "--":
			line.positionals = append(line.positionals, words[at+1:]...)
			line.afterDashes = len(words[at+1:])
			return line
		case strings.HasPrefix(word, "-"):
			line.flags = append(line.flags, word)
			line.awaited = awaitedBy(line.command, word)
			if name, empty := strings.CutSuffix(word, "="); empty {
				line.emptyFlag = cmp.Or(awaitedBy(line.command, name), line.emptyFlag)
			}
		case i >= 0 && line.commandWord == nil && line.positionals == nil:
			line.command, line.commandWord = model.Children[i], []string{word}
		default:
			line.positionals = append(line.positionals, word)
		}
	}
	return line
}

// inOrder returns the words with the positionals last. People put KEY=value
// anywhere among the flags, and kong takes a list of positionals only in one piece.
func (l typedLine) inOrder() []string {
	if l.positionals == nil || l.awaited != nil {
		return slices.Concat(l.commandWord, l.flags)
	}
	return slices.Concat([]string{l.command.Name}, l.flags, []string{"--"}, l.positionals)
}

// asksForJSON goes by the words, since a command line that does not parse gets a JSON error too.
func (l typedLine) asksForJSON() bool {
	return l.values["format"] == "json" || slices.ContainsFunc(l.flags, func(word string) bool {
		if strings.HasPrefix(word, "--") {
			return word == "--json" || word == "--json=true" || word == "--format=json"
		}
		letters, _, hasJ := strings.Cut(word, "j")
		return hasJ && strings.HasPrefix(word, "-") && !strings.ContainsFunc(letters, func(letter rune) bool { return shortTakesValue(l.command, letter) })
	})
}

func takesValue(flag *kong.Flag) bool { return !flag.IsBool() && !flag.IsCounter() }

func shortTakesValue(command *kong.Node, letter rune) bool {
	return slices.ContainsFunc(flagsOf(command), func(flag *kong.Flag) bool { return flag.Short == letter && takesValue(flag) })
}

func flagsOf(command *kong.Node) []*kong.Flag { return slices.Concat(command.AllFlags(true)...) }

// awaitedBy returns the flag that takes the next word as its value, as in --host or -Ds.
func awaitedBy(command *kong.Node, word string) *kong.Flag {
	flags := slices.DeleteFunc(flagsOf(command), func(flag *kong.Flag) bool { return !takesValue(flag) })
	firstWithValue := strings.IndexFunc(word, func(letter rune) bool { return shortTakesValue(command, letter) })
	for _, flag := range flags {
		if word == "--"+flag.Name || !strings.HasPrefix(word, "--") && firstWithValue > 0 && word[firstWithValue:] == string(flag.Short) {
			return flag
		}
	}
	return nil
}
